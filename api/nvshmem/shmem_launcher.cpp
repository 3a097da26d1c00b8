#include "api/nvshmem/shmem_launcher.h"

#include <dlfcn.h>

#include "base/error.h"

namespace sundog::nvshmem {
namespace {

template <class Function>
Function* find(const char* name) {
  if (void* function = dlsym(RTLD_DEFAULT, name)) return reinterpret_cast<Function*>(function);
  fail(Cause::kUsage,
       "start-up through OpenSHMEM was asked for, but the program has no {}; link an OpenSHMEM "
       "library and call shmem_init first",
       name);
}

class ShmemLauncher final : public bootstrap::Launcher {
 public:
  std::string_view name() const override { return "the program's OpenSHMEM"; }
  int rank() const override { return find<int()>("shmem_my_pe")(); }
  int size() const override { return find<int()>("shmem_n_pes")(); }

  bootstrap::UniqueId broadcast(const bootstrap::UniqueId& unique_id,
                                std::chrono::milliseconds /*timeout*/) override {
    auto* shared = static_cast<bootstrap::UniqueId*>(
        find<void*(std::size_t)>("shmem_malloc")(sizeof unique_id));
    if (shared == nullptr) fail(Cause::kSystem, "OpenSHMEM's heap is full; start NVSHMEM earlier");
    *shared = unique_id;
    find<void()>("shmem_barrier_all")();
    bootstrap::UniqueId first;
    find<void(void*, const void*, std::size_t, int)>("shmem_getmem")(&first, shared, sizeof first,
                                                                     0);
    find<void(void*)>("shmem_free")(shared);
    return first;
  }
};

}  // namespace

std::shared_ptr<bootstrap::Launcher> shmem_launcher() { return std::make_shared<ShmemLauncher>(); }

}  // namespace sundog::nvshmem
