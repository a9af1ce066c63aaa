/* cmocka, and the same pseudo-random numbers on every run unless $CPUYARD_SEED asks for others. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

struct dice {
	unsigned short state[3];
};

static inline struct dice dice_new(void)
{
	const char *text = getenv("CPUYARD_SEED");
	unsigned long seed = text ? strtoul(text, nullptr, 10) : 1;

	return (struct dice){ { 0x330e, seed & 0xffff, seed >> 16 & 0xffff } };
}

/* From 0 to sides - 1. */
static inline unsigned int roll(struct dice *dice, unsigned int sides)
{
	return (unsigned int)(erand48(dice->state) * sides);
}
