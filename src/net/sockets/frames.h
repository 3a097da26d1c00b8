// Messages on a Stream. A frame is the two lengths, a message's header, and its data.
#pragma once

#include <deque>

#include "net/am/worker.h"
#include "net/sockets/stream.h"

namespace sundog::sockets {

struct Lengths {
  std::uint32_t header;
  std::uint32_t data;

  std::size_t of_frame() const { return sizeof(Lengths) + header + data; }
};

// The frames that wait for a peer. They go together, in as few system calls as may be.
class Outbox {
 public:
  void push(const am::Header& header, const void* data, std::size_t bytes, am::Worker::Task& task);
  // Before anything has been written. Such a frame is no message.
  void put_empty_frame_first();

  std::size_t bytes() const { return bytes_; }

  // Each of these tells the listener of the tasks that it ends.
  void write_to(Stream& stream, am::Worker::Listener& listener);
  void discard(am::Worker::Listener& listener);

 private:
  struct Frame {
    Lengths lengths;
    am::Header header;
    const char* data;
    am::Worker::Task* task;
  };
  void pop(bool was_sent, am::Worker::Listener& listener);

  std::deque<Frame> frames_;
  std::size_t bytes_ = 0;
  std::size_t written_ = 0;  // of the first
  std::vector<iovec> pieces_;
};

class Inbox {
 public:
  // Hands the listener every message that has come whole. False for a frame that is too long.
  bool read_from(Stream& stream, am::Worker::Listener& listener);
  bool has_had_frame() const { return has_had_frame_; }

 private:
  std::unique_ptr<char[]> buffer_;
  std::size_t filled_ = 0;
  bool has_had_frame_ = false;
};

}  // namespace sundog::sockets
