// Streams and events, for both APIs.
#include <map>

#include "cpu_target/runtime/event.h"
#include "cpu_target/runtime/machine.h"
#include "cpu_target/runtime/stream.h"
#include "sundog/cpu_cuda/thread.h"

namespace sundog::cpu_cuda {
namespace {

auto& streams() { return the<Handles<cudaStream_t, Stream>>(); }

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
    default:
      throw Failure{cudaErrorNotSupported};
  }
}

// A value of 32 bits is the low half.
CUresult submit_word_operation(CUstream stream, CUstreamBatchMemOpType operation, CUdeviceptr word,
                               cuuint64_t value, unsigned flags) {
  CUstreamBatchMemOpParams step;
  step.waitValue = {operation, word, {.value64 = value}, flags, 0};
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

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return runtime_call([&] {
    out(flags) = Stream::of(stream)->kind() == Stream::Kind::kNonBlocking ? cudaStreamNonBlocking
                                                                          : cudaStreamDefault;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return runtime_call([&] {
    Stream::of(stream);
    out(priority) = 0;
  });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return runtime_call([&] { out(id) = Stream::of(stream)->id(); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* ordinal) {
  return runtime_call([&] { out(ordinal) = Stream::of(stream)->device().ordinal(); });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID /*attribute*/,
                                   const cudaStreamAttrValue* /*hint*/) {
  return runtime_call([&] { Stream::of(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&] { Stream::of(stream)->end().wait(); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return runtime_call([&] { require(Stream::of(stream)->end().is_reached(), cudaErrorNotReady); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return runtime_call([&] {
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
      Stream::of(stream)->capture_empty_step(events().find(event));
    } else {
      Stream::of(stream)->submit({}, {events().find(event)->latest().point});
    }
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

// Outside a capture, the flag for an event outside the graph means nothing.
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return runtime_call([&] {
    require(flags == 0 || Stream::of(stream)->capture_status() == cudaStreamCaptureStatusNone,
            cudaErrorNotSupported);
    check(cudaEventRecord(event, stream));
  });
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

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return cuStreamCreate(stream, flags);
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return driver_call([&] { check(cudaStreamCreateWithFlags(stream, flags)); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return driver_call([&] { check(cudaStreamDestroy(stream)); });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return driver_call([&] { check(cudaStreamGetId(stream, id)); });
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

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr word, cuuint64_t value, unsigned flags) {
  return submit_word_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, word, value, flags);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr word, cuuint64_t value, unsigned flags) {
  return submit_word_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, word, value, flags);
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

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return driver_call([&] { check(cudaEventElapsedTime(milliseconds, start, end)); });
}

CUresult cuEventQuery(CUevent event) {
  return driver_call([&] { check(cudaEventQuery(event)); });
}

CUresult cuEventSynchronize(CUevent event) {
  return driver_call([&] { check(cudaEventSynchronize(event)); });
}
