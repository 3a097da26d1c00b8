#include "core/communicator.h"

#include "base/log.h"
#include "bootstrap/socket.h"
#include "monitor/describe.h"

namespace sundog {

Communicator::Communicator(World& world, const Options& options)
    : world_(world),
      options_(options),
      one_sided_(world,
                 world.team().open_staging(options.max_blocks,
                                           OneSided::bytes_for(world.size(), options.signals))) {
  if (Gpu* gpu = world.gpu()) order_ = gpu->make_stream_order(options.orders_graphs);
}

std::optional<Failure> Communicator::failure() const {
  std::optional<Monitor::DecidedFailure> decided = world_.monitor().examine();
  if (!decided) return std::nullopt;
  if (decided->is_ours && world_.monitor().is_news(decided->failure)) say(decided->failure.message);
  return std::move(decided->failure);
}

void Communicator::throw_if_revoked() const {
  if (!world_.monitor().is_revoked()) return;
  fail(Cause::kUsage, "the communicator was revoked; split, shrink or destroy it");
}

void Communicator::throw_if_failed() const {
  if (const auto found = failure()) throw Reported(found->cause, found->message);
}

void Communicator::require_usable() const {
  throw_if_revoked();
  throw_if_failed();
  if (is_suspended_) fail(Cause::kUsage, "the communicator is suspended; resume it on every rank");
}

// Sequentially consistent with revoke(): either this sees the revocation, or that waits for this.
template <class Body>
auto Communicator::on_this_thread(Body body) {
  const Busy busy(*this);
  throw_if_revoked();
  return body();
}

template <class Body>
void Communicator::failing_all(Body body) {
  try {
    body(world_.team());
  } catch (const Error& error) {
    if (world_.monitor().is_abandoned() || world_.monitor().is_revoked()) throw;
    const Failure own = failure_in(world_.peers(), CallScope::current().name, error);
    if (world_.monitor().declare(own)) say(own.message);
    throw_if_failed();
    throw;
  }
}

template <class Body>
void Communicator::failing_all(const CallScope& call, Stream stream, Queueing queueing, Body body) {
  failing_all([&](Team& team) {
    timed_on_stream(
        call, world_.gpu(), stream, [&] { body(team); }, queueing);
  });
}

void Communicator::run(const char* name, CallSite site, const coll::Call& call, Stream stream,
                       Queueing queueing) {
  CallScope scope(world_.team().next_collective(name, 0, call, site));
  failing_all(scope, stream, queueing, [&](Team& team) {
    scope.plan = stream ? team.gpu()->run(through_windows(call), stream, queueing)
                        : on_this_thread([&] { return team.run(call); });
  });
  if (world_.settings().verbose && world_.pe() == 0) narrate_choice(call.kind, scope);
}

void Communicator::exchange(const char* name, CallSite site,
                            std::span<const coll::Message> messages, Stream stream,
                            Queueing queueing) {
  std::size_t bytes = 0;
  for (const coll::Message& message : messages) bytes += message.bytes;
  const CallScope scope({.name = name, .peers = &world_.peers(), .bytes = bytes, .site = site});
  for (const coll::Message& message : messages) scope.trace_message(message.peer, message.is_send);
  failing_all(scope, stream, queueing, [&](Team& team) {
    stream ? team.gpu()->exchange(messages, *stream, queueing)
           : on_this_thread([&] { team.exchange(messages); });
  });
}

void Communicator::run(const char* name, CallSite site, const OneSidedCall& call, Stream stream,
                       Queueing queueing) {
  const CallScope scope(
      {.name = name,
       .peers = &world_.peers(),
       .bytes = call.source.size(),
       .site = site,
       .only_waits_for = call.awaited != 0 ? std::optional(call.peer) : std::nullopt});
  failing_all(scope, stream, queueing,
              [&](Team& /*team*/) { on_this_thread([&] { one_sided_.run(call, stream); }); });
}

// Once for each kind of call and each plan.
void Communicator::narrate_choice(coll::Kind kind, const CallInfo& call) {
  if (!narrated_.emplace(kind, call.plan.algorithm, call.plan.reason).second) return;
  const std::string plan = describe(call.plan, world_.settings().algorithm, options_.forced_by);
  narrate(fmt::format("{}: {} of {} goes by {}", world_.peers().name_of(0), call.name,
                      format_bytes(call.bytes), plan));
}

void Communicator::use_in_collectives(const std::shared_ptr<const Window>& window) {
  if (window->segment() == nullptr || world_.gpu()->domains().spans()) return;
  world_.team().gpu()->expect_windows();
  windows_.insert(window);
}

void Communicator::stop_using(const std::shared_ptr<const Window>& window) {
  windows_.erase(window);
  if (order_) order_->synchronize();
}

void Communicator::change(const std::function<void()>& body) {
  std::exception_ptr refusal;
  failing_all([&](Team& /*team*/) {
    try {
      body();
    } catch (const Refusal&) {
      refusal = std::current_exception();
    }
  });
  if (refusal) std::rethrow_exception(refusal);
}

void Communicator::suspend() {
  if (is_suspended_)
    throw Refusal("the communicator is suspended already; resume it first", Cause::kUsage);
  if (order_) order_->synchronize();
  world_.team().synchronize();  // no peer's call uses this rank's memory any more
  if (GpuTeam* gpu = world_.team().gpu()) gpu->suspend();
  is_suspended_ = true;
  world_.team().synchronize();  // the memory is free once every rank has unmapped it
}

void Communicator::resume() {
  if (!is_suspended_)
    throw Refusal("the communicator is not suspended; resume it only once", Cause::kUsage);
  if (GpuTeam* gpu = world_.team().gpu()) gpu->resume();
  is_suspended_ = false;
  world_.team().synchronize();
}

coll::Call Communicator::through_windows(const coll::Call& call) const {
  if (windows_.empty() || !world_.team().gpu()->gains_by_windows()) return call;
  const auto locate = [&](const coll::Buffer& buffer, std::size_t bytes) {
    for (const auto& window : windows_) {
      if (const auto located = window->locate(buffer.address, bytes)) return *located;
    }
    return buffer;
  };
  coll::Call located = call;
  located.dest = locate(call.dest, call.dest_bytes(world_.team().view()));
  located.source = locate(call.source, call.source_bytes(world_.team().view()));
  return located.dest.stride != 0 && located.source.stride != 0 ? located : call;
}

void Communicator::await_calls_on_host(bootstrap::Deadline deadline) const {
  while (calls_on_host_ > 0 && bootstrap::nap(deadline)) {
  }
}

void Communicator::revoke() {
  world_.monitor().revoke();
  await_calls_on_host(bootstrap::Deadline::max());
}

void Communicator::abandon(bootstrap::Deadline deadline) {
  world_.monitor().abandon();
  await_calls_on_host(deadline);
}

}  // namespace sundog
