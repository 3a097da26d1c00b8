#include "bootstrap/openssl.h"

#include <dlfcn.h>

#include "base/error.h"
#include "bootstrap/node.h"

namespace sundog::bootstrap {
namespace {

void* require_loaded(void* found) {
  if (found != nullptr) return found;
  fail(Cause::kSystem,
       "OpenSSL cannot be loaded on {} ({}); a job that spans nodes needs OpenSSL 3 (libssl3) on "
       "every host",
       this_node().name(), dlerror());
}

}  // namespace

void* OpenSsl::load() { return require_loaded(dlopen("libssl.so.3", RTLD_NOW)); }

void* OpenSsl::find(const char* name) const { return require_loaded(dlsym(handle_, name)); }

const OpenSsl& OpenSsl::get() {
  static const OpenSsl library;
  return library;
}

}  // namespace sundog::bootstrap
