// Choosing a device, and asking for the current one.
#include "api/virtual_gpus/allocations.h"
#include "api/virtual_gpus/grids/green_contexts.h"
#include "api/virtual_gpus/grids/images.h"
#include "api/virtual_gpus/hooks.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

void forget_before_reset(int ordinal) {
  remove_mappings_of(context_of(ordinal));
  disable_peers_of(ordinal);
  forget_modules_in(context_of(ordinal));
  if (is_primary(ordinal)) destroy_green_context(real_ordinal_of(ordinal));
}

}  // namespace

int set_device(const Real& next, int ordinal) {
  if (!is_visible(ordinal)) return next(real_ordinal_of(ordinal));
  Context context = context_of(ordinal);
  return is_primary(ordinal) ? next(real_ordinal_of(ordinal)) : real<"cuCtxSetCurrent">(context);
}

// PyTorch asks on each new thread, and skips the choice of device 0 if that is the answer. The
// thread must then not fall to the primary context, if that is another device's. But a context is
// not made for the question alone.
int get_device(const Real& next, int* ordinal) {
  Context context = current_context();
  if (context != nullptr && ordinal != nullptr) {
    *ordinal = ordinal_of(context);
    return kSuccess;
  }
  require(next(ordinal));
  if (has_context(0) && !is_primary(0)) bind_current_device();
  *ordinal = 0;
  return kSuccess;
}

int init_device(const Real& /*next*/, int ordinal) {
  context_of(ordinal);
  return kSuccess;
}

int refuse(const Real& next) {
  warn_once(fmt::format("{} is not supported with --gpus; choose with CUDA_VISIBLE_DEVICES",
                        next.name()));
  return kNotSupported;
}

int reset_current_device(const Real& next) {
  const int ordinal = ordinal_of(current_context());
  if (!has_context(ordinal)) return kSuccess;
  if (!is_primary(ordinal)) return reset_device(next, ordinal);
  forget_before_reset(ordinal);
  require(next(real_ordinal_of(ordinal)));
  return real<"cuCtxSetCurrent">(context_of(ordinal));
}

// After a reset, only the real call makes the primary context live again.
int retain_context(const Real& next, Context* context, int ordinal) {
  if (context == nullptr) return kInvalidValue;
  *context = context_of(ordinal);
  return is_primary(ordinal) ? next(context, real_ordinal_of(ordinal)) : kSuccess;
}

// A context stays until a reset, as it does once the runtime has used it.
int release_context(const Real& /*next*/, int ordinal) {
  return is_visible(ordinal) ? kSuccess : kInvalidDevice;
}

int reset_device(const Real& next, int ordinal) {
  if (!is_visible(ordinal)) return kInvalidDevice;
  if (!has_context(ordinal)) return kSuccess;
  forget_before_reset(ordinal);
  if (is_primary(ordinal)) return next(real_ordinal_of(ordinal));
  replace_context(ordinal);
  return kSuccess;
}

int destroy_context(const Real& next, Context context) {
  if (context != nullptr) remove_mappings_of(context);
  forget_modules_in(context);
  return next(context);
}

int convert_green_context(const Real& next, Context* context, Context green) {
  require(next(context, green));
  note_context(*context, ordinal_of(green));
  return kSuccess;
}

int get_context_state(const Real& next, int ordinal, unsigned* flags, int* is_active) {
  require(next(real_ordinal_of(ordinal), flags, is_active));
  *is_active = has_context(ordinal) && (*is_active != 0 || !is_primary(ordinal)) ? 1 : 0;
  return kSuccess;
}

int get_device_of_current(const Real& next, int* ordinal) {
  return get_device_of_context(next, ordinal, nullptr);
}

int get_device_of_context(const Real& next, int* ordinal, Context context) {
  require(next(ordinal, context));
  *ordinal = ordinal_of(context != nullptr ? context : current_context());
  return kSuccess;
}

int get_device_of_stream(const Real& next, Stream stream, int* ordinal) {
  require(next(stream, ordinal));
  *ordinal = ordinal_of(stream);
  return kSuccess;
}

int on_current_device(const Real& next, Arguments words) {
  bind_current_device();
  return next.call(words);
}

}  // namespace sundog::virtual_gpus
