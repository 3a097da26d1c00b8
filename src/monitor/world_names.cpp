#include "monitor/world_names.h"

#include <map>
#include <mutex>

#include "base/per_process.h"
#include "monitor/tracer.h"

namespace sundog {
namespace {

struct WorldNames {
  std::mutex mutex;
  std::map<std::uint64_t, std::string> by_id;
};

}  // namespace

void name_world(std::uint64_t world, const std::string& name) {
  trace({.kind = TraceRecord::kName, .world = world, .name = std::string_view(name)});
  const std::lock_guard lock(per_process<WorldNames>().mutex);
  per_process<WorldNames>().by_id[world] = name;
}

std::string name_of_world(std::uint64_t world) {
  WorldNames& names = per_process<WorldNames>();
  const std::lock_guard lock(names.mutex);
  const auto found = names.by_id.find(world);
  return found != names.by_id.end() ? found->second : "";
}

void forget_name_of_world(std::uint64_t world) {
  const std::lock_guard lock(per_process<WorldNames>().mutex);
  per_process<WorldNames>().by_id.erase(world);
}

}  // namespace sundog
