#include "nccl/environment.h"

#include <algorithm>
#include <vector>

#include "base/log.h"
#include "boot/interface.h"
#include "nccl/boundary.h"

namespace sundog::nccl {
namespace {

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) words.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

// Only "ring" or "tree" alone forces anything. NCCL's other names and its lists leave the choice.
coll::Algorithm read_algorithm(std::string_view text) {
  int choice = -1;
  const std::vector<std::string_view> words = words_of(text, ",;:^");
  for (const std::string_view word : words) {
    choice = parse_choice("NCCL_ALGO", word,
                          "ring|tree|collnet|collnetchain|collnetdirect|nvls|nvlstree|pat|"
                          "allgather|allreduce|broadcast|reduce|reducescatter");
  }
  if (words.size() != 1 || words[0] != text || choice > 1) return coll::Algorithm::kAuto;
  return choice == 0 ? coll::Algorithm::kRing : coll::Algorithm::kTree;
}

}  // namespace

Environment::Environment() : settings(Settings::from_environment()) {
  if (const auto text = environment("NCCL_DEBUG")) {
    const int level =
        parse_choice("NCCL_DEBUG", *text, "none|off|error|abort|version|warn|info|trace");
    prints_version = level >= 4;
    settings.verbose |= level >= 6;
  }
  if (const auto path = environment("NCCL_DEBUG_FILE")) narrate_to(*path);
  if (const auto text = environment("NCCL_COMM_BLOCKING"))
    blocks = parse_switch("NCCL_COMM_BLOCKING", *text);
  boot::check_wish(settings.interface);
  if (const auto text = environment("NCCL_SOCKET_IFNAME")) {
    const InterfaceWish wish{std::string(*text), "NCCL_SOCKET_IFNAME"};
    boot::check_wish(wish);
    if (settings.interface.pattern.empty()) settings.interface = wish;
  }
  if (const auto text = environment("NCCL_ALGO");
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
