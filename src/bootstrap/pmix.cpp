#include "bootstrap/pmix.h"

#include <dlfcn.h>
#include <pmix.h>

#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>

#include "base/error.h"
#include "base/threads.h"
#include "bootstrap/missing_rank_probe.h"
#include "bootstrap/mpi.h"

namespace sundog::bootstrap {
namespace {

constexpr const char* kLibraryFile = "libpmix.so.2";

// The calls that Sundog makes, all unchanged since PMIx 2. The library is found by its soname, so
// an Open MPI in this process shares it, and it counts their inits and finalizes together.
class Library {
  // First, as the members below are initialised from these.
  static void* open() {
    if (void* handle = dlopen(kLibraryFile, RTLD_NOW | RTLD_GLOBAL)) return handle;
    fail(Cause::kSystem,
         "the launcher speaks PMIx, but its library cannot be loaded ({}); install it (libpmix2), "
         "or add the launcher's lib folder to LD_LIBRARY_PATH",
         dlerror());
  }

  template <class Function>
  Function* find(const char* name) const {
    if (void* symbol = dlsym(handle_, name)) return reinterpret_cast<Function*>(symbol);
    fail(Cause::kSystem, "{} has no {}; install PMIx 3 or later", kLibraryFile, name);
  }

  void* handle_ = open();

 public:
#define SUNDOG_PMIX_CALL(name) \
  decltype(PMIx_##name)* name = find<decltype(PMIx_##name)>("PMIx_" #name)
  SUNDOG_PMIX_CALL(Init);
  SUNDOG_PMIX_CALL(Put);
  SUNDOG_PMIX_CALL(Commit);
  SUNDOG_PMIX_CALL(Fence_nb);
  SUNDOG_PMIX_CALL(Get);
  SUNDOG_PMIX_CALL(Finalize);
  SUNDOG_PMIX_CALL(Error_string);
#undef SUNDOG_PMIX_CALL
};

// Enough for the numbers and strings that are read here. The header's macro for this calls into
// the library, which is not linked.
struct FreeValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_STRING) std::free(value->data.string);
    std::free(value);
  }
};

class Pmix final : public Connection {
 public:
  Pmix() {
    const OwnThreadsStarted mark("pmix");  // for the progress thread that the library starts
    check(pmix_.Init(&self_, nullptr, 0), "PMIx_Init");
    size_ = static_cast<int>(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32)->data.uint32);
    const auto local = get(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE, PMIX_UINT32)->data.uint32;
    spans_nodes_ = static_cast<int>(local) < size_;
  }

  std::string_view name() const override { return "PMIx"; }
  int rank() const override { return static_cast<int>(self_.rank); }
  int size() const override { return size_; }
  bool spans_nodes(std::chrono::milliseconds /*timeout*/) override { return spans_nodes_; }

 private:
  std::string exchange(const std::string& key, const std::string& value,
                       std::chrono::milliseconds timeout) override {
    if (rank() == 0) {
      pmix_value_t published{};
      published.type = PMIX_STRING;
      published.data.string = const_cast<char*>(value.c_str());
      check(pmix_.Put(PMIX_GLOBAL, key.c_str(), &published), "PMIx_Put");
      check(pmix_.Commit(), "PMIx_Commit");
    }
    // Once MPI_Finalize has disconnected the PEs, a server may miscount them, and end a fence early
    // for some and never for the rest. On one host no fence is needed.
    if (spans_nodes_ || mpi_stage() != MpiStage::kFinalized) {
      fence(key, timeout);
    } else if (rank() != 0) {
      poll_for(key, timeout);
    }
    return rank() == 0 ? value : get(0, key.c_str(), PMIX_STRING)->data.string;
  }

  void finalize() override { check(pmix_.Finalize(nullptr, 0), "PMIx_Finalize"); }

  MissingRankProbe roll_call_for(std::string_view key) const {
    return {fmt::format("{} {}", self_.nspace, key), rank(), size_, spans_nodes_};
  }

  void poll_for(const std::string& key, std::chrono::milliseconds timeout) const {
    const pmix_proc_t owner = peer(0);
    pmix_info_t at_once{};
    std::strcpy(at_once.key, PMIX_IMMEDIATE);
    at_once.value.type = PMIX_BOOL;
    at_once.value.data.flag = true;
    roll_call_for(key).await(timeout, [&](Deadline /*until*/) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      pmix_value_t* found = nullptr;
      if (pmix_.Get(&owner, key.c_str(), &at_once, 1, &found) != PMIX_SUCCESS) return false;
      FreeValue()(found);
      return true;
    });
  }

  // Not the blocking call with PMIX_TIMEOUT, which servers are free to ignore.
  void fence(std::string_view key, std::chrono::milliseconds timeout) {
    const MissingRankProbe roll_call = roll_call_for(key);
    fenced_ = {};
    std::future<pmix_status_t> outcome = fenced_.get_future();
    const auto on_release = [](pmix_status_t status, void* promise) {
      // Moved out, so that the next fence may replace it while this call is still returning.
      auto own = std::move(*static_cast<std::promise<pmix_status_t>*>(promise));
      own.set_value(status);
    };
    const pmix_proc_t everyone = peer(PMIX_RANK_WILDCARD);
    const pmix_status_t status = pmix_.Fence_nb(&everyone, 1, nullptr, 0, on_release, &fenced_);
    if (status == PMIX_OPERATION_SUCCEEDED) return;
    check(status, "PMIx_Fence_nb");
    roll_call.await(timeout, [&](Deadline until) {
      return outcome.wait_until(until) == std::future_status::ready;
    });
    check(outcome.get(), "PMIx_Fence_nb");
  }

  std::unique_ptr<pmix_value_t, FreeValue> get(pmix_rank_t owner, const char* key,
                                               pmix_data_type_t type) const {
    const pmix_proc_t process = peer(owner);
    pmix_value_t* found = nullptr;
    const std::string call = fmt::format("PMIx_Get of {}", key);
    check(pmix_.Get(&process, key, nullptr, 0, &found), call);
    std::unique_ptr<pmix_value_t, FreeValue> value(found);
    if (!value || value->type != type) check(PMIX_ERR_TYPE_MISMATCH, call);
    return value;
  }

  pmix_proc_t peer(pmix_rank_t rank) const {
    pmix_proc_t process = self_;
    process.rank = rank;
    return process;
  }

  void check(pmix_status_t status, std::string_view call) const {
    if (status == PMIX_SUCCESS) return;
    fail(Cause::kSystem,
         "the launcher's PMIx server does not serve this process: {} gave {}. Look for a message "
         "from the launcher or another PE, and see that LD_LIBRARY_PATH leads to the launcher's "
         "own {}; or use `sundog run`",
         call, pmix_.Error_string(status), kLibraryFile);
  }

  const Library pmix_;
  pmix_proc_t self_{};
  int size_ = 0;
  bool spans_nodes_ = false;
  std::promise<pmix_status_t> fenced_;  // outlives a fence that has timed out
};

}  // namespace

std::shared_ptr<Connection> connect_pmix() { return std::make_shared<Pmix>(); }

}  // namespace sundog::bootstrap
