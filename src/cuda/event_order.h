// A StreamOrder made of CUDA events. One event stands for the latest call. A plain call waits for
// it and then records it. A graph does the same at each launch: it has a node that waits before its
// first call, and one that records after its last.
#pragma once

#include <memory>

#include "core/stream_order.h"
#include "cuda/cuda.h"

namespace sundog::cuda {

class EventOrder final : public StreamOrder {
 public:
  // Without `orders_graphs` a graph gets no such nodes, and the program must order its launches.
  EventOrder(Context context, bool orders_graphs);
  ~EventOrder() override;

  const void* context() const override { return context_; }
  void begin(void* stream) override;
  void end(void* stream) override;
  void* fork(void* stream, Branch branch) override;
  void join(void* waiting, void* awaited) const override;
  void record(void* event, void* stream) const override;
  std::optional<std::uint64_t> capture_id(void* stream) const override;
  bool is_idle() const override;
  void synchronize() const noexcept override;

 private:
  struct Sequence;
  struct State;
  Sequence& sequence_of(void* stream);

  Context context_;
  bool orders_graphs_;
  std::unique_ptr<State> state_;
};

}  // namespace sundog::cuda
