// Joins a PE's GPU to the network. It hands the network its kernels' requests, and carries out on
// GPU memory the transfers and atomics that arrive from other nodes.
#pragma once

#include "cuda/device.h"
#include "cuda/proxy/fifo_consumer.h"

namespace sundog::cuda {

class CudaNetProxy final : public NetProxy {
 public:
  // Collective.
  CudaNetProxy(const Device& device, Gpu& gpu);
  CudaNetProxy(const CudaNetProxy&) = delete;
  CudaNetProxy& operator=(const CudaNetProxy&) = delete;
  ~CudaNetProxy() override;

  FifoConsumer& server() { return server_; }

  bool is_on_gpu(const void* address) override;
  void copy(void* dest, const void* source, const rma::Strides& strides) override;
  std::uint64_t perform(const rma::Atomic& atomic) override;
  bool is_open_to_rdma(const void* on_gpu) const override;
  void flush_rdma_writes() override;

  rma::ProxyFifo* fifo() const override { return reinterpret_cast<rma::ProxyFifo*>(on_gpu_.get()); }
  rma::SlotMap slot_map() const override;
  void flush() override;

  void transfer(rma::Request::Kind kind, int pe, rma::RemoteAddress target, const void* own,
                const rma::Strides& strides, void* stream) override;
  void post(int pe, rma::RemoteAddress target, const rma::Atomic& atomic, void* stream) override;
  void quiet(void* stream) override;

 private:
  class Turn;
  void copy_in_one(void* dest, const void* source, const rma::Strides& strides, bool is_to_gpu);
  void await(const std::function<bool()>& is_done) const;
  void complete() const;
  std::uint64_t update(const rma::Atomic& atomic);
  RdmaScope rdma_scope() const;
  void enqueue(rma::Request::Kind kind, int pe, rma::RemoteAddress target, char* buffer,
               const rma::Strides& strides, const rma::Atomic& atomic, void* stream) const;

  const Device& device_;
  Gpu& gpu_;
  Network& network_;

  Pinned slots_;
  GpuBuffer on_gpu_;  // the FIFO, and then the table of the PEs' slots
  GpuBuffer claims_;  // the inbox's
  std::uint32_t last_request_ = ~0U;
  FifoConsumer server_;

  // The driver passes pageable memory through buffers of its own, which a thread of the program
  // may hold while it waits for a kernel that waits for us.
  std::mutex bounce_mutex_;
  Pinned bounce_;
  OwnStream stream_{OwnStream::kHighest};  // and so apart from the queues of most others
  OwnStream inbox_stream_{OwnStream::kHighest};
};

}  // namespace sundog::cuda
