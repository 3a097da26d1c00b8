// Streams, events, graphs and memory. A gate holds work back, so nothing here depends on timing.
#include <cuda.h>

#include <filesystem>

#include "cpu_target/support.cuh"

namespace sundog::test {
namespace {

// Holds a stream back until the host opens it.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) {
    run<<<1, 1, 0, stream>>>([word = &word_] __device__() { await(word, 1); });
  }
  ~Gate() {
    open();
    cudaDeviceSynchronize();
  }

  void open() { atomicExch(&word_, 1); }

 private:
  int word_ = 0;
};

__global__ void append(int* digits, int digit) { *digits = *digits * 10 + digit; }

class Streams : public testing::Test {
 protected:
  Streams() {
    EXPECT_OK(cudaStreamCreate(&blocking_));
    EXPECT_OK(cudaStreamCreateWithFlags(&first_, cudaStreamNonBlocking));
    EXPECT_OK(cudaStreamCreateWithPriority(&second_, cudaStreamNonBlocking, -1));
    EXPECT_OK(cudaEventCreate(&event_));
  }
  ~Streams() override {
    for (cudaStream_t stream : {blocking_, first_, second_}) cudaStreamDestroy(stream);
    cudaEventDestroy(event_);
    cudaGetLastError();
  }

  void order(cudaStream_t earlier, cudaStream_t later) const {
    EXPECT_OK(cudaEventRecord(event_, earlier));
    EXPECT_OK(cudaStreamWaitEvent(later, event_));
  }

  const Cells digits_;
  cudaStream_t blocking_, first_, second_;
  cudaEvent_t event_;
  cudaGraph_t graph_;
};

TEST_F(Streams, RunAsynchronouslyAndApart) {
  Gate gate(first_);
  append<<<1, 1, 0, first_>>>(digits_, 2);
  append<<<1, 1, 0, second_>>>(digits_, 1);
  EXPECT_OK(cudaStreamSynchronize(second_));
  EXPECT_OK(cudaStreamSynchronize(nullptr));
  EXPECT_CUDA(cudaStreamQuery(first_), cudaErrorNotReady);
  gate.open();
  EXPECT_EQ(digits_.read(), Ints{12});
}

TEST_F(Streams, TheDefaultOneAndBlockingOnesWaitForEachOther) {
  Gate gate(blocking_);
  append<<<1, 1, 0, blocking_>>>(digits_, 1);
  EXPECT_CUDA(cudaStreamQuery(nullptr), cudaErrorNotReady);
  append<<<1, 1>>>(digits_, 2);
  append<<<1, 1, 0, cudaStreamPerThread>>>(digits_, 3);
  gate.open();
  EXPECT_EQ(digits_.read(), Ints{123});
}

TEST_F(Streams, AnEventStandsForItsRecordAtTheTimeOfTheWait) {
  cudaEvent_t start;
  EXPECT_OK(cudaEventCreate(&start));
  EXPECT_OK(cudaEventRecord(start, first_));
  Gate gate(first_);
  append<<<1, 1, 0, first_>>>(digits_, 1);
  order(first_, second_);
  float milliseconds = -1;
  EXPECT_CUDA(cudaEventElapsedTime(&milliseconds, start, event_), cudaErrorNotReady);
  EXPECT_OK(cudaEventRecord(event_, blocking_));
  EXPECT_OK(cudaEventSynchronize(event_));
  EXPECT_OK(cudaLaunchHostFunc(
      second_, [](void* digits) { *static_cast<int*>(digits) *= 7; }, digits_));
  gate.open();
  EXPECT_EQ(digits_.read(), Ints{7});
  EXPECT_OK(cudaEventRecord(event_, first_));
  EXPECT_OK(cudaEventSynchronize(event_));
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, start, event_));
  EXPECT_GE(milliseconds, 0);
}

TEST_F(Streams, ADestroyedOneFinishesItsWorkButIsRefused) {
  Gate gate(first_);
  append<<<1, 1, 0, first_>>>(digits_, 1);
  EXPECT_OK(cudaStreamDestroy(first_));
  append<<<1, 1, 0, first_>>>(digits_, 2);
  EXPECT_CUDA(cudaGetLastError(), cudaErrorInvalidResourceHandle);
  gate.open();
  EXPECT_EQ(digits_.read(), Ints{1});
}

TEST_F(Streams, ACopyIsDoneWithPageableMemoryOnReturn) {
  Gate gate(first_);
  int value = 4;
  EXPECT_OK(cudaMemcpyAsync(digits_, &value, sizeof value, cudaMemcpyDefault, first_));
  value = 0;
  append<<<1, 1, 0, first_>>>(digits_, 2);
  gate.open();
  EXPECT_OK(cudaMemcpyAsync(&value, digits_, sizeof value, cudaMemcpyDeviceToHost, first_));
  EXPECT_EQ(value, 42);
}

TEST_F(Streams, WaitForAndWriteWords) {
  const Cells word;
  const auto address = reinterpret_cast<CUdeviceptr>(word.get());
  EXPECT_EQ(cuStreamWaitValue32(first_, address, 5, CU_STREAM_WAIT_VALUE_GEQ), CUDA_SUCCESS);
  append<<<1, 1, 0, first_>>>(digits_, 2);
  append<<<1, 1, 0, second_>>>(digits_, 1);
  EXPECT_EQ(cuStreamWriteValue32(second_, address, 6, 0), CUDA_SUCCESS);
  EXPECT_EQ(digits_.read(), Ints{12});
}

TEST_F(Streams, AGraphReplaysItsBranchesAtOnce) {
  const Cells flag;
  EXPECT_OK(cudaStreamBeginCapture(first_, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMemsetAsync(flag, 0, sizeof(int), first_));
  order(first_, second_);
  run<<<1, 1, 0, first_>>>([word = flag.get()] __device__() { await(word, 1); });
  append<<<1, 1, 0, second_>>>(digits_, 1);
  append<<<1, 1, 0, second_>>>(flag, 1);
  order(second_, first_);
  append<<<1, 1, 0, first_>>>(digits_, 2);
  EXPECT_OK(cudaStreamEndCapture(first_, &graph_));
  EXPECT_EQ(digits_.read(), Ints{0});

  cudaGraphExec_t replay;
  EXPECT_OK(cudaGraphInstantiate(&replay, graph_, nullptr, nullptr, 0));
  EXPECT_OK(cudaGraphDestroy(graph_));
  for (cudaStream_t stream : {first_, blocking_, second_})
    EXPECT_OK(cudaGraphLaunch(replay, stream));
  EXPECT_OK(cudaGraphExecDestroy(replay));
  EXPECT_EQ(digits_.read(), Ints{121212});
}

TEST_F(Streams, ACaptureThatBreaksARuleFails) {
  EXPECT_CUDA(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
              cudaErrorStreamCaptureUnsupported);
  EXPECT_CUDA(cudaStreamEndCapture(first_, &graph_), cudaErrorIllegalState);

  EXPECT_OK(cudaStreamBeginCapture(first_, cudaStreamCaptureModeGlobal));
  EXPECT_CUDA(cudaStreamSynchronize(first_), cudaErrorStreamCaptureUnsupported);
  EXPECT_CUDA(cudaStreamEndCapture(first_, &graph_), cudaErrorStreamCaptureInvalidated);

  EXPECT_OK(cudaStreamBeginCapture(blocking_, cudaStreamCaptureModeGlobal));
  EXPECT_CUDA(cudaMemset(digits_, 0, 1), cudaErrorStreamCaptureImplicit);
  EXPECT_CUDA(cudaStreamEndCapture(blocking_, &graph_), cudaErrorStreamCaptureInvalidated);

  EXPECT_OK(cudaStreamBeginCapture(first_, cudaStreamCaptureModeGlobal));
  order(first_, second_);
  append<<<1, 1, 0, second_>>>(digits_, 1);
  EXPECT_CUDA(cudaStreamEndCapture(second_, &graph_), cudaErrorStreamCaptureUnmatched);
  EXPECT_CUDA(cudaStreamEndCapture(first_, &graph_), cudaErrorStreamCaptureUnjoined);
}

std::ptrdiff_t count_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_F(Streams, ThoseThatWaitTakeNoThread) {
  const Cells cells(1000);
  Gate gate(first_);
  const std::ptrdiff_t before = count_threads();
  for (int i = 0; i < 1000; i++) {
    cudaStream_t stream;
    EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    order(first_, stream);
    append<<<1, 1, 0, stream>>>(cells + i, 1);
    EXPECT_OK(cudaStreamDestroy(stream));
  }
  gate.open();
  EXPECT_EQ(cells.read(), Ints(1000, 1));
  EXPECT_LE(count_threads(), before + 2 * 128);
}

TEST_F(Streams, ALaunchWaitsWhileTheQueueIsFull) {
  const Cells finished;
  run<<<1, 1, 0, first_>>>([] __device__() { __nanosleep(200'000'000); });
  int most_ahead = 0;
  for (int i = 0; i < 10'000; i++) {
    run<<<1, 1, 0, first_>>>([cell = finished.get()] __device__() { atomicAdd(cell, 1); });
    most_ahead = std::max(most_ahead, i - atomicAdd(finished.get(), 0));
  }
  EXPECT_EQ(finished.read(), Ints{10'000});
  EXPECT_LE(most_ahead, 4096);
}

TEST_F(Streams, MemoryThatIsFreedInOrderServesLaterWork) {
  size_t total = 0;
  EXPECT_OK(cudaMemGetInfo(nullptr, &total));
  const Gate gate(first_);
  for (int i = 0; i < 20; i++) {
    char* memory = nullptr;
    EXPECT_OK(cudaMallocAsync(&memory, total / 16, first_));
    EXPECT_OK(cudaFreeAsync(memory, first_));
  }
}

TEST_F(Streams, AGraphAllocatesAndFreesInEachReplay) {
  int* cell = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(first_, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMallocAsync(&cell, sizeof *cell, first_));
  EXPECT_OK(cudaMemcpyAsync(cell, digits_, sizeof *cell, cudaMemcpyDefault, first_));
  append<<<1, 1, 0, first_>>>(cell, 3);
  EXPECT_OK(cudaMemcpyAsync(digits_, cell, sizeof *cell, cudaMemcpyDefault, first_));
  EXPECT_OK(cudaFreeAsync(cell, first_));
  EXPECT_OK(cudaStreamEndCapture(first_, &graph_));
  cudaGraphExec_t replay;
  EXPECT_OK(cudaGraphInstantiate(&replay, graph_, cudaGraphInstantiateFlagUseNodePriority));
  for (int i = 0; i < 2; i++) EXPECT_OK(cudaGraphLaunch(replay, first_));
  EXPECT_EQ(digits_.read(), Ints{33});
  EXPECT_CUDA(cudaFree(cell), cudaErrorInvalidValue);
}

TEST(Memory, BoxesAreCopiedAndFilledByTheirPitches) {
  const Cells cells(12);
  int source[] = {1, 2, 3, 4};
  cudaMemcpy3DParms box{};
  box.srcPtr = make_cudaPitchedPtr(source, 4, 4, 2);
  box.dstPtr = make_cudaPitchedPtr(cells, 8, 8, 3);
  box.dstPos = make_cudaPos(4, 1, 0);
  box.extent = make_cudaExtent(4, 2, 2);
  box.kind = cudaMemcpyDefault;
  EXPECT_OK(cudaMemcpy3D(&box));
  EXPECT_OK(cudaMemset2D(cells, 16, 9, 1, 3));
  EXPECT_EQ(cells.read(), (Ints{9, 0, 0, 1, 9, 2, 0, 0, 9, 3, 0, 4}));
}

TEST(Memory, BadCallsReturnCudasErrors) {
  char* memory = nullptr;
  char host[16] = {};
  EXPECT_CUDA(cudaMalloc(&memory, SIZE_MAX / 2), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaMalloc(&memory, 8));
  EXPECT_CUDA(cudaMemcpy(memory, host, 9, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_CUDA(cudaMemset(memory + 4, 0, 5), cudaErrorInvalidValue);
  EXPECT_CUDA(cudaMemcpy2D(memory, 2, host, 4, 3, 2, cudaMemcpyDefault),
              cudaErrorInvalidPitchValue);
  EXPECT_CUDA(cudaFree(memory + 1), cudaErrorInvalidValue);
  EXPECT_CUDA(cudaFreeHost(memory), cudaErrorInvalidValue);
  EXPECT_OK(cudaFreeAsync(memory, nullptr));
  EXPECT_CUDA(cudaFree(memory), cudaErrorInvalidValue);
  EXPECT_CUDA(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered);
  EXPECT_CUDA(cudaSetDevice(1 << 20), cudaErrorInvalidDevice);
  EXPECT_CUDA(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_OK(cudaGetLastError());
}

TEST(Memory, APointerKnowsItsKind) {
  const auto type_of = [](const void* address) {
    cudaPointerAttributes attributes;
    EXPECT_OK(cudaPointerGetAttributes(&attributes, address));
    return attributes.type;
  };
  const Cells managed(2);
  char host[16] = {};
  EXPECT_EQ(type_of(managed + 1), cudaMemoryTypeManaged);
  EXPECT_OK(cudaHostRegister(host, 8, cudaHostRegisterDefault));
  EXPECT_EQ(type_of(host + 7), cudaMemoryTypeHost);
  EXPECT_EQ(type_of(host + 8), cudaMemoryTypeUnregistered);
  EXPECT_OK(cudaHostUnregister(host));
}

TEST(Memory, RowsAreCopiedByTheirPitches) {
  const Cells cells(6);
  const int source[] = {1, 2, 3, 4};
  EXPECT_OK(cudaMemcpy2DAsync(cells, 12, source, 8, 8, 2, cudaMemcpyHostToDevice));
  EXPECT_EQ(cells.read(), (Ints{1, 2, 0, 3, 4, 0}));
}

}  // namespace
}  // namespace sundog::test
