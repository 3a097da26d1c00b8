#include "base/settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace sundog {
namespace {

constexpr const char* kSwitchForms = "on|off";
constexpr std::string_view kWordsForOff = "0|off|no|n|false|f";
constexpr std::string_view kMultipliers = "|k|m|g|t";
constexpr std::string_view kSizeForms = "a size such as 4096, 64K, 1.5G or 512MiB";
constexpr std::string_view kSecondsForms = "a positive number of seconds";

[[noreturn]] void reject(std::string_view name, std::string_view text, std::string_view forms) {
  fail(Cause::kArgument, "{}=\"{}\" is malformed; set it to {}", name, text, forms);
}

// The position of `text` among `choices`, which bars separate.
std::optional<int> find_choice(std::string_view text, std::string_view choices) {
  const std::vector<std::string> all = split(choices, '|');
  const auto found = std::ranges::find(all, lowered(text));
  return found != all.end() ? std::optional<int>(found - all.begin()) : std::nullopt;
}

// Removes a finite number that is not negative from the front of `text`.
std::optional<double> take_number(std::string_view& text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value) || value < 0) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

int parse_count(std::string_view name, std::string_view text) {
  std::string_view rest = text;
  const std::optional<double> count = take_number(rest);
  if (!count || !rest.empty() || *count < 1 || *count > 4096 || *count != std::floor(*count)) {
    reject(name, text, "a whole number from 1 to 4096");
  }
  return static_cast<int>(*count);
}

std::optional<std::chrono::milliseconds> parse_seconds_or_off(std::string_view name,
                                                              std::string_view text) {
  if (find_choice(text, "off")) return std::nullopt;
  return parse_seconds(name, text);
}

// `text` is only for the message.
std::size_t scaled_size(std::string_view name, std::string_view text, std::optional<double> number,
                        std::optional<int> power) {
  if (!number || !power) reject(name, text, kSizeForms);
  const double bytes = std::ceil(std::ldexp(*number, 10 * *power));
  if (bytes >= 0x1p62) reject(name, text, kSizeForms);
  return static_cast<std::size_t>(bytes);
}

InterfaceWish parse_interfaces(std::string_view /*name*/, std::string_view text) {
  return {std::string(text)};
}

std::string parse_path(std::string_view /*name*/, std::string_view text) {
  return std::string(text);
}

std::string parse_rdma(std::string_view /*name*/, std::string_view text) {
  if (find_choice(text, kWordsForOff)) return std::string(Settings::kNoRdma);
  return find_choice(text, "1|on|auto") ? "" : std::string(text);
}

// Any bytes are a key. Blanks at its ends are left out, as copying adds them.
std::string read_key(std::string_view name, std::string_view path) {
  std::string bytes(4096, '\0');
  const Descriptor file(open(std::string(path).c_str(), O_RDONLY | O_CLOEXEC));
  const ssize_t length = file ? read(file.get(), bytes.data(), bytes.size()) : -1;
  const std::string problem =
      length < 0 ? std::generic_category().message(errno) : "it is too short";
  bytes.resize(std::max<ssize_t>(length, 0));
  if (trimmed(bytes).size() >= Settings::kLeastKeyBytes) return std::string(trimmed(bytes));
  fail(
      Cause::kArgument,
      "{}=\"{}\" gives no key: {}; name a file of {} bytes or more, as from `openssl rand -hex 32`",
      name, path, problem, Settings::kLeastKeyBytes);
}

struct Row {
  const char* name;
  std::string forms;
  void (*store)(Settings&, const Row&, std::string_view text);
  const char* meaning;
};

// The row's forms list the enumerators in order.
template <auto Field>
void store_choice(Settings& settings, const Row& row, std::string_view text) {
  const int index = parse_choice(row.name, text, row.forms);
  settings.*Field = static_cast<std::remove_reference_t<decltype(settings.*Field)>>(index);
}

template <auto Field, auto Parse>
void store(Settings& settings, const Row& row, std::string_view text) {
  settings.*Field = Parse(row.name, text);
}

coll::Algorithm parse_algorithm(std::string_view name, std::string_view text) {
  constexpr auto kWhere = coll::Offered::kAsSetting;
  return offered_algorithms(kWhere)[parse_choice(name, text, algorithm_names(kWhere))];
}

auto rows() {
  return std::array{
      Row{"SUNDOG_HEAP", "auto|host|gpu", store_choice<&Settings::heap>,
          "Where the NVSHMEM heap lives. auto: on the GPUs if any PE has a CUDA context."},
      Row{"SUNDOG_HEAP_SIZE", "SIZE", store<&Settings::heap_size, parse_size>,
          "The most that a PE's heap may grow to. Default: as much as memory allows."},
      Row{"SUNDOG_ALGORITHM", algorithm_names(coll::Offered::kAsSetting),
          store<&Settings::algorithm, parse_algorithm>,
          "Use this algorithm for every collective that it can serve."},
      Row{"SUNDOG_SIMD", "auto|baseline|avx2|avx512", store_choice<&Settings::simd>,
          "The widest instructions that CPU reductions may use."},
      Row{"SUNDOG_CHECK_BOUNDS", kSwitchForms, store<&Settings::check_bounds, parse_switch>,
          "End a job whose host code reaches past a symmetric allocation. Default: on."},
      Row{"SUNDOG_CPU_DEVICES", "COUNT", store<&Settings::cpu_devices, parse_count>,
          "How many devices the CPU target has. Default: one for each PE on the node."},
      Row{"SUNDOG_CPU_LINKS", "nvlink|pcie|none", store_choice<&Settings::cpu_links>,
          "What joins the CPU target's devices. pcie has no native atomics, and none no peer "
          "access."},
      Row{"SUNDOG_CPU_MULTIPROCESSORS", "COUNT", store<&Settings::cpu_multiprocessors, parse_count>,
          "How many multiprocessors a device of the CPU target has. Default: 132."},
      Row{"SUNDOG_FORCE_MULTI_GPU", kSwitchForms, store<&Settings::force_multi_gpu, parse_switch>,
          "Treat PEs that share a GPU as if each had its own, to test that path. Default: off."},
      Row{"SUNDOG_INTERFACE", "[^][=]PREFIX,...", store<&Settings::interface, parse_interfaces>,
          "The network interface between nodes. Default: the first that leads off the host."},
      Row{"SUNDOG_RDMA", "off|[^][=]DEVICE[:PORT],...", store<&Settings::rdma, parse_rdma>,
          "The RDMA ports between nodes. Default: all active ones, and TCP if a PE has none."},
      Row{"SUNDOG_GPU_DIRECT", kSwitchForms, store<&Settings::gpu_direct, parse_switch>,
          "Let RDMA use GPU memory in place, by UCX 1.19 or later, which can deadlock. Default: "
          "off."},
      Row{"SUNDOG_ENCRYPT", kSwitchForms, store<&Settings::encrypts, parse_switch>,
          "Encrypt data between nodes over TCP. Peers prove the secret even if off. Default: on."},
      Row{"SUNDOG_KEY_FILE", "FILE", store<&Settings::key, read_key>,
          "A key that PEs of other nodes must have too, as with NCCL_COMM_ID. Default: none."},
      Row{"SUNDOG_PROXY_THREADS", "COUNT", store<&Settings::proxy_threads, parse_count>,
          "Threads, up to 8, for a large GPU collective between nodes. Default: spare cores."},
      Row{"SUNDOG_MPS", kSwitchForms, store<&Settings::mps, parse_switch>,
          "Start NVIDIA's MPS daemon for a job whose PEs share a GPU. Default: on."},
      Row{"SUNDOG_P2P", kSwitchForms, store<&Settings::p2p, parse_switch>,
          "Let PEs on different GPUs of a node map each other, if they all can. Default: on."},
      Row{"SUNDOG_PIN", kSwitchForms, store<&Settings::pin, parse_switch>,
          "Give each PE of `sundog run` cores of its own, if there are enough. Default: on."},
      Row{"SUNDOG_LINK_TIMEOUT", "SECONDS|off",
          store<&Settings::link_timeout, parse_seconds_or_off>,
          "How long another node may be silent before the job fails. Default: 60."},
      Row{"SUNDOG_STALL_TIME", "SECONDS|off", store<&Settings::stall_time, parse_seconds_or_off>,
          "Say who waits for whom after this long. off also ignores deadlocks. Default: 30."},
      Row{"SUNDOG_START_TIMEOUT", "SECONDS", store<&Settings::start_timeout, parse_seconds>,
          "How long start-up waits for an absent PE. Default: 300."},
      Row{"SUNDOG_TRACE_FOLDER", "PATH", store<&Settings::trace_folder, parse_path>,
          "Where processes write their parts of a trace. `sundog trace` sets it."},
      Row{"SUNDOG_VERBOSE", kSwitchForms, store<&Settings::verbose, parse_log_switch>,
          "Say what Sundog chose, and why. Default: off."},
  };
}

}  // namespace

std::vector<coll::Algorithm> offered_algorithms(coll::Offered where) {
  std::vector<coll::Algorithm> offered;
  for (const coll::AlgorithmInfo& info : coll::kAlgorithms) {
    if (info.offered >= where) offered.push_back(info.algorithm);
  }
  return offered;
}

std::string algorithm_names(coll::Offered where) {
  std::vector<std::string> names;
  for (const auto algorithm : offered_algorithms(where))
    names.emplace_back(info_of(algorithm).name);
  return joined(names, "|");
}

std::string exact_names(std::string_view list) {
  return list.starts_with('^') ? fmt::format("^={}", list.substr(1)) : fmt::format("={}", list);
}

std::optional<std::string_view> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool parse_switch(std::string_view name, std::string_view text) {
  if (find_choice(text, "1|on|yes|y|true|t")) return true;
  if (find_choice(text, kWordsForOff)) return false;
  reject(name, text, "on or off (or 1, 0, true, false, yes, no)");
}

bool parse_log_switch(std::string_view /*name*/, std::string_view text) {
  return !find_choice(text, kWordsForOff);
}

int parse_choice(std::string_view name, std::string_view text, std::string_view choices) {
  const std::optional<int> index = find_choice(text, choices);
  if (!index) reject(name, text, choices);
  return *index;
}

std::size_t parse_size(std::string_view name, std::string_view text) {
  std::string_view suffix = text;
  const std::optional<double> number = take_number(suffix);
  std::optional<int> power = find_choice(suffix, kMultipliers);
  if (!power) power = find_choice(suffix, "b|kb|mb|gb|tb");
  if (!power) power = find_choice(suffix, "b|kib|mib|gib|tib");
  return scaled_size(name, text, number, power);
}

std::size_t parse_symmetric_size(std::string_view name, std::string_view text) {
  std::string_view suffix = text;
  const std::optional<double> number = take_number(suffix);
  const std::optional<int> power = find_choice(suffix.substr(0, 1), kMultipliers);
  return power ? scaled_size(name, text, number, power) : parse_size(name, text);
}

std::chrono::milliseconds parse_seconds(std::string_view name, std::string_view text) {
  std::string_view rest = text;
  const std::optional<double> seconds = take_number(rest);
  if (!seconds || !rest.empty() || *seconds == 0 || *seconds > 1e9) {
    reject(name, text, kSecondsForms);
  }
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(*seconds));
}

Settings Settings::from_environment() {
  Settings settings;
  for (const Row& row : rows()) {
    if (const auto text = environment(row.name)) row.store(settings, row, *text);
  }
  return settings;
}

std::string Settings::help() {
  std::string text;
  for (const Row& row : rows()) {
    text += fmt::format("  {}={}\n      {}\n", row.name, row.forms, row.meaning);
  }
  return text;
}

}  // namespace sundog
