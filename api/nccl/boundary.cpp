#include "api/nccl/boundary.h"

#include <array>
#include <mutex>

#include "base/log.h"

namespace sundog::nccl {
namespace {

std::mutex last_error_mutex;
std::string& last_error = *new std::string;  // outlives exit handlers

}  // namespace

ncclResult_t code_of(Cause cause) {
  switch (cause) {
    case Cause::kArgument:
      return ncclInvalidArgument;
    case Cause::kUsage:
      return ncclInvalidUsage;
    case Cause::kSystem:
      return ncclSystemError;
    case Cause::kGpu:
      return ncclUnhandledCudaError;
    case Cause::kPeer:
      return ncclRemoteError;
  }
  return ncclInternalError;
}

void record(const std::string& message, bool is_news) {
  if (is_news) say(message);
  const std::lock_guard lock(last_error_mutex);
  last_error = message;
}

ncclResult_t report(std::optional<int> rank, const char* call,
                    const std::exception& error) noexcept {
  if (dynamic_cast<const Reported*>(&error) != nullptr) {
    record(error.what(), false);
  } else {
    record(fmt::format("{}{}: {}", rank ? fmt::format("rank {}: ", *rank) : "", call, error.what()),
           true);
  }
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr ? code_of(ours->cause()) : ncclSystemError;
}

}  // namespace sundog::nccl

const char* ncclGetErrorString(ncclResult_t result) {
  constexpr std::array kTexts{
      "no error",
      "unhandled CUDA error (ncclGetLastError gives the cause)",
      "system error (ncclGetLastError gives the cause)",
      "internal error (ncclGetLastError gives the cause)",
      "invalid argument (ncclGetLastError gives the cause)",
      "invalid usage (ncclGetLastError gives the cause)",
      "remote error: another rank failed or left (ncclGetLastError says which)",
      "the operation is still in progress",
      "the wait has timed out"};
  static_assert(kTexts.size() == ncclNumResults);
  return static_cast<unsigned>(result) < kTexts.size() ? kTexts[result] : "unknown result code";
}

// As in NCCL, it is the last error of the process, whichever communicator had it.
const char* ncclGetLastError(ncclComm_t /*comm*/) {
  thread_local std::string copy;
  const std::lock_guard lock(sundog::nccl::last_error_mutex);
  copy = sundog::nccl::last_error;
  return copy.c_str();
}

ncclResult_t ncclGetVersion(int* version) {
  return sundog::nccl::guarded(__func__, [&] {
    sundog::nccl::required(version, "version") = NCCL_VERSION_CODE;
    return ncclSuccess;
  });
}

SUNDOG_PROFILED(ncclGetErrorString);
SUNDOG_PROFILED(ncclGetLastError);
SUNDOG_PROFILED(ncclGetVersion);
