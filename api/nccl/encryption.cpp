// Sundog encrypts TCP anyway, with each unique id's secret. A program's key is needed besides.
#include "api/nccl/encryption.h"

#include <cstring>
#include <mutex>

#include "api/nccl/boundary.h"
#include "base/settings.h"

namespace sundog::nccl {
namespace {

struct GivenKey {
  std::mutex mutex;
  std::string text;
};

// It outlives the exit handlers, and a forked child keeps it.
GivenKey& given_key() {
  static auto* const key = new GivenKey;
  return *key;
}

std::string key_in(const ncclEncryptionConfig_t& config) {
  constexpr ncclEncryptionConfig_t kFresh = NCCL_ENCRYPTION_CONFIG_INITIALIZER;
  if (config.size < sizeof config || config.magic != kFresh.magic) {
    fail(Cause::kArgument,
         "the configuration is not initialised; begin with NCCL_ENCRYPTION_CONFIG_INITIALIZER");
  }
  if (config.mode == NCCL_ENCRYPTION_MODE_NONE) return {};
  if (config.mode != NCCL_ENCRYPTION_MODE_PSK) {
    fail(Cause::kArgument, "the configuration's `mode` is {}; set it to NCCL_ENCRYPTION_MODE_PSK",
         config.mode);
  }
  if (config.psk == nullptr || std::strlen(config.psk) < Settings::kLeastKeyBytes) {
    fail(Cause::kArgument, "the configuration's `psk` is too short; give {} characters or more",
         Settings::kLeastKeyBytes);
  }
  return config.psk;
}

}  // namespace

std::string programs_key() {
  const std::lock_guard lock(given_key().mutex);
  return given_key().text;
}

}  // namespace sundog::nccl

ncclResult_t ncclSetEncryption(const ncclEncryptionConfig_t* config) {
  using namespace sundog::nccl;
  return guarded(__func__, [&] {
    const std::lock_guard lock(given_key().mutex);
    given_key().text = config != nullptr ? key_in(*config) : "";
    return ncclSuccess;
  });
}

SUNDOG_PROFILED(ncclSetEncryption);
