// usage: gpu_checks CASE...     Checks of every form of the API on a heap in GPU memory.
// The case `lightly` cuts the work of those after it, for PEs that take turns on a GPU.
#include "gpu_forms.cuh"
#include "heap_checks.h"
#include "scalar_checks.h"
#include "team_checks.h"
#include "workloads.h"

namespace checks {
namespace {

constexpr std::size_t kKiB = 1 << 10;
constexpr std::size_t kMiB = 1 << 20;
constexpr nvshmem_team_t kWorld = NVSHMEM_TEAM_WORLD;

__global__ void scalar_kernel(Scalars* scalars, Verdict* verdict) {
  *verdict = ScalarChecks(scalars, 1000).run();
}

// Many threads at once: each stores to its own element next door, and counts itself on PE 0.
__global__ void crowd_kernel(int* elements, int* count, bool must_be_mapped) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int right = (nvshmem_my_pe() + 1) % nvshmem_n_pes();
  const int value = i + nvshmem_team_translate_pe(NVSHMEMX_TEAM_NODE,
                                                  nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE), kWorld);
  auto* const mapped = static_cast<int*>(nvshmem_ptr(elements + i, right));
  if (i % 2 == 0 || (mapped == nullptr && !must_be_mapped)) {
    nvshmem_int_p(elements + i, value, right);
  } else {
    *mapped = value;
  }
  nvshmem_int_atomic_inc(count, 0);
}

class GpuChecks {
 public:
  // `early` holds the even PEs, and was made before the heap had a place.
  explicit GpuChecks(nvshmem_team_t early) : early_(early) {
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }

  Cases cases() {
    return {
        {"lightly", [this] { keep_one_in_ = 19; }},
        {"thread", [this] { families(kernel_form<Thread>("thread", 3, 2 * kKiB)); }},
        {"warp", [this] { families(kernel_form<Warp>("warp", 2 * kWarpSize, 64 * kKiB)); }},
        {"block", [this] { blocks(); }},
        {"stream", [this] { families(stream_form(stream_, 2 * kMiB)); }},
        {"host", [this] { families(host_form(256 * kKiB)); }},
        {"large", [this] { large(); }},
        {"graph", [this] { graph(); }},
        {"scalars", scalars},
        {"crowd", crowd},
        {"early_team", [this] { early_team(); }},
        {"teams_in_kernels", [] { check_teams(usual_block()); }},
        {"teams_on_streams", [this] { check_teams(stream_form(stream_, kMiB)); }},
        {"heap", check_heap},
        {"exhaustion", exhaustion},
    };
  }

 private:
  static Form usual_block() { return kernel_form<Block>("block", 256, 256 * kKiB); }

  void check(const Bench& bench, const Form& form, const Workload& workload) const {
    Workload kept;
    for (std::size_t i = 0; i < workload.size(); i += keep_one_in_) kept.push_back(workload[i]);
    bench.check(form, kept);
  }

  void families(const Form& form) const {
    const Bench bench(form.max_bytes);
    check(bench, form, size_sweep(transfer_verbs(), std::min(form.max_bytes, 256 * kKiB)));
    check(bench, form, size_sweep(collective_verbs(), form.max_bytes));
    check(bench, form, every_reduction(form.max_bytes));
    check(bench, form, ordered_sums(form.max_bytes));
    check(bench, form, random_mix(kWorld, 300, form.max_bytes, 1));
  }

  void blocks() const {
    families(usual_block());
    const Bench bench(kMiB);
    for (const dim3 block : {dim3(1), dim3(33), dim3(5, 7, 3), dim3(1024)}) {
      const std::size_t threads = block.x * block.y * block.z;
      const Form form = kernel_form<Block>("block", block, threads * kKiB);
      check(bench, form, random_mix(kWorld, 200, form.max_bytes, threads));
      check(bench, form, one_size(collective_verbs(), form.max_bytes));
    }
  }

  void large() const {
    const Form form = stream_form(stream_, 64 * kMiB);
    const Bench bench(form.max_bytes);
    Workload largest = one_size({Verb::kReduce}, form.max_bytes);
    largest[0].reduction = kOrderSensitiveSum;  // the cheapest to model
    bench.check(form, largest);
    bench.check(form, one_size({Verb::kPutSignal, Verb::kGet, Verb::kBroadcast, Verb::kFcollect,
                                Verb::kAlltoall, Verb::kReduce, Verb::kReduceScatter},
                               9 * kMiB));
  }

  // Between replays the data changes, and other calls move the team's epochs on.
  void graph() const {
    const Form replay = graph_form(stream_, 512 * kKiB);
    const Bench bench(8 * replay.max_bytes);  // so that the whole workload is one list of steps
    Workload workload = one_size(collective_verbs(), replay.max_bytes);
    for (const Exchange& exchange : random_mix(kWorld, 10 + 30 / keep_one_in_, 4 * kKiB, 2)) {
      workload.push_back(exchange);
    }
    for (int round = 0; round < 4; round++) {
      const Context context(text("replay ", round));
      for (Exchange& exchange : workload) exchange.seed++;
      bench.check(replay, workload);
      const Form other = round % 2 == 0 ? usual_block() : stream_form(stream_, kMiB);
      bench.check(other, random_mix(kWorld, round, 4 * kKiB, round));
    }
  }

  void early_team() const {
    const Bench bench(64 * kKiB);
    for (const Form& form : {usual_block(), stream_form(stream_, kMiB), host_form(kMiB)}) {
      check_team(form, bench, early_, progression(0, 2, (pes() + 1) / 2));
    }
  }

  static void scalars() {
    {
      const Context context("a kernel");
      const Symmetric<Scalars> scalars;
      const DeviceArray<Verdict> verdict;
      scalar_kernel<<<1, 1>>>(scalars.get(), verdict.get());
      finish_kernels();
      load(verdict.get()).require();
    }
    const Context context("host calls");
    const Symmetric<Scalars> scalars;
    ScalarChecks(scalars.get(), 10).run().require();
  }

  static void crowd() {
    constexpr int kBlocks = 40;
    constexpr int kThreads = 100;
    std::vector<int> copy(kBlocks * kThreads);
    const Symmetric<int> elements(copy.size());
    const Symmetric<int> count;
    crowd_kernel<<<kBlocks, kThreads>>>(
        elements.get(), count.get(),
        own_node().has((me() + 1) % pes()) && getenv("SUNDOG_P2P") == nullptr);
    finish_kernels();
    nvshmem_barrier_all();
    copy_bytes(copy.data(), elements.get(), copy.size() * sizeof(int));
    REQUIRE(copy == progression((me() + pes() - 1) % pes(), 1, kBlocks * kThreads));
    REQUIRE_EQ(nvshmem_int_g(count.get(), 0), kBlocks * kThreads * pes());
  }

  // On a shared GPU the first PEs can have this much and the last cannot, so some must give back.
  static void exhaustion() {
    std::size_t available = 0;
    std::size_t total = 0;
    REQUIRE_CUDA(cudaMemGetInfo(&available, &total));
    int gpus = 0;
    REQUIRE_CUDA(cudaGetDeviceCount(&gpus));
    check_exhaustion(total / ((pes() + gpus - 1) / gpus) + 64 * kMiB);
  }

  nvshmem_team_t early_;
  cudaStream_t stream_ = nullptr;
  int keep_one_in_ = 1;
};

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  nvshmem_init();
  nvshmem_team_t early = NVSHMEM_TEAM_INVALID;
  REQUIRE_EQ(nvshmem_team_split_strided(kWorld, 0, 2, (pes() + 1) / 2, nullptr, 0, &early), 0);
  pick_gpu();
  GpuChecks gpu(early);
  run_cases(gpu.cases(), argc, argv);
  nvshmem_finalize();
}
