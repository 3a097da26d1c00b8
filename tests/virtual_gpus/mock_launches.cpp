// The mock driver's launches and confined contexts, which print what they are asked. Its GPU holds
// four blocks on each multiprocessor. A stream on green set N is number 100 + N, and one in the Nth
// context with an affinity is 200 + N.
#include "mock_launches.h"

#include <algorithm>
#include <bit>
#include <cstdio>

using namespace sundog::virtual_gpus;

namespace {

std::size_t number_of(Stream stream) { return std::bit_cast<std::size_t>(stream); }

std::size_t latest_set = 0;
Stream recorded = nullptr;

}  // namespace

extern "C" {

int cuDeviceGet(int* device, int ordinal);
int cuCtxGetCurrent(Context* context);
int cuCtxPushCurrent_v2(Context context);

int cuFuncGetName(const char** name, Kernel kernel) {
  *name = kernel->name;
  return kSuccess;
}

int cuFuncGetParamInfo(Kernel kernel, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  if (index != 0) return kInvalidValue;
  *offset = 0;
  *bytes = kernel->argument_bytes;
  return kSuccess;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) {
  *blocks = 4;
  return kSuccess;
}

int cuDeviceGetDevResource(int /*ordinal*/, DeviceResource* all) {
  all->multiprocessors = 132;
  return kSuccess;
}

// As on an H200, sets for clusters come in eights, and leave some multiprocessors out.
int cuDevSmResourceSplitByCount(DeviceResource* sets, unsigned* count,
                                const DeviceResource* /*all*/, DeviceResource* /*rest*/,
                                unsigned flags, unsigned least) {
  const unsigned unit = flags == 0 ? 8 : 2;
  const unsigned size = (least + unit - 1) / unit * unit;
  *count = std::min(*count, (flags == 0 ? 128 : 132) / size);
  for (unsigned i = 0; i < *count; i++) sets[i] = {{static_cast<char>(i)}, size, {}};
  return kSuccess;
}

int cuDevResourceGenerateDesc(void** /*description*/, const DeviceResource* set) {
  latest_set = static_cast<unsigned char>(set->before[0]);
  std::printf("set of %u\n", set->multiprocessors);
  return kSuccess;
}

int cuGreenCtxCreate(Context* green, void* /*resources*/, int ordinal) {
  *green = new OpaqueContext{ordinal, true, 100 + latest_set};
  int device = 0;
  return cuDeviceGet(&device, ordinal);
}

int cuCtxFromGreenCtx(Context* context, Context green) {
  *context = new OpaqueContext(*green);
  return kSuccess;
}

int cuCtxCreate_v3(Context* context, const Affinity* affinity, int /*count*/, unsigned /*flags*/,
                   int ordinal) {
  static std::size_t next_stream = 200;
  std::printf("affinity of %d\n", affinity->multiprocessors);
  return cuCtxPushCurrent_v2(*context = new OpaqueContext{ordinal, true, next_stream++});
}

int cuCtxGetExecAffinity(Affinity* affinity) {
  affinity->multiprocessors = std::max((affinity->multiprocessors + 1) / 2 * 2, 8);
  return kSuccess;
}

int cuStreamCreate(Stream* stream) {
  Context context = nullptr;
  cuCtxGetCurrent(&context);
  *stream = std::bit_cast<Stream>(context->stream);
  return kSuccess;
}

int cuLaunchHostFunc(Stream stream) {
  std::printf("host function on %zu\n", number_of(stream));
  return kSuccess;
}

int cuMemcpyDtoDAsync_v2(Address dest, Address source, std::size_t /*bytes*/, Stream stream) {
  std::printf("%zu to %zu on %zu\n", source, dest, number_of(stream));
  return kSuccess;
}

int cuCtxEnablePeerAccess(Context peer) {
  Context context = nullptr;
  cuCtxGetCurrent(&context);
  std::printf("%zu reaches GPU %d\n", context->stream, peer->ordinal);
  return kSuccess;
}

int cuCtxGetLimit() { return kSuccess; }
int cuCtxSetLimit() { return kSuccess; }
int cuTexObjectCreate() { return kSuccess; }

int cuGreenCtxDestroy() { return std::puts("destroyed") < 0 ? kInvalidValue : kSuccess; }
int cuEventCreate() { return kSuccess; }
int cuEventDestroy_v2() { return kSuccess; }

int cuEventRecord(Event /*event*/, Stream stream) {
  recorded = stream;
  return kSuccess;
}

int cuStreamWaitEvent(Stream stream) {
  std::printf("%zu follows %zu\n", number_of(stream), number_of(recorded));
  return kSuccess;
}

int cuLaunchKernel(Kernel kernel, unsigned grid_x, unsigned grid_y, unsigned /*grid_z*/,
                   unsigned /*block_x*/, unsigned /*block_y*/, unsigned /*block_z*/,
                   unsigned /*shared_bytes*/, Stream stream) {
  if (kernel->needs_whole_gpu && number_of(stream) >= 100) return kInvalidValue;
  if (const int bytes = kernel->attributes[kMostDynamicSharedBytes])
    std::printf("with %d bytes, ", bytes);
  std::printf("%s %ux%u on %zu\n", kernel->name, grid_x, grid_y, number_of(stream));
  return kSuccess;
}

int cuLaunchCooperativeKernel(Kernel kernel, unsigned grid_x, unsigned grid_y, unsigned /*grid_z*/,
                              unsigned /*block_x*/, unsigned /*block_y*/, unsigned /*block_z*/,
                              unsigned /*shared_bytes*/, Stream stream) {
  return cuLaunchKernel(kernel, grid_x, grid_y, 1, 1, 1, 1, 0, stream);
}

// A node is its context.
int cuGraphAddKernelNode_v2(Context* node, void* /*graph*/, void* /*before*/, std::size_t /*count*/,
                            const KernelNode* what) {
  cuCtxGetCurrent(node);
  std::printf("node of %u in %zu\n", what->grid.x, (*node)->stream);
  return kSuccess;
}

int cuGraphExecNodeSetParams(void* /*graph*/, Context node, const AnyNode* what) {
  Context current = nullptr;
  cuCtxGetCurrent(&current);
  if (current != node) return kInvalidValue;
  std::printf("now of %u\n", what->launch.grid.x);
  return kSuccess;
}

int cuGraphInstantiateWithFlags() { return kInvalidValue; }

int cuLaunchKernelEx_ptsz(const LaunchConfig* config, Kernel kernel) {
  return cuLaunchKernel(kernel, config->grid.x, config->grid.y, 1, 1, 1, 1, 0, config->stream);
}
}
