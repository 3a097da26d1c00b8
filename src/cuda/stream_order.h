// The order of a communicator's calls on the GPU. They share its scratch, so each must wait for the
// one before it, whichever streams they went to and whichever graphs they are in.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "cuda/cuda.h"

namespace sundog::cuda {

// One event stands for the latest call. A plain call waits for it and then records it. A graph does
// the same at each launch: it has a node that waits before its first call, and one that records
// after its last.
class StreamOrder {
 public:
  // Without `orders_graphs` a graph gets no such nodes, and the program must order its launches.
  StreamOrder(Context context, bool orders_graphs);
  StreamOrder(const StreamOrder&) = delete;
  StreamOrder& operator=(const StreamOrder&) = delete;
  ~StreamOrder();

  // These go before and after the calls that are queued on a stream.
  void begin(void* stream);
  void end(void* stream);

  // Between those two: a stream of our own, which starts where `stream` now ends. The caller joins
  // it to `stream` again.
  enum class Branch : std::uint8_t { kCollectives, kMessages };
  void* fork(void* stream, Branch branch);

  // Later work on `waiting` follows what `awaited` has now.
  void join(void* waiting, void* awaited) const;

  // Records an event of the program's.
  void record(void* event, void* stream) const;

  // The id of the capture that a stream is in, if any.
  std::optional<std::uint64_t> capture_id(void* stream) const;

  // Whether the calls have all ended, as far as they are ordered. Any thread may ask.
  bool is_idle() const;
  // Waits until they have. Unordered graphs can only be awaited with all else on the GPU.
  void synchronize() const noexcept;

 private:
  struct Sequence;
  struct State;
  Sequence& sequence_of(void* stream);

  Context context_;
  bool orders_graphs_;
  std::unique_ptr<State> state_;
};

}  // namespace sundog::cuda
