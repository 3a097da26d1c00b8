#include "api/nvshmem/environment.h"

#include <strings.h>

#include "base/error.h"
#include "base/log.h"
#include "nvshmem.h"

namespace sundog::nvshmem {
namespace {

// Programs that work out the size that they need leave their small allocations out of it.
constexpr std::size_t kHeapSlack = 8 << 20;

bool read_switch(const char* name, decltype(parse_switch)* parse) {
  const auto text = environment(name);
  return text && parse(name, *text);
}

std::optional<int> read_choice(const char* name, std::string_view choices) {
  const auto text = environment(name);
  return text ? std::optional(parse_choice(name, *text, choices)) : std::nullopt;
}

enum class Debug { kQuiet, kVersion, kVerbose };

// A value that names no level, such as 1, counts as INFO.
Debug read_debug_level() {
  constexpr const char* kName = "NVSHMEM_DEBUG";
  if (!read_switch(kName, parse_log_switch)) return Debug::kQuiet;
  const std::string text(environment(kName).value_or(""));
  const auto is = [&](const char* level) { return strcasecmp(text.c_str(), level) == 0; };
  if (is("none") || is("warn") || is("abort")) return Debug::kQuiet;
  return is("version") ? Debug::kVersion : Debug::kVerbose;
}

}  // namespace

Environment::Environment()
    : settings(Settings::from_environment()),
      prints_version(read_switch("NVSHMEM_VERSION", parse_log_switch)),
      prints_settings(read_switch("NVSHMEM_INFO", parse_log_switch)) {
  if (read_switch("NVSHMEM_DISABLE_P2P", parse_switch)) settings.p2p = false;
  if (const auto list = environment("NVSHMEM_HCA_LIST"); list && settings.rdma.empty()) {
    settings.rdma = exact_names(*list);
  }
  constexpr const char* kSize = "NVSHMEM_SYMMETRIC_SIZE";
  if (const auto text = environment(kSize))
    heap_limit = {parse_symmetric_size(kSize, *text) + kHeapSlack, kSize};

  bootstrap = Bootstrap{read_choice("NVSHMEM_BOOTSTRAP", "pmi|mpi|shmem|uid|plugin").value_or(0)};
  read_choice("NVSHMEM_BOOTSTRAP_PMI", "pmi|pmi-2|pmi2|pmix");  // the launcher's own is detected

  const auto kind = read_choice("NVSHMEM_HEAP_KIND", "vidmem|device|sysmem|host");
  if (kind >= 2 && settings.heap == HeapKind::kAuto) settings.heap = HeapKind::kHost;

  const Debug debug = read_debug_level();
  prints_version |= debug != Debug::kQuiet;
  settings.verbose |= debug == Debug::kVerbose;
  if (const auto path = environment("NVSHMEM_DEBUG_FILE")) narrate_to(*path);
}

void Environment::announce() const {
  if (prints_version) {
    narrate(fmt::format("{}, with the API of NVSHMEM {}.{}", NVSHMEM_VENDOR_STRING,
                        NVSHMEM_VENDOR_MAJOR_VERSION, NVSHMEM_VENDOR_MINOR_VERSION));
  }
  if (prints_settings) narrate("settings:\n" + Settings::help());
}

}  // namespace sundog::nvshmem
