// The calls of a Network, as transfers and the waits for them.
#include "net/am/am.h"

#include "net/am/driver.h"

namespace sundog::am {
namespace {

using shmem::Completion;

class TransferRequest final : public Network::Request {
 public:
  TransferRequest(Driver& driver, int pe, TransferPtr transfer)
      : driver_(driver), pe_(pe), transfer_(std::move(transfer)) {}
  ~TransferRequest() override {
    if (is_done()) return;
    driver_.lease()->recall([&](const Transfer& other) { return &other == transfer_.get(); });
  }

  int pe() const override { return pe_; }
  bool is_done() const override { return transfer_->is_done.load(std::memory_order_acquire); }
  std::size_t bytes_sent() const override { return transfer_->bytes_sent; }

 private:
  Driver& driver_;
  int pe_;
  TransferPtr transfer_;
};

class MessageNetwork final : public Network {
 public:
  MessageNetwork(const Options& options, const arch::Cpu& cpu, LocalMemory& local_memory,
                 const Worker::Factory& make_worker)
      : Network(cpu),
        local_memory_(local_memory),
        driver_(options, cpu, local_memory, make_worker),
        address_(driver_.lease()->worker().address()) {}

  void leave() noexcept override { driver_.leave(); }

  std::string address() const override { return address_; }

  void introduce(std::vector<std::string> addresses, Network::Listener& listener) override {
    driver_.lease()->introduce(std::move(addresses), listener);
    driver_.start();
    is_introduced_.store(true, std::memory_order_release);
  }

  void put(int pe, RemoteAddress dest, const void* source, std::size_t bytes,
           Completion when) override {
    put(pe, dest, source, rma::Strides{0, 0, bytes, 1}, when);
  }

  void get(int pe, void* dest, RemoteAddress source, std::size_t bytes, Completion when) override {
    get(pe, dest, source, rma::Strides{0, 0, bytes, 1}, when);
  }

  void put(int pe, RemoteAddress dest, const void* source, const rma::Strides& strides,
           Completion when) override {
    if (strides.is_empty()) return;
    const Blocks local = blocks_at(source, strides.source, strides.width, strides.count);
    run(pe, transfer_of(Kind::kPut, local, dest, strides.dest), when);
  }

  void get(int pe, void* dest, RemoteAddress source, const rma::Strides& strides,
           Completion when) override {
    if (strides.is_empty()) return;
    const Blocks local = blocks_at(dest, strides.dest, strides.width, strides.count);
    run(pe, transfer_of(Kind::kGet, local, source, strides.source), when);
  }

  void put_signal(int pe, RemoteAddress dest, const void* source, std::size_t bytes,
                  RemoteAddress word, const rma::Atomic& signal, Completion when) override {
    const TransferPtr transfer = transfer_of(Kind::kPut, blocks_at(source, 0, bytes, 1), dest);
    run(pe, with_atomic(transfer, word, signal), when);
  }

  void post(int pe, RemoteAddress word, const rma::Atomic& atomic) override {
    put_signal(pe, {}, nullptr, 0, word, atomic, shmem::kOnQuiet);
  }

  std::uint64_t fetch(int pe, RemoteAddress word, const rma::Atomic& atomic) override {
    const TransferPtr transfer = transfer_of(Kind::kFetch, {});
    transfer->local = {reinterpret_cast<char*>(&transfer->old_value), 0, atomic.width};
    run(pe, with_atomic(transfer, word, atomic), shmem::kOnReturn);
    return transfer->old_value;
  }

  void fetch_into(int pe, void* dest, RemoteAddress word, const rma::Atomic& atomic) override {
    const TransferPtr transfer = transfer_of(Kind::kFetch, blocks_at(dest, 0, atomic.width, 1));
    run(pe, with_atomic(transfer, word, atomic), shmem::kOnQuiet);
  }

  void quiet() override {
    const auto flushes = driver_.lease()->flush();
    for (const auto& [pe, flush] : flushes) await(pe, *flush);
  }

  void recall() noexcept override { recall_with(nullptr); }

  std::unique_ptr<Request> send(int pe, std::uint64_t tag, const void* source, std::size_t bytes,
                                Where where) override {
    const TransferPtr transfer = message_of(tag, source, bytes, where);
    transfer->bytes_sent = bytes;
    auto request = std::make_unique<TransferRequest>(driver_, pe, transfer);
    driver_.lease()->start(pe, transfer);
    return request;
  }

  std::unique_ptr<Request> receive(int pe, std::uint64_t tag, void* dest, std::size_t bytes,
                                   Where where) override {
    const TransferPtr transfer = message_of(tag, dest, bytes, where);
    auto request = std::make_unique<TransferRequest>(driver_, pe, transfer);
    driver_.lease()->receive(pe, transfer);
    return request;
  }

  void notify(int pe, std::string_view notice) noexcept override {
    driver_.lease()->notify(pe, notice.substr(0, kLongestNotice));
  }

  void watch(int pe) override { driver_.lease()->watch(pe); }
  Traffic traffic() override { return driver_.lease()->traffic(); }

  // Early messages must stay with the worker until their senders can be answered.
  void poll() noexcept override {
    if (is_introduced_.load(std::memory_order_acquire)) driver_.poll();
  }

  void assign(ProgressHook hook) override { driver_.assign(std::move(hook)); }

 private:
  Blocks blocks_at(const void* first, std::ptrdiff_t stride, std::size_t width, std::size_t count,
                   Where where = Where::kAnywhere) const {
    const bool is_on_gpu =
        where == Where::kAnywhere && width != 0 && local_memory_.is_on_gpu(first);
    return {static_cast<char*>(const_cast<void*>(first)), stride, width, count, is_on_gpu};
  }

  static TransferPtr transfer_of(Kind kind, Blocks local, RemoteAddress place = {},
                                 std::ptrdiff_t remote_stride = 0) {
    // Blocks with no gaps on either side are one.
    if (local.stride == remote_stride && local.stride == static_cast<std::ptrdiff_t>(local.width)) {
      local = local.part(0, local.bytes());
    }
    auto transfer = std::make_shared<Transfer>();
    transfer->local = local;
    transfer->header.kind = kind;
    transfer->header.name = place.segment;
    transfer->header.offset = place.offset;
    transfer->header.stride = remote_stride;
    return transfer;
  }

  static const TransferPtr& with_atomic(const TransferPtr& transfer, RemoteAddress place,
                                        const rma::Atomic& atomic) {
    transfer->header.flags = kHasAtomic;
    transfer->header.word = {place.offset, atomic.value,  atomic.expected, place.segment,
                             atomic.width, atomic.access, atomic.update,   0};
    return transfer;
  }

  TransferPtr message_of(std::uint64_t tag, const void* data, std::size_t bytes,
                         Where where) const {
    TransferPtr transfer = transfer_of(Kind::kMessage, blocks_at(data, 0, bytes, 1, where));
    transfer->header.name = tag;
    return transfer;
  }

  // A caller that has run far ahead waits even for an operation that it need not wait for.
  void run(int pe, const TransferPtr& transfer, Completion when) {
    transfer->awaits_quiet = when == shmem::kOnQuiet;
    {
      const Driver::Lease engine(driver_);
      engine->start(pe, transfer);
      if (when == shmem::kOnQuiet && !engine->has_long_queue(pe)) return;
    }
    await(pe, *transfer);
  }

  void await(int pe, const Transfer& transfer) {
    try {
      wait(pe, [&] { return transfer.is_done.load(std::memory_order_acquire); });
    } catch (...) {
      recall_with(&transfer);
      throw;
    }
  }

  void recall_with(const Transfer* also) {
    driver_.lease()->recall(
        [&](const Transfer& transfer) { return transfer.awaits_quiet || &transfer == also; });
  }

  LocalMemory& local_memory_;
  Driver driver_;
  const std::string address_;
  std::atomic<bool> is_introduced_ = false;
};

}  // namespace

std::unique_ptr<Network> open(const Network::Options& options, const arch::Cpu& cpu,
                              Network::LocalMemory& local_memory,
                              const Worker::Factory& make_worker) {
  return std::make_unique<MessageNetwork>(options, cpu, local_memory, make_worker);
}

}  // namespace sundog::am
