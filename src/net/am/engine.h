// The protocol of header.h: a link to each peer, and what is sent and received on it.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

#include "net/am/link.h"
#include "net/network.h"

namespace sundog::am {

using Clock = std::chrono::steady_clock;

// Carries out the protocol of header.h, for one thread at a time. Only recall() and close() wait.
class Engine final : private Worker::Listener {
 public:
  Engine(const Network::Options& options, Network::LocalMemory& local_memory,
         const Worker::Factory& make_worker);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  Worker& worker() { return *worker_; }
  void introduce(std::vector<std::string> addresses, Network::Listener& listener);

  // Queues any transfer but a receive.
  void start(int pe, const TransferPtr& transfer);
  void receive(int pe, const TransferPtr& transfer);
  bool has_long_queue(int pe) { return link_to(pe).queue.size() > kLongQueue; }
  // What a quiet must wait for, with the PE of each.
  std::vector<std::pair<int, TransferPtr>> flush();
  void notify(int pe, std::string_view notice);
  void watch(int pe);

  // Returns whether there was work.
  bool progress(Clock::time_point now);
  Clock::time_point next_tick() const { return next_tick_; }
  // Whether progress() is due even if nothing arrives.
  bool needs_progress() const {
    return !operations_.empty() || !news_.empty() || std::ranges::any_of(busy_, &Link::can_apply);
  }
  Network::Traffic traffic() const { return traffic_; }

  // Calls of the Listener, to be made without the lock.
  using News = std::vector<std::function<void()>>;
  void report(int pe, const std::exception& thrown);
  bool has_news() const { return !news_.empty(); }
  News take_news() { return std::exchange(news_, {}); }

  // Ends the chosen transfers, and returns once the worker has let go of their buffers.
  void recall(const std::function<bool(const Transfer&)>& is_chosen);
  void close();

 private:
  static constexpr std::size_t kLongQueue = 256;
  // Copies that wait to be sent, to all peers together.
  static constexpr std::size_t kMostCopiedBytes = 32 << 20;

  // engine.cpp: links, and their end.
  Link& link_to(int pe);
  void mark_busy(Link& link);
  void tend(Link& link);
  void tick();
  void lose(Link& link, Network::Loss loss, const std::string& reason);
  void give_up_on(Link& link, const std::string& reason);
  void fail_link(Link& link, const std::exception& thrown);
  bool drain(Link& link);
  bool take_leave(Link& link);
  void settle_all(bool (Engine::*step)(Link& link));
  bool await(Clock::duration patience, const std::function<bool()>& is_over);
  OperationInFlight& new_operation(Link& link, OperationInFlight::Role role, const Header& header);
  void on_done(Worker::Task& task, bool succeeded) noexcept override;
  void on_broken(int pe, const std::string& reason) noexcept override;

  // No exception may pass through the worker, and none belongs to the thread that happens to poll.
  template <class Work>
  void guard(Link& link, Work work) noexcept {
    try {
      work();
    } catch (const std::exception& thrown) {
      fail_link(link, thrown);
    }
  }

  // outgoing.cpp
  void enqueue(Link& link, const TransferPtr& transfer);
  void pump(Link& link);
  void cut_piece(Link& link, const TransferPtr& transfer);
  void cut_message(Link& link, const TransferPtr& transfer);
  void cut_flush(Link& link, const TransferPtr& transfer);
  void ask_for_ack(Link& link);
  void issue(Link& link, Header header, const Blocks& data, const TransferPtr& lender);
  void reply(Link& link, const Header& request, const Blocks& data, const TransferPtr& lender);
  void send(Link& link, const Header& header, const Blocks& data, const TransferPtr& lender,
            bool stalls = false);
  void send(Link& link, Kind kind);
  bool can_lend(const Blocks& blocks) const;
  std::size_t piece_bytes(const Blocks& blocks) const;
  void copy(void* dest, const void* source, const rma::Strides& strides, bool involves_gpu);

  // incoming.cpp
  bool on_message(std::string_view bytes, Payload payload) noexcept override;
  void take(Link& link, DeferredMessage deferred);
  void keep(DeferredMessage& deferred);
  void work_off(Link& link);
  void fetch_announced(Link& link, DeferredMessage& deferred);
  void fetch_in_place(Link& link, DeferredMessage& deferred, const Blocks& dest,
                      const TransferPtr& lender);
  void on_fetched(Link& link, OperationInFlight& operation);
  void apply(Link& link, DeferredMessage& deferred);
  void advance(Link& link, const Header& header);
  void finish_put(Link& link, const Header& header);
  void serve_pull(Link& link, const Header& header);
  void match(Link& link, const TransferPtr& receive, const DeferredMessage& message);
  PendingReply& pending_reply_of(Link& link, const Header& reply);
  void land(Link& link, const Header& reply);
  void unpack(const Blocks& dest, const char* data);

  const Network::Options options_;
  Network::LocalMemory& local_memory_;
  Network::Listener* listener_ = nullptr;
  std::vector<std::string> addresses_;
  Buffers buffers_;

  std::vector<std::unique_ptr<Link>> links_;  // by PE, and null until used
  std::vector<Link*> open_;
  std::vector<Link*> busy_;
  std::vector<Link*> dirty_;

  std::list<OperationInFlight> operations_;
  std::size_t copied_bytes_ = 0;
  Network::Traffic traffic_;
  News news_;
  Clock::duration tick_;
  Clock::time_point next_tick_;
  bool is_closed_ = false;

  // Last, as it may call back while it is destroyed.
  const std::unique_ptr<Worker> worker_;
  Worker::Rendezvous* const rendezvous_ = worker_->rendezvous();
};

}  // namespace sundog::am
