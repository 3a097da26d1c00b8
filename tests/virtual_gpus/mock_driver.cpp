// As much of libcuda as the hooks use. It has MOCK_GPUS GPUs of 80 GiB, and memory that is only
// addresses. With MOCK_ISOLATED a kernel cannot reach another context's, and MOCK_MOST_CONTEXTS
// stands for the limit of MPS, which MOCK_MPS=0 turns off.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "mock_launches.h"

using namespace sundog::virtual_gpus;

namespace {

constexpr std::size_t kGpuBytes = std::size_t{80} << 30;

int setting(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

// The real GPUs, by ordinal.
const std::vector<int>& gpus() {
  static const std::vector<int> chosen = [] {
    const char* const list = std::getenv("CUDA_VISIBLE_DEVICES");
    std::vector<int> all;
    std::istringstream entries(list != nullptr ? list : "0,1,2,3");
    for (std::string entry; std::getline(entries, entry, ',');) {
      if (std::stoi(entry) >= setting("MOCK_GPUS", 0)) break;
      all.push_back(std::stoi(entry));
    }
    return all;
  }();
  return chosen;
}

int check(int ordinal) {
  if (gpus().empty()) return kNoDevice;
  return ordinal >= 0 && ordinal < std::ssize(gpus()) ? kSuccess : kInvalidDevice;
}

std::array<OpaqueContext, 4> primaries;
int made_contexts = 0;
thread_local std::vector<Context> stack = {nullptr};

struct Allocation {
  Context context;
  std::size_t bytes;
  bool is_of_a_pool = false;  // for which the driver names no context
};
std::map<Address, Allocation> allocations;
Address next_address = Address{1} << 44;
std::list<PoolProperties> pools;
unsigned probed_word = 0;
int access_flags = 0;

}  // namespace

extern "C" {

int cuInit() { return check(0); }

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(gpus().size());
  return check(0);
}

int cuDeviceGet(int* device, int ordinal) { return check(*device = ordinal); }

int cuDeviceGetName(char* name, int length, int ordinal) {
  if (check(ordinal) == kSuccess) std::snprintf(name, length, "GPU %d", gpus()[ordinal]);
  return check(ordinal);
}

int cuDeviceGetUuid_v2(Uuid* uuid, int ordinal) {
  if (check(ordinal) == kSuccess)
    *uuid = {'c', 'p', 'u', '-', static_cast<char>('0' + gpus()[ordinal])};
  return check(ordinal);
}

int cuDeviceGetPCIBusId(char* text, int length, int ordinal) {
  if (check(ordinal) == kSuccess) std::snprintf(text, length, "0000:1%d:00.0", gpus()[ordinal]);
  return check(ordinal);
}

int cuDeviceGetByPCIBusId(int* ordinal, const char* text) {
  std::array<char, 16> id{};
  for (*ordinal = 0; cuDeviceGetPCIBusId(id.data(), id.size(), *ordinal) == kSuccess; ++*ordinal) {
    if (std::string_view(id.data()) == text) return kSuccess;
  }
  return kInvalidDevice;
}

int cuDeviceGetAttribute(int* value, int attribute, int ordinal) {
  *value = attribute == kMultiprocessorCount ? 132 : 1;
  if (attribute == kMpsEnabled) *value = setting("MOCK_MPS", 1);
  return check(ordinal);
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int ordinal) {
  *bytes = kGpuBytes;
  return check(ordinal);
}

int cuDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  *can = 0;
  return check(ordinal) != kSuccess ? check(ordinal) : check(peer);
}

int cuDevicePrimaryCtxRetain(Context* context, int ordinal) {
  if (check(ordinal) == kSuccess) *(*context = &primaries[ordinal]) = {ordinal, true};
  return check(ordinal);
}

int cuDevicePrimaryCtxGetState(int ordinal, unsigned* /*flags*/, int* is_active) {
  if (check(ordinal) == kSuccess) *is_active = primaries[ordinal].is_active ? 1 : 0;
  return check(ordinal);
}

int cuCtxCreate_v2(Context* context, unsigned /*flags*/, int ordinal) {
  constexpr int kMpsHasTooManyClients = 808;
  if (++made_contexts >= setting("MOCK_MOST_CONTEXTS", 48)) return kMpsHasTooManyClients;
  stack.push_back(*context = new OpaqueContext{ordinal, true});
  return check(ordinal);
}

int cuGraphAddNode_v2(void* /*node*/, void* /*graph*/, void* /*before*/, void* /*edges*/,
                      int /*count*/, AnyNode* what) {
  what->allocation.address = next_address;
  return check(what->allocation.pool.location.id);
}

int cuDevicePrimaryCtxReset(int ordinal) {
  primaries[ordinal].is_active = false;
  return kSuccess;
}

int cuCtxDestroy_v2(Context context) {
  std::erase_if(allocations, [&](const auto& entry) { return entry.second.context == context; });
  if (stack.back() == context) stack.back() = nullptr;
  return kSuccess;
}

int cuCtxGetCurrent(Context* context) {
  *context = stack.back();
  return kSuccess;
}

int cuCtxSetCurrent(Context context) {
  stack.back() = context;
  return kSuccess;
}

int cuCtxPushCurrent_v2(Context context) {
  stack.push_back(context);
  return kSuccess;
}

int cuCtxPopCurrent_v2(Context* context) {
  *context = stack.back();
  stack.pop_back();
  return kSuccess;
}

int cuCtxGetDevice(int* ordinal) {
  constexpr int kInvalidContext = 201;
  if (stack.back() == nullptr) return kInvalidContext;
  *ordinal = stack.back()->ordinal;
  return kSuccess;
}

int cuStreamGetCtx(Stream /*stream*/, Context* context) { return cuCtxGetCurrent(context); }

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *free = *total = kGpuBytes;
  for (const auto& [address, allocation] : allocations) *free -= allocation.bytes;
  return kSuccess;
}

int cuMemAlloc_v2(Address* address, std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  cuMemGetInfo_v2(&free, &total);
  constexpr int kContextIsDestroyed = 709;
  if (!stack.back()->is_active) return kContextIsDestroyed;
  if (bytes > free) return kOutOfMemory;
  allocations[*address = next_address] = {stack.back(), bytes};
  next_address += bytes;
  return kSuccess;
}

// A pool is its properties. The latest is the GPU's current one.
int cuMemPoolCreate(PoolProperties** pool, const PoolProperties* properties) {
  *pool = &pools.emplace_back(*properties);
  return properties->location.type == Location::kDevice ? check(properties->location.id) : kSuccess;
}

int cuMemGetDefaultMemPool(PoolProperties** pool, const Location* location, int type) {
  const PoolProperties properties{type, 0, *location, {}};
  return cuMemPoolCreate(pool, &properties);
}

int cuDeviceGetMemPool(PoolProperties** pool, int ordinal) {
  *pool = &pools.back();
  return check(ordinal);
}

int cuMemAllocFromPoolAsync(Address* address, std::size_t bytes) {
  const int status = cuMemAlloc_v2(address, bytes);
  if (status == kSuccess) allocations[*address].is_of_a_pool = true;
  return status;
}

int cuMemFree_v2(Address address) {
  allocations.erase(address);
  return kSuccess;
}

int cuPointerGetAttribute(void* value, int attribute, Address address) {
  const auto found = allocations.find(address);
  if (found == allocations.end()) return kInvalidValue;
  const Allocation& allocation = found->second;
  if (attribute == kContextOfPointer) {
    *static_cast<Context*>(value) = allocation.is_of_a_pool ? nullptr : allocation.context;
  }
  if (attribute == kOrdinalOfPointer) *static_cast<int*>(value) = allocation.context->ordinal;
  return kSuccess;
}

int cuMemCreate(Handle* handle, std::size_t bytes, const AllocationProperties* properties) {
  *handle = next_address++;
  return bytes > kGpuBytes ? kOutOfMemory : check(properties->location.id);
}

int cuMemRelease() { return kSuccess; }
int cuMemMap() { return kSuccess; }
int cuMemUnmap() { return kSuccess; }

// Like the real one, it takes each GPU once.
int cuMemSetAccess(Address /*start*/, std::size_t /*bytes*/, const Access* accesses,
                   std::size_t count) {
  access_flags = accesses[0].flags;
  return count > gpus().size() ? kInvalidValue : check(accesses[count - 1].location.id);
}

int cuMemGetAccess(std::uint64_t* flags) {
  *flags = access_flags;
  return kSuccess;
}

int cuThreadExchangeStreamCaptureMode() { return kSuccess; }

int cuMemcpyHtoD_v2(Address /*word*/, const unsigned* value) {
  probed_word = *value;
  return kSuccess;
}

int cuLaunchKernelEx() {
  probed_word += setting("MOCK_ISOLATED", 0) != 0 ? 0 : 1;
  return kSuccess;
}

int cuMemcpyDtoH_v2(unsigned* value) {
  *value = probed_word;
  return kSuccess;
}

int cuGetProcAddress_v2(const char* name, void** function) {
  void* const self = dlopen("libcuda.so.1", RTLD_LAZY);
  *function = dlsym(self, (name + std::string("_v2")).c_str());
  if (*function == nullptr) *function = dlsym(self, name);
  return kSuccess;
}
}
