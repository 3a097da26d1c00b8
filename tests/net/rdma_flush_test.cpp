// What a network card writes to GPU memory must be flushed before anything tells of it. The real
// protocol runs here, on a worker that stands in for the card and a GPU that hides such writes.
#include <gtest/gtest.h>

#include <deque>
#include <mutex>

#include "net/am/am.h"

namespace sundog::test {
namespace {

constexpr std::size_t kBytes = 300'001;

// Data that the card writes shows only after a flush.
class FakeGpu final : public Network::LocalMemory {
 public:
  explicit FakeGpu(bool takes_rdma) : takes_rdma_(takes_rdma) {}

  std::string memory = std::string(kBytes + 15, '\0');
  std::string memory_at_signal;
  int rdma_writes = 0;

  void write_by_rdma(void* dest, std::string data) {
    rdma_writes++;
    unflushed_.emplace_back(static_cast<char*>(dest), std::move(data));
  }

  Location locate(RemoteAddress place, std::size_t /*bytes*/, rma::Access /*access*/) override {
    return {memory.data() + place.offset, true};
  }
  bool is_on_gpu(const void* address) override {
    return arch::address_of(address) - arch::address_of(memory.data()) < memory.size();
  }
  void copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) override {
    std::memcpy(dest, source, strides.width);
  }
  std::uint64_t perform_on_gpu(const rma::Atomic& /*atomic*/) override {
    memory_at_signal = memory;
    return 0;
  }
  bool is_open_to_rdma(const void* /*on_gpu*/) override { return takes_rdma_; }
  void flush_rdma_writes() override {
    for (const auto& [dest, data] : std::exchange(unflushed_, {})) data.copy(dest, data.size());
  }

 private:
  bool takes_rdma_;
  std::vector<std::pair<char*, std::string>> unflushed_;
};

struct Wire {
  struct Packet {
    std::string header;
    std::string data;
  };
  std::mutex mutex;
  std::deque<Packet> to[2];
};

// Every payload is fetched by its receiver.
class FakeCard final : public am::Worker, am::Worker::Rendezvous {
 public:
  FakeCard(Wire& wire, int pe, FakeGpu& gpu, Listener& listener)
      : wire_(wire), pe_(pe), gpu_(gpu), listener_(listener) {}

  Worker::Rendezvous* rendezvous() override { return this; }
  std::string address() const override { return "card"; }
  void connect(Connection& connection, const std::string& /*address*/) override {
    connection.endpoint = this;
  }
  void close(Connection& connection) override { connection.endpoint = nullptr; }

  void send(const Connection& connection, const am::Header& header, const void* data,
            std::size_t bytes, bool /*is_on_gpu*/, Task& task) override {
    const auto* first = static_cast<const char*>(data);
    {
      const std::lock_guard lock(wire_.mutex);
      wire_.to[connection.pe].push_back(
          {{reinterpret_cast<const char*>(&header), header.own_bytes()}, {first, first + bytes}});
    }
    listener_.on_done(task, true);
  }

  bool progress() override {
    std::unique_lock lock(wire_.mutex);
    if (wire_.to[pe_].empty()) return false;
    Wire::Packet& packet = arrived_.emplace_back(std::move(wire_.to[pe_].front()));
    wire_.to[pe_].pop_front();
    lock.unlock();
    listener_.on_message(packet.header,
                         {packet.data.data(), packet.data.size(), !packet.data.empty()});
    return true;
  }
  bool arm() override { return false; }
  int descriptor() const override { return -1; }

 private:
  bool reaches_gpu() const override { return true; }
  void fetch(const am::Payload& remote, void* dest, bool is_on_gpu, Task& task) override {
    if (is_on_gpu) {
      gpu_.write_by_rdma(dest, {remote.data, remote.bytes});
    } else {
      std::memcpy(dest, remote.data, remote.bytes);
    }
    listener_.on_done(task, true);
  }
  void decline(const am::Payload& /*remote*/) override {}

  Wire& wire_;
  int pe_;
  FakeGpu& gpu_;
  Listener& listener_;
  std::deque<Wire::Packet> arrived_;
};

struct GpuPe final : Network::Listener, arch::WaitHooks {
  GpuPe(Wire& wire, int pe, bool takes_rdma) : gpu(takes_rdma) {
    network =
        am::open({.pe = pe, .size = 2, .token = 1}, cpu, gpu, [&](am::Worker::Listener& engine) {
          return std::make_unique<FakeCard>(wire, pe, gpu, engine);
        });
    network->introduce({"card", "card"}, *this);
  }

  void on_notice(int /*pe*/, std::string_view /*notice*/) noexcept override {}
  void on_loss(int /*pe*/, Network::Loss /*loss*/, std::string_view /*reason*/) noexcept override {}
  void on_error(int /*pe*/, const Error& error) noexcept override { ADD_FAILURE() << error.what(); }

  bool has_gone(int /*pe*/) const override { return false; }
  std::unique_ptr<arch::WaitRecord> record_wait(
      int /*pe*/, std::chrono::steady_clock::time_point /*since*/) const override {
    return nullptr;
  }
  [[noreturn]] void fail_for_absence(int /*pe*/) const override {
    throw std::logic_error("a peer is absent");
  }
  [[noreturn]] void fail(const arch::Fault& /*fault*/) const override {
    throw std::logic_error("a fault");
  }

  arch::Cpu cpu{.hooks = this};
  FakeGpu gpu;
  std::unique_ptr<Network> network;
};

TEST(RdmaToAGpu, DataIsVisibleBeforeItsSignalAndBeforeAGetReturns) {
  for (const bool takes_rdma : {true, false}) {
    Wire wire;
    GpuPe origin(wire, 0, takes_rdma);
    GpuPe target(wire, 1, takes_rdma);
    const std::string data(kBytes, 'x');
    origin.network->put_signal(1, {0, 0}, data.data(), kBytes, {0, kBytes + 7},
                               {nullptr, 8, rma::Access::kStore, {}, 1}, shmem::kOnQuiet);
    origin.network->quiet();
    EXPECT_TRUE(target.gpu.memory_at_signal.starts_with(data));

    origin.network->get(1, origin.gpu.memory.data(), {0, 0}, kBytes, shmem::kOnReturn);
    EXPECT_TRUE(origin.gpu.memory.starts_with(data));
    EXPECT_EQ(target.gpu.rdma_writes != 0, takes_rdma);
    EXPECT_EQ(origin.gpu.rdma_writes != 0, takes_rdma);
  }
}

}  // namespace
}  // namespace sundog::test
