#include "cpu_target/runtime/failure.h"

#include <fmt/core.h>

#include <new>
#include <system_error>

#include "base/log.h"

namespace sundog::cpu_cuda {
namespace {

struct Description {
  int number;
  const char* runtime_name;
  const char* driver_name;
  const char* meaning;
};

constexpr Description kDescriptions[] = {
#define SUNDOG_ERROR(runtime, driver, meaning) {runtime, #runtime, #driver, meaning},
#define SUNDOG_RUNTIME_ERROR(runtime, meaning) {runtime, #runtime, nullptr, meaning},
#include "cpu_target/runtime/errors.inc"
};

Description describe(int number) {
  for (const Description& description : kDescriptions) {
    if (description.number == number) return description;
  }
  return {number, "unrecognized error code", nullptr, "unrecognized error code"};
}

CUresult describe_for_driver(CUresult result, const char** text, const char* Description::*part) {
  return driver_call([&] {
    const Description description = describe(result);
    out(text) = description.driver_name != nullptr ? description.*part : nullptr;
    require(*text != nullptr);
  });
}

}  // namespace

cudaError_t& last_error() {
  thread_local cudaError_t code = cudaSuccess;
  return code;
}

cudaError_t code_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const std::bad_alloc&) {
    return cudaErrorMemoryAllocation;
  } catch (const std::system_error&) {
    return cudaErrorOperatingSystem;
  } catch (const std::exception& error) {
    say(error.what());  // a malformed setting
    return cudaErrorInitializationError;
  }
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

int sundog_cpu_cuda_refuse(const char* call, const char* feature, const char* file, int line) {
  const std::string place = file != nullptr ? fmt::format("{}:{}: ", file, line) : "";
  sundog::warn_once(
      fmt::format("{}{} fails, since the CPU target cannot run {}; build with --target gpu", place,
                  call, feature));
  if (std::string_view(call).starts_with("cuda")) last_error() = cudaErrorNotSupported;
  return cudaErrorNotSupported;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }
const char* cudaGetErrorName(cudaError_t error) { return describe(error).runtime_name; }
const char* cudaGetErrorString(cudaError_t error) { return describe(error).meaning; }

CUresult cuGetErrorName(CUresult result, const char** name) {
  return describe_for_driver(result, name, &Description::driver_name);
}

CUresult cuGetErrorString(CUresult result, const char** meaning) {
  return describe_for_driver(result, meaning, &Description::meaning);
}
