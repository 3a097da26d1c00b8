/* The types for which each family of calls exists.
 *
 * A list calls X(name, type, with) for each of its types, where `name` is the type's part of a
 * call's name. It calls ALIAS instead for a typedef of a type that it also holds, since a generic
 * call may name each type only once. */
#pragma once

#include "sundog/openshmem/types.h"

#define SUNDOG_SHMEM_OMIT(...)

/* clang-format off */
#define SUNDOG_SHMEM_WIDE_SIGNED_TYPES(X, ALIAS, with) \
  X(_int, int, with) X(_long, long, with) X(_longlong, long long, with)
#define SUNDOG_SHMEM_WIDE_UNSIGNED_TYPES(X, ALIAS, with) \
  X(_uint, unsigned, with) X(_ulong, unsigned long, with) X(_ulonglong, unsigned long long, with)
#define SUNDOG_SHMEM_NARROW_UNSIGNED_TYPES(X, ALIAS, with) \
  X(_uchar, unsigned char, with) X(_ushort, unsigned short, with)
#define SUNDOG_SHMEM_REAL_TYPES(X, ALIAS, with) X(_float, float, with) X(_double, double, with)
#define SUNDOG_SHMEM_COMPLEX_TYPES(X, ALIAS, with) \
  X(_complexf, sundog_complex_float, with) X(_complexd, sundog_complex_double, with)

#define SUNDOG_SHMEM_AMO_TYPES(X, ALIAS, with)                                                    \
  SUNDOG_SHMEM_WIDE_SIGNED_TYPES(X, ALIAS, with) SUNDOG_SHMEM_WIDE_UNSIGNED_TYPES(X, ALIAS, with) \
  ALIAS(_int32, int32_t, with)   ALIAS(_int64, int64_t, with)   ALIAS(_ptrdiff, ptrdiff_t, with)  \
  ALIAS(_uint32, uint32_t, with) ALIAS(_uint64, uint64_t, with) ALIAS(_size, size_t, with)
#define SUNDOG_SHMEM_EXTENDED_AMO_TYPES(X, ALIAS, with) \
  SUNDOG_SHMEM_AMO_TYPES(X, ALIAS, with) SUNDOG_SHMEM_REAL_TYPES(X, ALIAS, with)
#define SUNDOG_SHMEM_BITWISE_AMO_TYPES(X, ALIAS, with) \
  SUNDOG_SHMEM_WIDE_UNSIGNED_TYPES(X, ALIAS, with)     \
  X(_int32, int32_t, with) X(_int64, int64_t, with)    \
  ALIAS(_uint32, uint32_t, with) ALIAS(_uint64, uint64_t, with)
#define SUNDOG_SHMEM_WAIT_TYPES(X, ALIAS, with) \
  SUNDOG_SHMEM_AMO_TYPES(X, ALIAS, with) X(_short, short, with) X(_ushort, unsigned short, with)
#define SUNDOG_SHMEM_RMA_TYPES(X, ALIAS, with)                                      \
  SUNDOG_SHMEM_EXTENDED_AMO_TYPES(X, ALIAS, with) X(_longdouble, long double, with) \
  SUNDOG_SHMEM_NARROW_UNSIGNED_TYPES(X, ALIAS, with)                                \
  X(_char, char, with) X(_schar, signed char, with) X(_short, short, with)          \
  ALIAS(_int8, int8_t, with)   ALIAS(_int16, int16_t, with)                         \
  ALIAS(_uint8, uint8_t, with) ALIAS(_uint16, uint16_t, with)
#define SUNDOG_SHMEM_ARITHMETIC_TYPES(X, ALIAS, with) \
  SUNDOG_SHMEM_RMA_TYPES(X, ALIAS, with) SUNDOG_SHMEM_COMPLEX_TYPES(X, ALIAS, with)
#define SUNDOG_SHMEM_BITWISE_TYPES(X, ALIAS, with)   \
  SUNDOG_SHMEM_BITWISE_AMO_TYPES(X, ALIAS, with)     \
  SUNDOG_SHMEM_NARROW_UNSIGNED_TYPES(X, ALIAS, with) \
  X(_int8, int8_t, with) X(_int16, int16_t, with)    \
  ALIAS(_uint8, uint8_t, with) ALIAS(_uint16, uint16_t, with) ALIAS(_size, size_t, with)

/* For the deprecated reductions. */
#define SUNDOG_SHMEM_OLD_BITWISE_TYPES(X, ALIAS, with)                  \
  SUNDOG_SHMEM_WIDE_SIGNED_TYPES(X, ALIAS, with) X(_short, short, with) \
  SUNDOG_SHMEM_WIDE_UNSIGNED_TYPES(X, ALIAS, with)                      \
  SUNDOG_SHMEM_NARROW_UNSIGNED_TYPES(X, ALIAS, with)
#define SUNDOG_SHMEM_OLD_ORDERED_TYPES(X, ALIAS, with)                                   \
  SUNDOG_SHMEM_OLD_BITWISE_TYPES(X, ALIAS, with) SUNDOG_SHMEM_REAL_TYPES(X, ALIAS, with) \
  X(_longdouble, long double, with)
#define SUNDOG_SHMEM_OLD_ARITHMETIC_TYPES(X, ALIAS, with) \
  SUNDOG_SHMEM_OLD_ORDERED_TYPES(X, ALIAS, with) SUNDOG_SHMEM_COMPLEX_TYPES(X, ALIAS, with)
/* clang-format on */
