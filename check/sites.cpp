#include "check/sites.h"

#include <map>
#include <mutex>
#include <tuple>

#include "base/error.h"
#include "base/per_process.h"
#include "check/modules.h"
#include "check/session.h"

namespace sundog::check {

SiteCache site_cache;

namespace {

struct SiteBooks {
  SpinLock lock;
  std::map<std::tuple<const void*, const char*, std::uint32_t>, unsigned> sites;
  std::map<std::string, std::uint16_t> modules;
};

}  // namespace

unsigned site_for(const void* return_address, const char* call, Manner manner, Runner runner) {
  SiteBooks& books = per_process<SiteBooks>();
  const std::tuple key(return_address, call, manner.key());
  std::unique_lock lock(books.lock);
  if (const auto found = books.sites.find(key); found != books.sites.end()) return found->second;

  lock.unlock();  // the loader has a lock too, under which it runs the program's constructors
  const FileOffset place = instruction_before(return_address);
  lock.lock();
  SiteTable& table = session().pe_state(session().pe()).sites;
  const unsigned number = books.sites.size() + 1;
  const auto [module, is_new_module] = books.modules.emplace(place.file, books.modules.size());
  if (number == table.sites.size() || module->second == table.modules.size()) {
    fail(Cause::kUsage,
         "over {} places, or {} libraries, touch symmetric memory; build fewer files with --check",
         table.sites.size(), table.modules.size());
  }
  if (is_new_module) place.file.copy(table.modules[module->second].data(), PATH_MAX - 1);
  Site& site = table.sites[number] = {place.offset, module->second, manner, runner, {}};
  std::string_view(call != nullptr ? call : "").copy(site.call.data(), site.call.size() - 1);
  return books.sites.emplace(key, number).first->second;
}

const Site& site_of(Access access) {
  return session().pe_state(session().supply().pe_of(access.event())).sites.sites[access.site()];
}

}  // namespace sundog::check
