#pragma once

#include "cuda/device.h"
#include "cuda/ring_server.h"

namespace sundog::cuda {

class CudaGateway final : public Gateway {
 public:
  // Collective.
  CudaGateway(const Device& device, Executor& executor);
  CudaGateway(const CudaGateway&) = delete;
  CudaGateway& operator=(const CudaGateway&) = delete;
  ~CudaGateway() override;

  RingServer& server() { return server_; }

  bool is_on_gpu(const void* address) override;
  void copy(void* dest, const void* source, const rma::Strides& strides) override;
  std::uint64_t perform(const rma::Atomic& atomic) override;

  void serve(std::uint32_t heap) override { server_.set_heap(heap); }
  rma::Ring* ring() const override { return reinterpret_cast<rma::Ring*>(on_gpu_.get()); }
  rma::Reach reach() const override;
  void flush() override;

  void transfer(rma::Request::Kind kind, int pe, std::size_t offset, const void* own,
                const rma::Strides& strides, void* stream) override;
  void post(int pe, std::size_t offset, const rma::Atomic& atomic, void* stream) override;
  void quiet(void* stream) override;

 private:
  class Turn;
  void copy_in_one(void* dest, const void* source, const rma::Strides& strides, bool is_to_gpu);
  void complete() const;
  void enqueue(const RequestLaunch& launch, void* stream) const;

  const Device& device_;
  Executor& executor_;
  Network& network_;

  Pinned slots_;
  GpuBuffer on_gpu_;  // the ring, and then the table of the PEs' slots
  RingServer server_;

  // The driver passes pageable memory through buffers of its own, which a thread of the program
  // may hold while it waits for a kernel that waits for us.
  std::mutex bounce_mutex_;
  Pinned bounce_;
  OwnStream stream_{OwnStream::kHighest};  // and so apart from the queues of most others
};

}  // namespace sundog::cuda
