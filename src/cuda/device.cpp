#include "cuda/device.h"

namespace sundog::cuda {

Device::Device(World& world, CUcontext context, bool may_trap) : world_(world), context_(context) {
  const ContextScope scope(context_);
  physical_ = &PhysicalGpu::of(context_);
  stream_ = std::make_unique<OwnStream>();
  status_page_ = std::make_unique<StatusPage>(*physical_);
  placement_ = find_placement(world_, *physical_);
  may_overlap_ = kernels().can_overlap() && !placement_.time_sliced && !domains().spans();
  has_given_up_ = physical_->allocate(sizeof(std::uint32_t));
  check(driver().cuMemsetD32Async(device_pointer(has_given_up_.get()), 0, 1, stream_->get()),
        "clear GPU memory");
  stream_->synchronize();
  device_status()->has_given_up = reinterpret_cast<std::uint32_t*>(has_given_up_.get());
  device_status()->trap = may_trap ? 1 : 0;
}

Device::~Device() {
  const ContextScope scope(context_);
  stream_.reset();
}

void Device::launch_by_address(CUfunction kernel, Grid grid, CUstream stream, void* argument,
                               Start start) {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = start == Start::kOverlapping ? 1 : 0;
  const CUlaunchConfig config{grid.blocks, 1, 1,      grid.threads, 1,
                              1,           0, stream, &overlap,     attributes};
  check(driver().cuLaunchKernelEx(&config, kernel, &argument, nullptr), "launch a kernel");
}

void Device::complete(CUstream stream) const {
  const CUresult result = driver().cuStreamSynchronize(stream);
  world_.monitor().check();
  check(result, "complete work on the GPU");
}

}  // namespace sundog::cuda
