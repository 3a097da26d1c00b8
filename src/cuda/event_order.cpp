#include "cuda/event_order.h"

#include <array>
#include <atomic>
#include <map>
#include <utility>
#include <vector>

#include "cuda/driver.h"

namespace sundog::cuda {
namespace {

// Unlike a handle, an id is never reused, and tells two threads' cudaStreamPerThread apart.
std::optional<unsigned long long> id_of(CUstream stream) {
  if (driver().get_stream_id == nullptr) return std::nullopt;
  unsigned long long id = 0;
  check(driver().get_stream_id(stream, &id), "inspect the stream");
  return id;
}

}  // namespace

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
struct EventOrder::Sequence {
  OwnEvent latest;
  std::array<std::optional<OwnStream>, 2> branches;

  // Only for a capture. The stream joins it and does no work: it tells when the capture has ended.
  std::optional<OwnStream> member;
  RecordNode record;
};

struct EventOrder::State {
  OwnEvent scratch;
  Sequence plain;
  std::map<cuuint64_t, Sequence> captures;
  std::optional<unsigned long long> last_stream;
  std::atomic<bool> has_graphs = false;
};

EventOrder::EventOrder(Context context, bool orders_graphs)
    : context_(context), orders_graphs_(orders_graphs) {
  const ContextScope scope(context_);
  state_ = std::make_unique<State>();
}

EventOrder::~EventOrder() {
  const ContextScope scope(context_);
  state_.reset();
}

EventOrder::Sequence& EventOrder::sequence_of(void* stream) {
  const std::optional<cuuint64_t> capture = capture_of(static_cast<CUstream>(stream));
  return capture ? state_->captures[*capture] : state_->plain;
}

void EventOrder::begin(void* stream) {
  const ContextScope scope(context_);
  auto* const queue = static_cast<CUstream>(stream);
  Sequence& sequence = sequence_of(stream);
  if (&sequence == &state_->plain) {
    // A graph may have been launched since the last call, which we would not have seen.
    const bool may_follow_graph = orders_graphs_ && state_->has_graphs;
    const auto last = std::exchange(state_->last_stream, id_of(queue));
    if (may_follow_graph || !last || last != state_->last_stream) sequence.latest.hold(queue);
    return;
  }
  if (sequence.member) return sequence.latest.hold(queue);

  std::erase_if(state_->captures, [](const auto& entry) {
    return entry.second.member && capture_of(entry.second.member->get()) != entry.first;
  });
  state_->has_graphs = true;
  if (orders_graphs_) state_->plain.latest.hold(queue, CU_EVENT_WAIT_EXTERNAL);
  sequence.latest.record(queue);
  sequence.latest.hold(sequence.member.emplace().get());
}

void EventOrder::end(void* stream) {
  const ContextScope scope(context_);
  auto* const queue = static_cast<CUstream>(stream);
  Sequence& sequence = sequence_of(stream);
  sequence.latest.record(queue);
  if (sequence.member && orders_graphs_) {
    sequence.record.move_behind(queue, state_->plain.latest.get());
  }
}

void* EventOrder::fork(void* stream, Branch branch) {
  const ContextScope scope(context_);
  std::optional<OwnStream>& own = sequence_of(stream).branches[static_cast<int>(branch)];
  if (!own) own.emplace();
  join(own->get(), stream);
  return own->get();
}

void EventOrder::join(void* waiting, void* awaited) const {
  if (waiting == awaited) return;
  const ContextScope scope(context_);
  state_->scratch.record(static_cast<CUstream>(awaited));
  state_->scratch.hold(static_cast<CUstream>(waiting));
}

void EventOrder::record(void* event, void* stream) const {
  const ContextScope scope(context_);
  check(driver().cuEventRecord(static_cast<CUevent>(event), static_cast<CUstream>(stream)),
        "record the configuration's launchCompletionEvent");
}

std::optional<std::uint64_t> EventOrder::capture_id(void* stream) const {
  const ContextScope scope(context_);
  return capture_of(static_cast<CUstream>(stream));
}

// A context that has failed runs no kernel, so here and below an error is as good as an end.
bool EventOrder::is_idle() const {
  const ContextScope scope(context_);
  const RelaxedCapture relaxed;
  return driver().cuEventQuery(state_->plain.latest.get()) != CUDA_ERROR_NOT_READY;
}

void EventOrder::synchronize() const noexcept {
  const ContextScope scope(context_);
  const RelaxedCapture relaxed;
  if (state_->has_graphs && !orders_graphs_) {
    driver().cuCtxSynchronize();
  } else {
    driver().cuEventSynchronize(state_->plain.latest.get());
  }
}

}  // namespace sundog::cuda
