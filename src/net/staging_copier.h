// Carries bytes between the buffers of a call and host memory. This one serves buffers that are in
// host memory themselves.
#pragma once

#include <cstring>

namespace sundog {

class StagingCopier {
 public:
  virtual ~StagingCopier() = default;

  virtual bool is_direct() const { return true; }
  virtual void load(char* host, const char* buffer, std::size_t bytes) {
    std::memcpy(host, buffer, bytes);
  }
  virtual void store(char* buffer, const char* host, std::size_t bytes) {
    std::memcpy(buffer, host, bytes);
  }
};

}  // namespace sundog
