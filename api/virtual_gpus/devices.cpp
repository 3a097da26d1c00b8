#include "api/virtual_gpus/devices.h"

#include <sys/mman.h>

#include <cstring>
#include <numeric>
#include <vector>

#include "api/virtual_gpus/real.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// A program may clear its environment before it first calls CUDA, as tests do.
constinit const char* path_at_start = nullptr;
[[gnu::constructor]] void note_path() {
  path_at_start = real_getenv(VirtualGpuTable::kPathVariable);
}

Job open_job() {
  const char* path = real_getenv(VirtualGpuTable::kPathVariable);
  if (path == nullptr) path = path_at_start;
  const Descriptor file(open(path != nullptr ? path : "", O_RDWR | O_CLOEXEC));
  void* const table =
      mmap(nullptr, sizeof(VirtualGpuTable), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (table != MAP_FAILED) return {*static_cast<VirtualGpuTable*>(table), path};
  warn_once(fmt::format(
      "this process cannot reach the `sundog --gpus` that shows it its devices ({}={}); run it on "
      "that host, as that user, and with that variable kept",
      VirtualGpuTable::kPathVariable, path != nullptr ? path : ""));
  throw Failure{kNoDevice};
}

// As in CUDA, the list ends before an entry that names no device, and one that repeats voids it.
std::vector<int> read_visible_numbers() {
  const char* const list = real_getenv("CUDA_VISIBLE_DEVICES");
  std::vector<int> numbers(list == nullptr ? job().table.devices : 0);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const std::string& entry : split(list != nullptr ? list : "", ',')) {
    const std::string_view name = trimmed(entry);
    const std::optional<int> number =
        name.starts_with("GPU-") ? number_in_uuid(name) : parse_number(name);
    if (!number || *number >= job().table.devices) {
      if (name.starts_with("GPU-")) {
        warn_once(fmt::format(
            "CUDA_VISIBLE_DEVICES has {}, which is none of this job's {} devices; name them by "
            "number, or choose real GPUs before `sundog` starts",
            name, job().table.devices));
      }
      break;
    }
    if (std::ranges::count(numbers, *number) != 0) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

struct Visible {
  std::vector<int> numbers = read_visible_numbers();
  std::vector<int> real_ordinals;  // by ordinal
  std::string real_gpus;

  Visible() {
    std::vector<std::string> names;
    for (const int number : numbers) {
      const std::string name = job().table.real_names[job().table.real_gpu_of(number)].data();
      if (std::ranges::count(names, name) == 0) names.push_back(name);
      real_ordinals.push_back(static_cast<int>(std::ranges::find(names, name) - names.begin()));
    }
    real_gpus = joined(names, ",");
  }
};

// Never destroyed, since programs call CUDA from their exit handlers.
const Visible& visible() {
  static const Visible& once = *new Visible;
  return once;
}

}  // namespace

const Job& job() {
  static const Job& once = *new Job(open_job());
  return once;
}

int count_visible() { return static_cast<int>(visible().numbers.size()); }

int number_of(int ordinal) {
  if (!is_visible(ordinal)) throw Failure{kInvalidDevice};
  return visible().numbers[ordinal];
}

const std::string& visible_real_gpus() { return visible().real_gpus; }

int real_ordinal_of(int ordinal) {
  if (ordinal < 0) return ordinal;
  return is_visible(ordinal) ? visible().real_ordinals[ordinal] : kNoSuchOrdinal;
}

Location real_location_of(Location location) {
  if (location.type == Location::kDevice) location.id = real_ordinal_of(location.id);
  return location;
}

int attribute_of_gpu(int ordinal, Attribute attribute) {
  int value = 0;
  require(real<"cuDeviceGetAttribute">(&value, attribute, real_ordinal_of(ordinal)));
  return value;
}

int first_on(int real_ordinal) {
  const std::vector<int>& all = visible().real_ordinals;
  return static_cast<int>(std::ranges::find(all, real_ordinal) - all.begin());
}

// "GPU-07...", in which NVML does without the prefix.
std::optional<int> number_in_uuid(std::string_view text) {
  if (text.starts_with("GPU-")) text.remove_prefix(4);
  return text.size() >= 2 ? parse_number(text.substr(0, 2), 16) : std::nullopt;
}

// "0000:18:07.0", in which the function and the domain may be left out.
void write_number_in_bus_id(char* text, int number) {
  char* const colon = std::strrchr(text, ':');
  if (colon != nullptr && std::strlen(colon) >= 3) fmt::format_to(colon + 1, "{:02X}", number);
}

std::optional<int> number_in_bus_id(std::string_view text, std::string_view other) {
  const auto bus_of = [](std::string_view id) {
    const std::string_view start = id.substr(0, id.rfind(':'));
    return parse_number(start.substr(start.rfind(':') + 1), 16);
  };
  if (bus_of(text) != bus_of(other)) return std::nullopt;
  const std::string_view end = text.substr(text.rfind(':') + 1);
  return parse_number(end.substr(0, end.find('.')), 16);
}

// Other libraries ask before this one's constructors have run, and inside malloc.
char* real_getenv(std::string_view name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; entry++) {
    if (std::strncmp(*entry, name.data(), name.size()) == 0 && (*entry)[name.size()] == '=') {
      return *entry + name.size() + 1;
    }
  }
  return nullptr;
}

}  // namespace sundog::virtual_gpus
