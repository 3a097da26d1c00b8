#pragma once

#include <cstddef>
#include <memory>
#include <string>

struct CUstream_st;

namespace sundog::bench {

// Where a PE's calls run: on a stream of its GPU, or at once on this thread.
class Processor {
 public:
  // Makes this PE's GPU the thread's own for good, if there are any.
  explicit Processor(int pe_on_node);

  bool is_gpu() const { return stream_ != nullptr; }
  const std::string& name() const { return name_; }

  // Null on the host.
  CUstream_st* stream() const { return stream_; }
  void start_copy(void* dest, const void* source, std::size_t bytes) const;
  void finish() const;

  std::shared_ptr<float> host_memory(std::size_t bytes, bool is_pinned) const;

 private:
  CUstream_st* stream_ = nullptr;
  std::string name_ = "host memory";
};

}  // namespace sundog::bench
