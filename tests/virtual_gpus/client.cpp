// usage: client CASE...     A program of the mock runtime and driver, for `sundog exec --gpus`.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <thread>

#include "client.h"

using namespace sundog::virtual_gpus;

extern "C" {
int cudaRuntimeGetVersion(int* version);
int cudaGetLastError();
int cudaGetDevice(int* ordinal);
int cudaGetDeviceProperties(char* properties, int ordinal);
int cudaDeviceEnablePeerAccess(int peer, unsigned flags);
int cudaMalloc(Address* address, std::size_t bytes);
int cudaMallocAsync(Address* address, std::size_t bytes, Stream stream);
int cudaMalloc3D(PitchedPointer* box, Extent extent);
int cudaFree(Address address);
int cudaFreeAsync(Address address, Stream stream);
int cudaMemGetInfo(std::size_t* free, std::size_t* total);
int cudaPointerGetAttributes(PointerAttributes* attributes, Address address);
int cudaMemPrefetchAsync(Address address, std::size_t bytes, Location where);
int cudaGetDriverEntryPointByVersion(const char* name, void** function);
int cuDeviceGetName(char* name, int length, int ordinal);
int cuDeviceGetUuid_v2(Uuid* uuid, int ordinal);
int cuDeviceGetPCIBusId(char* text, int length, int ordinal);
int cuDeviceGetByPCIBusId(int* ordinal, const char* text);
int cuDeviceCanAccessPeer(int* can, int ordinal, int peer);
int cuDevicePrimaryCtxGetState(int ordinal, unsigned* flags, int* is_active);
int cuCtxCreate_v2(Context* context, unsigned flags, int ordinal);
int cuCtxDestroy_v2(Context context);
int cuCtxSetCurrent(Context context);
int cuGreenCtxCreate(Context* green, void* resources, int ordinal);
int cuCtxFromGreenCtx(Context* context, Context green);
int cuGraphAddNode_v2(void* node, void* graph, void* before, void* edges, int count, AnyNode* what);
int cuMemGetAccess(std::uint64_t* flags, const Location* location, Address address);
int cuCtxGetCurrent(Context* context);
int cuCtxGetDevice(int* ordinal);
int cuMemCreate(Handle* handle, std::size_t bytes, const AllocationProperties* properties,
                int flags);
int cuMemRelease(Handle handle);
int cuMemPoolCreate(void** pool, const PoolProperties* properties);
int cuMemGetDefaultMemPool(void** pool, const Location* location, int type);
int cuDeviceGetMemPool(void** pool, int ordinal);
int cuMemAllocFromPoolAsync(Address* address, std::size_t bytes, void* pool, Stream stream);
int cuMemMap(Address address, std::size_t bytes, std::size_t offset, Handle handle, int flags);
int cuMemUnmap(Address address, std::size_t bytes);
int cuMemSetAccess(Address start, std::size_t bytes, const Access* accesses, std::size_t count);
}

namespace {

constexpr std::size_t kGib = std::size_t{1} << 30;

Context context() {
  Context current = nullptr;
  OK(cuCtxGetCurrent(&current));
  return current;
}

int device_at(Address address) {
  PointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, address));
  return attributes.ordinal;
}

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  OK(cudaMemGetInfo(&free, &total));
  return free;
}

template <class Function>
Function* find(const char* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY), name));
}

// A line for each device: its real GPU, and what it says of itself.
void list() {
  int count = 0;
  std::printf("status %d\n", cudaGetDeviceCount(&count));
  const auto offsets = DevicePropertyOffsets::of(answer_of(cudaRuntimeGetVersion) / 1000);
  for (int ordinal = 0; ordinal < count; ordinal++) {
    alignas(8) std::array<char, 1024> properties{};
    std::array<char, 32> name{};
    std::array<char, 32> bus{};
    Uuid uuid{};
    OK(cudaGetDeviceProperties(properties.data(), ordinal));
    OK(cuDeviceGetName(name.data(), name.size(), ordinal));
    OK(cuDeviceGetPCIBusId(bus.data(), bus.size(), ordinal));
    OK(cuDeviceGetUuid_v2(&uuid, ordinal));
    REQUIRE(std::memcmp(uuid.data(), &properties[offsets.uuid], uuid.size()) == 0);
    int found = -1;
    REQUIRE(cuDeviceGetByPCIBusId(&found, bus.data()) == kSuccess && found == ordinal);
    std::printf("%s, number %d at %s, %zu GiB, %d multiprocessors\n", name.data(), uuid[0],
                bus.data(),
                *reinterpret_cast<std::size_t*>(&properties[offsets.total_memory]) / kGib,
                *reinterpret_cast<int*>(&properties[offsets.multiprocessor_count]));
  }
}

void contexts() {
  std::set<Context> seen;
  for (const int ordinal : {2, 0, 3, 2}) {
    OK(cudaSetDevice(ordinal));
    REQUIRE(answer_of(cudaGetDevice) == ordinal && answer_of(cuCtxGetDevice) == ordinal);
    seen.insert(context());
    Address address = 0;
    OK(cudaMalloc(&address, 7));
    OK(cudaSetDevice(0));
    REQUIRE(device_at(address) == ordinal);
  }
  REQUIRE(seen.size() == 3);
  unsigned flags = 0;
  int is_active = 1;
  REQUIRE(cuDevicePrimaryCtxGetState(1, &flags, &is_active) == kSuccess && is_active == 0);
  REQUIRE(cudaSetDevice(4) == kInvalidDevice && cudaGetLastError() == kInvalidDevice);
  REQUIRE(answer_of(cudaGetDevice) == 0);

  Context green = nullptr;
  Context converted = nullptr;
  OK(cuGreenCtxCreate(&green, nullptr, 3));
  OK(cuCtxFromGreenCtx(&converted, green));
  OK(cuCtxSetCurrent(converted));
  REQUIRE(answer_of(cudaGetDevice) == 3);
}

// Device 2 has the primary context here, to which the runtime would give a new thread.
void new_threads() {
  OK(cudaSetDevice(2));
  std::thread([] { REQUIRE(answer_of(cudaGetDevice) == 0 && context() == nullptr); }).join();
  std::thread([] {
    Address address = 0;
    OK(cudaMalloc(&address, 7));
    REQUIRE(device_at(address) == 0);
  }).join();
  std::thread([] {
    REQUIRE(answer_of(cudaGetDevice) == 0 && answer_of(cuCtxGetDevice) == 0);
  }).join();
}

void peers() {
  int can = 0;
  REQUIRE(cuDeviceCanAccessPeer(&can, 0, 3) == kSuccess && can == 1);
  REQUIRE(cuDeviceCanAccessPeer(&can, 3, 3) == kSuccess && can == 0);
  REQUIRE(cuDeviceCanAccessPeer(&can, 0, 4) == kInvalidDevice);
  OK(cudaDeviceEnablePeerAccess(1, 0));
  REQUIRE(cudaDeviceEnablePeerAccess(1, 0) == kPeerAccessAlreadyEnabled);
  const bool takes_location = answer_of(cudaRuntimeGetVersion) >= 13000;
  OK(cudaMemPrefetchAsync(0, 1, takes_location ? Location{Location::kDevice, 3} : Location{3, 0}));
  AnyNode node{};
  node.type = AnyNode::kAllocates;
  node.allocation.pool.location = {Location::kDevice, 3};
  OK(cuGraphAddNode_v2(nullptr, nullptr, nullptr, nullptr, 0, &node));
  REQUIRE(node.allocation.address != 0 && node.allocation.pool.location.id == 3);
}

// These four are for shares of 20 GiB.
void shares() {
  Address first = 0;
  Address second = 0;
  OK(cudaSetDevice(1));
  OK(cudaMalloc(&first, 15 * kGib));
  REQUIRE(free_bytes() == 5 * kGib);
  REQUIRE(cudaMalloc(&second, 5 * kGib + 1) == kOutOfMemory && cudaGetLastError() == kOutOfMemory);
  REQUIRE(cudaMallocAsync(&second, 6 * kGib, nullptr) == kOutOfMemory);
  OK(cudaMallocAsync(&second, 4 * kGib, nullptr));
  OK(cudaFreeAsync(second, nullptr));
  PitchedPointer box{};
  REQUIRE(cudaMalloc3D(&box, {1 << 20, 1024, 6}) == kOutOfMemory);
  OK(cudaSetDevice(3));
  OK(cudaMalloc(&second, 20 * kGib));
  OK(cudaFree(first));
  OK(cudaDeviceReset());
  REQUIRE(answer_of(cudaGetDevice) == 3 && free_bytes() == 20 * kGib);
}

void mapped_memory() {
  constexpr Address kAt = Address{1} << 40;
  OK(cudaSetDevice(2));
  AllocationProperties properties{};
  properties.location = {Location::kDevice, 2};
  Handle handle = 0;
  OK(cuMemCreate(&handle, 12 * kGib, &properties, 0));
  OK(cuMemMap(kAt, 12 * kGib, 0, handle, 0));
  const std::array accesses{Access{{Location::kDevice, 2}, 3}, Access{{Location::kDevice, 3}, 1}};
  OK(cuMemSetAccess(kAt, 12 * kGib, accesses.data(), accesses.size()));
  OK(cuMemSetAccess(kAt, 12 * kGib, &accesses[1], 1));
  std::uint64_t flags = 0;
  REQUIRE(cuMemGetAccess(&flags, &accesses[0].location, kAt) == kSuccess && flags == 3);
  OK(cuMemRelease(handle));
  REQUIRE(cuMemCreate(&handle, 12 * kGib, &properties, 0) == kOutOfMemory);
  OK(cuMemUnmap(kAt, 12 * kGib));
  REQUIRE(free_bytes() == 20 * kGib);
}

void pools() {
  constexpr int kPinned = 1;
  constexpr Location kHost{2, 0};
  constexpr Location kThird{Location::kDevice, 3};
  void* pool = nullptr;
  Address address = 0;
  const auto take = [&](std::size_t bytes) {
    return cuMemAllocFromPoolAsync(&address, bytes, pool, nullptr);
  };
  // The answer must not depend on the device of the thread that asks.
  const auto device_of_too_much = [&] {
    OK(take(21 * kGib));
    OK(cudaSetDevice(2));
    const int device = device_at(address);
    OK(cudaSetDevice(1));
    OK(cudaFree(address));
    return device;
  };
  OK(cudaSetDevice(1));
  for (const PoolProperties& uncharged :
       {PoolProperties{kPinned, 0, kHost, {}},
        PoolProperties{PoolProperties::kManaged, 0, kThird, {}}}) {
    OK(cuMemPoolCreate(&pool, &uncharged));
    REQUIRE(device_of_too_much() == (uncharged.location.type == Location::kDevice ? 3 : 1));
    OK(cuMemGetDefaultMemPool(&pool, &uncharged.location, uncharged.type));
    REQUIRE(device_of_too_much() == 1);
  }
  OK(cuMemGetDefaultMemPool(&pool, &kThird, kPinned));
  REQUIRE(take(21 * kGib) == kOutOfMemory);

  const PoolProperties of_third{kPinned, 0, kThird, {}};
  OK(cuMemPoolCreate(&pool, &of_third));
  OK(take(15 * kGib));
  REQUIRE(device_at(address) == 3 && free_bytes() == 20 * kGib);
  REQUIRE(take(6 * kGib) == kOutOfMemory);
  OK(cuDeviceGetMemPool(&pool, 1));
  OK(take(6 * kGib));
  REQUIRE(device_at(address) == 1 && free_bytes() == 14 * kGib);
}

void processes() {
  Address address = 0;
  OK(cudaMalloc(&address, 2 * kGib));
  const pid_t child = fork();
  if (child == 0) {
    OK(cudaMalloc(&address, 17 * kGib));
    raise(SIGSTOP);
  }
  waitpid(child, nullptr, WUNTRACED);
  REQUIRE(cudaMalloc(&address, 2 * kGib) == kOutOfMemory);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  REQUIRE(free_bytes() == 18 * kGib);
}

void resets() {
  Address address = 0;
  for (const int ordinal : {0, 1, 1, 0}) {
    OK(cudaSetDevice(ordinal));
    OK(cudaMalloc(&address, 15 * kGib));
    OK(cudaDeviceEnablePeerAccess(3, 0));
    OK(cudaDeviceReset());
  }
  OK(cudaSetDevice(1));
  std::thread([] {
    REQUIRE(cudaSetDevice(1) == kSuccess && cudaDeviceReset() == kSuccess);
  }).join();
  OK(cudaMalloc(&address, 7));
  REQUIRE(answer_of(cudaGetDevice) == 1 && device_at(address) == 1);
  for (int round = 0; round < 2; round++) {
    Context own = nullptr;
    OK(cuCtxCreate_v2(&own, 0, 2));
    OK(cudaMalloc(&address, 15 * kGib));
    OK(cuCtxDestroy_v2(own));
  }
  REQUIRE(cudaDeviceEnablePeerAccess(0, 1) == kInvalidValue && cudaGetLastError() != kSuccess);
}

void closed_descriptors() {
  unsetenv("SUNDOG_GPU_TABLE");
  Address address = 0;
  OK(cudaMalloc(&address, 2 * kGib));
  closefrom(3);
  OK(cudaMalloc(&address, kGib));
  REQUIRE(free_bytes() == 17 * kGib);
}

void forks_beside_a_thread() {
  free_bytes();
  const std::jthread asking([](const std::stop_token& stop) {
    while (!stop.stop_requested()) free_bytes();
  });
  for (int round = 0; round < 20; round++) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      Address address = 0;
      _exit(cudaMalloc(&address, 17 * kGib));
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
  }
}

// With two real GPUs.
void real_bus_ids() {
  int ordinal = -1;
  REQUIRE(cuDeviceGetByPCIBusId(&ordinal, "0000:11:00.0") == kSuccess && ordinal == 1);
  REQUIRE(cuDeviceGetByPCIBusId(&ordinal, "11:03.0") == kSuccess && ordinal == 3);
  REQUIRE(cuDeviceGetByPCIBusId(&ordinal, "0000:77:01.0") == kInvalidDevice);
}

void fill_every_device() {
  for (int ordinal = 0; ordinal < answer_of(cudaGetDeviceCount); ordinal++) {
    Address address = 0;
    const int status = cudaSetDevice(ordinal);
    std::printf("%d ", status != kSuccess ? status : cudaMalloc(&address, 24 * kGib));
  }
}

void lookups() {
  REQUIRE(answer_of(find<int(int*)>("libcuda.so.1", "cuDeviceGetCount")) == 4);
  void* entry = nullptr;
  OK(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &entry));
  REQUIRE(answer_of(reinterpret_cast<int (*)(int*)>(entry)) == 4);
  OK(cudaGetDriverEntryPointByVersion("cuGetProcAddress", &entry));
  OK(reinterpret_cast<int (*)(const char*, void**)>(entry)("cuDeviceGetCount", &entry));
  REQUIRE(answer_of(reinterpret_cast<int (*)(int*)>(entry)) == 4);
  // After this program comes the preloaded library, and not what follows that.
  REQUIRE(dlsym(RTLD_NEXT, "cuDeviceGetName") == reinterpret_cast<void*>(cuDeviceGetName));
}

void static_module() {
  for (const int ordinal : {2, 3}) {
    OK(cudaSetDevice(ordinal));
    void* const module = dlopen("libstatic_module.so", RTLD_NOW);
    REQUIRE(module != nullptr && dlclose(module) == 0);
  }
}

void nvml() {
  constexpr const char* kNvml = "libnvidia-ml.so.1";
  REQUIRE(answer_of(find<int(int*)>(kNvml, "nvmlDeviceGetCount_v2")) == 4);
  dlopen(kNvml, RTLD_NOW | RTLD_GLOBAL);  // as cuda-python does
  REQUIRE(answer_of(
              reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "nvmlDeviceGetCount_v2"))) == 4);
  void* device = nullptr;
  void* found = nullptr;
  const auto by_index = find<int(int, void**)>(kNvml, "nvmlDeviceGetHandleByIndex_v2");
  REQUIRE(by_index(4, &device) != kSuccess && by_index(3, &device) == kSuccess);
  std::array<char, 96> text{};
  OK(find<int(void*, char*, int)>(kNvml, "nvmlDeviceGetUUID")(device, text.data(), text.size()));
  REQUIRE(std::string(text.data()).starts_with("GPU-0370752d-3000"));
  for (char* uuid : {text.data(), text.data() + std::strlen("GPU-")}) {
    OK(find<int(char*, void**)>(kNvml, "nvmlDeviceGetHandleByUUID")(uuid, &found));
    REQUIRE(found == device);
  }
  OK(find<int(void*, char*, int)>(kNvml, "nvmlDeviceGetName")(device, text.data(), text.size()));
  std::array<std::size_t, 3> memory{};
  OK(find<int(void*, void*)>(kNvml, "nvmlDeviceGetMemoryInfo")(device, memory.data()));
  REQUIRE(memory[0] == 20 * kGib && memory[1] == 20 * kGib);
}

}  // namespace

int main(int argc, char** argv) {
  Cases cases{{"list", list},
              {"contexts", contexts},
              {"new_threads", new_threads},
              {"peers", peers},
              {"shares", shares},
              {"mapped_memory", mapped_memory},
              {"pools", pools},
              {"lookups", lookups},
              {"processes", processes},
              {"static_module", static_module},
              {"nvml", nvml},
              {"resets", resets},
              {"closed_descriptors", closed_descriptors},
              {"forks_beside_a_thread", forks_beside_a_thread},
              {"real_bus_ids", real_bus_ids},
              {"fill_every_device", fill_every_device}};
  cases.merge(cases_of_grids());
  for (int i = 1; i < argc; i++) {
    cases.at(argv[i])();
    std::printf("passed %s\n", argv[i]);
    std::fflush(stdout);
  }
}
