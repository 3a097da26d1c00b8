// The devices that this process sees, and the real GPUs behind them. An *ordinal* counts the
// visible devices, and a *number* all of the job's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/virtual_gpus/abi.h"
#include "base/virtual_gpus.h"

namespace sundog::virtual_gpus {

struct Job {
  VirtualGpuTable& table;
  std::string path;  // of the table
};
// Throws a Failure if the launcher's table cannot be opened.
const Job& job();

// The first call of any of these reads CUDA_VISIBLE_DEVICES, as CUDA's does.
int count_visible();
inline bool is_visible(int ordinal) { return ordinal >= 0 && ordinal < count_visible(); }
int number_of(int ordinal);
// How many of the job's devices are on its real GPU, itself included.
inline int count_on_gpu_of(int ordinal) {
  return job().table.devices_on_gpu_of(number_of(ordinal));
}
int attribute_of_gpu(int ordinal, Attribute attribute);
// What the driver is to take CUDA_VISIBLE_DEVICES for: the real GPUs of the visible devices.
const std::string& visible_real_gpus();

constexpr int kNoSuchOrdinal = 9999;
// The driver's ordinal for a device. One that does not exist gives another that does not, so that
// the real call makes CUDA's own error. Negative ones stand for the host, and stay.
int real_ordinal_of(int ordinal);
Location real_location_of(Location location);
// The first visible device on that GPU.
int first_on(int real_ordinal);

// A device differs from its real GPU in the first byte of its UUID, and in its PCI device number.
std::optional<int> number_in_uuid(std::string_view text);
void write_number_in_bus_id(char* text, int number);
// Nothing unless the id is on the bus of `other`.
std::optional<int> number_in_bus_id(std::string_view text, std::string_view other);

// The C library's getenv, which this library hides.
char* real_getenv(std::string_view name);

}  // namespace sundog::virtual_gpus
