#include "cuda/halo_launcher.h"

#include "cuda/sizing.h"

namespace sundog::cuda {
namespace {

class HaloLauncher final : public halo::Launcher {
 public:
  HaloLauncher(const Device& device, StreamWaits* stream_waits, bool waits_in_stream)
      : device_(device),
        stream_waits_(stream_waits),
        word_(waits_in_stream ? stream_waits->take_word() : nullptr) {}

  int wait_word() const override { return word_ ? *word_ : WaitWords::kNone; }

  std::uint32_t* ticket_of(int pe, int wait_word) const override {
    return &word_of(pe, wait_word)->ticket;
  }

  std::optional<CudaMemory> find_memory(const void* address) const override {
    const ContextScope scope(device_.context());
    return find_cuda_memory(address);
  }

  bool is_capturing(void* stream) const override {
    const ContextScope scope(device_.context());
    return capture_of(static_cast<CUstream>(stream)).has_value();
  }

  // A small exchange of symmetric fields is one kernel, in which one warp waits.
  void launch(const halo::View& view, const halo::Fields& fields, halo::Part part,
              void* queue) const override {
    const ContextScope scope(device_.context());
    auto* const stream = static_cast<CUstream>(queue);
    HaloLaunch launch{device_.kernel_context(), view, fields};
    launch.awaits = part != halo::Part::kBegin;
    if (word_ && launch.awaits) launch.hold = word_of(device_.world().pe(), *word_);
    const auto grid_for = [&](int tiles) {
      return halo_grid(device_.placement(), tiles * view.fields);
    };
    const Kernels& kernels = device_.kernels();
    constexpr Device::Grid kOneWarp{.threads = 32};

    order_->begin(stream, /*has_messages=*/true);
    if (part == halo::Part::kEnd) {
      device_.enqueue(kernels.halo_await, kOneWarp, stream, launch);
    } else {
      Device::Grid grid = grid_for(fields.are_symmetric ? view.tile_count : view.first_incoming);
      grid.blocks++;
      device_.enqueue(kernels.halo_send, grid, stream, launch);
    }
    if (std::exchange(launch.hold, nullptr) != nullptr) {
      stream_waits_->enqueue_wait(*word_, stream);
      Device::launch(kernels.halo_await, kOneWarp, stream, launch);
    }
    if (launch.awaits && view.must_unpack(fields)) {
      device_.enqueue(kernels.halo_unpack, grid_for(view.tile_count - view.first_incoming), stream,
                      launch);
    }
    order_->end(stream);
  }

 private:
  WaitWord* word_of(int pe, int index) const {
    return stream_waits_->on_gpu(device_.domains().slot_of(pe), index);
  }

  const Device& device_;
  StreamWaits* const stream_waits_;
  const std::shared_ptr<const int> word_;
  const std::unique_ptr<StreamOrder> order_ = device_.make_stream_order(/*orders_graphs=*/true);
};

}  // namespace

std::unique_ptr<halo::Launcher> make_halo_launcher(const Device& device, StreamWaits* stream_waits,
                                                   bool waits_in_stream) {
  return std::make_unique<HaloLauncher>(device, stream_waits, waits_in_stream);
}

}  // namespace sundog::cuda
