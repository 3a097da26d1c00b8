#include "monitor/call_site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>

#include "base/per_process.h"
#include "monitor/python_line.h"

namespace sundog {
namespace {

std::string name_of_file(const char* path) { return std::filesystem::path(path).filename(); }

// libdw is opened at run time, and only for a report, so no program needs it. These are its types
// as far as they are used.
class LineTables {
 public:
  std::string find(const Dl_info& module, std::uintptr_t address) const {
    if (library_ == nullptr) return "";
    void* debug_path = nullptr;
    const std::array<const void*, 4> callbacks{symbol("dwfl_linux_proc_find_elf"),
                                               symbol("dwfl_build_id_find_debuginfo"), nullptr,
                                               &debug_path};
    void* const session = call<void*>("dwfl_begin", callbacks.data());
    if (session == nullptr || module.dli_fname == nullptr) return "";
    call<int>("dwfl_linux_proc_report", session, getpid());
    call<int>("dwfl_report_end", session, nullptr, nullptr);
    int number = 0;
    void* const line = call<void*>("dwfl_getsrc", session, address);
    const char* const file =
        call<const char*>("dwfl_lineinfo", line, nullptr, &number, nullptr, nullptr, nullptr);
    std::string text = file != nullptr ? fmt::format("{}:{}", name_of_file(file), number) : "";
    call<void>("dwfl_end", session);
    return text;
  }

 private:
  void* symbol(const char* name) const { return dlsym(library_, name); }

  template <class Result, class... Args>
  Result call(const char* name, Args... args) const {
    return reinterpret_cast<Result (*)(Args...)>(symbol(name))(args...);
  }

  void* library_ = dlopen("libdw.so.1", RTLD_LAZY);
};

struct KnownSites {
  std::mutex mutex;
  std::map<const void*, std::string> texts;
  LineTables tables;
};

}  // namespace

CallSite CallSite::from_stack() {
  std::array<void*, 24> frames{};
  for (void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    Dl_info module{};
    if (dladdr(frame, &module) == 0) continue;
    const std::string file = name_of_file(module.dli_fname);
    // A sanitizer's backtrace() has a frame too.
    const auto starts = [&](const char* name) { return file.starts_with(name); };
    if (std::ranges::none_of(std::array{"libsundog", "libnvshmem", "libnccl", "libasan", "libtsan"},
                             starts))
      return {frame};
  }
  return {};
}

std::string CallSite::text() const {
  if (std::string line = find_python_line(python_line); !line.empty()) return line;
  Dl_info module{};
  if (return_address == nullptr) return "";
  KnownSites& known = per_process<KnownSites>();
  const std::lock_guard lock(known.mutex);
  std::string& text = known.texts[return_address];
  if (!text.empty() || dladdr(return_address, &module) == 0) return text;
  const auto in_call = reinterpret_cast<std::uintptr_t>(return_address) - 1;
  text = known.tables.find(module, in_call);
  if (text.empty())
    text = fmt::format("{}+{:#x}", name_of_file(module.dli_fname),
                       in_call - reinterpret_cast<std::uintptr_t>(module.dli_fbase));
  return text;
}

}  // namespace sundog
