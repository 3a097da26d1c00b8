#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sundog/coll/algorithm.h"

namespace sundog {

enum class HeapKind { kAuto, kHost, kGpu };
enum class CpuLinks { kNvlink, kPcie, kNone };
enum class Simd { kAuto, kBaseline, kAvx2, kAvx512 };

// Which network interfaces may be used: a list of prefixes with commas between. A ^ before it
// excludes them, and then a = asks for whole names. An empty pattern leaves the choice to Sundog.
struct InterfaceWish {
  std::string pattern;
  const char* setting = "SUNDOG_INTERFACE";  // from which it came, for messages
};

// The SUNDOG_* environment variables. The table in settings.cpp names and explains each.
struct Settings {
  HeapKind heap = HeapKind::kAuto;
  std::optional<std::size_t> heap_size;
  coll::Algorithm algorithm = coll::Algorithm::kAuto;
  Simd simd = Simd::kAuto;
  std::optional<int> cpu_devices;
  int cpu_multiprocessors = 132;
  std::string trace_folder = {};
  CpuLinks cpu_links = CpuLinks::kNvlink;
  std::optional<int> proxy_threads;
  InterfaceWish interface;
  // Which RDMA ports may be used, in the same form, with an optional ":PORT" after each device.
  std::string rdma;
  static constexpr std::string_view kNoRdma = "off";
  static constexpr std::string_view kEmulatedRdma = "emulate";
  std::string key;  // that PEs of other nodes must have, besides the secret of a unique id
  static constexpr std::size_t kLeastKeyBytes = 32;
  bool check_bounds = true;
  bool encrypts = true;
  bool force_multi_gpu = false;
  bool gpu_direct = false;
  bool mps = true;
  bool p2p = true;
  bool pin = true;
  bool verbose = false;
  std::chrono::milliseconds start_timeout = std::chrono::minutes(5);
  std::optional<std::chrono::milliseconds> stall_time = std::chrono::seconds(30);
  std::optional<std::chrono::milliseconds> link_timeout = std::chrono::minutes(1);

  // Throws for a malformed value, naming the variable and the forms that it accepts.
  static Settings from_environment();

  // Every variable with its forms and meaning, for `sundog --help`.
  static std::string help();
};

// A list of whole names, which a ^ may precede, in the form of Settings::rdma.
std::string exact_names(std::string_view list);

// The value of an environment variable, unless it is unset or empty.
std::optional<std::string_view> environment(const char* name);

// Readers for the value `text` of the setting `name`. They throw if it is malformed.
bool parse_switch(std::string_view name, std::string_view text);
// The position of the value among `choices`, which are in lower case with bars between them.
int parse_choice(std::string_view name, std::string_view text, std::string_view choices);
std::size_t parse_size(std::string_view name, std::string_view text);
// As OpenSHMEM and NVSHMEM define a size: whatever follows the multiplier is ignored.
std::size_t parse_symmetric_size(std::string_view name, std::string_view text);
std::chrono::milliseconds parse_seconds(std::string_view name, std::string_view text);

// For a setting that only asks for output, and so must never fail a job: any value is on, except
// those that say off.
bool parse_log_switch(std::string_view name, std::string_view text);

// The algorithms that a user can name there, and their names with bars between.
std::vector<coll::Algorithm> offered_algorithms(coll::Offered where);
std::string algorithm_names(coll::Offered where);

}  // namespace sundog
