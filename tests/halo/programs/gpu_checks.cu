// The cases on GPU memory: by the host, on a stream, in a graph, and in a kernel.
#include "cases.h"

#define CUDA(call) REQUIRE((call) == cudaSuccess)

namespace {

struct Fields {
  void* at[3];
};

__global__ void in_kernel(sundog_halo_t halo, Fields fields, bool begins, bool ends) {
  if (begins && ends) return sundog_halo_exchange_grid(&halo, fields.at);
  begins ? sundog_halo_begin_grid(&halo, fields.at) : sundog_halo_end_grid(&halo);
}

__global__ void dawdle() { __nanosleep(1000000); }

class Gpu {
 public:
  static constexpr int kMemory = SUNDOG_HALO_GPU;
  static constexpr int kWays = 8;

  Gpu() {
    CUDA(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)));
    CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    nvshmem_barrier_all();
  }
  ~Gpu() { CUDA(cudaFree(memory_)); }

  char* own_memory(size_t bytes) {
    CUDA(cudaFree(memory_));
    CUDA(cudaMalloc(&memory_, bytes));
    return memory_;
  }

  void copy(void* to, const void* from, size_t bytes) const {
    CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
    CUDA(cudaStreamSynchronize(stream_));
  }

  void await(uint64_t* word, uint64_t value) const {
    for (uint64_t seen = 0; seen != value;) copy(&seen, word, sizeof seen);
  }

  void exchange(const sundog_halo_t& halo, const std::vector<void*>& list, int way) const {
    Fields fields{};
    std::copy(list.begin(), list.end(), fields.at);
    if (way == 0) sundog_halo_exchange(&halo, fields.at);
    if (way == 1) REQUIRE(sundog_halo_begin(&halo, fields.at) == 0 && sundog_halo_end(&halo) == 0);
    if (way == 2 || way == 3) on_stream(halo, fields, way == 3);
    if (way == 4) in_graph(halo, fields);
    if (way == 5) in_kernel<<<3, 70, 0, stream_>>>(halo, fields, true, true);
    if (way == 6) {
      in_kernel<<<dim3(1, 2), dim3(8, 3), 0, stream_>>>(halo, fields, true, false);
      in_kernel<<<1, 5, 0, stream_>>>(halo, fields, false, true);
    }
    if (way == 7) {
      dawdle<<<1, 1, 0, stream_>>>();
      sundog_halo_begin_on_stream(&halo, fields.at, stream_);
      sundog_halo_end(&halo);  // on another stream
    }
    CUDA(cudaStreamSynchronize(stream_));
  }

  void make_mistake(const std::string& name, const sundog_halo_t& halo, void*& field) const {
    if (name == "end_in_kernel") in_kernel<<<2, 32>>>(halo, {}, false, true);
    if (name == "short") CUDA(cudaMalloc(&field, 100));
    if (name == "other_gpu") {
      CUDA(cudaSetDevice(0));
      CUDA(cudaMalloc(&field, halo.field_bytes));
    }
    cudaDeviceSynchronize();
  }

 private:
  void on_stream(const sundog_halo_t& halo, const Fields& fields, bool is_split) const {
    is_split ? sundog_halo_begin_on_stream(&halo, fields.at, stream_)
             : sundog_halo_exchange_on_stream(&halo, fields.at, stream_);
    if (is_split) sundog_halo_end_on_stream(&halo, stream_);
  }

  void in_graph(const sundog_halo_t& halo, const Fields& fields) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    on_stream(halo, fields, nvshmem_my_pe() % 2 == 1);
    CUDA(cudaStreamEndCapture(stream_, &graph));
    CUDA(cudaGraphInstantiate(&executable, graph, 0));
    CUDA(cudaGraphLaunch(executable, stream_));
    CUDA(cudaStreamSynchronize(stream_));
    CUDA(cudaGraphExecDestroy(executable));
    CUDA(cudaGraphDestroy(graph));
  }

  cudaStream_t stream_ = nullptr;
  char* memory_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) { return checks::run<Gpu>(argc, argv); }
