/* The rules that a request must meet when it is made, whether or not there is room for it. */
#pragma once

#include "partitioner/decide.h"
#include "partitioner/room.h"

/* Who may ask for what, and where. `was` is the container's record before the change, or nullptr.
 */
int cy_check_access(const struct cy_record *wish, const struct cy_record *was,
		    const struct cy_placing *placing, struct cy_error *err);

/* Its size and number against its queues' settings. The wish is in the ledger. */
int cy_check_limits(const struct cy_attempt *attempt, const struct cy_record *was,
		    struct cy_error *err);

/* Its size again, for cores that cost more than the least. EDQUOT: cheaper ones may come free. */
int cy_check_cost(const struct cy_attempt *attempt, struct cy_error *err);
