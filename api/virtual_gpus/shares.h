// Each device's share of its GPU's memory, which all the job's processes draw on.
#pragma once

#include <cstddef>

namespace sundog::virtual_gpus {

std::size_t used_of(int number);

// Counts bytes against a device's share for as long as it lives.
class Charge {
 public:
  Charge(int ordinal, std::size_t bytes);
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge();

  // If not, nothing was counted.
  bool fits() const { return row_ >= 0; }
  // For an allocation that has succeeded.
  void note_peak() const;

 private:
  int number_;
  std::size_t bytes_;
  int row_ = -1;
};

}  // namespace sundog::virtual_gpus
