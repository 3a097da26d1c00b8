// The order of a communicator's calls on the GPU. They share its scratch, so each must wait for the
// one before it, whichever streams they went to and whichever graphs they are in.
#pragma once

#include <cstdint>
#include <optional>

namespace sundog {

class StreamOrder {
 public:
  virtual ~StreamOrder() = default;

  // The same for two orders whose streams are of one GPU.
  virtual const void* context() const = 0;

  // These go before and after the calls that are queued on a stream.
  virtual void begin(void* stream, bool has_messages) = 0;
  virtual void end(void* stream) = 0;

  // Between those two: a stream of our own, which starts where `stream` now ends. The caller joins
  // it to `stream` again.
  enum class Branch : std::uint8_t { kCollectives, kMessages };
  virtual void* fork(void* stream, Branch branch) = 0;

  // Later work on `waiting` follows what `awaited` has now.
  virtual void join(void* waiting, void* awaited) const = 0;

  // Records an event of the program's.
  virtual void record(void* event, void* stream) const = 0;

  // The id of the capture that a stream is in, if any.
  virtual std::optional<std::uint64_t> capture_id(void* stream) const = 0;

  // Whether the calls have all ended, as far as they are ordered. Any thread may ask.
  virtual bool is_idle() const = 0;
  // Waits until they have. Unordered graphs can only be awaited with all else on the GPU.
  virtual void synchronize() const noexcept = 0;
};

}  // namespace sundog
