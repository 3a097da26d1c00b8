// A context for each device, so that the devices' default streams, synchronisations and variables
// are apart. The first device that a process uses on a GPU gets the primary context: NVIDIA's
// libraries know no other, and most processes use one device. A thread's device is that of
// its current context, so no launch has to be told.
#pragma once

#include <memory>

#include "api/virtual_gpus/real.h"

namespace sundog::virtual_gpus {

// What the program takes for the device's primary context. It is made at first use.
Context context_of(int ordinal);
bool has_context(int ordinal);
// Whether that is the real GPU's primary context.
bool is_primary(int ordinal);
// Resets a device whose context is not.
void replace_context(int ordinal);
// The real GPU's primary context, or null if that is not in use.
Context primary_of_gpu(int real_ordinal);
// Whether any process of the job has used two devices of one GPU.
bool has_any_second_context();

// For a context that the program has made by itself.
void note_context(Context context, int ordinal);
int ordinal_of(Context context);
int ordinal_of(Stream stream);

// Null for a thread that has none, whose device is 0.
Context current_context();
// Gives such a thread device 0's, where the runtime would give it the primary one.
int bind_current_device();

// Returns the status of `call`, during which that context is current.
template <class Call>
int in_context(Context context, Call call) {
  if (const int status = real<"cuCtxPushCurrent_v2">(context); status != kSuccess) return status;
  const auto pop = [](Context pushed) { real<"cuCtxPopCurrent_v2">(&pushed); };
  const std::unique_ptr<OpaqueContext, decltype(pop)> pushed(context, pop);
  return call();
}

// The program may be capturing a graph, which forbids calls that allocate or wait, unless their
// thread says that they are not part of it.
class OutsideCapture {
 public:
  OutsideCapture() { exchange_mode(); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { exchange_mode(); }

 private:
  void exchange_mode() { real<"cuThreadExchangeStreamCaptureMode">(&mode_); }

  int mode_ = 2;  // relaxed
};

}  // namespace sundog::virtual_gpus
