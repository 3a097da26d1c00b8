#pragma once

namespace sundog {

// While this lives, a forked child gets no copy of a descriptor, even if it never calls exec. The
// number stays taken there, so that closing it is harmless.
class NotInherited {
 public:
  explicit NotInherited(int fd);
  NotInherited(const NotInherited&) = delete;
  NotInherited& operator=(const NotInherited&) = delete;
  ~NotInherited();

 private:
  int fd_;
};

}  // namespace sundog
