// Streams, events and graphs, for both APIs.
#include <map>

#include "cpu_cuda/handles.h"
#include "cpu_cuda/machine.h"
#include "cpu_cuda/stream.h"
#include "sundog/cpu_cuda/thread.h"

namespace sundog::cpu_cuda {
namespace {

// An event stands for its latest record. Work that waits for an earlier one is not affected.
class Event {
 public:
  struct Record {
    Point point;
    std::shared_ptr<std::uint64_t> time;  // valid once the point is reached
  };

  explicit Event(bool is_timed) : is_timed_(is_timed) {}

  void record(Stream& stream) {
    Record record;
    Work stamp;
    if (is_timed_ && stream.capture_status() == cudaStreamCaptureStatusNone) {
      record.time = std::make_shared<std::uint64_t>();
      stamp = [time = record.time] { *time = nanoseconds(); };
    }
    record.point = stream.submit(std::move(stamp));
    const std::lock_guard lock(mutex_);
    std::swap(latest_, record);
  }

  Record latest() {
    const std::lock_guard lock(mutex_);
    return latest_;
  }

 private:
  const bool is_timed_;
  std::mutex mutex_;
  Record latest_;
};

// Replays a graph by submitting its steps again: lane 0's to the given stream, and the others' to
// streams of its own, so that branches run at once.
class Replayer {
 public:
  explicit Replayer(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  void replay(Stream& stream) {
    const std::lock_guard lock(mutex_);
    if (stream.capture_status() == cudaStreamCaptureStatusNone) stream.submit({}, {previous_end_});
    std::vector<Point> points;
    for (const Graph::Step& step : graph_->steps) {
      std::vector<Point> after;
      after.reserve(step.after.size());
      for (const std::size_t earlier : step.after) after.push_back(points[earlier]);
      Stream& lane = step.lane == 0 ? stream : branch(step.lane, stream.device());
      points.push_back(lane.submit(step.work, std::move(after)));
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

auto& streams() { return the<Handles<cudaStream_t, Stream>>(); }
auto& events() { return the<Handles<cudaEvent_t, Event>>(); }
auto& graphs() { return the<Handles<cudaGraph_t, const Graph>>(); }
auto& replayers() { return the<Handles<cudaGraphExec_t, Replayer>>(); }

std::uint64_t time_of(cudaEvent_t event) {
  const Event::Record record = events().find(event)->latest();
  require(record.point.is_reached(), cudaErrorNotReady);
  require(record.time != nullptr, cudaErrorInvalidResourceHandle);
  return *record.time;
}

template <class Word>
Work writing(CUdeviceptr address, Word value) {
  return [=] { std::atomic_ref(*reinterpret_cast<Word*>(address)).store(value); };
}

template <class Word>
Work awaiting(CUdeviceptr address, Word value, unsigned test, const Device& device) {
  require(test <= CU_STREAM_WAIT_VALUE_NOR, cudaErrorNotSupported);
  const auto holds = [=](Word seen) {
    if (test == CU_STREAM_WAIT_VALUE_EQ) return seen == value;
    if (test == CU_STREAM_WAIT_VALUE_AND) return (seen & value) != 0;
    if (test == CU_STREAM_WAIT_VALUE_NOR) return ~(seen | value) != 0;
    return static_cast<std::make_signed_t<Word>>(seen - value) >= 0;  // cyclic
  };
  return [=, &device] {
    const std::atomic_ref word(*reinterpret_cast<Word*>(address));
    for (unsigned polls = 1; !holds(word.load()) && !device.has_failed(); polls++) rest(polls);
  };
}

Work work_of(const sundog_word_operation& step, const Device& device) {
  require(step.address != 0);
  const bool writes = step.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32 ||
                      step.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
  require(!writes || step.flags == CU_STREAM_WRITE_VALUE_DEFAULT);  // as NVIDIA's driver does
  switch (step.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      return awaiting(step.address, step.value, step.flags, device);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      return awaiting(step.address, step.value64, step.flags, device);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return writing(step.address, step.value);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return writing(step.address, step.value64);
  }
  throw Failure{cudaErrorNotSupported};
}

CUresult submit_word_operation(CUstream stream, CUstreamBatchMemOpType operation, CUdeviceptr word,
                               cuuint32_t value, unsigned flags) {
  CUstreamBatchMemOpParams step;
  step.waitValue = {operation, word, {value}, flags, 0};
  return cuStreamBatchMemOp(stream, 1, &step, 0);
}

}  // namespace

std::shared_ptr<Stream> Stream::of(cudaStream_t handle) {
  Device& device = Device::current();
  if (handle == nullptr || handle == cudaStreamLegacy) return device.default_stream();
  if (handle != cudaStreamPerThread) return streams().find(handle);
  thread_local std::map<Device*, std::shared_ptr<Stream>> own;
  std::shared_ptr<Stream>& stream = own[&device];
  if (!stream) stream = std::make_shared<Stream>(device, Kind::kBlocking);
  return stream;
}

}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

int sundog_cpu_cuda_queue(void* stream, const Work& work) {
  return driver_call([&] { Stream::of(static_cast<cudaStream_t>(stream))->submit(work); });
}

int sundog_cpu_cuda_await(void* stream) {
  return cuStreamSynchronize(static_cast<CUstream>(stream));
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return runtime_call([&] {
    require(stream != nullptr && flags <= cudaStreamNonBlocking);
    const auto kind =
        flags == cudaStreamNonBlocking ? Stream::Kind::kNonBlocking : Stream::Kind::kBlocking;
    *stream = streams().add(std::make_shared<Stream>(Device::current(), kind));
  });
}

// CUDA clamps a priority to the device's range, which here has one value.
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call([&] { streams().remove(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&] { Stream::of(stream)->end().wait(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return runtime_call([&] { require(Stream::of(stream)->end().is_reached(), cudaErrorNotReady); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return runtime_call([&] {
    require(flags == 0, cudaErrorNotSupported);
    Stream::of(stream)->submit({}, {events().find(event)->latest().point});
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return runtime_call([&] {
    require(function != nullptr);
    Stream::of(stream)->submit([=] { function(data); });
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return runtime_call([&] {
    require(callback != nullptr && flags == 0);
    Stream::of(stream)->submit([=] { callback(stream, cudaSuccess, data); });
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return runtime_call([&] {
    require(event != nullptr && flags <= (cudaEventBlockingSync | cudaEventDisableTiming));
    Device::current();
    *event = events().add(std::make_shared<Event>((flags & cudaEventDisableTiming) == 0));
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return runtime_call([&] { events().remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return runtime_call([&] { events().find(event)->record(*Stream::of(stream)); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return runtime_call(
      [&] { require(events().find(event)->latest().point.is_reached(), cudaErrorNotReady); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return runtime_call([&] { events().find(event)->latest().point.wait(); });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return runtime_call([&] {
    const auto elapsed = static_cast<std::int64_t>(time_of(end) - time_of(start));
    out(milliseconds) = static_cast<float>(static_cast<double>(elapsed) / 1e6);
  });
}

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
    *graph = graphs().add(std::make_shared<const Graph>(Stream::of(stream)->end_capture()));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return runtime_call([&] { out(status) = Stream::of(stream)->capture_status(); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  return runtime_call([&] {
    require(executable != nullptr);
    require(flags == 0, cudaErrorNotSupported);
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

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call([&] { graphs().remove(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call([&] { replayers().remove(executable); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return cuStreamCreate(stream, flags);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return driver_call([&] { check(cudaStreamCreateWithFlags(stream, flags)); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return driver_call([&] { check(cudaStreamDestroy(stream)); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return driver_call([&] { check(cudaStreamSynchronize(stream)); });
}

CUresult cuStreamQuery(CUstream stream) {
  return driver_call([&] { check(cudaStreamQuery(stream)); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return driver_call([&] { check(cudaStreamWaitEvent(stream, event, flags)); });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return driver_call([&] { check(cudaLaunchHostFunc(stream, function, data)); });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return driver_call([&] {
    out(status) = static_cast<CUstreamCaptureStatus>(Stream::of(stream)->capture_status());
  });
}

// A capture has no graph until it ends, and its steps are never nodes that a program could hold.
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** dependencies, size_t* count) {
  if (graph != nullptr || dependencies != nullptr || count != nullptr)
    return CUDA_ERROR_NOT_SUPPORTED;
  return driver_call([&] {
    const std::shared_ptr<Stream> queue = Stream::of(stream);
    out(status) = static_cast<CUstreamCaptureStatus>(queue->capture_status());
    if (id != nullptr) *id = queue->capture_id();
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return driver_call([&] {
    auto exchanged = static_cast<cudaStreamCaptureMode>(out(mode));
    check(cudaThreadExchangeStreamCaptureMode(&exchanged));
    *mode = static_cast<CUstreamCaptureMode>(exchanged);
  });
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams* steps,
                            unsigned flags) {
  return driver_call([&] {
    require(steps != nullptr && count < 256 && flags == 0);
    const std::shared_ptr<Stream> queue = Stream::of(stream);
    for (unsigned i = 0; i < count; i++) {
      Work work = work_of(steps[i].waitValue, queue->device());
      if (observer() != nullptr) work = [work] { observer()->use_flag(work); };
      queue->submit(std::move(work));
    }
  });
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags) {
  return submit_word_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, word, value, flags);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr word, cuuint32_t value, unsigned flags) {
  return submit_word_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, word, value, flags);
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return driver_call([&] { check(cudaEventCreateWithFlags(event, flags)); });
}

CUresult cuEventDestroy(CUevent event) {
  return driver_call([&] { check(cudaEventDestroy(event)); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return driver_call([&] { check(cudaEventRecord(event, stream)); });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return driver_call([&] {
    Device& device = Device::of(context);
    Stream::forbid_capture_on(device);
    const auto follower = std::make_shared<Stream>(device, Stream::Kind::kNonBlocking);
    follower->submit({}, Stream::ends_on(device));
    events().find(event)->record(*follower);
  });
}

CUresult cuEventQuery(CUevent event) {
  return driver_call([&] { check(cudaEventQuery(event)); });
}

CUresult cuEventSynchronize(CUevent event) {
  return driver_call([&] { check(cudaEventSynchronize(event)); });
}
