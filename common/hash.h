#pragma once

#include "common/macro.h"

/* The 64-bit FNV-1a hash, which any change of a single byte alters. The journal's format has it. */
static inline uint64_t cy_hash(const char *text, size_t length)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < length; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot see the bytes of a number */
		hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
	return hash;
}
