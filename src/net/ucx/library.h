// UCX's library, opened at run time, and the contexts that a process makes with it.
#pragma once

#include <ucp/api/ucp.h>

#include <string>

#include "net/network.h"

namespace sundog::ucx {

// The calls that Sundog makes. Every release since 1.13 has them with the same meaning.
class Library {
  // First, as the members below are initialised from these.
  static void* load();
  void* find(const char* name) const;

  void* handle_ = load();

 public:
  // Never unloaded, since UCX keeps threads and exit handlers.
  static const Library& get();

#define SUNDOG_UCX_CALL(prefix, name) \
  decltype(prefix##_##name)* name =   \
      reinterpret_cast<decltype(prefix##_##name)*>(find(#prefix "_" #name))
  SUNDOG_UCX_CALL(ucp, get_version);
  SUNDOG_UCX_CALL(ucp, config_read);
  SUNDOG_UCX_CALL(ucp, config_modify);
  SUNDOG_UCX_CALL(ucp, config_release);
  SUNDOG_UCX_CALL(ucp, init_version);
  SUNDOG_UCX_CALL(ucp, context_query);
  SUNDOG_UCX_CALL(ucp, worker_create);
  SUNDOG_UCX_CALL(ucp, worker_destroy);
  SUNDOG_UCX_CALL(ucp, worker_get_address);
  SUNDOG_UCX_CALL(ucp, worker_release_address);
  SUNDOG_UCX_CALL(ucp, worker_set_am_recv_handler);
  SUNDOG_UCX_CALL(ucp, worker_progress);
  SUNDOG_UCX_CALL(ucp, worker_flush_nbx);
  SUNDOG_UCX_CALL(ucp, worker_get_efd);
  SUNDOG_UCX_CALL(ucp, worker_arm);
  SUNDOG_UCX_CALL(ucp, ep_create);
  SUNDOG_UCX_CALL(ucp, ep_close_nbx);
  SUNDOG_UCX_CALL(ucp, am_send_nbx);
  SUNDOG_UCX_CALL(ucp, am_recv_data_nbx);
  SUNDOG_UCX_CALL(ucp, am_data_release);
  SUNDOG_UCX_CALL(ucp, request_check_status);
  SUNDOG_UCX_CALL(ucp, request_free);
  SUNDOG_UCX_CALL(ucs, status_string);
#undef SUNDOG_UCX_CALL

  // The status in words, with what UCX last complained of to this thread.
  std::string explain(ucs_status_t status) const;
};

// While one exists, UCX's complaints to this thread are kept for explain(). They would go to the
// program's standard output.
class LogCapture {
 public:
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();
};

struct Context {
  ucp_context_h handle = nullptr;
  bool reaches_gpu = false;

  // One for each set of ports that the process names, made on first use and kept.
  static const Context& of(const Network::Options& options);
};

// Throws "cannot <action> on <this host>: <UCX's reason>", with a remedy.
void check(ucs_status_t status, const std::string& action);

}  // namespace sundog::ucx
