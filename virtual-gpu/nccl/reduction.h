// Arithmetic on arrays of NCCL's data types.
#pragma once

#include "api.h"

size_t nccl_type_bytes(ncclDataType_t type);
const char *nccl_type_name(ncclDataType_t type);
const char *nccl_reduction_name(ncclRedOp_t op);

// Reduces `arrays` arrays of `count` elements, whose starts are `stride` bytes apart, with a
// built-in `op`. They are combined in order, so every rank computes the same bits.
void nccl_reduce(void *to, const char *from, size_t stride, int arrays, size_t count,
                 ncclDataType_t type, ncclRedOp_t op);

// Multiplies each element by a scalar of the same type.
void nccl_scale(void *elements, size_t count, ncclDataType_t type, const void *scalar);
