// usage: preloaded_grids attributes|small_grids|eager
//
// One thread queues large waiting grids from two files on each device in turn. The argument says
// how it has loaded their kernels, and the last needs CUDA_MODULE_LOADING=EAGER.
#include <cstdio>
#include <string>

#include "preloaded_grids.cuh"

__global__ void first(ncclDevComm comm) { meet_other_devices(comm); }

int main(int argc, char** argv) {
  const std::string loading = argc == 2 ? argv[1] : "";
  int devices = 0;
  cudaGetDeviceCount(&devices);
  const auto on_each_device = [&](auto work) {
    for (int device = 0; device < devices; device++) {
      cudaSetDevice(device);
      work();
    }
  };
  int arrivals[2][kBlocks + 1] = {};
  int* on_gpu = nullptr;
  cudaMalloc(&on_gpu, sizeof arrivals);
  const ncclDevComm comms[] = {{on_gpu, devices}, {on_gpu + kBlocks + 1, devices}};
  const auto clear = [&] {
    on_each_device(cudaDeviceSynchronize);
    cudaMemset(on_gpu, 0, sizeof arrivals);
    cudaDeviceSynchronize();
  };

  clear();
  for (const int i : {0, 1}) {
    const auto kernel = i == 0 ? first : second;
    cudaFuncAttributes attributes{};
    if (loading == "attributes")
      on_each_device([&] { cudaFuncGetAttributes(&attributes, kernel); });
    if (loading == "small_grids") on_each_device([&] { kernel<<<2, 1024>>>(comms[i]); });
  }
  clear();
  on_each_device([&] {
    first<<<kBlocks, 1024>>>(comms[0]);
    second<<<kBlocks, 1024>>>(comms[1]);
  });
  on_each_device(cudaDeviceSynchronize);
  cudaMemcpy(arrivals, on_gpu, sizeof arrivals, cudaMemcpyDefault);
  for (const auto& each : arrivals)
    std::printf("%d arrived, %d gave up\n", each[kBlocks - 1], each[kBlocks]);
}
