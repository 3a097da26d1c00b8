#include "nvshmem/shmem_launcher.h"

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

class ShmemLauncher final : public boot::Launcher {
 public:
  std::string_view name() const override { return "the program's OpenSHMEM"; }
  int rank() const override { return find<int()>("shmem_my_pe")(); }
  int size() const override { return find<int()>("shmem_n_pes")(); }

  boot::Ticket broadcast(const boot::Ticket& ticket,
                         std::chrono::milliseconds /*timeout*/) override {
    auto* shared =
        static_cast<boot::Ticket*>(find<void*(std::size_t)>("shmem_malloc")(sizeof ticket));
    if (shared == nullptr) fail(Cause::kSystem, "OpenSHMEM's heap is full; start NVSHMEM earlier");
    *shared = ticket;
    find<void()>("shmem_barrier_all")();
    boot::Ticket first;
    find<void(void*, const void*, std::size_t, int)>("shmem_getmem")(&first, shared, sizeof first,
                                                                     0);
    find<void(void*)>("shmem_free")(shared);
    return first;
  }
};

}  // namespace

std::shared_ptr<boot::Launcher> shmem_launcher() { return std::make_shared<ShmemLauncher>(); }

}  // namespace sundog::nvshmem
