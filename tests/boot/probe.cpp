// A PE for the launcher tests. Each argument is a step from kSteps, and "2:step" is for rank 2
// only.

#ifdef PROBE_MPI
#include <mpi.h>
#endif
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <string>

#include "base/error.h"
#include "base/settings.h"
#include "boot/launcher.h"

namespace {

using namespace sundog;

constexpr int kRefused = 2;
constexpr int kFailed = 3;

void print(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void meet_through(boot::Launcher& launcher) {
  const auto timeout = Settings::from_environment().start_timeout;
  const int rank = launcher.rank();
  const int size = launcher.size();
  const boot::Ticket ticket =
      launcher.broadcast(rank == 0 ? boot::open_rendezvous() : boot::Ticket(), timeout);
  const auto cards = boot::meet(ticket, rank, size, std::to_string(rank), timeout);
  for (int peer = 0; peer < size; peer++) {
    if (cards.at(peer) != std::to_string(peer)) fail(Cause::kPeer, "card {} is wrong", peer);
  }
  print(fmt::format("PE {} of {} by {}", rank, size, launcher.name()));
}

void meet() { meet_through(*boot::find_launcher()); }

// The child leaves through exit(), and so runs the handlers that it has inherited.
void in_child(void (*step)()) {
  const pid_t child = check_errno(fork(), "fork");
  if (child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  try {
    step();
  } catch (const Error& error) {
    print(fmt::format("child: {}", error.what()));
  }
  std::exit(0);
}

void execute_probe() { execl("/proc/self/exe", "probe", "try_to_meet", nullptr); }

void try_to_meet() {
  try {
    meet();
  } catch (const Error& error) {
    print(fmt::format("refused: {}", error.what()));
  }
}

#ifdef PROBE_MPI
void mpi_sum() {
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  print(fmt::format("MPI counts {}", sum));
}

void meet_by_parity() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  meet_through(*boot::mpi_launcher(&half));
  MPI_Comm_free(&half);
}

void meet_in_null() {
  MPI_Comm null = MPI_COMM_NULL;
  meet_through(*boot::mpi_launcher(&null));
}
#endif

const std::map<std::string_view, void (*)()> kSteps{
    {"meet", meet},
    {"try_to_meet", try_to_meet},
    {"meet_in_mpi_world", [] { meet_through(*boot::mpi_launcher(nullptr)); }},
    {"fork", [] { in_child(meet); }},
    {"exec", [] { in_child(execute_probe); }},
    {"hang", [] { pause(); }},
    {"leave", [] { std::exit(0); }},
    {"fail", [] { std::exit(kFailed); }},
#ifdef PROBE_MPI
    {"mpi_init", [] { MPI_Init(nullptr, nullptr); }},
    {"mpi_sum", mpi_sum},
    {"mpi_finalize", [] { MPI_Finalize(); }},
    {"mpi_finalize_at_exit", [] { std::atexit([] { MPI_Finalize(); }); }},
    {"meet_by_parity", meet_by_parity},
    {"meet_in_null", meet_in_null},
#endif
};

}  // namespace

int main(int argc, char** argv) {
  const std::string rank(environment("PMI_RANK").value_or(environment("PMIX_RANK").value_or("0")));
  try {
    for (std::string_view step : std::span(argv, argc).subspan(1)) {
      if (const std::size_t colon = step.find(':'); colon != std::string_view::npos) {
        if (step.substr(0, colon) != rank) continue;
        step.remove_prefix(colon + 1);
      }
      kSteps.at(step)();
    }
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return kRefused;
  }
}
