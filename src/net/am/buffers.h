// A pool of the buffers that hold messages on their way.
#pragma once

#include <memory>
#include <vector>

#include "net/am/header.h"

namespace sundog::am {

// Host memory for data on its way. A few large buffers are kept for reuse, since malloc would give
// their pages back and each piece would then fault them in again.
class Buffers {
 public:
  struct Release {
    Buffers* home;
    void operator()(char* buffer) const {
      if (home == nullptr || home->spare_.size() == kKept) return delete[] buffer;
      home->spare_.emplace_back(buffer);
    }
  };
  using Buffer = std::unique_ptr<char[], Release>;

  Buffer take(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    if (bytes <= kPieceBytes / 2 || bytes > kPieceBytes) return {new char[bytes], {nullptr}};
    if (spare_.empty()) return {new char[kPieceBytes], {this}};
    Buffer buffer(spare_.back().release(), {this});
    spare_.pop_back();
    return buffer;
  }

 private:
  static constexpr std::size_t kKept = 8;

  std::vector<std::unique_ptr<char[]>> spare_;
};

using Buffer = Buffers::Buffer;

}  // namespace sundog::am
