// Stream capture and graphs, for both APIs.
#include <algorithm>
#include <map>

#include "cpu_target/runtime/event.h"

namespace sundog::cpu_cuda {
namespace {

// Replays a graph by submitting its steps again: lane 0's to the given stream, and the others' to
// streams of its own, so that branches run at once.
class Replayer {
 public:
  explicit Replayer(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  void replay(Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (stream.capture_status() == cudaStreamCaptureStatusNone)
      stream.submit([] {}, {previous_end_});
    std::vector<Point> points;
    const auto points_before = [&](const Graph::Step& step) {
      std::vector<Point> after;
      after.reserve(step.after.size());
      for (const std::size_t earlier : step.after) after.push_back(points[earlier]);
      return after;
    };
    for (const Graph::Step& step : graph_->steps) {
      std::vector<Point> after = points_before(step);
      if (step.event) after.push_back(step.event->latest().point);
      Stream& lane = step.lane == 0 ? stream : branch(step.lane, stream.device());
      points.push_back(lane.submit(step.work, std::move(after), /*is_in_graph=*/true));
    }
    for (const Graph::Step& record : graph_->records) {
      const auto follower = std::make_shared<Stream>(stream.device(), Stream::Kind::kNonBlocking);
      follower->submit({}, points_before(record));
      record.event->record(*follower);
    }
    if (stream.capture_status() == cudaStreamCaptureStatusNone) previous_end_ = stream.submit({});
  }

 private:
  Stream& branch(std::size_t lane, Device& device) {
    std::shared_ptr<Stream>& stream = branches_[lane];
    if (!stream) stream = std::make_shared<Stream>(device, Stream::Kind::kNonBlocking);
    return *stream;
  }

  const std::shared_ptr<const Graph> graph_;
  std::mutex mutex_;
  std::map<std::size_t, std::shared_ptr<Stream>> branches_;
  Point previous_end_;  // replays never overlap
};

auto& replayers() { return the<Handles<cudaGraphExec_t, Replayer>>(); }

std::size_t index_of(CUgraphNode node) { return reinterpret_cast<const Graph::Step*>(node)->index; }

// Only an event's record can have its dependencies changed.
std::vector<std::size_t>& dependencies_of(CUgraph graph, CUgraphNode node) {
  for (Graph::Step& record : graphs().find(graph)->records) {
    if (&record == reinterpret_cast<Graph::Step*>(node)) return record.after;
  }
  throw Failure{cudaErrorNotSupported};
}

}  // namespace
}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

// The modes differ in which unsafe calls they forbid, and here none is unsafe.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return runtime_call([&] { Stream::of(stream)->begin_capture(); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  return runtime_call([&] { std::swap(out(mode), current); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return runtime_call([&] {
    out(graph) = nullptr;
    *graph = graphs().add(Stream::of(stream)->end_capture());
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call([&] { out(status) = Stream::of(stream)->capture_status(); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return runtime_call([&] {
    require(executable != nullptr);
    // A graph's memory is the same in each replay, so it need not be freed in between.
    require((flags & cudaGraphInstantiateFlagDeviceLaunch) == 0, cudaErrorNotSupported);
    *executable = replayers().add(std::make_shared<Replayer>(graphs().find(graph)));
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return runtime_call([&] { replayers().find(executable)->replay(*Stream::of(stream)); });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t /*stream*/) {
  return runtime_call([&] { replayers().find(executable); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id) {
  return runtime_call([&] {
    check(cudaStreamIsCapturing(stream, status));
    if (id != nullptr) *id = Stream::of(stream)->capture_id();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call([&] { graphs().remove(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call([&] { replayers().remove(executable); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return driver_call([&] {
    out(status) = static_cast<CUstreamCaptureStatus>(Stream::of(stream)->capture_status());
  });
}

// A stream's dependencies are always one node, which does nothing.
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** dependencies, size_t* count) {
  return driver_call([&] {
    const std::shared_ptr<Stream> queue = Stream::of(stream);
    out(status) = static_cast<CUstreamCaptureStatus>(queue->capture_status());
    if (id != nullptr) *id = queue->capture_id();
    const bool wants_more = graph != nullptr || dependencies != nullptr || count != nullptr;
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE || !wants_more) return;
    const Stream::Frontier frontier = queue->capture_empty_step();
    if (graph != nullptr) *graph = frontier.graph;
    if (dependencies != nullptr) *dependencies = frontier.step;
    if (count != nullptr) *count = 1;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return driver_call([&] {
    auto exchanged = static_cast<cudaStreamCaptureMode>(out(mode));
    check(cudaThreadExchangeStreamCaptureMode(&exchanged));
    *mode = static_cast<CUstreamCaptureMode>(exchanged);
  });
}

CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph,
                                   const CUgraphNode* dependencies, size_t count, CUevent event) {
  return driver_call([&] {
    Graph::Step record{
        .index = 0, .lane = 0, .work = {}, .after = {}, .event = events().find(event)};
    for (size_t i = 0; i < count; i++) record.after.push_back(index_of(dependencies[i]));
    out(node) = reinterpret_cast<CUgraphNode>(&graphs().find(graph)->records.emplace_back(record));
  });
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                size_t count) {
  return driver_call([&] {
    for (size_t i = 0; i < count; i++) dependencies_of(graph, to[i]).push_back(index_of(from[i]));
  });
}

CUresult cuGraphRemoveDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                   size_t count) {
  return driver_call([&] {
    for (size_t i = 0; i < count; i++) {
      require(std::erase(dependencies_of(graph, to[i]), index_of(from[i])) != 0);
    }
  });
}
