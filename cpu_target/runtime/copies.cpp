// Copies and fills, for both APIs.
#include <algorithm>
#include <cstring>

#include "cpu_target/runtime/memory.h"
#include "cpu_target/runtime/stream.h"

namespace sundog::cpu_cuda {
namespace {

constexpr std::size_t kMaxStagedBytes = 1 << 20;

// Rows of `width` bytes at intervals of `pitch`.
template <class Byte>
struct Rows {
  Byte* first;
  std::size_t pitch;
};

struct Copy {
  Rows<char> dest;
  Rows<const char> source;
  std::size_t width;
  std::size_t height;

  void operator()() const {
    for (std::size_t row = 0; row < height; row++) {
      char* const to = dest.first + row * dest.pitch;
      const char* const from = source.first + row * source.pitch;
      if (CudaObserver* watching = observer()) {
        watching->touch(from, width, /*writes=*/false);
        watching->touch(to, width, /*writes=*/true);
      }
      std::memmove(to, from, width);
    }
  }
};

// Says whether CUDA knows the memory. Throws if the bytes run off its end, unless it is a mapping,
// which may go on in the next.
bool is_known(const void* start, std::size_t bytes) {
  require(start != nullptr);
  const std::optional<Region> region = find_region(start);
  if (!region) return false;
  const std::size_t room = address_of(region->start) + region->bytes - address_of(start);
  require(bytes <= room || region->origin == Region::Origin::kMapped);
  return true;
}

// Even an asynchronous copy is done with pageable memory by the time that it returns.
void submit(Copy copy, cudaMemcpyKind kind, cudaStream_t handle, bool waits) {
  require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  require(copy.width <= std::min(copy.dest.pitch, copy.source.pitch), cudaErrorInvalidPitchValue);
  const std::shared_ptr<Stream> stream = Stream::of(handle);
  if (copy.width == 0 || copy.height == 0) return;
  const auto is_pageable = [&](auto rows) {
    return !is_known(rows.first, (copy.height - 1) * rows.pitch + copy.width);
  };
  const bool from_pageable = is_pageable(copy.source) && kind != cudaMemcpyDeviceToDevice;
  const bool to_pageable = is_pageable(copy.dest) && kind != cudaMemcpyDeviceToDevice;

  const std::size_t bytes = copy.width * copy.height;
  const bool runs_now = stream->capture_status() == cudaStreamCaptureStatusNone;
  if (runs_now && (waits || to_pageable || (from_pageable && bytes > kMaxStagedBytes))) {
    return stream->submit(copy).wait();
  }
  std::shared_ptr<char[]> staged;
  if (runs_now && from_pageable) {
    staged = std::make_unique_for_overwrite<char[]>(bytes);
    Copy{{staged.get(), copy.width}, copy.source, copy.width, copy.height}();
    copy.source = {staged.get(), copy.width};
  }
  stream->submit([copy, staged] { copy(); });
}

Copy rows_of(void* dest, std::size_t dest_pitch, const void* source, std::size_t source_pitch,
             std::size_t width, std::size_t height) {
  return {{static_cast<char*>(dest), dest_pitch},
          {static_cast<const char*>(source), source_pitch},
          width,
          height};
}

// The rows of one layer of a box, from `corner` on.
char* layer_of(const cudaPitchedPtr& box, const cudaPos& corner, std::size_t layer) {
  return static_cast<char*>(box.ptr) + ((corner.z + layer) * box.ysize + corner.y) * box.pitch +
         corner.x;
}

template <class Parameters>
cudaError_t copy_box(const Parameters* box, cudaMemcpyKind kind, cudaStream_t stream, bool waits) {
  return runtime_call([&] {
    const auto [width, height, depth] = out(box).extent;
    require(box->srcArray == nullptr && box->dstArray == nullptr, cudaErrorNotSupported);
    for (std::size_t layer = 0; layer < depth; layer++) {
      submit(rows_of(layer_of(box->dstPtr, box->dstPos, layer), box->dstPtr.pitch,
                     layer_of(box->srcPtr, box->srcPos, layer), box->srcPtr.pitch, width, height),
             kind, stream, waits);
    }
  });
}

// Of `count` words in each row.
template <class Word>
Point fill(void* dest, Word value, std::size_t count, cudaStream_t handle, std::size_t height = 1,
           std::size_t pitch = 0) {
  const std::shared_ptr<Stream> stream = Stream::of(handle);
  if (count == 0 || height == 0) return {};
  require(height == 1 || count * sizeof value <= pitch);
  is_known(dest, (height - 1) * pitch + count * sizeof value);
  return stream->submit([=] {
    for (std::size_t row = 0; row < height; row++) {
      void* const start = static_cast<char*>(dest) + row * pitch;
      if (observer() != nullptr) observer()->touch(start, count * sizeof value, /*writes=*/true);
      std::fill_n(static_cast<Word*>(start), count, value);
    }
  });
}

Point fill_box(const cudaPitchedPtr& box, int value, const cudaExtent& extent,
               cudaStream_t stream) {
  Point end;
  for (std::size_t layer = 0; layer < extent.depth; layer++) {
    end = fill(layer_of(box, {}, layer), static_cast<unsigned char>(value), extent.width, stream,
               extent.height, box.pitch);
  }
  return end;
}

}  // namespace
}  // namespace sundog::cpu_cuda

using namespace sundog::cpu_cuda;

cudaError_t cudaMemcpy2D(void* dest, size_t dest_pitch, const void* source, size_t source_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return runtime_call([&] {
    submit(rows_of(dest, dest_pitch, source, source_pitch, width, height), kind, nullptr, true);
  });
}

cudaError_t cudaMemcpy2DAsync(void* dest, size_t dest_pitch, const void* source,
                              size_t source_pitch, size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return runtime_call([&] {
    submit(rows_of(dest, dest_pitch, source, source_pitch, width, height), kind, stream, false);
  });
}

cudaError_t cudaMemcpy(void* dest, const void* source, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy2D(dest, bytes, source, bytes, bytes, 1, kind);
}

cudaError_t cudaMemcpyAsync(void* dest, const void* source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(dest, bytes, source, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpyPeerAsync(void* dest, int dest_device, const void* source, int source_device,
                                size_t bytes, cudaStream_t stream) {
  return runtime_call([&] {
    for (const int ordinal : {dest_device, source_device}) Device::at(ordinal);
    check(cudaMemcpyAsync(dest, source, bytes, cudaMemcpyDeviceToDevice, stream));
  });
}

cudaError_t cudaMemcpyPeer(void* dest, int dest_device, const void* source, int source_device,
                           size_t bytes) {
  return runtime_call([&] {
    for (const int ordinal : {dest_device, source_device}) Stream::drain(Device::at(ordinal));
    check(cudaMemcpy(dest, source, bytes, cudaMemcpyDeviceToDevice));
  });
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* box) {
  return copy_box(box, box != nullptr ? box->kind : cudaMemcpyDefault, nullptr, true);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* box, cudaStream_t stream) {
  return copy_box(box, box != nullptr ? box->kind : cudaMemcpyDefault, stream, false);
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* box) {
  return runtime_call([&] {
    for (const int ordinal : {out(box).dstDevice, box->srcDevice})
      Stream::drain(Device::at(ordinal));
    check(copy_box(box, cudaMemcpyDeviceToDevice, nullptr, true));
  });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* box, cudaStream_t stream) {
  return copy_box(box, cudaMemcpyDeviceToDevice, stream, false);
}

// CUDA waits only if the memory is the host's, but here the host can reach any.
cudaError_t cudaMemset3D(cudaPitchedPtr box, int value, cudaExtent extent) {
  return runtime_call([&] { fill_box(box, value, extent, nullptr).wait(); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr box, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return runtime_call([&] { fill_box(box, value, extent, stream); });
}

cudaError_t cudaMemset2D(void* dest, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset3D({dest, pitch, width, height}, value, {width, height, 1});
}

cudaError_t cudaMemset2DAsync(void* dest, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return cudaMemset3DAsync({dest, pitch, width, height}, value, {width, height, 1}, stream);
}

cudaError_t cudaMemset(void* dest, int value, size_t bytes) {
  return cudaMemset2D(dest, bytes, value, bytes, 1);
}

cudaError_t cudaMemsetAsync(void* dest, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(dest, bytes, value, bytes, 1, stream);
}

CUresult cuMemcpy(CUdeviceptr dest, CUdeviceptr source, size_t bytes) {
  return cuMemcpyHtoD(dest, pointer(source), bytes);
}
CUresult cuMemcpyDtoD(CUdeviceptr dest, CUdeviceptr source, size_t bytes) {
  return cuMemcpy(dest, source, bytes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dest, const void* source, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(dest, address_of(source), bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* dest, CUdeviceptr source, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(address_of(dest), source, bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dest, CUdeviceptr source, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(dest, source, bytes, stream);
}

CUresult cuMemsetD8(CUdeviceptr dest, unsigned char value, size_t count) {
  return driver_call([&] { fill(pointer(dest), value, count, nullptr).wait(); });
}

CUresult cuMemsetD32(CUdeviceptr dest, unsigned value, size_t count) {
  return driver_call([&] { fill(pointer(dest), value, count, nullptr).wait(); });
}

CUresult cuMemcpyHtoD(CUdeviceptr dest, const void* source, size_t bytes) {
  return driver_call([&] { check(cudaMemcpy(pointer(dest), source, bytes, cudaMemcpyDefault)); });
}

CUresult cuMemcpyDtoH(void* dest, CUdeviceptr source, size_t bytes) {
  return cuMemcpyHtoD(address_of(dest), pointer(source), bytes);
}

CUresult cuMemcpyAsync(CUdeviceptr dest, CUdeviceptr source, size_t bytes, CUstream stream) {
  return driver_call([&] {
    check(cudaMemcpyAsync(pointer(dest), pointer(source), bytes, cudaMemcpyDefault, stream));
  });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* plan, CUstream stream) {
  return driver_call([&] {
    require(plan != nullptr);
    const auto start = [](CUmemorytype type, const void* host, CUdeviceptr device) {
      require(type != CU_MEMORYTYPE_ARRAY, cudaErrorNotSupported);
      return pointer(type == CU_MEMORYTYPE_HOST ? address_of(host) : device);
    };
    char* dest = start(plan->dstMemoryType, plan->dstHost, plan->dstDevice);
    const char* source = start(plan->srcMemoryType, plan->srcHost, plan->srcDevice);
    check(cudaMemcpy2DAsync(dest + plan->dstY * plan->dstPitch + plan->dstXInBytes, plan->dstPitch,
                            source + plan->srcY * plan->srcPitch + plan->srcXInBytes,
                            plan->srcPitch, plan->WidthInBytes, plan->Height, cudaMemcpyDefault,
                            stream));
  });
}

CUresult cuMemsetD8Async(CUdeviceptr dest, unsigned char value, size_t count, CUstream stream) {
  return driver_call([&] { fill(pointer(dest), value, count, stream); });
}

CUresult cuMemsetD32Async(CUdeviceptr dest, unsigned value, size_t count, CUstream stream) {
  return driver_call([&] { fill(pointer(dest), value, count, stream); });
}
