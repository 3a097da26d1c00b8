#include "nccl/communicator.h"

#include "base/log.h"
#include "core/describe.h"
#include "runtime/start.h"
#include "sundog/version.h"

namespace sundog::nccl {
namespace {

std::mutex setup_end_mutex;

// The rendezvous serves every face, and speaks of PEs.
std::unique_ptr<World> meet_as_ranks(const World::Options& options) try {
  // A world of one meets nobody, but its rendezvous would wait for ever.
  if (options.size == 1) boot::meet(options.ticket, 0, 1, {}, options.settings.start_timeout);
  return runtime::make_world(options);
} catch (const Error& error) {
  std::string text = error.what();
  for (auto at = text.find("PE"); at != std::string::npos; at = text.find("PE", at + 1)) {
    if (at == 0 || text[at - 1] == ' ' || text[at - 1] == '(') text.replace(at, 2, "rank");
  }
  throw Error(error.cause(), text);
}

void record_failure(World& world, const Failure& failure, bool is_ours) {
  record(failure.message, is_ours && world.is_news(failure));
}

// A kernel's report may be found here before the watching thread looks.
std::optional<Failure> failure_of(World& world) {
  std::optional<World::Verdict> verdict = world.examine();
  if (!verdict) return std::nullopt;
  record_failure(world, verdict->failure, verdict->is_ours);
  return std::move(verdict->failure);
}

void throw_if_failed(World& world) {
  if (const auto failure = failure_of(world)) throw Reported(failure->cause, failure->message);
}

}  // namespace

Communicator::Communicator(cuda::Context context, std::optional<bool> blocks)
    : context_(context), blocks_(blocks.value_or(environment_.blocks)) {}

void Communicator::connect(const boot::Ticket& ticket, int rank, int size) {
  ticket_ = ticket;
  owned_world_ = meet_as_ranks({ticket, rank, size, environment_.settings, "rank", record_failure,
                                /*splits_teams=*/false});
  World& world = *owned_world_;
  try {
    const bool has_gpu = context_ != nullptr;
    if (!world.team().all(has_gpu) && !world.team().all(!has_gpu)) {
      fail(Cause::kUsage,
           "only some ranks have a GPU; give each one, or hide them from all with "
           "CUDA_VISIBLE_DEVICES=");
    }
    if (has_gpu) world.attach(cuda::make_executor(world, context_, /*may_trap=*/false));
    world.team().open_links();
  } catch (const std::exception&) {
    world.abandon();
    throw;
  }
  if (environment_.prints_version && rank == 0) {
    narrate(fmt::format("Sundog {}, with the API of NCCL {}.{}: {} ranks, {}",
                        SUNDOG_VERSION_STRING, NCCL_MAJOR, NCCL_MINOR, size,
                        context_ != nullptr ? "on GPUs" : "on CPUs"));
  }
  // Sequentially consistent with abandon(), so that one of the two sees the other.
  world_ = &world;
  if (is_abandoned_) world.abandon();
}

World& Communicator::idle_world() const {
  if (setups_ > 0) {
    fail(Cause::kUsage,
         "the communicator is still being set up; end the group, and poll ncclCommGetAsyncError "
         "until it no longer gives ncclInProgress");
  }
  if (world() == nullptr) fail(Cause::kUsage, "the communicator failed to start; abort it");
  return *world();
}

World& Communicator::usable_world() const {
  World& connected = idle_world();
  if (is_revoked_) fail(Cause::kUsage, "the communicator was revoked; split, shrink or destroy it");
  throw_if_failed(connected);
  return connected;
}

ncclResult_t Communicator::status() const {
  if (const std::lock_guard lock(setup_end_mutex); setups_ > 0) return ncclInProgress;
  if (setup_error_ != ncclSuccess || world() == nullptr) return setup_error_;
  const std::optional<Failure> failure = failure_of(*world());
  return failure ? code_of(failure->cause) : ncclSuccess;
}

void Communicator::end_setup(std::initializer_list<Communicator*> involved, ncclResult_t result) {
  const std::lock_guard lock(setup_end_mutex);
  for (Communicator* each : involved) {
    if (each == nullptr) continue;
    if (result != ncclSuccess && each->world() == nullptr) each->setup_error_ = result;
    each->setups_--;
  }
}

template <class Body>
void Communicator::failing_all(const char* name, Body body) {
  World& connected = *world();
  note({name});
  try {
    body(connected.team());
  } catch (const Error& error) {
    if (is_abandoned_) throw;
    const Failure failure = connected.failure_of(name, error);
    if (connected.declare(failure)) say(failure.message);
    throw_if_failed(connected);
    throw;
  }
}

void Communicator::run(const char* name, const coll::Call& call, Stream stream) {
  failing_all(name, [&](Team& team) {
    const coll::Algorithm algorithm =
        stream ? team.gpu()->run(through_windows(call), stream) : team.run(call);
    if (environment_.settings.verbose && team.rank() == 0) narrate_choice(name, call, algorithm);
  });
}

coll::Call Communicator::through_windows(const coll::Call& call) const {
  if (registrations_.empty()) return call;
  const auto locate = [&](const coll::Buffer& buffer, std::size_t bytes) {
    for (const auto& [handle, window] : registrations_) {
      if (!window) continue;
      if (const auto located = window->locate(buffer.address, bytes)) return *located;
    }
    return buffer;
  };
  coll::Call located = call;
  located.dest = locate(call.dest, call.dest_bytes(world()->team().view()));
  located.source = locate(call.source, call.source_bytes(world()->team().view()));
  return located.dest.stride != 0 && located.source.stride != 0 ? located : call;
}

void Communicator::exchange(std::span<const coll::Message> messages, Stream stream) {
  failing_all(messages.front().is_send ? "ncclSend" : "ncclRecv", [&](Team& team) {
    stream ? team.gpu()->exchange(messages, *stream) : team.exchange(messages);
  });
}

void Communicator::narrate_choice(const char* name, const coll::Call& call,
                                  coll::Algorithm algorithm) {
  if (!narrated_.emplace(call.kind, algorithm).second) return;
  const coll::Algorithm forced = environment_.settings.algorithm;
  std::string reason = world()->roster().spans()                  ? "the ranks are on several nodes"
                       : algorithm == coll::Algorithm::kTwoLevels ? "the GPUs lack peer-to-peer"
                       : algorithm == coll::Algorithm::kPackets   ? "it is small"
                       : call.scaling.kind != arch::Scaling::kNone
                           ? "it scales its data"
                           : "it is large, and all ranks map each other";
  if (algorithm == forced) {
    reason = fmt::format("{} says so", environment_.forced_by);
  } else if (forced != coll::Algorithm::kAuto) {
    reason += fmt::format(", and {} cannot do it", name_of(forced));
  }
  narrate(fmt::format("rank 0: {} of {} goes by {}, as {}", name, format_bytes(call.part_bytes()),
                      name_of(algorithm), reason));
}

void Communicator::revoke() {
  is_revoked_ = true;
  if (Executor* gpu = idle_world().executor()) gpu->abort();
}

void Communicator::abandon() {
  is_abandoned_ = true;
  if (World* connected = world_) connected->abandon();
}

}  // namespace sundog::nccl
