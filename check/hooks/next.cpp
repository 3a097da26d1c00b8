#include "check/hooks/next.h"

#include <string_view>

#include "base/error.h"
#include "check/session.h"

namespace sundog::check {

void* find_next(const char* name) {
  const std::string_view text = name;
  void* found = nullptr;
  if (text.starts_with("GOMP_") || text.starts_with("omp_")) {
    // The linker leaves this library out if the checker has all that the program calls.
    if (void* library = dlopen("libgomp.so.1", RTLD_NOW)) found = dlsym(library, name);
  } else if (text.starts_with("pthread_cond_")) {
    found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");  // an old dlsym finds an older kind
  }
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  if (found != nullptr) return found;
  give_up(Error(Cause::kUsage,
                fmt::format("the program calls {}, which no library has; link the one", name)));
}

}  // namespace sundog::check
