#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <utility>

namespace sundog {

// Owns a file descriptor, which is never 0, 1 or 2. A program that has closed those may still
// print, and that must not land in shared memory or a socket.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {
    if (fd < 0 || fd > STDERR_FILENO) return;
    fd_ = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
  }
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Keeps other libraries, such as UCX and CUDA, off whichever of 0, 1 and 2 are closed. Reads and
// writes there still fail with EBADF, and after an exec they are closed again.
inline void reserve_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
    if (fcntl(fd, F_GETFD) >= 0) continue;
    const int placeholder = open("/dev/null", O_PATH | O_CLOEXEC);
    if (placeholder > STDERR_FILENO) close(placeholder);  // another thread was faster
  }
}

}  // namespace sundog
