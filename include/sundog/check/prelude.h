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
    ".set memset, sundog_check_memset");

#endif
