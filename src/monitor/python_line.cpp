#include "monitor/python_line.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <set>

#include "base/detached.h"
#include "base/per_process.h"
#include "base/threads.h"
#include "monitor/world_names.h"

namespace sundog {
namespace {

// The innermost frame of the program's own, and after a line break the name of the group. It
// catches nothing, since the program's signal handlers may run, and raise, inside it.
constexpr const char* kSource = R"py(
import os, sys
libraries = (os.path.dirname(os.__file__), "<frozen")
def find(thread, wants_name):
    frame, name = sys._current_frames().get(thread) if thread else sys._getframe().f_back, ""
    if frame is None:
        return b"\n"
    if wants_name and frame.f_code.co_filename.endswith("distributed_c10d.py"):
        name = getattr(frame.f_locals.get("group"), "group_desc", "")
    while frame.f_back and ("-packages/" in (path := frame.f_code.co_filename) or path.startswith(libraries)):
        frame = frame.f_back
    name = "" if name == "undefined" else name
    return f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_lineno}\n{name}".encode(errors="replace")
)py";

// A function of Python's, or null unless this process is Python.
template <class Signature>
struct Function {
  Function(const char* name) : call(reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, name))) {}
  operator Signature*() const { return call; }
  Signature* call;
};

// These are found as the library loads. Later, a watchdog could wait for the loader's lock.
const struct Python {
  Function<int()> is_initialized = "Py_IsInitialized";
  Function<int(int (*)(void*), void*)> add_pending_call = "Py_AddPendingCall";
  Function<int()> lock = "PyGILState_Ensure";
  Function<void(int)> unlock = "PyGILState_Release";
  Function<void*()> new_dictionary = "PyDict_New";
  Function<void*(void*, const char*)> item_of = "PyDict_GetItemString";
  Function<void*(const char*, int, void*, void*, void*)> run = "PyRun_StringFlags";
  Function<void*(void*, const char*, ...)> call = "PyObject_CallFunction";
  Function<const char*(void*)> text_of = "PyBytes_AsString";
  Function<void(void*)> release = "Py_DecRef";

  bool is_running() const { return is_initialized.call != nullptr && is_initialized() != 0; }

  void* define_find() const {
    constexpr int kFileInput = 257;
    void* const names = new_dictionary();
    return run(kSource, kFileInput, names, names, nullptr) != nullptr ? item_of(names, "find")
                                                                      : nullptr;
  }
} python;

struct Requests {
  struct Answer {
    std::uint32_t ticket;
    const std::string* line;
  };

  std::atomic<std::uint32_t> tickets = 0;
  std::atomic<void*> find = nullptr;
  std::atomic<bool> has_helper = false;

  std::mutex mutex;
  // For the main thread to answer. Calls that come before it has looked share a ticket.
  std::uint32_t pending = 0;
  std::uint64_t world = 0;  // or 0, if they are of several
  std::set<std::string, std::less<>> lines;
  std::array<Answer, 4096> answers{};
};

// With the interpreter's lock. `thread` is 0 for this one. A failure leaves Python's exception set.
bool answer(std::uint32_t ticket, pthread_t thread, std::uint64_t world) {
  Requests& requests = per_process<Requests>();
  if (requests.find == nullptr) requests.find = python.define_find();
  const int wants_name = world != 0 && name_of_world(world).empty() ? 1 : 0;
  void* const result =
      requests.find != nullptr ? python.call(requests.find, "ki", thread, wants_name) : nullptr;
  if (result == nullptr) return false;
  const std::string text = python.text_of(result);
  python.release(result);
  const std::size_t split = text.find('\n');
  if (split + 1 < text.size()) name_world(world, text.substr(split + 1));
  const std::lock_guard lock(requests.mutex);
  requests.answers[ticket % requests.answers.size()] = {
      ticket, &*requests.lines.insert(text.substr(0, split)).first};
  return true;
}

// Failing passes on an exception that is the program's, such as KeyboardInterrupt.
int answer_main_thread(void* /*unused*/) {
  Requests& requests = per_process<Requests>();
  std::unique_lock lock(requests.mutex);
  const std::uint32_t ticket = std::exchange(requests.pending, 0);
  const std::uint64_t world = requests.world;
  lock.unlock();
  return answer(ticket, 0, world) ? 0 : -1;
}

// PyTorch runs a backward pass on threads of this name, while the main one waits in backward().
bool is_autograd_thread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return std::string_view(name.data()).starts_with("pt_autograd");
}

void answer_for_another(std::uint32_t ticket, const std::weak_ptr<WaitingThread>& waiting,
                        std::uint64_t world) {
  const OwnThread mark("python");
  if (python.is_running()) {
    const int state = python.lock();
    if (const auto thread = waiting.lock()) answer(ticket, thread->id, world);
    python.unlock(state);
  }
  per_process<Requests>().has_helper = false;
}

}  // namespace

std::uint32_t request_python_line(std::uint64_t world) {
  if (!python.is_running()) return 0;
  thread_local const bool is_main_thread = gettid() == getpid();
  thread_local const bool works_for_main_thread = is_autograd_thread();
  if (!is_main_thread && !works_for_main_thread) return 0;
  if (!is_main_thread) world = 0;  // the main thread's frame has no group of this call
  Requests& requests = per_process<Requests>();
  const std::lock_guard lock(requests.mutex);
  if (requests.pending != 0) {
    if (requests.world != world) requests.world = 0;
  } else if (python.add_pending_call(answer_main_thread, nullptr) == 0) {
    requests.pending = ++requests.tickets;
    requests.world = world;
  }
  return requests.pending;
}

std::uint32_t request_python_line_of(const std::weak_ptr<WaitingThread>& waiting,
                                     std::uint64_t world) {
  std::shared_ptr<WaitingThread> thread = waiting.lock();
  if (!python.is_running() || !thread) return 0;
  Requests& requests = per_process<Requests>();
  if (thread->ticket != 0 || requests.has_helper.exchange(true)) return thread->ticket;
  const std::uint32_t ticket = thread->ticket = ++requests.tickets;
  thread.reset();
  if (!try_to_start_detached(answer_for_another, ticket, waiting, world))
    requests.has_helper = false;
  return ticket;
}

std::string find_python_line(std::uint32_t ticket) {
  if (ticket == 0) return "";
  Requests& requests = per_process<Requests>();
  const std::lock_guard lock(requests.mutex);
  const Requests::Answer& found = requests.answers[ticket % requests.answers.size()];
  return found.ticket == ticket ? *found.line : "";
}

}  // namespace sundog
