#include "net/am/engine.h"

#include <algorithm>
#include <thread>

#include "base/error.h"

namespace sundog::am {
namespace {

using namespace std::chrono_literals;
using Loss = Network::Loss;

constexpr Clock::duration kLongestTick = 250ms;
// A live peer takes what it is sent at once, so only a stopped or cut-off one needs this long.
constexpr Clock::duration kRecallPatience = 1s;
constexpr Clock::duration kClosePatience = 2s;

Clock::duration tick_for(Clock::duration silence) {
  return silence == 0s ? kLongestTick : std::clamp<Clock::duration>(silence / 8, 1ms, kLongestTick);
}

}  // namespace

Engine::Engine(const Network::Options& options, Network::LocalMemory& local_memory,
               const Worker::Factory& make_worker)
    : options_(options),
      local_memory_(local_memory),
      tick_(tick_for(options.silence)),
      worker_(make_worker(*this)) {}

void Engine::introduce(std::vector<std::string> addresses, Network::Listener& listener) {
  if (!links_.empty() || std::ssize(addresses) != options_.size) {
    fail(Cause::kUsage, "a network of {} PEs was introduced twice, or to {}", options_.size,
         addresses.size());
  }
  listener_ = &listener;
  addresses_ = std::move(addresses);
  links_.resize(options_.size);
}

Link& Engine::link_to(int pe) {
  std::unique_ptr<Link>& link = links_.at(pe);
  if (link == nullptr) {
    link = std::make_unique<Link>();
    link->pe = pe;
    link->is_lost = is_closed_;
    open_.push_back(link.get());
  }
  return *link;
}

void Engine::mark_busy(Link& link) {
  if (!std::exchange(link.is_busy, true)) busy_.push_back(&link);
}

void Engine::watch(int pe) {
  Link& link = link_to(pe);
  link.is_watched = true;
  tend(link);
}

bool Engine::progress(Clock::time_point now) {
  const bool had_work = worker_->progress();
  if (now >= next_tick_) {
    next_tick_ = now + tick_;
    tick();
  }
  // To tend one link may make room for another, or mark it, so the list may grow meanwhile.
  const std::uint64_t before = traffic_.sent + traffic_.finished;
  for (std::size_t i = 0; i < busy_.size(); i++) tend(*busy_[i]);
  std::erase_if(busy_, [](Link* link) {
    link->is_busy =
        link->can_apply() || (!link->queue.empty() && !link->is_lost && !link->has_failed);
    return !link->is_busy;
  });
  return had_work || traffic_.sent + traffic_.finished != before;
}

// Does all that a link has waiting. It runs outside the worker's callbacks, which may not connect
// or close.
void Engine::tend(Link& link) {
  const bool is_wanted = !link.is_lost || (link.owed_answer == Kind::kFarewell && !link.must_close);
  if (link.endpoint == nullptr && is_wanted) {
    worker_->connect(link, addresses_[link.pe]);
    // The answer tells a peer that dies later from one that was never there.
    if (!link.has_answered) send(link, Kind::kPing);
  }
  guard(link, [&] {
    work_off(link);
    pump(link);
  });
  if (link.owed_answer) send(link, *std::exchange(link.owed_answer, std::nullopt));
  if (link.owes_ack && !link.is_lost) send(link, Kind::kAck);
  while (!link.flushes.empty() && link.flushes.begin()->first <= link.settled()) {
    link.flushes.extract(link.flushes.begin()).mapped()->check_done();
  }
  if (link.must_close) worker_->close(link);
  if (!link.queue.empty()) mark_busy(link);
}

// Silence is counted in ticks, so time for which this process was itself stopped does not count.
void Engine::tick() {
  for (Link* link : open_) {
    if (link->is_lost || !(link->is_watched || link->is_awaited() || link->silent_ticks > 1))
      continue;
    // The first tick is of any length, and the second sends the question.
    const int unanswered = ++link->silent_ticks - 2;
    if (unanswered == 0) send(*link, Kind::kPing);
    // A peer that is stopped, as in a debugger, is not lost. It is asked again, since only a
    // send can show that its host has gone.
    if (unanswered > 1 && worker_->is_host_up(*link)) {
      link->silent_ticks = 1;
    } else if (options_.silence != 0s && unanswered * tick_ >= options_.silence) {
      give_up_on(*link, fmt::format("it has not answered for {:g} s", options_.silence / 1.0s));
    }
  }
}

void Engine::lose(Link& link, Loss loss, const std::string& reason) {
  mark_busy(link);
  if (std::exchange(link.is_lost, true)) return;
  news_.emplace_back([this, pe = link.pe, loss, reason] { listener_->on_loss(pe, loss, reason); });
}

void Engine::give_up_on(Link& link, const std::string& reason) {
  link.must_close = true;
  lose(link, Loss::kSilent, reason);
}

void Engine::on_broken(int pe, const std::string& reason) noexcept {
  Link& link = *links_[pe];
  link.must_close = true;
  lose(link, link.has_answered ? Loss::kDied : Loss::kUnreachable, reason);
}

void Engine::report(int pe, const std::exception& thrown) {
  const auto* ours = dynamic_cast<const Error*>(&thrown);
  const Error error(ours != nullptr ? ours->cause() : Cause::kSystem, thrown.what());
  news_.emplace_back([this, pe, error] { listener_->on_error(pe, error); });
}

void Engine::fail_link(Link& link, const std::exception& thrown) {
  if (std::exchange(link.has_failed, true)) return;
  report(link.pe, thrown);
  if (!link.owed_answer) link.owed_answer = Kind::kPong;  // which carries kRefuses
  mark_busy(link);
}

OperationInFlight& Engine::new_operation(Link& link, OperationInFlight::Role role,
                                         const Header& header) {
  OperationInFlight& operation = operations_.emplace_front();
  operation.self = operations_.begin();
  operation.pe = link.pe;
  operation.role = role;
  operation.header = header;
  link.operations++;
  return operation;
}

void Engine::on_done(Worker::Task& task, bool succeeded) noexcept {
  auto& operation = static_cast<OperationInFlight&>(task);
  Link& link = *links_[operation.pe];
  link.operations--;
  if (operation.role == OperationInFlight::Role::kSend) {
    copied_bytes_ -= operation.copy_bytes;
  } else if (succeeded && !is_closed_) {
    guard(link, [&] { on_fetched(link, operation); });
  }
  if (operation.stalls && --link.stalls == 0) mark_busy(link);
  if (operation.transfer != nullptr) {
    operation.transfer->loans--;
    operation.transfer->check_done();
  }
  operations_.erase(operation.self);
}

// Returns whether it was over in time.
bool Engine::await(Clock::duration patience, const std::function<bool()>& is_over) {
  const Clock::time_point start = Clock::now();
  for (Clock::time_point now = start; !is_over(); now = Clock::now()) {
    if (now - start > patience) return false;
    if (!progress(now)) std::this_thread::sleep_for(std::min<Clock::duration>(now - start, 1ms));
  }
  return true;
}

// A worker cannot cancel a task, short of closing its connection. That is the last resort, since a
// failing world still has notices to send.
void Engine::recall(const std::function<bool(const Transfer&)>& is_chosen) {
  const auto mark = [&](const TransferPtr& transfer) {
    if (transfer != nullptr && is_chosen(*transfer)) transfer->is_recalled = true;
    return transfer != nullptr && transfer->is_recalled;
  };
  const auto mark_entry = [&](const auto& entry) { return mark(entry.second); };
  for (Link* link : open_) {
    traffic_.finished += link->queue.remove_if(mark);
    std::erase_if(link->offers, mark_entry);
    std::erase_if(link->receives, mark_entry);
    for (const auto& [position, reply] : link->pending_replies) mark(reply.transfer);
  }
  const auto is_recalled = [&](const OperationInFlight& operation) {
    return mark(operation.transfer);
  };
  for (const OperationInFlight& operation : operations_) is_recalled(operation);

  const auto is_returned = [&] { return std::ranges::none_of(operations_, is_recalled); };
  if (await(kRecallPatience, is_returned)) return;
  for (const OperationInFlight& operation : operations_) {
    if (is_recalled(operation)) give_up_on(*links_[operation.pe], "it stopped in mid-transfer");
  }
  await(kClosePatience, is_returned);
}

// Returns whether the peer has all that it can still take.
bool Engine::drain(Link& link) {
  if (link.is_lost || link.has_failed || link.is_refused) return true;
  if (link.endpoint == nullptr || !link.queue.empty()) return false;
  if (link.asked < link.issued && link.settled() < link.issued) ask_for_ack(link);
  return link.settled() == link.issued && link.operations == 0;
}

// Returns whether the link may be closed. The peer answers a goodbye before that, as an error on a
// connection may drop what has not yet been read there.
bool Engine::take_leave(Link& link) {
  if (link.is_lost) return link.must_close || link.operations == 0;
  if (!link.has_said_goodbye && link.endpoint != nullptr && drain(link)) {
    link.has_said_goodbye = true;
    send(link, Kind::kGoodbye);
  }
  return false;
}

// Takes a step on every link until it holds for all, or they make no headway.
void Engine::settle_all(bool (Engine::*step)(Link& link)) {
  const auto headway = [&] {
    std::uint64_t sum = 0;
    for (const Link* link : open_) sum += link->settled();
    return sum;
  };
  const auto holds_for_all = [&] {
    return std::ranges::count_if(open_, [&](Link* link) { return !(this->*step)(*link); }) == 0;
  };
  for (bool is_over = false; !is_over;) {
    const std::uint64_t before = headway();
    is_over = !await(kClosePatience, [&] { return holds_for_all() || headway() != before; }) ||
              holds_for_all();
  }
}

void Engine::close() {
  // A peer tells its whole node of a goodbye, so none may overtake a message to its neighbour.
  settle_all(&Engine::drain);
  settle_all(&Engine::take_leave);

  is_closed_ = true;
  for (Link* link : open_) {
    link->is_lost = link->must_close = true;
    tend(*link);
  }
  const auto is_at_rest = [&] { return operations_.empty() && !worker_->is_closing(); };
  await(kRecallPatience, is_at_rest);
  // UCX 1.13 aborts if a worker is destroyed while it owes a peer's handshake an answer.
  worker_->flush();
  await(kRecallPatience, is_at_rest);
}

}  // namespace sundog::am
