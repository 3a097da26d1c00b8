#include "net/ucx/library.h"

#include <dlfcn.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/log.h"

extern "C" {
#include <ucs/debug/log_def.h>
}

#include "base/error.h"
#include "base/text.h"
#include "bootstrap/node.h"

namespace sundog::ucx {
namespace {

constexpr const char* kLibraryFile = "libucp.so.0";
constexpr unsigned kOldestMinor = 13;
constexpr const char* kHowToGetUcx =
    "install UCX 1.13 or later on every host (libucx0), add its lib folder to LD_LIBRARY_PATH, or "
    "set SUNDOG_RDMA=off for TCP";

std::string host_name() { return bootstrap::this_node().name(); }

bool is_set(const std::string& setting) { return std::getenv(("UCX_" + setting).c_str()); }

template <class Function>
Function* symbol_of(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// As it loads, UCX takes over SIGHUP, the signals of a crash, and this thread's signal stack.
class SignalKeeper {
 public:
  SignalKeeper() {
    sigaltstack(nullptr, &stack_);
    for (auto& [signal, action] : actions_) sigaction(signal, nullptr, &action);
  }
  SignalKeeper(const SignalKeeper&) = delete;
  SignalKeeper& operator=(const SignalKeeper&) = delete;
  ~SignalKeeper() {
    if (is_set("HANDLE_ERRORS")) return;
    for (auto& [signal, action] : actions_) sigaction(signal, &action, nullptr);
    sigaltstack(&stack_, nullptr);
  }

 private:
  stack_t stack_{};
  std::array<std::pair<int, struct sigaction>, 5> actions_{
      {{SIGHUP, {}}, {SIGILL, {}}, {SIGBUS, {}}, {SIGFPE, {}}, {SIGSEGV, {}}}};
};

thread_local int log_captures = 0;
thread_local std::array<char, 400> complaint{};

ucs_log_func_rc_t keep_complaint(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                                 ucs_log_level_t level,
                                 const ucs_log_component_config_t* /*component*/,
                                 const char* format, va_list values) {
  if (log_captures == 0 || level == UCS_LOG_LEVEL_FATAL) return UCS_LOG_FUNC_RC_CONTINUE;
  if (level == UCS_LOG_LEVEL_ERROR) vsnprintf(complaint.data(), complaint.size(), format, values);
  static const bool is_wanted = is_set("LOG_LEVEL");
  return is_wanted ? UCS_LOG_FUNC_RC_CONTINUE : UCS_LOG_FUNC_RC_STOP;
}

class Config {
 public:
  Config() { check(ucp_.config_read(nullptr, nullptr, &config_), "read UCX's settings"); }
  Config(const Config&) = delete;
  Config& operator=(const Config&) = delete;
  ~Config() { ucp_.config_release(config_); }

  const ucp_config_t* get() const { return config_; }

  // A release that lacks the setting refuses it, or ignores it.
  void set(const std::string& name, const std::string& value) {
    ucp_.config_modify(config_, name.c_str(), value.c_str());
  }
  void suggest(const std::string& name, const std::string& value) {
    if (!is_set(name)) set(name, value);
  }

 private:
  const Library& ucp_ = Library::get();
  ucp_config_t* config_ = nullptr;
};

Context make_context(const Network::Options& options) {
  const Library& ucp = Library::get();
  Config config;
  // With no network interface among its devices, UCX opens no TCP port whatever UCX_TLS says.
  config.set("NET_DEVICES", joined(options.rdma_ports, ","));
  // Or it would register only the first piece of a heap, and fail a transfer that crosses two.
  if (options.gpu_direct) config.suggest("CUDA_COPY_REG_WHOLE_ALLOC", "off");
  // It serves only PEs of other nodes.
  config.suggest("TLS", "^sm,self,cuda_ipc");
  config.suggest("ADDRESS_DEBUG_INFO", "n");
  // No kernel closes a dead process's RDMA connections.
  config.suggest("KEEPALIVE_INTERVAL", "500ms");

  ucp_params_t params{};
  params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
  params.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
  params.mt_workers_shared = 1;
  params.estimated_num_eps = options.size;
  Context context;
  check(ucp.init_version(1, kOldestMinor, &params, config.get(), &context.handle), "start UCX");

  ucp_context_attr_t attributes{};
  attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
  check(ucp.context_query(context.handle, &attributes), "query UCX");
  if (!options.gpu_direct) return context;

  // Older ones need the context on every thread that polls, and do not see cuMemUnmap.
  constexpr unsigned kOldestMinorForGpus = 19;
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  ucp.get_version(&major, &minor, &patch);
  context.reaches_gpu = (attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1) != 0 &&
                        std::pair(major, minor) >= std::pair(1U, kOldestMinorForGpus);
  if (!context.reaches_gpu) {
    warn_once(
        fmt::format("SUNDOG_GPU_DIRECT needs UCX 1.{} or later with CUDA, which {} lacks; GPU "
                    "memory goes through the host",
                    kOldestMinorForGpus, host_name()));
  }
  return context;
}

}  // namespace

void* Library::load() {
  const SignalKeeper keeper;
  void* handle = dlopen(kLibraryFile, RTLD_NOW | RTLD_NOLOAD);
  const bool is_ours_alone = handle == nullptr;
  if (is_ours_alone) handle = dlopen(kLibraryFile, RTLD_NOW);
  if (handle == nullptr) {
    fail(Cause::kSystem, "UCX cannot be loaded on {} ({}); {}", host_name(), dlerror(),
         kHowToGetUcx);
  }

  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  if (auto* get_version = symbol_of<decltype(ucp_get_version)>(handle, "ucp_get_version")) {
    get_version(&major, &minor, &patch);
  }
  if (std::pair(major, minor) < std::pair(1U, kOldestMinor)) {
    fail(Cause::kSystem, "{} has UCX {}.{}.{}, which is too old; {}", host_name(), major, minor,
         patch, kHowToGetUcx);
  }

  if (auto* push = symbol_of<decltype(ucs_log_push_handler)>(handle, "ucs_log_push_handler")) {
    push(keep_complaint);
  }
  // This cache patches the allocators of libc and CUDA, to learn on which side an address is.
  auto* set = symbol_of<decltype(ucs_global_opts_set_value)>(handle, "ucs_global_opts_set_value");
  if (set != nullptr && is_ours_alone && !is_set("MEMTYPE_CACHE")) set("MEMTYPE_CACHE", "n");
  return handle;
}

void* Library::find(const char* name) const {
  if (void* symbol = dlsym(handle_, name)) return symbol;
  fail(Cause::kSystem, "{} on {} has no {}; {}", kLibraryFile, host_name(), name, kHowToGetUcx);
}

const Library& Library::get() {
  static const Library library;
  return library;
}

std::string Library::explain(ucs_status_t status) const {
  std::string text = status_string(status);
  if (complaint[0] != 0) text += fmt::format(": {}", complaint.data());
  complaint[0] = 0;
  return text;
}

LogCapture::LogCapture() {
  if (log_captures++ == 0) complaint[0] = 0;
}

LogCapture::~LogCapture() { log_captures--; }

const Context& Context::of(const Network::Options& options) {
  static std::mutex mutex;
  // Never destroyed, as a network may outlive the process's static objects.
  static auto& contexts = *new std::map<std::pair<std::vector<std::string>, bool>, Context>;
  const std::lock_guard lock(mutex);
  const std::pair key(options.rdma_ports, options.gpu_direct);
  if (!contexts.contains(key)) contexts[key] = make_context(options);
  return contexts[key];
}

void check(ucs_status_t status, const std::string& action) {
  if (status == UCS_OK) return;
  fail(Cause::kSystem,
       "cannot {} on {} ({}); check the RDMA ports with `sundog doctor`, and any UCX_ settings, or "
       "set SUNDOG_RDMA=off; UCX_LOG_LEVEL=info says more",
       action, host_name(), Library::get().explain(status));
}

}  // namespace sundog::ucx
