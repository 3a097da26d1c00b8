/* `sundog cc --check` reads this with -imacros: after every -D, and before any header. A fortified
 * memcpy is a builtin, which the compiler may inline where the checker cannot see it. */
#pragma once

#undef _FORTIFY_SOURCE
