// A PE for the launcher tests. Each argument is a step from kSteps, and "2:step" is for rank 2
// only.

#ifdef PROBE_MPI
#include <mpi.h>
#endif
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>
#include <string>

#include "base/error.h"
#include "base/settings.h"
#include "base/threads.h"
#include "bootstrap/launcher.h"
#include "bootstrap/node.h"
#include "bootstrap/wire.h"

namespace {

using namespace sundog;

constexpr int kRefused = 2;
constexpr int kFailed = 3;

void print(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void meet_at(const bootstrap::UniqueId& unique_id, int rank, int size, std::string_view how) {
  const auto timeout = Settings::from_environment().start_timeout;
  const auto exchange = [&](const std::string& text) {
    auto peer_infos =
        bootstrap::allgather(unique_id, rank, size, fmt::format("{} {}", rank, text), timeout);
    for (int peer = 0; peer < size; peer++) {
      const std::string number = fmt::format("{} ", peer);
      if (!peer_infos.at(peer).starts_with(number)) fail(Cause::kPeer, "card {} is wrong", peer);
      peer_infos[peer].erase(0, number.size());
    }
    return std::ranges::count(peer_infos, text) == size;
  };
  const bool is_one_node = exchange(bootstrap::this_node().name());
  if (!is_one_node && !exchange("again")) fail(Cause::kPeer, "the second round's cards are wrong");
  print(fmt::format("PE {} of {} by {}", rank, size, how));
}

void meet_through(bootstrap::Launcher& launcher) {
  meet_at(bootstrap::share_rendezvous(launcher, Settings::from_environment()), launcher.rank(),
          launcher.size(), launcher.name());
}

void meet() { meet_through(*bootstrap::find_launcher()); }

int socket_option(int fd, int option) {
  int value = 0;
  socklen_t length = sizeof value;
  getsockopt(fd, SOL_SOCKET, option, &value, &length);
  return value;
}

void print_ports() {
  int ports = 0;
  for (int fd = 0; fd < 256; fd++) {
    if (fcntl(fd, F_GETFD) != FD_CLOEXEC) continue;  // Hydra leaves its own port open in each PE
    if (socket_option(fd, SO_ACCEPTCONN) != 0 && socket_option(fd, SO_DOMAIN) != AF_UNIX) ports++;
  }
  print(fmt::format("ports: {}", ports));
}

void count_ports_and_meet() {
  const auto launcher = bootstrap::find_launcher();
  const bootstrap::UniqueId unique_id =
      bootstrap::share_rendezvous(*launcher, Settings::from_environment());
  print_ports();
  meet_at(unique_id, launcher->rank(), launcher->size(), launcher->name());
}

// Rank 0 of 2 prints a unique id, and rank 1 reads it.
void offer_id() {
  const bootstrap::UniqueId unique_id = bootstrap::open_unique_id(Settings::from_environment());
  print(bootstrap::wire::to_hex(unique_id.bytes));
  meet_at(unique_id, 0, 2, "id");
}

void accept_id() {
  std::string text;
  std::cin >> text;
  bootstrap::UniqueId unique_id;
  bootstrap::wire::from_hex(text, unique_id.bytes);
  meet_at(unique_id, 1, 2, "id");
}

void print_whose_threads() {
  const pid_t self = getpid();
  print(are_all_threads_among({&self, 1}, false) ? "all marked" : "some unmarked");
}

// Waits for the test to make a file.
void dawdle() {
  const std::string file(environment("GO_AHEAD").value_or(""));
  while (access(file.c_str(), F_OK) != 0) usleep(5000);
}

void print_span() {
  const bool spans = bootstrap::find_launcher()->spans_nodes(Settings().start_timeout);
  print(spans ? "several nodes" : "one node");
}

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

void mpi_neighbours() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int size = 0;
  MPI_Comm_size(node, &size);
  MPI_Comm_free(&node);
  print(fmt::format("among {}", size));
}

void meet_by_parity() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  meet_through(*bootstrap::mpi_launcher(&half));
  MPI_Comm_free(&half);
}

void meet_in_null() {
  MPI_Comm null = MPI_COMM_NULL;
  meet_through(*bootstrap::mpi_launcher(&null));
}
#endif

const std::map<std::string_view, void (*)()> kSteps{
    {"meet", meet},
    {"try_to_meet", try_to_meet},
    {"meet_in_mpi_world", [] { meet_through(*bootstrap::mpi_launcher(nullptr)); }},
    {"count_ports_and_meet", count_ports_and_meet},
    {"make_id", [] { bootstrap::open_unique_id(Settings::from_environment()); }},
    {"ports", print_ports},
    {"offer_id", offer_id},
    {"accept_id", accept_id},
    {"threads", print_whose_threads},
    {"dawdle", dawdle},
    {"spans", print_span},
    {"node", [] { print(bootstrap::this_node().name()); }},
    {"fork", [] { in_child(meet); }},
    {"exec", [] { in_child(execute_probe); }},
    {"nap", [] { usleep(50000); }},
    {"hang", [] { pause(); }},
    {"leave", [] { std::exit(0); }},
    {"fail", [] { std::exit(kFailed); }},
#ifdef PROBE_MPI
    {"mpi_init", [] { MPI_Init(nullptr, nullptr); }},
    {"mpi_neighbours", mpi_neighbours},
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
