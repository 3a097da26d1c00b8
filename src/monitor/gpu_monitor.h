// What the monitor needs of a PE's GPU: to see what its kernels wait for, and to release them.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "monitor/call_scope.h"
#include "sundog/arch/fault.h"

namespace sundog {

class GpuMonitor {
 public:
  virtual ~GpuMonitor() = default;

  // Whether other PEs run on it.
  virtual bool is_shared() const = 0;

  // What a kernel has reported, if anything.
  struct Report {
    arch::Fault fault;
    std::string call;
  };
  virtual std::optional<Report> report() const = 0;

  // A sample of the long waits of kernels and streams, taken since the last call.
  struct Waiting {
    Waiter waiter;
    std::string call;
    int pe;
    std::chrono::steady_clock::time_point since;
    std::chrono::steady_clock::time_point last_seen;
    CallInfo info;  // if it is one of the library's kernels
    arch::Awaited awaited = {};
    std::string block = {};  // these two if it is not
    std::string kernel = {};
  };
  virtual std::vector<Waiting> take_waits() = 0;
  // The result says whether all that this process has queued on the GPU by now is done. It never
  // does under a driver that cannot tell. This spoils any stream capture.
  virtual std::function<bool()> track_queued_work() = 0;
  // Turns the present waits of streams into waits of kernels, which hold up no other work and can
  // see that a peer has gone. `may_block_peers` says that the former is the reason.
  virtual void stop_holding_streams(bool may_block_peers) noexcept = 0;

  // Puts the times that streams have reached into the trace.
  virtual void collect_stamps() = 0;

  // Releases every kernel and stream that waits for a peer. Any thread may call it.
  virtual void abort() noexcept = 0;
};

}  // namespace sundog
