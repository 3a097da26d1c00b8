#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace sundog {

void throw_error(Cause cause, fmt::string_view format, fmt::format_args args) {
  throw Error(cause, fmt::vformat(format, args));
}

void fail_errno(std::string_view action) {
  const int code = errno;
  const char* remedy = "";
  if (code == EMFILE) remedy = "; raise the limit on open files (ulimit -n)";
  if (code == ENOMEM)
    remedy = "; free some memory, or raise the limit on address space (ulimit -v)";
  fail(Cause::kSystem, "cannot {}: {}{}", action, std::generic_category().message(code), remedy);
}

}  // namespace sundog
