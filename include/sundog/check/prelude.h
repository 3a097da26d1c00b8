/* `sundog cc --check` puts this before every source, and defines SUNDOG_CHECK. It is C11 and C++17.
 */
#pragma once
#ifndef __ASSEMBLER__

/* For a wrapper. A report names the line that it was inlined into. */
#define SUNDOG_AT_CALLERS_LINE __attribute__((always_inline))

/* By the first line `sundog cc` knows the object. The rest send this object's copies and fills, and
 * no other's, through the checker. */
__asm__(
    ".ident \"Checked by Sundog\"\n"
    ".set memcpy, sundog_check_memcpy\n"
    ".set memmove, sundog_check_memmove\n"
    ".set memset, sundog_check_memset\n"
    ".set __memcpy_chk, sundog_check_memcpy_chk\n"
    ".set __memmove_chk, sundog_check_memmove_chk\n"
    ".set __memset_chk, sundog_check_memset_chk");

/* A source may define _FORTIFY_SOURCE itself. The C library's headers then use these builtins. */
#ifdef __cplusplus
extern "C" {
#endif
void* sundog_check_memcpy_chk(void*, const void*, __SIZE_TYPE__, __SIZE_TYPE__);
void* sundog_check_memmove_chk(void*, const void*, __SIZE_TYPE__, __SIZE_TYPE__);
void* sundog_check_memset_chk(void*, int, __SIZE_TYPE__, __SIZE_TYPE__);
#ifdef __cplusplus
}
#endif
#define __builtin___memcpy_chk sundog_check_memcpy_chk
#define __builtin___memmove_chk sundog_check_memmove_chk
#define __builtin___memset_chk sundog_check_memset_chk

#endif
