// random_programs RANKS FIRST_SEED PROGRAMS [wide]
//
// Plays random programs through nccl.h and the CUDA runtime alone, so that any NCCL can be
// preloaded in place of Sundog's. It starts its own ranks, and says which library they used. With
// `wide`, a group may span communicators.
#include <dlfcn.h>
#include <nccl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

#include "program.h"

namespace random_nccl {
namespace {

// A delay must outlast a few calls, and the longest calls must wait in their streams.
#ifdef SUNDOG_CPU_TARGET
constexpr unsigned kTickMicroseconds = 2000;
constexpr std::size_t kLongestWords = 80'000;
constexpr unsigned kWholeBlocks = 1;
constexpr unsigned kKernelThreads = 32;
#else
constexpr unsigned kTickMicroseconds = 300;
constexpr std::size_t kLongestWords = 3'000'000;
constexpr unsigned kWholeBlocks = 264;
constexpr unsigned kKernelThreads = 1024;
#endif
constexpr unsigned kSecondsForAProgram = 60;

// Shared by all ranks.
struct Board {
  ncclUniqueId id;
  std::atomic<bool> has_id;
  std::atomic<unsigned> seeds[kMaxRanks];
};

[[noreturn]] void fail(const std::string& what) {
  std::fprintf(stderr, "%s\n", what.c_str());
  _exit(1);
}

void must(cudaError_t error) {
  if (error != cudaSuccess) fail(cudaGetErrorString(error));
}

void must(ncclResult_t result) {
  if (result != ncclSuccess) fail(ncclGetErrorString(result));
}

__global__ void add_noise(Word* memory, std::size_t first, std::size_t count, int rank) {
  for (std::size_t i = first + threadIdx.x; i < first + count; i += blockDim.x) {
    memory[i] += kNoise * static_cast<Word>(i * kMaxRanks + rank + 1);
  }
}

__global__ void copy(Word* dest, const Word* source, std::size_t count) {
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) dest[i] = source[i];
}

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void delay(unsigned microseconds) {
  const unsigned long long start = nanoseconds();
  while (nanoseconds() - start < microseconds * 1000ULL) __nanosleep(20'000);
}

// A block has all the shared memory of a multiprocessor, so it needs one on which nothing waits.
__global__ void fill_gpu() {}

class Player {
 public:
  Player(int rank, int ranks, Board& board) : rank_(rank), ranks_(ranks) {
    int gpus = 0;
    must(cudaGetDeviceCount(&gpus));
    must(cudaSetDevice(gpu_ = rank % gpus));
    allocate();
    must(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming));
    for (int i = 0; i < kPerThreadStream; i++) create(streams_[i]);
    streams_[kPerThreadStream] = cudaStreamPerThread;
    // CUDA loads a kernel at its first launch, and that waits for all running ones.
    add_noise<<<1, 1>>>(memory_, 0, 0, 0);
    copy<<<1, 1>>>(memory_, memory_, 0);
    delay<<<1, 1>>>(0);
    must(
        cudaDeviceGetAttribute(&most_shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu_));
    must(cudaFuncSetAttribute(fill_gpu, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              most_shared_bytes_));
    fill_gpu<<<1, 1>>>();

    if (rank == 0) {
      must(ncclGetUniqueId(&board.id));
      board.has_id = true;
    }
    while (!board.has_id) usleep(1000);
    must(ncclCommInitRank(&communicators_[0], ranks, board.id, rank));
    for (int which = 0; which < kCommunicators; which++) open(which);
  }

  void play_and_check(const Program& program) {
    if (program.words > kMemoryWords) fail("the program needs too much memory");
    must(cudaMemset(memory_, 0, program.words * sizeof(Word)));
    must(cudaDeviceSynchronize());
    play_on_threads(program.actions);
    for (cudaGraphExec_t& graph : graphs_) {
      if (graph != nullptr) must(cudaGraphExecDestroy(graph));
      graph = nullptr;
    }
    if (program.destroyed >= 0) must(ncclCommDestroy(communicators_[program.destroyed]));

    model(program, modelled_);
    const std::vector<Word>& wanted = modelled_[rank_];
    std::vector<Word> got(program.words);
    must(cudaDeviceSynchronize());
    must(cudaMemcpy(got.data(), memory_, got.size() * sizeof(Word), cudaMemcpyDefault));
    const std::size_t at =
        std::mismatch(got.begin(), got.end(), wanted.begin()).first - got.begin();
    if (at < got.size()) {
      fail("word " + std::to_string(at) + " is " + std::to_string(got[at]) + ", not " +
           std::to_string(wanted[at]));
    }
    if (program.destroyed >= 0) open(program.destroyed);
  }

  void finish() {
    for (int which = kCommunicators; which-- > 0;) must(ncclCommDestroy(communicators_[which]));
  }

 private:
  static void create(cudaStream_t& stream) {
    must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }

  // Peers can map the memory of most ranks, and must do without that of some.
  void allocate() {
    auto** const memory = reinterpret_cast<void**>(&memory_);
    constexpr std::size_t kBytes = kMemoryWords * sizeof(Word);
    if (rank_ % 4 == 2) return must(cudaMallocAsync(memory, kBytes, nullptr));
    rank_ < 2 ? must(ncclMemAlloc(memory, kBytes)) : must(cudaMalloc(memory, kBytes));
  }

  int rank_in(int communicator, int rank) const {
    const std::vector<int> members = members_of(communicator, rank, ranks_);
    return static_cast<int>(std::find(members.begin(), members.end(), rank) - members.begin());
  }

  // NVIDIA's library connects two ranks at their first message, for which both must be there.
  void open(int which) {
    const std::vector<int> members = members_of(which, rank_, ranks_);
    ncclComm_t& communicator = communicators_[which];
    if (which != 0) {
      must(ncclCommSplit(communicators_[0], members[0], rank_in(which, rank_), &communicator,
                         nullptr));
    }
    must(ncclGroupStart());
    for (int peer = 0; peer < static_cast<int>(members.size()); peer++) {
      must(ncclSend(memory_, 1, ncclUint32, peer, communicator, streams_[0]));
      must(ncclRecv(memory_ + 1 + peer, 1, ncclUint32, peer, communicator, streams_[0]));
    }
    must(ncclGroupEnd());
    must(cudaDeviceSynchronize());
  }

  // One at a time, in the order of the list.
  void play_on_threads(const std::vector<Action>& actions) {
    std::mutex mutex;
    std::condition_variable advanced;
    std::size_t next = 0;
    const auto take_turns = [&](int thread) {
      must(cudaSetDevice(gpu_));
      std::unique_lock lock(mutex);
      for (;;) {
        advanced.wait(lock,
                      [&] { return next == actions.size() || actions[next].thread == thread; });
        if (next == actions.size()) break;
        while (next < actions.size() && actions[next].thread == thread) play(actions[next++]);
        advanced.notify_all();
      }
    };
    std::vector<std::thread> threads;
    for (int thread = 0; thread < kThreads; thread++) threads.emplace_back(take_turns, thread);
    for (std::thread& thread : threads) thread.join();
  }

  void play(const Action& action) {
    if (action.type <= Action::kMessage) return call(action);
    if (action.type >= Action::kBeginCapture) return play_graph(action);
    if (action.rank != rank_) return;
    cudaStream_t& stream = streams_[action.streams[rank_]];
    const auto ticks = static_cast<unsigned>(action.count);
    if (action.type == Action::kAdd) {
      add_noise<<<1, kKernelThreads, 0, stream>>>(memory_, action.dest, action.count, rank_);
    } else if (action.type == Action::kCopy) {
      copy<<<1, kKernelThreads, 0, stream>>>(memory_ + action.dest, memory_ + action.source,
                                             action.count);
    } else if (action.type == Action::kDelay) {
      delay<<<1, 1, 0, stream>>>(ticks * kTickMicroseconds);
    } else if (action.type == Action::kFillGpu) {
      fill_gpu<<<kWholeBlocks, 32, most_shared_bytes_, stream>>>();
    } else if (action.type == Action::kSleep) {
      usleep(ticks * kTickMicroseconds);
    } else if (action.type == Action::kRenewStream) {
      must(cudaStreamDestroy(stream));
      create(stream);
    } else {
      must(action.type == Action::kGroupStart ? ncclGroupStart() : ncclGroupEnd());
    }
    must(cudaGetLastError());
  }

  void call(const Action& call) {
    const std::vector<int> members = members_of(call.communicator, call.rank, ranks_);
    if (std::find(members.begin(), members.end(), rank_) == members.end()) return;
    const ncclComm_t on = communicators_[call.communicator];
    const cudaStream_t stream = streams_[call.streams[rank_]];
    const Word* const source = memory_ + call.source;
    Word* const dest = memory_ + call.dest;
    const std::size_t count = call.count;
    const ncclRedOp_t op = call.is_max ? ncclMax : ncclSum;
    const int root = rank_in(call.communicator, call.rank);
    switch (call.type) {
      case Action::kAllReduce:
        return must(ncclAllReduce(source, dest, count, ncclUint32, op, on, stream));
      case Action::kReduceScatter:
        return must(ncclReduceScatter(source, dest, count, ncclUint32, op, on, stream));
      case Action::kAllGather:
        return must(ncclAllGather(source, dest, count, ncclUint32, on, stream));
      case Action::kBroadcast:
        return must(ncclBroadcast(source, dest, count, ncclUint32, root, on, stream));
      case Action::kReduce:
        return must(ncclReduce(source, dest, count, ncclUint32, op, root, on, stream));
      default:
        const int receiver = rank_in(call.communicator, call.peer);
        if (rank_ == call.rank) must(ncclSend(source, count, ncclUint32, receiver, on, stream));
        if (rank_ == call.peer) must(ncclRecv(dest, count, ncclUint32, root, on, stream));
    }
  }

  void play_graph(const Action& action) {
    const auto join = [&](int waiting, int awaited) {
      must(cudaEventRecord(event_, streams_[awaited]));
      must(cudaStreamWaitEvent(streams_[waiting], event_, 0));
    };
    if (action.type == Action::kBeginCapture) {
      must(cudaStreamBeginCapture(streams_[0], cudaStreamCaptureModeRelaxed));
      join(1, 0);
    } else if (action.type == Action::kEndCapture) {
      join(0, 1);
      cudaGraph_t graph = nullptr;
      must(cudaStreamEndCapture(streams_[0], &graph));
      must(cudaGraphInstantiateWithFlags(&graphs_[action.graph], graph, 0));
      must(cudaGraphDestroy(graph));
    } else {
      must(cudaGraphLaunch(graphs_[action.graph], streams_[action.streams[rank_]]));
    }
  }

  const int rank_;
  const int ranks_;
  Memories modelled_ = Memories(ranks_);
  int gpu_ = 0;
  int most_shared_bytes_ = 0;
  Word* memory_ = nullptr;
  cudaEvent_t event_ = nullptr;
  cudaStream_t streams_[kNullStream + 1] = {};
  cudaGraphExec_t graphs_[kGraphs] = {};
  ncclComm_t communicators_[kCommunicators] = {};
};

void run_rank(int rank, int ranks, unsigned first_seed, unsigned programs, Groups groups,
              Board& board) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (const char* nodes = std::getenv("SUNDOG_TEST_NODES")) {
    setenv("SUNDOG_PRETEND_NODE", std::to_string(rank % std::stoi(nodes)).c_str(), 1);
  }
  alarm(kSecondsForAProgram);
  Player player(rank, ranks, board);
  for (unsigned seed = first_seed; seed < first_seed + programs; seed++) {
    alarm(kSecondsForAProgram);
    board.seeds[rank] = seed;
    player.play_and_check(generate(seed, ranks, groups, kLongestWords));
  }
  player.finish();
}

}  // namespace
}  // namespace random_nccl

int main(int argc, char** argv) {
  using namespace random_nccl;
  const int ranks = argc == 4 || argc == 5 ? std::stoi(argv[1]) : 0;
  if (ranks < 1 || ranks > kMaxRanks)
    fail("usage: random_programs RANKS FIRST_SEED PROGRAMS [wide]");
  auto& board = *static_cast<Board*>(
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::vector<pid_t> children;
  for (int rank = 0; rank < ranks; rank++) {
    children.push_back(fork());
    if (children.back() != 0) continue;
    run_rank(rank, ranks, std::stoul(argv[2]), std::stoul(argv[3]),
             argc == 5 ? Groups::kOfSeveral : Groups::kOfOneCommunicator, board);
    return 0;
  }
  for (int ended = 0; ended < ranks; ended++) {
    int status = 0;
    const auto rank = std::find(children.begin(), children.end(), wait(&status)) - children.begin();
    if (status == 0) continue;
    fail("rank " + std::to_string(rank) + (status == SIGALRM ? " hung" : " failed") + " at seed " +
         std::to_string(board.seeds[rank]));
  }
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "ncclAllReduce"), &library);
  std::printf("%s programs passed on %s\n", argv[3], library.dli_fname);
}
