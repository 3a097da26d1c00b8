/* NVIDIA's tests include this name, for macros that repeat X for each type, group and reduction. */
#pragma once

#include "../nvshmem.h"

/* clang-format off */
#define NVSHMEMI_REPT_FOR_STANDARD_RMA_TYPES(X) SUNDOG_TESTED_TYPES(SUNDOG_WITH_TYPE, X)
#define NVSHMEMI_REPT_FOR_STANDARD_RMA_TYPES_WITH_SCOPE2(X, ...) \
  SUNDOG_TESTED_TYPES(SUNDOG_WITH_GROUP, X, __VA_ARGS__)
#define NVSHMEMI_REPT_FOR_STANDARD_RMA_TYPES_AND_SCOPES2(X) \
  SUNDOG_TESTED_GROUPS(NVSHMEMI_REPT_FOR_STANDARD_RMA_TYPES_WITH_SCOPE2, X)
#define NVSHMEMI_REPT_TYPES_AND_OPS_FOR_REDUCE(X) SUNDOG_TESTED_REDUCTIONS(X)
#define NVSHMEMI_REPT_TYPES_AND_OPS_AND_SCOPES2_FOR_REDUCE(X) \
  SUNDOG_TESTED_GROUPS(SUNDOG_TESTED_GROUP_REDUCTIONS, X)

/* A group is its name, and the suffix and the prefix that it gives to a call's name. */
#define SUNDOG_TESTED_GROUPS(EACH, X) EACH(X, thread, , ) EACH(X, warp, _warp, x) EACH(X, block, _block, x)

#define SUNDOG_TESTED_BITWISE_TYPES(EACH, ...)                                                        \
  EACH(uchar, unsigned char, __VA_ARGS__) EACH(ushort, unsigned short, __VA_ARGS__)                   \
  EACH(uint, unsigned int, __VA_ARGS__)   EACH(ulong, unsigned long, __VA_ARGS__)                     \
  EACH(ulonglong, unsigned long long, __VA_ARGS__) EACH(size, size_t, __VA_ARGS__)                    \
  EACH(int8, int8_t, __VA_ARGS__)   EACH(uint8, uint8_t, __VA_ARGS__)                                 \
  EACH(int16, int16_t, __VA_ARGS__) EACH(uint16, uint16_t, __VA_ARGS__)                               \
  EACH(int32, int32_t, __VA_ARGS__) EACH(uint32, uint32_t, __VA_ARGS__)                               \
  EACH(int64, int64_t, __VA_ARGS__) EACH(uint64, uint64_t, __VA_ARGS__)
#define SUNDOG_TESTED_ARITHMETIC_TYPES(EACH, ...) SUNDOG_TESTED_BITWISE_TYPES(EACH, __VA_ARGS__)      \
  EACH(char, char, __VA_ARGS__)   EACH(schar, signed char, __VA_ARGS__) EACH(short, short, __VA_ARGS__) \
  EACH(int, int, __VA_ARGS__)     EACH(long, long, __VA_ARGS__) EACH(longlong, long long, __VA_ARGS__)  \
  EACH(half, half, __VA_ARGS__)   EACH(bfloat16, __nv_bfloat16, __VA_ARGS__)                          \
  EACH(float, float, __VA_ARGS__) EACH(double, double, __VA_ARGS__)
#define SUNDOG_TESTED_TYPES(EACH, ...) \
  SUNDOG_TESTED_ARITHMETIC_TYPES(EACH, __VA_ARGS__) EACH(ptrdiff, ptrdiff_t, __VA_ARGS__)

#define SUNDOG_TESTED_REDUCTIONS(X) \
  SUNDOG_TESTED_BITWISE_TYPES(SUNDOG_WITH_BITWISE, X) SUNDOG_TESTED_ARITHMETIC_TYPES(SUNDOG_WITH_ARITHMETIC, X)
#define SUNDOG_TESTED_GROUP_REDUCTIONS(...)                           \
  SUNDOG_TESTED_BITWISE_TYPES(SUNDOG_WITH_GROUP_BITWISE, __VA_ARGS__) \
  SUNDOG_TESTED_ARITHMETIC_TYPES(SUNDOG_WITH_GROUP_ARITHMETIC, __VA_ARGS__)

#define SUNDOG_WITH_TYPE(name, T, X) X(name, T)
#define SUNDOG_WITH_GROUP(name, T, X, ...) X(__VA_ARGS__, name, T)
#define SUNDOG_WITH_BITWISE(name, T, X) SUNDOG_BITWISE_OPS(X, name, T)
#define SUNDOG_WITH_ARITHMETIC(name, T, X) SUNDOG_ARITHMETIC_OPS(X, name, T)
#define SUNDOG_WITH_GROUP_BITWISE(name, T, ...) SUNDOG_BITWISE_OPS(__VA_ARGS__, name, T)
#define SUNDOG_WITH_GROUP_ARITHMETIC(name, T, ...) SUNDOG_ARITHMETIC_OPS(__VA_ARGS__, name, T)
#define SUNDOG_BITWISE_OPS(X, ...) X(__VA_ARGS__, and) X(__VA_ARGS__, or) X(__VA_ARGS__, xor)
#define SUNDOG_ARITHMETIC_OPS(X, ...) \
  X(__VA_ARGS__, max) X(__VA_ARGS__, min) X(__VA_ARGS__, sum) X(__VA_ARGS__, prod)
/* clang-format on */
