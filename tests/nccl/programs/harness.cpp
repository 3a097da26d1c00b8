// checks processes|threads RANKS CASE...
//
// It starts its own ranks, since a launcher would end them all when one dies.
#include "harness.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

namespace checks {
namespace {

constexpr int kLimitSeconds = 100;

// Shared by all ranks.
struct Board {
  int ranks = 0;
  std::atomic<int> arrivals = 0;
  std::atomic<pid_t> victim = 0;
  ncclUniqueId id{};
};

Board* board = nullptr;
bool are_threads = false;
thread_local int own_rank = -1;
thread_local const char* current_case = "start";

// Another NCCL may be installed, and would pass many of the checks.
void require_sundog() {
  Dl_info library{};
  REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "ncclAllReduce"), &library) != 0);
  if (std::strstr(library.dli_fname, "/sundog/lib/libnccl.so.2") == nullptr) {
    fail(__FILE__, __LINE__, std::string("loaded ") + library.dli_fname);
  }
}

Case case_named(const std::string& name) {
  for (const std::vector<Case>& cases :
       {traffic_cases(), rounding_cases(), lifecycle_cases(), fault_cases(), order_cases(),
        ending_cases(), one_sided_cases(), management_cases(),
        sharing_cases != nullptr ? sharing_cases() : std::vector<Case>()}) {
    for (const Case& each : cases) {
      if (each.name == name) return each;
    }
  }
  fail(__FILE__, __LINE__, "no case is named " + name);
}

void run_rank(int rank, const std::vector<Case>& cases) try {
  own_rank = rank;
  Rank self{.rank = rank, .size = board->ranks, .device = device::select(rank)};
  self.stream = device::new_stream();
  self.memory = device::allocate(Rank::kMemoryBytes);
  self.comm = new_communicator(self);
  for (const Case& each : cases) {
    current_case = each.name;
    barrier();
    each.run(self);
    std::printf("passed %s\n", each.name);
    std::fflush(stdout);
  }
  OK(ncclCommDestroy(self.comm));
  device::release(self.memory);
} catch (const std::exception& error) {
  fail(__FILE__, __LINE__, error.what());
}

int run_processes(const std::vector<Case>& cases) {
  for (int rank = 0; rank < board->ranks; rank++) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Round the nodes, which is the one order that a launcher's blocks do not give.
    if (const char* nodes = std::getenv("SUNDOG_TEST_NODES")) {
      setenv("SUNDOG_PRETEND_NODE", std::to_string(rank % std::stoi(nodes)).c_str(), 1);
    }
    if (std::getenv("SUNDOG_TEST_ONE_VISIBLE") != nullptr) {
      setenv("CUDA_VISIBLE_DEVICES", std::to_string(rank).c_str(), 1);
    }
    run_rank(rank, cases);
    return 0;
  }
  for (int ended = 0; ended < board->ranks; ended++) {
    int status = 0;
    const pid_t child = wait(&status);
    if (status == (child == board->victim ? SIGKILL : 0)) continue;
    std::fprintf(stderr, "a rank ended with wait status %#x\n", status);
    return 1;
  }
  return 0;
}

int run_threads(const std::vector<Case>& cases) {
  std::vector<std::jthread> threads;
  threads.reserve(board->ranks);
  for (int rank = 0; rank < board->ranks; rank++) threads.emplace_back(run_rank, rank, cases);
  return 0;
}

}  // namespace

void fail(const char* file, int line, const std::string& what) {
  std::fprintf(stderr, "FAILED %s on rank %d, %s:%d: %s\n", current_case, own_rank, file, line,
               what.c_str());
  _exit(1);
}

void gives(const char* file, int line, ncclResult_t wanted, ncclResult_t result,
           std::initializer_list<const char*> texts) {
  if (result != wanted) {
    fail(file, line,
         std::string("got ") + ncclGetErrorString(result) + ": " + ncclGetLastError(nullptr));
  }
  if (are_threads) return;  // the last error is the process's, and may be another rank's by now
  for (const char* text : texts) {
    const char* message = ncclGetLastError(nullptr);
    if (std::strstr(message, text) == nullptr) {
      fail(file, line, std::string("\"") + text + "\" is not in: " + message);
    }
  }
}

void nap(int milliseconds) { usleep(1000 * milliseconds); }

bool eventually(const std::function<bool()>& condition) {
  for (int look = 0; look < 20'000; look++, nap(1)) {
    if (condition()) return true;
  }
  return false;
}

Rank Rank::in(ncclComm_t other) const {
  Rank end = *this;
  end.comm = other;
  OK(ncclCommUserRank(other, &end.rank));
  OK(ncclCommCount(other, &end.size));
  return end;
}

bool Rank::holds(std::size_t offset, std::size_t bytes, int value) const {
  std::string copy(bytes, '\0');
  device::copy(copy.data(), memory + offset, bytes, stream);
  return copy == std::string(bytes, static_cast<char>(value));
}

ncclResult_t Rank::outcome(ncclResult_t result) const {
  device::synchronize(stream);
  if (result == ncclSuccess) OK(ncclCommGetAsyncError(comm, &result));
  return result;
}

void barrier() {
  const int all = (board->arrivals++ / board->ranks + 1) * board->ranks;
  while (board->arrivals < all) usleep(50);  // until the alarm, at most
}

ncclUniqueId shared_id(const Rank& self, int maker) {
  if (self.rank == maker) OK(ncclGetUniqueId(&board->id));
  barrier();
  const ncclUniqueId id = board->id;
  barrier();
  return id;
}

ncclComm_t new_communicator(const Rank& self) {
  ncclComm_t comm = nullptr;
  OK(ncclCommInitRank(&comm, self.size, shared_id(self), self.rank));
  return comm;
}

void expect_to_be_killed() { board->victim = getpid(); }

}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  REQUIRE(argc > 3);
  alarm(kLimitSeconds);
  require_sundog();
  void* page =
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  board = new (page) Board{.ranks = std::stoi(argv[2])};
  std::vector<Case> cases;
  for (int i = 3; i < argc; i++) cases.push_back(case_named(argv[i]));
  are_threads = std::strcmp(argv[1], "threads") == 0;
  return are_threads ? run_threads(cases) : run_processes(cases);
}
