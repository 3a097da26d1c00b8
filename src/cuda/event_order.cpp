// A StreamOrder made of CUDA events. One event stands for the latest call. A plain call waits for
// it and then records it. A graph does the same at each launch: it has a node that waits before its
// first call, and one that records after its last.
#include <array>
#include <atomic>
#include <map>
#include <utility>
#include <vector>

#include "cuda/device.h"

namespace sundog::cuda {
namespace {

// Unlike a handle, an id is never reused, and tells two threads' cudaStreamPerThread apart.
std::optional<unsigned long long> id_of(CUstream stream) {
  if (driver().get_stream_id == nullptr) return std::nullopt;
  unsigned long long id = 0;
  check(driver().get_stream_id(stream, &id), "inspect the stream");
  return id;
}

// The node that records an event after a graph's last call. No call knows that it is the last, so
// each moves the node behind itself. A node after every call would take over a microsecond each.
class RecordNode {
 public:
  void move_behind(CUstream stream, CUevent event) {
    CUstreamCaptureStatus status{};
    CUgraph graph = nullptr;
    const CUgraphNode* latest = nullptr;
    std::size_t count = 0;
    check(driver().get_capture_info(stream, &status, nullptr, &graph, &latest, &count),
          "inspect the stream");
    const std::vector<CUgraphNode> old = std::exchange(predecessors_, {latest, latest + count});
    if (node_ == nullptr) {
      check(driver().cuGraphAddEventRecordNode(&node_, graph, nullptr, 0, event), kAction);
    }
    for (const CUgraphNode& from : old) {
      check(driver().remove_edges(graph, &from, &node_, 1), kAction);
    }
    for (const CUgraphNode& from : predecessors_) {
      check(driver().add_edges(graph, &from, &node_, 1), kAction);
    }
  }

 private:
  static constexpr const char* kAction = "order a graph among the communicator's other calls";

  CUgraphNode node_ = nullptr;
  std::vector<CUgraphNode> predecessors_;
};

// The plain calls, or those of one capture. A capture cannot use what another has: an event that
// was recorded in it, or a stream that has joined it.
struct Sequence {
  OwnEvent latest;
  std::array<std::optional<OwnStream>, 2> branches;

  // Only for a capture. The stream joins it and does no work: it tells when the capture has ended.
  std::optional<OwnStream> member;
  RecordNode record;
};

class EventOrder final : public StreamOrder {
 public:
  EventOrder(const Device& device, bool orders_graphs)
      : device_(device), context_(device.context()), orders_graphs_(orders_graphs) {
    calls().add(plain_.latest);
  }
  EventOrder(const EventOrder&) = delete;
  EventOrder& operator=(const EventOrder&) = delete;
  ~EventOrder() override {
    for (const auto& [id, sequence] : captures_) calls().forget_captured(sequence.latest);
    calls().remove(plain_.latest);
  }

  const void* context() const override { return context_; }

  void begin(void* stream, bool has_messages) override {
    const ContextScope scope(context_);
    auto* const queue = static_cast<CUstream>(stream);
    Sequence& sequence = sequence_of(stream);
    if (&sequence == &plain_) {
      device_.physical().handle_closer().let_finish();
      if (must_limit_waits()) admit(queue, has_messages);
      // A graph may have been launched since the last call, which we would not have seen.
      const bool may_follow_graph = orders_graphs_ && has_graphs_;
      const auto last = std::exchange(last_stream_, id_of(queue));
      if (may_follow_graph || !last || last != last_stream_) sequence.latest.hold(queue);
      return;
    }
    sequence.member ? sequence.latest.hold(queue) : join_capture(sequence, queue);
    if (must_limit_waits()) calls().follow_captured(*capture_of(queue), sequence.latest, queue);
  }

  void end(void* stream) override {
    const ContextScope scope(context_);
    auto* const queue = static_cast<CUstream>(stream);
    Sequence& sequence = sequence_of(stream);
    sequence.latest.record(queue);
    if (sequence.member && orders_graphs_) {
      sequence.record.move_behind(queue, plain_.latest.get());
    }
  }

  void* fork(void* stream, Branch branch) override {
    const ContextScope scope(context_);
    std::optional<OwnStream>& own = sequence_of(stream).branches[static_cast<int>(branch)];
    if (!own) own.emplace();
    join(own->get(), stream);
    return own->get();
  }

  void join(void* waiting, void* awaited) const override {
    if (waiting == awaited) return;
    const ContextScope scope(context_);
    scratch_.record(static_cast<CUstream>(awaited));
    scratch_.hold(static_cast<CUstream>(waiting));
  }

  void record(void* event, void* stream) const override {
    const ContextScope scope(context_);
    check(driver().cuEventRecord(static_cast<CUevent>(event), static_cast<CUstream>(stream)),
          "record the configuration's launchCompletionEvent");
  }

  std::optional<std::uint64_t> capture_id(void* stream) const override {
    const ContextScope scope(context_);
    return capture_of(static_cast<CUstream>(stream));
  }

  bool is_idle() const override {
    const ContextScope scope(context_);
    return plain_.latest.is_complete();
  }

  // A context that has failed runs no kernel, so an error is as good as an end.
  void synchronize() const noexcept override {
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    if (has_graphs_ && !orders_graphs_) {
      driver().cuCtxSynchronize();
    } else {
      driver().cuEventSynchronize(plain_.latest.get());
    }
  }

 private:
  CallsInFlight& calls() const { return device_.physical().calls_in_flight(); }

  // Ranks of one context would wait for each other.
  bool must_limit_waits() const {
    return device_.placement().is_shared && !device_.placement().shares_context;
  }

  // A quarter of the multiprocessors stay free.
  void admit(CUstream stream, bool has_messages) const {
    constexpr unsigned kLeast = 4;
    const Placement& placement = device_.placement();
    const int sharers = placement.is_partitioned ? 1 : device_.physical().sharers();
    const unsigned share = placement.multiprocessors * 3 / 4 / sharers;
    calls().admit(plain_.latest, has_messages, std::max(share, kLeast), stream);
  }

  void join_capture(Sequence& sequence, CUstream stream) {
    std::erase_if(captures_, [&](const auto& entry) {
      const bool has_ended =
          entry.second.member && capture_of(entry.second.member->get()) != entry.first;
      if (has_ended) calls().forget_captured(entry.second.latest);
      return has_ended;
    });
    has_graphs_ = true;
    if (orders_graphs_) plain_.latest.hold(stream, CU_EVENT_WAIT_EXTERNAL);
    sequence.latest.record(stream);
    sequence.latest.hold(sequence.member.emplace().get());
  }

  Sequence& sequence_of(void* stream) {
    const std::optional<cuuint64_t> capture = capture_of(static_cast<CUstream>(stream));
    return capture ? captures_[*capture] : plain_;
  }

  const Device& device_;
  Context context_;
  bool orders_graphs_;
  OwnEvent scratch_;
  Sequence plain_;
  std::map<cuuint64_t, Sequence> captures_;
  std::optional<unsigned long long> last_stream_;
  std::atomic<bool> has_graphs_ = false;
};

}  // namespace

std::unique_ptr<StreamOrder> Device::make_stream_order(bool orders_graphs) const {
  const ContextScope scope(context_);
  return std::make_unique<EventOrder>(*this, orders_graphs);
}

}  // namespace sundog::cuda
