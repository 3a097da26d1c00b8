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
    device_.physical().calls_in_flight().add(plain_.latest);
  }
  EventOrder(const EventOrder&) = delete;
  EventOrder& operator=(const EventOrder&) = delete;
  ~EventOrder() override { device_.physical().calls_in_flight().remove(plain_.latest); }

  const void* context() const override { return context_; }

  void begin(void* stream, bool has_messages) override {
    const ContextScope scope(context_);
    auto* const queue = static_cast<CUstream>(stream);
    Sequence& sequence = sequence_of(stream);
    if (&sequence == &plain_) {
      // A graph may have been launched since the last call, which we would not have seen.
      const bool may_follow_graph = orders_graphs_ && has_graphs_;
      const auto last = std::exchange(last_stream_, id_of(queue));
      if (may_follow_graph || !last || last != last_stream_) sequence.latest.hold(queue);
      return admit(queue, has_messages);
    }
    if (sequence.member) return sequence.latest.hold(queue);

    std::erase_if(captures_, [](const auto& entry) {
      return entry.second.member && capture_of(entry.second.member->get()) != entry.first;
    });
    has_graphs_ = true;
    if (orders_graphs_) plain_.latest.hold(queue, CU_EVENT_WAIT_EXTERNAL);
    sequence.latest.record(queue);
    sequence.latest.hold(sequence.member.emplace().get());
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

  // A context that has failed runs no kernel, so here and below an error is as good as an end.
  bool is_idle() const override {
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    return driver().cuEventQuery(plain_.latest.get()) != CUDA_ERROR_NOT_READY;
  }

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
  // A quarter of the multiprocessors stay free. Ranks of one context would wait for each other.
  void admit(CUstream stream, bool has_messages) const {
    const Placement& placement = device_.placement();
    if (!placement.is_shared || placement.shares_context) return;
    PhysicalGpu& gpu = device_.physical();
    constexpr unsigned kLeast = 4;
    const unsigned most = std::max(placement.multiprocessors * 3 / 4 / gpu.sharers(), kLeast);
    gpu.calls_in_flight().admit(plain_.latest, has_messages, most, stream);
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
