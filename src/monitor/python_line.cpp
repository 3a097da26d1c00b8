#include "monitor/python_line.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <set>

#include "base/per_process.h"
#include "monitor/world_names.h"

namespace sundog {
namespace {

// The innermost frame of the program's own, and after a line break the name of the group.
constexpr const char* kSource = R"py(
import os, sys
libraries = (os.path.dirname(os.__file__), "<frozen")
def find(wants_name):
    try:
        frame, name = sys._getframe(1), ""
        if wants_name and frame.f_code.co_filename.endswith("distributed_c10d.py"):
            name = getattr(frame.f_locals.get("group"), "group_desc", "")
        while frame.f_back and ("-packages/" in (path := frame.f_code.co_filename) or path.startswith(libraries)):
            frame = frame.f_back
        name = "" if name == "undefined" else name
        return f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_lineno}\n{name}".encode(errors="replace")
    except Exception:
        return b"\n"
)py";

// Null unless this process is Python.
template <class Function>
Function* in_python(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

struct Python {
  static constexpr int kFileInput = 257;

  int (*is_initialized)() = in_python<int()>("Py_IsInitialized");
  int (*add_pending_call)(int (*)(void*),
                          void*) = in_python<int(int (*)(void*), void*)>("Py_AddPendingCall");
  void* (*call)(void*, const char*,
                ...) = in_python<void*(void*, const char*, ...)>("PyObject_CallFunction");
  const char* (*text_of)(void*) = in_python<const char*(void*)>("PyBytes_AsString");
  void (*release)(void*) = in_python<void(void*)>("Py_DecRef");

  static void* define_find() {
    void* const names = in_python<void*()>("PyDict_New")();
    const auto run = in_python<void*(const char*, int, void*, void*, void*)>("PyRun_StringFlags");
    if (run(kSource, kFileInput, names, names, nullptr) == nullptr) return nullptr;
    return in_python<void*(void*, const char*)>("PyDict_GetItemString")(names, "find");
  }
};

const Python& python() {
  static const Python functions;
  return functions;
}

struct Requests {
  struct Answer {
    std::uint32_t ticket;
    const std::string* line;
  };

  // The main thread's. Calls that come before Python has looked share a ticket.
  std::uint32_t ticket = 0;
  bool is_pending = false;
  std::uint64_t world = 0;  // or 0, if they are of several
  void* find = nullptr;

  std::mutex mutex;
  std::set<std::string, std::less<>> lines;
  std::array<Answer, 4096> answers{};
};

// Failing passes on an exception that is the program's, such as KeyboardInterrupt.
int answer(void* /*unused*/) {
  Requests& requests = per_process<Requests>();
  requests.is_pending = false;
  if (requests.find == nullptr) requests.find = Python::define_find();
  const int wants_name = requests.world != 0 && name_of_world(requests.world).empty() ? 1 : 0;
  void* const result =
      requests.find != nullptr ? python().call(requests.find, "i", wants_name) : nullptr;
  if (result == nullptr) return -1;
  const std::string text = python().text_of(result);
  python().release(result);
  const std::size_t split = text.find('\n');
  if (split + 1 < text.size()) name_world(requests.world, text.substr(split + 1));
  const std::lock_guard lock(requests.mutex);
  requests.answers[requests.ticket % requests.answers.size()] = {
      requests.ticket, &*requests.lines.insert(text.substr(0, split)).first};
  return 0;
}

}  // namespace

std::uint32_t request_python_line(std::uint64_t world) {
  if (python().add_pending_call == nullptr) return 0;
  thread_local const bool is_main_thread = gettid() == getpid();
  if (!is_main_thread || python().is_initialized() == 0) return 0;
  Requests& requests = per_process<Requests>();
  if (requests.is_pending) {
    if (requests.world != world) requests.world = 0;
    return requests.ticket;
  }
  if (python().add_pending_call(answer, nullptr) != 0) return 0;
  requests.is_pending = true;
  requests.world = world;
  return ++requests.ticket;
}

std::string find_python_line(std::uint32_t ticket) {
  if (ticket == 0) return "";
  Requests& requests = per_process<Requests>();
  const std::lock_guard lock(requests.mutex);
  const Requests::Answer& found = requests.answers[ticket % requests.answers.size()];
  return found.ticket == ticket ? *found.line : "";
}

}  // namespace sundog
