// What carries out a halo plan's exchanges on a GPU. src/cuda implements it.
#pragma once

#include <optional>

#include "sundog/halo/view.h"

namespace sundog {

// Memory that CUDA allocated or registered.
struct CudaMemory {
  std::optional<int> gpu;  // unless the host can address it
  std::size_t bytes_left;  // from the address on, at most
};

namespace halo {

enum class Part : std::uint8_t { kBegin, kEnd, kWhole };

class Launcher {
 public:
  virtual ~Launcher() = default;

  // The word on which this plan's streams wait, or else -1; and where any PE's such word is.
  virtual int wait_word() const = 0;
  virtual std::uint32_t* ticket_of(int pe, int wait_word) const = 0;

  // Whichever context the calling thread has.
  virtual std::optional<CudaMemory> find_memory(const void* address) const = 0;
  virtual bool is_capturing(void* stream) const = 0;

  // It follows the plan's earlier launches, whatever their streams and graphs.
  virtual void launch(const View& view, const Fields& fields, Part part, void* stream) const = 0;
};

}  // namespace halo
}  // namespace sundog
