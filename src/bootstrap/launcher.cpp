#include "bootstrap/launcher.h"

#include <cstdlib>
#include <mutex>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/settings.h"
#include "bootstrap/connection.h"
#include "bootstrap/launcher_env.h"
#include "bootstrap/mpi.h"
#include "bootstrap/pmi.h"
#include "bootstrap/pmix.h"

namespace sundog::bootstrap {
namespace {

class Singleton final : public Launcher {
 public:
  std::string_view name() const override { return "none"; }
  int rank() const override { return 0; }
  int size() const override { return 1; }
  bool spans_nodes(std::chrono::milliseconds) override { return false; }
  UniqueId broadcast(const UniqueId& unique_id, std::chrono::milliseconds) override {
    return unique_id;
  }
};

// Whether the PMIx rank in the environment is this process's to use. Children inherit it, and a
// server lets them in as that same rank, so the first process to look leaves a mark for them.
bool claim_pmix_rank() {
  constexpr const char* kMark = "SUNDOG_CLAIMED_PMIX_RANK";
  const auto job = environment("PMIX_NAMESPACE");
  const auto rank = environment("PMIX_RANK");
  if (!job || !rank) return false;
  const std::string identity = fmt::format("{} {}", *job, *rank);
  if (environment(kMark) == identity) return false;
  check_errno(setenv(kMark, identity.c_str(), 1), "set an environment variable");
  return true;
}

void close_at_exit(Connection& connection) {
  // After a failure, leaving without a word is what makes the launcher end the other PEs.
  const auto close = [](int status, void* self) {
    if ((status & 0xff) == 0) static_cast<Connection*>(self)->close();
  };
  if (on_exit(close, &connection) != 0) fail_errno("register an exit handler");
}

// What the launcher gave this process. Never destroyed, as exit handlers may still use it.
class Inheritance {
 public:
  static Inheritance& get() {
    static auto* const inheritance = new Inheritance;
    return *inheritance;
  }

  // PMI-1 comes first: launchers close stray descriptors, so a live socket is the innermost one's,
  // while PMIx's variables pass through any number of them.
  std::shared_ptr<Launcher> launcher() {
    if (pmi_) return pmi_;
    if (!has_pmix_rank_) {
      std::optional<LauncherEnv> announced = launcher_env();
      if (announced && mpi_use_of_pmi() == MpiStage::kFinalized) {
        announced->remedy = "initialise Sundog before MPI_Finalize, which closes that way";
      }
      require_alone(announced);
      return std::make_shared<Singleton>();
    }
    const std::lock_guard lock(mutex_);
    if (!pmix_) {
      reserve_standard_descriptors();
      pmix_ = connect_pmix();
      close_at_exit(*pmix_);
    }
    if (pmix_->size() == 1) require_alone(torchrun_env());
    return pmix_;
  }

  // An MPI that does not know the launcher's protocol makes each process a world of its own.
  void require_matching_mpi() const {
    if (mpi_communicator(nullptr)->size() > 1 || (pmi_ && pmi_->size() == 1)) return;
    const std::optional<LauncherEnv> announced = pmi_ ? pmi_env() : launcher_env();
    if (!announced || announced->size <= 1) return;
    fail(Cause::kUsage,
         "{} announces {} ranks ({}={}), but MPI_COMM_WORLD has one: the program's MPI does not "
         "work with that launcher. Use the mpirun of the MPI that the program was built with, or "
         "the --mpi option of srun that suits it",
         announced->launcher, announced->size, announced->variable, announced->size);
  }

 private:
  Inheritance() {
    if (pmi_) close_at_exit(*pmi_);
  }

  const std::shared_ptr<Connection> pmi_ = claim_pmi();
  const bool has_pmix_rank_ = claim_pmix_rank();
  std::mutex mutex_;
  std::shared_ptr<Connection> pmix_;
};

}  // namespace

bool Launcher::spans_nodes(std::chrono::milliseconds /*timeout*/) {
  const std::optional<LauncherEnv> announced = launcher_env();
  return announced && announced->spans_nodes.value_or(false);
}

std::shared_ptr<Launcher> find_launcher() {
  if (mpi_stage() == MpiStage::kRunning) return mpi_launcher(nullptr);
  return Inheritance::get().launcher();
}

std::shared_ptr<Launcher> mpi_launcher(const void* communicator) {
  Inheritance::get().require_matching_mpi();
  return mpi_communicator(communicator);
}

UniqueId share_rendezvous(Launcher& launcher, const Settings& settings) {
  const Reach reach = launcher.spans_nodes(settings.start_timeout) ? Reach::kNetwork : Reach::kNode;
  return launcher.broadcast(launcher.rank() == 0 ? open_rendezvous(reach, settings) : UniqueId(),
                            settings.start_timeout);
}

UniqueId open_unique_id(const Settings& settings) {
  return open_rendezvous(launcher_uses_one_node() ? Reach::kNode : Reach::kNetworkIfAny, settings);
}

}  // namespace sundog::bootstrap
