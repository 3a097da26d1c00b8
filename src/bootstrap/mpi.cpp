#include "bootstrap/mpi.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/settings.h"
#include "bootstrap/absence.h"
#include "bootstrap/node.h"
#include "bootstrap/socket.h"

namespace sundog::bootstrap {
namespace {

// Looks among global symbols first, then in an MPI that was loaded privately, as Python does.
void* find_symbol(const char* name) {
  if (void* symbol = dlsym(RTLD_DEFAULT, name)) return symbol;
  for (const char* file : {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12"}) {
    void* library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* symbol = dlsym(library, name);
    dlclose(library);
    if (symbol != nullptr) return symbol;
  }
  return nullptr;
}

template <class... Args>
void call_mpi(const char* name, Args... args) {
  auto* function = reinterpret_cast<int (*)(Args...)>(find_symbol(name));
  if (function == nullptr) {
    fail(Cause::kUsage, "the program's MPI has no {}; use one that implements MPI 3", name);
  }
  if (const int code = function(args...); code != 0) {
    fail(Cause::kSystem, "{} failed with code {}; see that the communicator is valid", name, code);
  }
}

bool mpi_flag(const char* query) {
  int flag = 0;
  call_mpi(query, &flag);
  return flag != 0;
}

// Open MPI's handles are the addresses of objects, and MPICH's are integers that its ABI fixes.
template <class Handle>
struct Abi {
  Handle world;
  Handle null_communicator;
  Handle byte;
};

constexpr Abi<int> kMpich{.world = 0x44000000, .null_communicator = 0x04000000, .byte = 0x4c00010d};

Abi<void*> open_mpi() {
  return {find_symbol("ompi_mpi_comm_world"), find_symbol("ompi_mpi_comm_null"),
          find_symbol("ompi_mpi_byte")};
}

bool is_mpich() { return find_symbol("MPIR_Dup_fn") != nullptr; }

void require_running() {
  if (mpi_stage() == MpiStage::kRunning) return;
  fail(Cause::kUsage,
       "MPI is not running; start Sundog from a communicator only between MPI_Init and "
       "MPI_Finalize");
}

template <class Handle>
class Mpi final : public Launcher {
 public:
  Mpi(const Abi<Handle>& abi, const void* communicator)
      : communicator_(abi.world), byte_(abi.byte) {
    if (communicator != nullptr) std::memcpy(&communicator_, communicator, sizeof(Handle));
    if (communicator_ == abi.null_communicator || communicator_ == Handle{}) {
      fail(Cause::kArgument,
           "the communicator is MPI_COMM_NULL or uninitialised; pass one that this process is in");
    }
    call_mpi("MPI_Comm_rank", communicator_, &rank_);
    call_mpi("MPI_Comm_size", communicator_, &size_);
  }

  std::string_view name() const override { return "MPI"; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }

  bool spans_nodes(std::chrono::milliseconds timeout) override {
    const Node::Identity here = this_node().identity;
    auto nodes = std::make_unique<std::vector<Node::Identity>>(size_ + 1, here);
    constexpr int kBytes = sizeof here;
    complete(nodes, timeout, "MPI_Iallgather", static_cast<const void*>(&nodes->back()), kBytes,
             byte_, static_cast<void*>(nodes->data()), kBytes, byte_);
    return std::ranges::any_of(*nodes, [&](const auto& node) { return node != here; });
  }

  UniqueId broadcast(const UniqueId& unique_id, std::chrono::milliseconds timeout) override {
    auto result = std::make_unique<UniqueId>(unique_id);
    complete(result, timeout, "MPI_Ibcast", static_cast<void*>(result.get()), int{sizeof unique_id},
             byte_, /*root=*/0);
    return *result;
  }

 private:
  // Makes a non-blocking collective call, whose data is in `buffer`, and waits for it.
  template <class Buffer, class... Args>
  void complete(std::unique_ptr<Buffer>& buffer, std::chrono::milliseconds timeout,
                const char* call, Args... args) const {
    require_running();
    const Deadline deadline = deadline_after(timeout);
    // No rank can see who is absent. Both ends speak, in case that is one of them.
    const bool speaks = rank_ == 0 || rank_ == size_ - 1;
    StallNotice stall(speaks ? Settings::from_environment().stall_time : std::nullopt);
    Handle request{};
    call_mpi(call, args..., communicator_, &request);
    if (stall.due() < deadline) {
      if (await(request, stall.due())) return;
      stall.give(rank_, timeout);
    }
    if (await(request, deadline)) return;
    // A collective cannot be cancelled, so MPI may yet write to this.
    [[maybe_unused]] const Buffer* abandoned = buffer.release();
    throw Error(Cause::kPeer,
                absence_message("some ranks of the MPI communicator", size_, timeout));
  }

  static bool await(Handle& request, Deadline deadline) {
    const Deadline eager_until = Clock::now() + std::chrono::milliseconds(5);
    std::array<std::int64_t, 8> status{};  // larger than either MPI_Status
    for (int done = 0;;) {
      call_mpi("MPI_Test", &request, &done, static_cast<void*>(status.data()));
      if (done != 0) return true;
      if (Clock::now() < eager_until) {
        std::this_thread::yield();
      } else if (!nap(deadline)) {
        return false;
      }
    }
  }

  Handle communicator_;
  Handle byte_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace

MpiStage mpi_stage() {
  // Serial stand-ins for MPI, which some solvers ship, lack the second.
  if (find_symbol("MPI_Initialized") == nullptr || find_symbol("PMPI_Finalized") == nullptr) {
    return MpiStage::kUnused;
  }
  if (mpi_flag("MPI_Finalized")) return MpiStage::kFinalized;
  return mpi_flag("MPI_Initialized") ? MpiStage::kRunning : MpiStage::kUnused;
}

MpiStage mpi_use_of_pmi() { return is_mpich() ? mpi_stage() : MpiStage::kUnused; }

std::shared_ptr<Launcher> mpi_communicator(const void* communicator) {
  require_running();
  if (const Abi<void*> abi = open_mpi(); abi.world != nullptr) {
    return std::make_shared<Mpi<void*>>(abi, communicator);
  }
  if (is_mpich()) return std::make_shared<Mpi<int>>(kMpich, communicator);
  fail(Cause::kUsage,
       "the program's MPI has the binary interface of neither Open MPI nor MPICH; initialise "
       "Sundog from a unique id that the program passes round");
}

}  // namespace sundog::bootstrap
