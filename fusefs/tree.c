#include "fusefs/tree.h"

#include "fusefs/private.h"

enum { ROW_BITS = 8, PLACE_BITS = 4 };

/* Settings' rows are numbered apart from the others. */
enum { FIRST_ATTR = 1, FIRST_SETTING = 128 };

/* A listing goes through these in turn, and its offset says how far into which it has come. */
enum part { DOTS, ROWS, CHILDREN, PRIVATE_FILES };
enum { PART_SHIFT = 60 };

static const struct {
	const char *name; /* of the folder at the top that it is, or is in */
	const struct cy_attr *attrs;
	const struct cy_setting *settings;
	bool takes_scratch;
} places[CY_PLACES] = {
	[CY_AT_TOP] = { nullptr, cy_top_attrs, .takes_scratch = true },
	[CY_AT_NODE] = { "node", cy_node_attrs, cy_node_setting_table, true },
	[CY_AT_QUEUE] = { "queues", cy_queue_attrs, cy_queue_setting_table, true },
	[CY_AT_PLACEMENTS] = { "placements", .takes_scratch = true },
	[CY_AT_PLACEMENT] = { "placements" },
	[CY_AT_CONTAINERS] = { "containers" },
	[CY_AT_CONTAINER] = { "containers", cy_container_attrs },
	[CY_AT_POOLS] = { "pools" },
	[CY_AT_POOL] = { "pools", cy_pool_attrs },
};

static const enum cy_place top_folders[] = { CY_AT_NODE, CY_AT_QUEUE, CY_AT_PLACEMENTS,
					     CY_AT_CONTAINERS, CY_AT_POOLS };

fuse_ino_t cy_ino(enum cy_place place, uint64_t serial, unsigned int row)
{
	return FUSE_ROOT_ID + ((serial << PLACE_BITS | place) << ROW_BITS | row);
}

static enum cy_place place_of(fuse_ino_t ino)
{
	return ((ino - FUSE_ROOT_ID) >> ROW_BITS) % (1 << PLACE_BITS);
}

static uint64_t serial_of(fuse_ino_t ino)
{
	return (ino - FUSE_ROOT_ID) >> (ROW_BITS + PLACE_BITS);
}

bool cy_ino_is_shared(fuse_ino_t ino)
{
	return place_of(ino) != CY_AT_TOP && place_of(ino) != CY_AT_PRIVATE;
}

/* The root queue goes by 0, like the other folders at the top. */
static fuse_ino_t queue_ino(const struct cy_queue *queue)
{
	return cy_ino(CY_AT_QUEUE, queue->parent ? queue->serial : 0, 0);
}

static fuse_ino_t container_ino(const struct cy_view *folder, const struct cy_container *container)
{
	return cy_ino(folder->place == CY_AT_PLACEMENTS ? CY_AT_PLACEMENT : CY_AT_CONTAINER,
		      container->serial, 0);
}

static bool find_private(struct cy_view *view, uint64_t number)
{
	view->private_file = cy_private_by_number(view->fs, number);
	if (!view->private_file)
		return false;
	view->attr = view->private_file->scratch ? &cy_scratch_attr : &cy_placement_attr;
	if (view->private_file->serial)
		view->container =
			cy_model_container_by_serial(view->fs->model, view->private_file->serial);
	return true;
}

static bool find_object(struct cy_view *view, uint64_t serial)
{
	const struct cy_model *model = view->fs->model;

	switch (view->place) {
	case CY_AT_QUEUE:
		view->queue = serial ? cy_model_queue_by_serial(model, serial) : model->root;
		return view->queue;
	case CY_AT_PLACEMENT:
	case CY_AT_CONTAINER:
		view->attr = view->place == CY_AT_PLACEMENT ? &cy_placement_attr : nullptr;
		view->container = cy_model_container_by_serial(model, serial);
		return view->container;
	case CY_AT_POOL:
		view->pool = (int)serial;
		return cy_pool_after(model, view->pool - 1) == view->pool;
	case CY_AT_TOP:
		view->viewer = (pid_t)serial;
		return true;
	case CY_AT_PRIVATE:
		return find_private(view, serial);
	default:
		return true;
	}
}

int cy_view_of(struct cy_fs *fs, const struct cy_caller *caller, fuse_ino_t ino,
	       struct cy_view *view)
{
	unsigned int row = (ino - FUSE_ROOT_ID) % (1 << ROW_BITS);

	*view = (struct cy_view){ fs, *caller, ino, .place = place_of(ino) };
	if (!find_object(view, serial_of(ino)))
		return -ESTALE;
	if (row >= FIRST_SETTING) {
		view->attr = &cy_setting_attr;
		view->setting = &places[view->place].settings[row - FIRST_SETTING];
	} else if (row) {
		view->attr = &places[view->place].attrs[row - FIRST_ATTR];
	}
	return 0;
}

fuse_ino_t cy_view_identity(const struct cy_view *view)
{
	return view->ino - ((fuse_ino_t)view->viewer << (ROW_BITS + PLACE_BITS));
}

void cy_note_ended(struct cy_fs *fs, const struct cy_container *container)
{
	size_t slot = container->serial % CY_COUNT(fs->ended);

	free(fs->ended[slot].id);
	fs->ended[slot].id = strdup(container->id);
	fs->ended[slot].serial = container->serial;
}

bool cy_ino_is_gone(const struct cy_fs *fs, fuse_ino_t ino)
{
	size_t slot = serial_of(ino) % CY_COUNT(fs->ended);

	return (place_of(ino) == CY_AT_CONTAINER || place_of(ino) == CY_AT_PLACEMENT) &&
	       fs->ended[slot].serial == serial_of(ino) && fs->ended[slot].id &&
	       !cy_model_container(fs->model, fs->ended[slot].id);
}

struct listing {
	const struct cy_view *folder;
	off_t from;
	cy_visitor *visit;
	void *context;
};

/* Positions within a part rise from 1. Returns false when the visitor has had enough. */
static bool offer(const struct listing *listing, enum part part, uint64_t position,
		  const char *name, fuse_ino_t ino, bool is_folder)
{
	off_t resume = (off_t)((uint64_t)part << PART_SHIFT | position);

	return resume <= listing->from ||
	       listing->visit(name, ino, is_folder, resume, listing->context);
}

static bool list_rows(const struct listing *listing)
{
	const struct cy_attr *attr = places[listing->folder->place].attrs;
	const struct cy_setting *setting = places[listing->folder->place].settings;
	fuse_ino_t ino = listing->folder->ino;

	for (unsigned int row = FIRST_ATTR; attr && attr->name; attr++, row++)
		if (!(attr->flags & CY_NO_FILE) &&
		    !offer(listing, ROWS, row, attr->name, ino + row, false))
			return false;
	for (unsigned int row = FIRST_SETTING; setting && setting->name; setting++, row++)
		if (!offer(listing, ROWS, row, setting->name, ino + row, false))
			return false;
	return true;
}

static bool list_children(const struct listing *listing)
{
	const struct cy_view *folder = listing->folder;
	const struct cy_model *model = folder->fs->model;
	uint64_t after = MAX(listing->from - ((off_t)CHILDREN << PART_SHIFT), 0);
	bool more = true;

	switch (folder->place) {
	case CY_AT_TOP:
		for (size_t i = 0; more && i < CY_COUNT(top_folders); i++)
			more = offer(listing, CHILDREN, i + 1, places[top_folders[i]].name,
				     cy_ino(top_folders[i], 0, 0), true);
		return more;
	case CY_AT_QUEUE:
		for (struct cy_queue *queue = cy_queue_child_after(folder->queue, after);
		     more && queue; queue = cy_queue_next_sibling(queue))
			more = offer(listing, CHILDREN, queue->serial, queue->name,
				     queue_ino(queue), true);
		return more;
	case CY_AT_PLACEMENTS:
	case CY_AT_CONTAINERS:
		for (struct cy_container *c = cy_model_container_after(model, after); more && c;
		     c = cy_container_next(c))
			more = offer(listing, CHILDREN, c->serial, c->id, container_ino(folder, c),
				     folder->place == CY_AT_CONTAINERS);
		return more;
	case CY_AT_POOLS:
		for (int pool = -1; more && (pool = cy_pool_after(model, pool)) >= 0;)
			more = offer(listing, CHILDREN, pool + 1, cy_pool_name(pool).text,
				     cy_ino(CY_AT_POOL, pool, 0), true);
		return more;
	default:
		return true;
	}
}

static void list_private_files(const struct listing *listing)
{
	const struct cy_view *folder = listing->folder;
	const struct cy_user *user = cy_user_find(folder->fs, folder->caller.uid);

	for (const struct cy_private *file = user ? user->files : nullptr; file; file = file->next)
		if (file->folder == folder->ino &&
		    !offer(listing, PRIVATE_FILES, file->number, file->name,
			   cy_ino(CY_AT_PRIVATE, file->number, 0), false))
			return;
}

static fuse_ino_t parent_ino(const struct cy_view *folder)
{
	if (folder->queue && folder->queue->parent)
		return queue_ino(folder->queue->parent);
	if (folder->place == CY_AT_CONTAINER)
		return cy_ino(CY_AT_CONTAINERS, 0, 0);
	return folder->place == CY_AT_POOL ? cy_ino(CY_AT_POOLS, 0, 0) : FUSE_ROOT_ID;
}

void cy_view_list(const struct cy_view *folder, off_t from, cy_visitor *visit, void *context)
{
	const struct listing listing = { folder, from, visit, context };

	if (offer(&listing, DOTS, 1, ".", folder->ino, true) &&
	    offer(&listing, DOTS, 2, "..", parent_ino(folder), true) && list_rows(&listing) &&
	    list_children(&listing))
		list_private_files(&listing);
}

struct search {
	const char *name;
	fuse_ino_t found;
};

static bool match(const char *name, fuse_ino_t ino, bool is_folder, off_t resume, void *context)
{
	struct search *search = context;

	if (cy_streq(name, search->name))
		search->found = ino;
	return !search->found;
}

/* Returns 0 if there is none. Only queues and containers are too many to go through. */
static fuse_ino_t find_real(const struct cy_view *folder, const char *name)
{
	const struct cy_model *model = folder->fs->model;
	struct search search = { name };
	const struct listing listing = { folder, 0, match, &search };

	if (folder->place == CY_AT_PLACEMENTS || folder->place == CY_AT_CONTAINERS) {
		const struct cy_container *container = cy_model_container(model, name);

		return container ? container_ino(folder, container) : 0;
	}
	if (!list_rows(&listing))
		return search.found;
	if (folder->place == CY_AT_QUEUE) {
		const struct cy_queue *queue = cy_queue_child(model, folder->queue, name);

		return queue ? queue_ino(queue) : 0;
	}
	list_children(&listing);
	return search.found;
}

int cy_view_child(const struct cy_view *folder, const char *name, struct cy_view *child)
{
	fuse_ino_t ino = find_real(folder, name);
	const struct cy_private *file =
		ino ? nullptr : cy_private_find(folder->fs, folder->caller.uid, folder->ino, name);

	if (file)
		ino = cy_ino(CY_AT_PRIVATE, file->number, 0);
	else if (ino && place_of(ino) == CY_AT_TOP)
		ino = cy_ino(CY_AT_TOP, folder->caller.pid, ino - FUSE_ROOT_ID);
	return ino ? cy_view_of(folder->fs, &folder->caller, ino, child) : -ENOENT;
}

static void add_part(struct cy_buf *buf, const char *part)
{
	if (!part)
		return;
	if (buf->length)
		cy_buf_putc(buf, '/');
	cy_buf_puts(buf, part);
}

static void add_parts(const struct cy_view *view, struct cy_buf *buf)
{
	add_part(buf, places[view->place].name);
	if (view->queue && view->queue->parent)
		add_part(buf, view->queue->path);
	if (view->container)
		add_part(buf, view->container->id);
	if (view->place == CY_AT_POOL)
		add_part(buf, cy_pool_name(view->pool).text);
	if (view->attr)
		add_part(buf, view->setting ? view->setting->name : view->attr->name);
}

void cy_view_path(const struct cy_view *view, const char *name, struct cy_buf *buf)
{
	struct cy_view folder;

	if (view->private_file) {
		if (cy_view_of(view->fs, &view->caller, view->private_file->folder, &folder) == 0)
			add_parts(&folder, buf);
		add_part(buf, view->private_file->name);
	} else {
		add_parts(view, buf);
	}
	add_part(buf, name);
}

uid_t cy_view_owner(const struct cy_view *view)
{
	if (view->container)
		return cy_engine_owner_uid(view->fs->engine, view->container->record->spec->owner);
	return view->private_file ? view->private_file->user->uid : view->fs->uid;
}

mode_t cy_view_mode(const struct cy_view *view)
{
	if (!view->attr)
		return S_IFDIR | (view->place == CY_AT_PLACEMENTS ? 01777 : 0755);
	switch (view->attr->input) {
	case CY_INPUT_NONE:
		return S_IFREG | 0444;
	case CY_INPUT_SCRATCH:
		return S_IFREG | 0600;
	case CY_INPUT_EXPLAIN:
	case CY_INPUT_CHECK:
		return S_IFREG | 0666;
	default:
		return S_IFREG | 0644;
	}
}

bool cy_view_takes_scratch(const struct cy_view *folder)
{
	return places[folder->place].takes_scratch;
}
