// usage: sundog run -n PES victim nvshmem|shmem|nccl BOARD
//
// A short job that kills one of its own processes as the board says. A stage may last only
// microseconds, so the timer runs in here and not in the test.
#include <nccl.h>
#include <nvshmem.h>
#include <shmem.h>
#include <sys/time.h>

#include <csignal>
#include <cstring>
#include <string_view>

#include "board.h"

namespace stress {
namespace {

constexpr int kRounds = 3;
constexpr std::size_t kCount = 30'001;

Board* board = nullptr;
int own_pe = 0;
pid_t victim_pid = 0;

int number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  if (text != nullptr) return std::atoi(text);
  std::fprintf(stderr, "%s is not set; start this with `sundog run`\n", variable);
  std::exit(2);
}

void enter(Stage stage) {
  if (own_pe != board->strike.pe) return;
  board->entered[stage] = Clock::now();
  board->stage = stage;
  if (stage != board->strike.stage) return;
  std::signal(SIGALRM, [](int /*signal*/) {
    board->note_hit();
    kill(victim_pid, SIGKILL);
  });
  const long delay = board->strike.delay / std::chrono::microseconds(1) + 1;
  const itimerval timer{{}, {delay / 1'000'000, delay % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

#define RUN_SHMEM(api, world)                                                   \
  api##_init();                                                                 \
  enter(kWork);                                                                 \
  for (int round = 0; round < kRounds; round++) {                               \
    auto* const numbers = static_cast<int*>(api##_calloc(kCount, sizeof(int))); \
    api##_team_t team;                                                          \
    api##_team_split_strided(world, 0, 1, api##_n_pes(), nullptr, 0, &team);    \
    for (const std::size_t count : {std::size_t{1}, kCount}) {                  \
      api##_int_sum_reduce(team, numbers, numbers, count);                      \
    }                                                                           \
    api##_team_destroy(team);                                                   \
    api##_free(numbers);                                                        \
  }                                                                             \
  enter(kFinalize);                                                             \
  api##_finalize()

void run_nvshmem() { RUN_SHMEM(nvshmem, NVSHMEM_TEAM_WORLD); }
void run_shmem() { RUN_SHMEM(shmem, SHMEM_TEAM_WORLD); }

void run_nccl() {
  ncclComm_t world = nullptr;
  ncclComm_t part = nullptr;
  const auto must = [&](ncclResult_t result) {
    if (result == ncclSuccess) return;
    std::fprintf(stderr, "%s\n", ncclGetLastError(nullptr));
    ncclCommAbort(part);
    ncclCommAbort(world);
    std::exit(1);
  };

  ncclUniqueId id;
  static_assert(sizeof id == sizeof board->id);
  if (own_pe == 0) {
    must(ncclGetUniqueId(&id));
    std::memcpy(board->id.data(), &id, sizeof id);
    board->has_id = true;
  }
  while (!board->has_id) usleep(100);
  std::memcpy(&id, board->id.data(), sizeof id);
  must(ncclCommInitRank(&world, number_in("PMI_SIZE"), id, own_pe));

  enter(kWork);
  static int numbers[kCount];
  must(ncclCommSplit(world, own_pe % 2, 0, &part, nullptr));
  for (int round = 0; round < kRounds; round++) {
    must(ncclAllReduce(numbers, numbers, 1, ncclInt, ncclSum, part, nullptr));
    must(ncclAllReduce(numbers, numbers, kCount, ncclInt, ncclSum, world, nullptr));
  }

  enter(kFinalize);
  must(ncclCommFinalize(world));
  must(ncclCommDestroy(part));
  part = nullptr;
  must(ncclCommDestroy(world));
}

}  // namespace
}  // namespace stress

int main(int argc, char** argv) {
  using namespace stress;
  if (argc != 3) return 2;
  setenv("CUDA_VISIBLE_DEVICES", "", 1);  // the launcher's GPU and daemon are mocks
  board = Board::map(argv[2]);
  own_pe = number_in("PMI_RANK");
  const Victim victim = board->strike.victim;
  victim_pid = victim == kLauncher    ? number_in("SUNDOG_JOB")
               : victim == kJobKeeper ? getppid()
                                      : getpid();

  const std::string_view face = argv[1];
  enter(kInit);
  face == "nvshmem" ? run_nvshmem() : face == "shmem" ? run_shmem() : run_nccl();
  enter(kExit);
  while (board->hit == kStages) usleep(200);
}
