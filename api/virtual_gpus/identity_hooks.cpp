// What a device says of itself: that of its real GPU, but for its name and its shares.
#include <cstring>

#include "api/virtual_gpus/grids/partition.h"
#include "api/virtual_gpus/hooks.h"
#include "api/virtual_gpus/shares.h"

namespace sundog::virtual_gpus {
namespace {

// A grid that is sized by this leaves room for the other devices' grids, which it may wait for.
// Kernels still run on all of the GPU, unless MPS partitions it, and then counts for itself.
int share_of_multiprocessors(int all, int ordinal) {
  if (is_partitioned()) return all;
  return std::max(all / job().table.sharers_of(number_of(ordinal)), 1);
}

template <class T>
T& member_at(char* properties, std::size_t offset) {
  return *reinterpret_cast<T*>(properties + offset);
}

}  // namespace

int get_count(const Real& next, int* count) {
  require(next(count));
  *count = count_visible();
  return kSuccess;
}

int get_handle(const Real& next, int* handle, int ordinal) {
  require(next(handle, real_ordinal_of(ordinal)));
  *handle = ordinal;
  return kSuccess;
}

int get_properties(const Real& next, char* properties, int ordinal) {
  require(next(properties, real_ordinal_of(ordinal)));
  const auto offsets = DevicePropertyOffsets::of(next.major_version());
  const int number = number_of(ordinal);
  properties[offsets.uuid] = static_cast<char>(number);
  member_at<int>(properties, offsets.pci_device) = number;
  auto& bytes = member_at<std::size_t>(properties, offsets.total_memory);
  bytes = job().table.share_of(number, bytes);
  int& multiprocessors = member_at<int>(properties, offsets.multiprocessor_count);
  multiprocessors = share_of_multiprocessors(multiprocessors, ordinal);
  return kSuccess;
}

// A multicast group needs different GPUs.
int get_attribute(const Real& next, int* value, int attribute, int ordinal) {
  require(next(value, attribute, real_ordinal_of(ordinal)));
  if (attribute == kMultiprocessorCount) *value = share_of_multiprocessors(*value, ordinal);
  if (attribute == kPciDevice) *value = number_of(ordinal);
  if (attribute == kMulticastSupported) *value = 0;
  return kSuccess;
}

int get_uuid(const Real& next, Uuid* uuid, int ordinal) {
  require(next(uuid, real_ordinal_of(ordinal)));
  uuid->front() = static_cast<char>(number_of(ordinal));
  return kSuccess;
}

int get_bus_id(const Real& next, char* text, int length, int ordinal) {
  require(next(text, length, real_ordinal_of(ordinal)));
  write_number_in_bus_id(text, number_of(ordinal));
  return kSuccess;
}

// A real GPU's own id, as the system shows it, gives its first device.
int get_by_bus_id(const Real& next, int* ordinal, const char* text) {
  if (ordinal == nullptr || text == nullptr) return next(ordinal, text);
  require(real<"cuInit">(0));
  for (int each = 0; each < count_visible(); each++) {
    std::array<char, 32> id{};
    require(real<"cuDeviceGetPCIBusId">(id.data(), id.size(), real_ordinal_of(each)));
    if (number_of(each) != number_in_bus_id(text, id.data())) continue;
    *ordinal = each;
    return kSuccess;
  }
  require(next(ordinal, text));
  *ordinal = first_on(*ordinal);
  return kSuccess;
}

int get_total_memory(const Real& next, std::size_t* bytes, int ordinal) {
  require(next(bytes, real_ordinal_of(ordinal)));
  *bytes = job().table.share_of(number_of(ordinal), *bytes);
  return kSuccess;
}

int get_memory_info(const Real& next, std::size_t* free, std::size_t* total) {
  const int number =
      number_of(next.is_of_runtime() ? bind_current_device() : ordinal_of(current_context()));
  std::size_t really_free = 0;
  std::size_t real_bytes = 0;
  require(next(&really_free, &real_bytes));
  const std::size_t share = job().table.share_of(number, real_bytes);
  if (free != nullptr) *free = std::min(really_free, share - std::min(share, used_of(number)));
  if (total != nullptr) *total = share;
  return kSuccess;
}

int choose_device(const Real& next, int* ordinal, const void* wishes) {
  require(next(ordinal, wishes));
  *ordinal = first_on(*ordinal);
  return kSuccess;
}

extern "C" int sundog_real_gpu(int ordinal, RealGpu* gpu) try {
  require(real<"cuDeviceGetUuid_v2">(&gpu->uuid, real_ordinal_of(ordinal)));
  return real<"cuDeviceGetAttribute">(&gpu->multiprocessors, kMultiprocessorCount,
                                      real_ordinal_of(ordinal));
} catch (const Failure& failure) {
  return failure.status;
}
static_assert(std::is_same_v<decltype(sundog_real_gpu), RealGpu::Function>);

}  // namespace sundog::virtual_gpus
