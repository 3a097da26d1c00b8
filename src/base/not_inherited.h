#pragma once

#include "base/descriptor.h"

namespace sundog {

// A descriptor of which a forked child gets no copy, even if it never calls exec. A child that kept
// a socket open would hide its parent's death. The number stays taken there, so closing it is
// harmless.
class NotInherited {
 public:
  NotInherited() = default;
  NotInherited(Descriptor descriptor);
  NotInherited(NotInherited&& other) noexcept = default;
  NotInherited& operator=(NotInherited other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~NotInherited();

  const Descriptor& descriptor() const { return descriptor_; }
  int get() const { return descriptor_.get(); }
  explicit operator bool() const { return static_cast<bool>(descriptor_); }

 private:
  Descriptor descriptor_;
};

}  // namespace sundog
