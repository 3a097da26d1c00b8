#include "monitor/call_site.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/per_process.h"
#include "monitor/python_line.h"
#include "symbols/symbols.h"

namespace sundog {
namespace {

// Calls `find` once for each address, and with no lock held, as it may take the loader's.
template <class Value, Value (*find)(const void*)>
Value remembered(const void* address) {
  struct Known {
    std::mutex mutex;
    std::map<const void*, Value> values;
  };
  Known& known = per_process<Known>();
  std::unique_lock lock(known.mutex);
  if (const auto found = known.values.find(address); found != known.values.end())
    return found->second;
  lock.unlock();
  Value value = find(address);
  lock.lock();
  return known.values[address] = std::move(value);
}

std::filesystem::path folder_of(const void* code) {
  return std::filesystem::path(file_offset_of(code).file).parent_path();
}

// Sundog's libraries are all in one.
std::filesystem::path own_folder() { return folder_of(reinterpret_cast<const void*>(folder_of)); }

bool is_programs(const void* code) { return folder_of(code) != own_folder(); }

std::string find_line(const void* return_address) {
  const FileOffset call = instruction_before(return_address);
  void* const library = dlopen((own_folder() / "libsundog_symbols.so").c_str(), RTLD_LAZY);
  const std::string place = library != nullptr ? (*static_cast<decltype(&sundog_source_line_of)>(
                                                     dlsym(library, "sundog_source_line_of")))(call)
                                               : fmt::format("{}+{:#x}", call.file, call.offset);
  return std::filesystem::path(place).filename();
}

}  // namespace

CallSite CallSite::of_queueing(const void* return_address, std::uint64_t world) {
  return {return_address, request_python_line(world)};
}

CallSite CallSite::from_stack() { return {search_stack(remembered<bool, is_programs>)}; }

std::string CallSite::text() const {
  if (std::string line = find_python_line(python_line); !line.empty()) return line;
  return return_address != nullptr ? remembered<std::string, find_line>(return_address) : "";
}

}  // namespace sundog
