#include "net/sockets/frames.h"

#include <climits>
#include <cstring>

namespace sundog::sockets {
namespace {

constexpr std::size_t kReadBytes = 64 << 10;
// What is read beyond a frame's end must be moved to the front, so after a long frame it is little.
constexpr std::size_t kReadAhead = 256;
constexpr std::size_t kInboxBytes =
    sizeof(Lengths) + sizeof(am::Header) + am::kPieceBytes + kReadAhead;

}  // namespace

void Outbox::push(const am::Header& header, const void* data, std::size_t bytes,
                  am::Worker::Task& task) {
  const Lengths lengths{static_cast<std::uint32_t>(header.own_bytes()),
                        static_cast<std::uint32_t>(bytes)};
  frames_.push_back({lengths, header, static_cast<const char*>(data), &task});
  bytes_ += lengths.of_frame();
}

void Outbox::put_empty_frame_first() { bytes_ += frames_.emplace_front().lengths.of_frame(); }

void Outbox::write_to(Stream& stream, am::Worker::Listener& listener) {
  static_assert(offsetof(Frame, header) == sizeof(Lengths), "the two are one piece");
  for (std::size_t taken = 1; taken != 0 && (!frames_.empty() || stream.has_output());) {
    pieces_.clear();
    std::size_t skip = written_;
    const auto add = [&](const void* start, std::size_t bytes) {
      if (bytes > skip)
        pieces_.push_back({static_cast<char*>(const_cast<void*>(start)) + skip, bytes - skip});
      skip -= std::min(skip, bytes);
    };
    for (const Frame& frame : frames_) {
      if (pieces_.size() + 2 > IOV_MAX) break;
      add(&frame, sizeof(Lengths) + frame.lengths.header);
      add(frame.data, frame.lengths.data);
    }
    written_ += taken = stream.write(pieces_);
    while (!frames_.empty() && written_ >= frames_.front().lengths.of_frame()) {
      written_ -= frames_.front().lengths.of_frame();
      pop(true, listener);
    }
  }
}

void Outbox::discard(am::Worker::Listener& listener) {
  written_ = 0;
  while (!frames_.empty()) pop(false, listener);
}

void Outbox::pop(bool was_sent, am::Worker::Listener& listener) {
  am::Worker::Task* const task = frames_.front().task;
  bytes_ -= frames_.front().lengths.of_frame();
  frames_.pop_front();
  if (task != nullptr) listener.on_done(*task, was_sent);
}

// Between two reads the buffer starts with a frame that is not yet whole.
bool Inbox::read_from(Stream& stream, am::Worker::Listener& listener) {
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(kInboxBytes);
  const auto lengths_at = [&](std::size_t at) {
    Lengths lengths{};
    if (filled_ - at >= sizeof lengths) std::memcpy(&lengths, &buffer_[at], sizeof lengths);
    return lengths;
  };
  for (bool may_have_more = true; may_have_more;) {
    const std::size_t end = std::max(lengths_at(0).of_frame() + kReadAhead, kReadBytes);
    filled_ += stream.read({&buffer_[filled_], end - filled_});
    may_have_more = filled_ == end;
    std::size_t at = 0;
    for (;;) {
      const Lengths lengths = lengths_at(at);
      if (lengths.header > sizeof(am::Header) || lengths.data > am::kPieceBytes) return false;
      if (filled_ - at < lengths.of_frame()) break;
      char* const header = &buffer_[at + sizeof lengths];
      if (lengths.header != 0)
        listener.on_message({header, lengths.header}, {header + lengths.header, lengths.data});
      has_had_frame_ = true;
      at += lengths.of_frame();
    }
    if (at != 0) std::memmove(buffer_.get(), &buffer_[at], filled_ -= at);
  }
  return true;
}

}  // namespace sundog::sockets
