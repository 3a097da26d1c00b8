#pragma once

#include <nvshmemx.h>
#include <unistd.h>

#include "harness.h"
#include "reductions.h"
#include "step.h"

namespace checks {

// Performs `step` if it is a call that has no warp or block form.
HOST_AND_DEVICE inline void perform_alone(const Step& step) {
  if (step.verb == Verb::kFence) nvshmem_fence();
  if (step.verb == Verb::kQuiet) nvshmem_quiet();
  if (step.verb == Verb::kSignal) {
    nvshmemx_signal_op(step.signal, step.value, step.signal_op, step.pe);
  }
  if (step.verb == Verb::kWait) nvshmem_signal_wait_until(step.signal, NVSHMEM_CMP_EQ, step.value);
}

inline void perform_on_host(const Step& step) {
  if (step.verb == Verb::kCopy) copy_bytes(step.dest, step.source, step.count);
  if (step.verb == Verb::kDelay) usleep(1000);
  perform_alone(step);
#define API(name) nvshmem_##name
#include "perform.inc"
}

inline Form host_form(std::size_t max_bytes) {
  return {"host", max_bytes, [](const std::vector<Step>& steps) {
            for (const Step& step : steps) perform_on_host(step);
          }};
}

}  // namespace checks
