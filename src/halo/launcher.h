// What carries out a plan's exchanges on a GPU. src/cuda implements it.
#pragma once

#include "sundog/halo/view.h"

namespace sundog::halo {

enum class Part : std::uint8_t { kBegin, kEnd, kWhole };

class Launcher {
 public:
  virtual ~Launcher() = default;

  // The word on which this plan's streams wait, or else -1; and where any PE's such word is.
  virtual int wait_word() const = 0;
  virtual std::uint32_t* ticket_of(int pe, int wait_word) const = 0;

  virtual bool is_capturing(void* stream) const = 0;
  virtual void launch(const View& view, const Fields& fields, Part part, void* stream) const = 0;
};

}  // namespace sundog::halo
