// NCCL's parameters: those of its variables that Sundog reads.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "api/nccl/boundary.h"
#include "api/nccl/variables.h"
#include "base/log.h"

using namespace sundog;
using namespace sundog::nccl;

struct ncclParamHandle {
  const char* key;
  const char* unset;  // its value then
  bool is_number;     // of 64 bits, as in NCCL
};

namespace {

constexpr const char* kUndefined = "-2147483648";  // NCCL_CONFIG_UNDEF_INT

constexpr std::array<ncclParamHandle, 12> kParameters{{{"NCCL_ALGO", "", false},
                                                       {"NCCL_COMM_BLOCKING", kUndefined, true},
                                                       {"NCCL_COMM_ID", "", false},
                                                       {"NCCL_CONF_FILE", "", false},
                                                       {"NCCL_DEBUG", "NONE", false},
                                                       {"NCCL_DEBUG_FILE", "", false},
                                                       {"NCCL_GRAPH_MIXING_SUPPORT", "1", true},
                                                       {"NCCL_IB_DISABLE", "0", true},
                                                       {"NCCL_IB_HCA", "", false},
                                                       {"NCCL_MAX_CTAS", kUndefined, true},
                                                       {"NCCL_MAX_NCHANNELS", "-2", true},
                                                       {"NCCL_SOCKET_IFNAME", "", false}}};

const ncclParamHandle& named(const char* key) {
  const std::string_view wanted = &required(key, "key");
  const auto* const found = std::ranges::find(kParameters, wanted, &ncclParamHandle::key);
  if (found != kParameters.end()) return *found;
  fail(Cause::kArgument,
       "Sundog has no parameter {}; ncclParamGetAllParameterKeys lists those that it has", wanted);
}

const ncclParamHandle& bound(ncclParamHandle_t handle) {
  const auto is_it = [&](const ncclParamHandle& parameter) { return &parameter == handle; };
  if (std::ranges::any_of(kParameters, is_it)) return *handle;
  fail(Cause::kArgument, "{} is not a parameter; pass a handle from ncclParamBind",
       static_cast<void*>(handle));
}

std::string text_of(const ncclParamHandle& parameter) {
  return Variables().find(parameter.key).value_or(parameter.unset);
}

template <class Number>
Number number_of(const ncclParamHandle& parameter) {
  const std::string text = text_of(parameter);
  char* end = nullptr;
  const long long number = std::strtoll(text.c_str(), &end, 0);
  if (parameter.is_number && end != text.c_str() && std::in_range<Number>(number))
    return static_cast<Number>(number);
  fail(Cause::kArgument, "{} is \"{}\", which this type cannot hold; use ncclParamGetStr",
       parameter.key, text);
}

}  // namespace

ncclResult_t ncclParamBind(ncclParamHandle_t* handle, const char* key) {
  return guarded(__func__, [&] {
    required(handle, "out") = const_cast<ncclParamHandle*>(&named(key));
    return ncclSuccess;
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): Number is a type
#define SUNDOG_NUMBER_GETTER(name, Number)                       \
  ncclResult_t name(ncclParamHandle_t handle, Number* value) {   \
    return guarded(__func__, [&] {                               \
      required(value, "out") = number_of<Number>(bound(handle)); \
      return ncclSuccess;                                        \
    });                                                          \
  }                                                              \
  SUNDOG_PROFILED(name)
// NOLINTEND(bugprone-macro-parentheses)

SUNDOG_NUMBER_GETTER(ncclParamGetI8, int8_t);
SUNDOG_NUMBER_GETTER(ncclParamGetI16, int16_t);
SUNDOG_NUMBER_GETTER(ncclParamGetI32, int32_t);
SUNDOG_NUMBER_GETTER(ncclParamGetI64, int64_t);
SUNDOG_NUMBER_GETTER(ncclParamGetU8, uint8_t);
SUNDOG_NUMBER_GETTER(ncclParamGetU16, uint16_t);
SUNDOG_NUMBER_GETTER(ncclParamGetU32, uint32_t);
SUNDOG_NUMBER_GETTER(ncclParamGetU64, uint64_t);

ncclResult_t ncclParamGetStr(ncclParamHandle_t handle, const char** value) {
  return guarded(__func__, [&] {
    thread_local std::string text;
    text = text_of(bound(handle));
    required(value, "out") = text.c_str();
    return ncclSuccess;
  });
}

ncclResult_t ncclParamGet(ncclParamHandle_t handle, void* value, int room, int* length) {
  return guarded(__func__, [&] {
    const ncclParamHandle& parameter = bound(handle);
    std::string bytes = text_of(parameter) + '\0';
    if (parameter.is_number) {
      const auto number = number_of<std::int64_t>(parameter);
      bytes.assign(reinterpret_cast<const char*>(&number), sizeof number);
    }
    required(length, "len") = static_cast<int>(bytes.size());
    if (*length > room) {
      fail(Cause::kArgument, "{} takes {} bytes, and there is room for {}; pass a larger buffer",
           parameter.key, *length, room);
    }
    bytes.copy(&required(static_cast<char*>(value), "out"), bytes.size());
    return ncclSuccess;
  });
}

ncclResult_t ncclParamGetParameter(const char* key, const char** value, int* length) {
  return guarded(__func__, [&] {
    thread_local std::string text;
    text = text_of(named(key));
    required(value, "value") = text.c_str();
    required(length, "valueLen") = static_cast<int>(text.size());
    return ncclSuccess;
  });
}

ncclResult_t ncclParamGetAllParameterKeys(const char*** keys, int* count) {
  return guarded(__func__, [&] {
    thread_local std::array<const char*, kParameters.size()> table;
    std::ranges::transform(kParameters, table.begin(), &ncclParamHandle::key);
    required(keys, "table") = table.data();
    required(count, "tableLen") = table.size();
    return ncclSuccess;
  });
}

void ncclParamDumpAll() {
  guarded(__func__, [] {
    for (const ncclParamHandle& parameter : kParameters)
      narrate(fmt::format("{}={}", parameter.key, text_of(parameter)));
    return ncclSuccess;
  });
}

SUNDOG_PROFILED(ncclParamBind);
SUNDOG_PROFILED(ncclParamGetStr);
SUNDOG_PROFILED(ncclParamGet);
SUNDOG_PROFILED(ncclParamGetParameter);
SUNDOG_PROFILED(ncclParamGetAllParameterKeys);
SUNDOG_PROFILED(ncclParamDumpAll);
