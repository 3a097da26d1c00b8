#include "monitor/call_site.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/detached.h"
#include "base/per_process.h"
#include "base/threads.h"
#include "monitor/python_line.h"
#include "symbols/symbols.h"

namespace sundog {
namespace {

struct KnownCode {
  std::mutex mutex;
  std::map<const void*, bool> is_programs;
  std::map<const void*, std::string> texts;
};

std::filesystem::path folder_of(const void* code) {
  return std::filesystem::path(file_offset_of(code).file).parent_path();
}

// Sundog's libraries are all in one.
std::filesystem::path own_folder() { return folder_of(reinterpret_cast<const void*>(folder_of)); }

bool is_programs(const void* code) {
  KnownCode& known = per_process<KnownCode>();
  const std::lock_guard lock(known.mutex);
  const auto [place, is_new] = known.is_programs.try_emplace(code);
  if (is_new) place->second = folder_of(code) != own_folder();
  return place->second;
}

// On a thread of its own: this takes the loader's lock, and may read much debug information.
void find_line(const void* return_address, const FileOffset& call) {
  const OwnThread mark("lines");
  void* const library = dlopen((own_folder() / "libsundog_symbols.so").c_str(), RTLD_LAZY);
  if (library == nullptr) return;
  const auto find =
      *static_cast<decltype(&sundog_source_line_of)>(dlsym(library, "sundog_source_line_of"));
  const std::filesystem::path line = find(call);
  const std::lock_guard lock(per_process<KnownCode>().mutex);
  per_process<KnownCode>().texts[return_address] = line.filename();
}

}  // namespace

CallSite CallSite::of_queueing(const void* return_address, std::uint64_t world) {
  return {return_address, request_python_line(world)};
}

CallSite CallSite::from_stack() { return {search_stack(is_programs)}; }

std::string CallSite::text() const {
  if (std::string line = find_python_line(python_line); !line.empty()) return line;
  if (return_address == nullptr) return "";
  KnownCode& known = per_process<KnownCode>();
  std::unique_lock lock(known.mutex);
  if (known.texts.contains(return_address)) return known.texts[return_address];
  const FileOffset call = instruction_before(return_address);
  std::string text = known.texts[return_address] =
      fmt::format("{}+{:#x}", std::filesystem::path(call.file).filename().string(), call.offset);
  lock.unlock();  // a thread's start may wait for the loader
  try_to_start_detached(find_line, return_address, call);
  return text;
}

}  // namespace sundog
