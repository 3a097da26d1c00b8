#include "api/nccl/environment.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "api/nccl/boundary.h"
#include "api/nccl/encryption.h"
#include "api/nccl/variables.h"
#include "base/log.h"
#include "base/text.h"
#include "bootstrap/fixed_address.h"
#include "bootstrap/interface.h"

namespace sundog::nccl {
namespace {

// Only "ring" or "tree" alone forces anything. NCCL's other names and its lists leave the choice.
coll::Algorithm read_algorithm(std::string_view text) {
  int choice = -1;
  const std::vector<std::string> words = words_of(text, ",;:^");
  for (const std::string_view word : words) {
    choice = parse_choice("NCCL_ALGO", word,
                          "ring|tree|collnet|collnetchain|collnetdirect|nvls|nvlstree|pat|"
                          "allgather|allreduce|broadcast|reduce|reducescatter");
  }
  if (words.size() != 1 || words[0] != text || choice > 1) return coll::Algorithm::kAuto;
  return choice == 0 ? coll::Algorithm::kRing : coll::Algorithm::kTree;
}

// NCCL reads a number from the front of any text, and fails for none.
std::optional<bool> read_switch(const Variables& variables, const char* name) {
  const std::optional<std::string> text = variables.find(name);
  if (!text) return std::nullopt;
  char* end = nullptr;
  const long long number = std::strtoll(text->c_str(), &end, 0);
  if (end != text->c_str() && (number == 0 || number == 1)) return number == 1;
  try {
    return parse_switch(name, *text);
  } catch (const Error&) {
    warn_once(fmt::format("{}=\"{}\" is ignored; set it to 0 or 1", name, *text));
    return std::nullopt;
  }
}

std::optional<unsigned> read_count(const Variables& variables, const char* name) {
  const std::optional<std::string> text = variables.find(name);
  const int count = text ? std::atoi(text->c_str()) : 0;
  if (count > 0) return count;
  if (text) warn_once(fmt::format("{}=\"{}\" is ignored; set it to 1 or more", name, *text));
  return std::nullopt;
}

enum class DebugLevel { kQuiet, kVersion, kChoices };

DebugLevel read_debug_level(const std::string& text) try {
  const int place =
      parse_choice("NCCL_DEBUG", text, "none|off|error|abort|version|warn|warning|attn|info|trace");
  if (place < 4) return DebugLevel::kQuiet;
  return place < 8 ? DebugLevel::kVersion : DebugLevel::kChoices;
} catch (const Error&) {
  warn_once(
      fmt::format("NCCL_DEBUG=\"{}\" is ignored; set it to VERSION, WARN, INFO or TRACE", text));
  return DebugLevel::kQuiet;
}

}  // namespace

Environment::Environment() : settings(Settings::from_environment()) {
  const Variables variables;
  if (const auto text = variables.find("NCCL_DEBUG")) {
    const DebugLevel level = read_debug_level(*text);
    prints_version = level >= DebugLevel::kVersion;
    settings.verbose |= level == DebugLevel::kChoices;
  }
  if (const auto path = variables.find("NCCL_DEBUG_FILE")) narrate_to(*path);
  blocks = read_switch(variables, "NCCL_COMM_BLOCKING");
  max_blocks = read_count(variables, "NCCL_MAX_CTAS");
  if (!max_blocks) max_blocks = read_count(variables, "NCCL_MAX_NCHANNELS");
  mixes_graphs = read_switch(variables, "NCCL_GRAPH_MIXING_SUPPORT").value_or(true);
  bootstrap::check_wish(settings.interface);
  if (const auto text = variables.find("NCCL_SOCKET_IFNAME")) {
    const InterfaceWish wish{*text, "NCCL_SOCKET_IFNAME"};
    bootstrap::check_wish(wish);
    if (settings.interface.pattern.empty()) settings.interface = wish;
  }
  if (settings.rdma.empty()) {
    settings.rdma = read_switch(variables, "NCCL_IB_DISABLE").value_or(false)
                        ? std::string(Settings::kNoRdma)
                        : variables.find("NCCL_IB_HCA").value_or("");
  }
  if (const std::string key = programs_key(); !key.empty()) {
    settings.key = key;
    settings.encrypts = true;
  }
  if (const auto text = variables.find("NCCL_COMM_ID")) {
    fixed_id = bootstrap::fixed_unique_id("NCCL_COMM_ID", *text);
    // The user has named a network that joins the hosts.
    if (const auto name = bootstrap::interface_towards(*fixed_id);
        name && settings.interface.pattern.empty()) {
      settings.interface = {'=' + *name, "the interface that leads to NCCL_COMM_ID"};
    }
  }
  if (const auto text = variables.find("NCCL_ALGO");
      text && settings.algorithm == coll::Algorithm::kAuto) {
    settings.algorithm = read_algorithm(*text);
    forced_by = "NCCL_ALGO";
  }
}

}  // namespace sundog::nccl

// All that there is to reset is where the messages go: each new communicator reads the rest.
void ncclResetDebugInit() {
  sundog::nccl::guarded(__func__, [] {
    const sundog::nccl::Environment reread;
    return ncclSuccess;
  });
}

SUNDOG_PROFILED(ncclResetDebugInit);
extern "C" [[gnu::alias("ncclResetDebugInit")]] void ncclResetDebugInitInternal();
