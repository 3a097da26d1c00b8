#include "api/virtual_gpus/nvml.h"

#include <cstring>
#include <mutex>

#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"
#include "api/virtual_gpus/shares.h"
#include "base/per_process.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

constexpr int kNvmlInvalidArgument = 2;
constexpr int kNvmlNotFound = 6;

// A device's handle is the address of its byte here.
constinit std::array<char, VirtualGpuTable::kMostDevices> handles = {};

std::optional<int> number_of_handle(Word handle) {
  const Word offset = handle - to_word(handles.data());
  return offset < handles.size() ? std::optional<int>(offset) : std::nullopt;
}

Word real_handle(int number) {
  const char* const name = job().table.real_names[job().table.real_gpu_of(number)].data();
  const std::optional<int> index = parse_number(name);
  Word handle = 0;
  require(index ? real<"nvmlDeviceGetHandleByIndex_v2">(*index, &handle)
                : real<"nvmlDeviceGetHandleByUUID">(name, &handle));
  return handle;
}

int give_handle(std::optional<int> number, Word place, int otherwise) {
  if (!number || *number < 0 || *number >= job().table.devices) return otherwise;
  real_handle(*number);  // which fails before nvmlInit
  *from_word<char**>(place) = &handles[*number];
  return kSuccess;
}

struct PciInfo {
  char legacy_text[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char text[32];
};

// A real GPU's own UUID or bus id gives its first device.
std::optional<int> number_by_real_name(Function get_handle, const char* name) {
  Word handle = 0;
  if (std::apply(get_handle, Arguments{to_word(name), to_word(&handle)}) != kSuccess) return {};
  for (int number = 0; number < job().table.real_gpus; number++) {
    if (real_handle(number) == handle) return number;
  }
  return {};
}

std::optional<int> number_by_bus_id(Function get_handle, const char* id) {
  for (int number = 0; number < job().table.devices; number++) {
    PciInfo pci{};
    require(real<"nvmlDeviceGetPciInfo_v3">(real_handle(number), &pci));
    if (number_in_bus_id(id, pci.text) == number) return number;
  }
  return number_by_real_name(get_handle, id);
}

std::optional<int> number_by_uuid(Function get_handle, const char* uuid) {
  const std::optional<int> own = number_in_uuid(uuid);
  const std::optional<int> first = number_by_real_name(get_handle, uuid);
  const bool is_both = own && *own < job().table.devices && first == job().table.real_gpu_of(*own);
  return first && !is_both ? first : own;
}

// Changes what the real GPU has answered to what the device does.
void amend(std::string_view question, int number, Word answer) {
  if (question == "GetIndex") *from_word<unsigned*>(answer) = number;
  if (question == "GetUUID") fmt::format_to(from_word<char*>(answer) + 4, "{:02x}", number);
  if (question == "GetPciInfo_v3") {
    PciInfo& pci = *from_word<PciInfo*>(answer);
    pci.device = number;
    write_number_in_bus_id(pci.legacy_text, number);
    write_number_in_bus_id(pci.text, number);
  }
  if (question.starts_with("GetMemoryInfo") && job().table.is_asked_for) {
    // Total, free and used; the second version has its number first, and the reserved bytes second.
    auto* const fields = from_word<std::uint64_t*>(answer);
    const bool is_second = question.ends_with("_v2");
    const std::uint64_t total = fields[is_second ? 1 : 0] =
        job().table.share_of(number, fields[is_second ? 1 : 0]);
    const std::uint64_t used = std::min<std::uint64_t>(used_of(number), total);
    if (is_second) fields[2] = 0;
    fields[is_second ? 3 : 1] = total - used;
    fields[is_second ? 4 : 2] = used;
  }
}

// Most functions have a device first, and a few have a second one next.
int answer(std::string_view question, Function function, Arguments words) noexcept try {
  const auto text = [&] { return from_word<const char*>(words[0]); };
  if (question.starts_with("GetHandleByIndex")) {
    return give_handle(from_word<int>(words[0]), words[1], kNvmlInvalidArgument);
  }
  if (question == "GetHandleByUUID")
    return give_handle(number_by_uuid(function, text()), words[1], kNvmlNotFound);
  if (question.starts_with("GetHandleByPciBusId")) {
    return give_handle(number_by_bus_id(function, text()), words[1], kNvmlNotFound);
  }
  const std::optional<int> number = number_of_handle(words[0]);
  const bool takes_two = question == "GetP2PStatus" || question == "GetTopologyCommonAncestor" ||
                         question == "OnSameBoard";
  const std::optional<int> other = takes_two ? number_of_handle(words[1]) : std::nullopt;
  if (number) words[0] = real_handle(*number);
  if (other) words[1] = real_handle(*other);
  if (other && words[0] == words[1] && question != "OnSameBoard") {
    // Both that all is well and that they are on one board are 0.
    *from_word<int*>(words[question == "GetP2PStatus" ? 3 : 2]) = 0;
    return kSuccess;
  }
  require(std::apply(function, words));
  if (question.starts_with("GetCount")) *from_word<unsigned*>(words[0]) = job().table.devices;
  if (number) amend(question, *number, words[1]);
  return kSuccess;
} catch (const Failure& failure) {
  return failure.status;
}

// NVML has hundreds of these functions and gains more, so they are not listed. Each that is asked
// for gets the next of these slots.
struct Slot {
  std::array<char, 96> question;  // the name, after "nvmlDevice"
  Function function;
};
constexpr std::size_t kSlots = 512;
constinit std::array<Slot, kSlots> slots = {};
struct SlotsMutex : std::mutex {};

[[gnu::noinline]] int answer_for(std::size_t slot, const Arguments& words) {
  return answer(slots[slot].question.data(), slots[slot].function, words);
}

template <std::size_t... Index>
constexpr std::array<Function, kSlots> hooks_of(std::index_sequence<Index...> /*indices*/) {
  return {[](Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
    return answer_for(Index, {a, b, c, d, e, f, g, h});
  }...};
}
constexpr std::array kSlotHooks = hooks_of(std::make_index_sequence<kSlots>());

}  // namespace

void* nvml_hook(std::string_view name, void* function) {
  const std::string_view question = name.substr(std::strlen("nvmlDevice"));
  const std::lock_guard lock(per_process<SlotsMutex>());
  auto* const slot = std::ranges::find_if(slots, [&](const Slot& each) {
    return each.function == nullptr || each.question.data() == question;
  });
  if (slot == slots.end()) return nullptr;
  question.copy(slot->question.data(), slot->question.size() - 1);
  slot->function = reinterpret_cast<Function>(function);
  return reinterpret_cast<void*>(kSlotHooks[slot - slots.begin()]);
}

}  // namespace sundog::virtual_gpus
