// A group's collectives and one-sided calls run in the order of their calls. A communicator's
// messages are one kernel, which runs beside the rest, since a peer may make the matching calls
// before or after its own collectives. On each GPU the group starts when all its streams have
// reached it, and they go on when all of it is complete.
#include "core/group_launch.h"

#include <algorithm>
#include <array>
#include <forward_list>
#include <functional>
#include <future>
#include <map>
#include <numeric>
#include <set>

namespace sundog {
namespace {

using Branch = StreamOrder::Branch;

// One rank's operations in a group: those on streams, or those on host buffers.
struct RankWork {
  Communicator* communicator;
  std::vector<void*> streams = {};           // the first one gets the kernels
  std::vector<const Operation*> calls = {};  // all but messages
  std::vector<const Operation*> collectives = {};
  std::vector<coll::Message> messages = {};
  const Operation* first_message = nullptr;

  std::optional<std::uint64_t> capture = {};
  void* collective_stream = nullptr;
  void* message_stream = nullptr;

  bool is_on_gpu() const { return !streams.empty(); }
  StreamOrder& order() const { return *communicator->order(); }
  bool shares_gpu(const RankWork& other) const {
    return order().context() == other.order().context();
  }
};

bool are_peers(const RankWork& one, const RankWork& other) {
  return one.communicator->world().id() == other.communicator->world().id();
}

std::vector<RankWork> by_rank(std::span<const Operation> operations) {
  std::vector<RankWork> all;
  for (const Operation& operation : operations) {
    const auto found = std::ranges::find_if(all, [&](const RankWork& work) {
      return work.communicator == operation.communicator.get() &&
             work.is_on_gpu() == operation.stream.has_value();
    });
    RankWork& work =
        found != all.end() ? *found : all.emplace_back(RankWork{operation.communicator.get()});
    if (operation.stream && std::ranges::count(work.streams, *operation.stream) == 0) {
      work.streams.push_back(*operation.stream);
    }
    if (const auto* message = std::get_if<coll::Message>(&operation.work)) {
      if (work.messages.empty()) {
        work.first_message = &operation;
        work.messages.reserve(operations.size());
      }
      work.messages.push_back(*message);
    } else {
      work.calls.push_back(&operation);
      if (std::holds_alternative<coll::Call>(operation.work))
        work.collectives.push_back(&operation);
    }
  }
  return all;
}

void check_own_messages(const Communicator& communicator, std::span<const coll::Message> messages) {
  int sends = 0;
  int receives = 0;
  for (const coll::Message& message : messages) {
    if (message.peer == communicator.world().pe()) (message.is_send ? sends : receives)++;
  }
  if (sends == receives) return;
  fail(Cause::kUsage,
       "this rank has {} sends to itself and {} receives from itself; put each such send in one "
       "group with its receive",
       sends, receives);
}

// The memory that an operation touches, as messages: a send reads, and a receive writes.
std::array<coll::Message, 2> accesses_of(const Operation& operation) {
  if (const auto* message = std::get_if<coll::Message>(&operation.work)) return {*message, {}};
  if (const auto* put = std::get_if<OneSidedCall>(&operation.work)) {
    return {
        {{const_cast<char*>(put->source.data()), put->source.size(), 0, true, -1, nullptr}, {}}};
  }
  const auto& call = std::get<coll::Call>(operation.work);
  const coll::TeamView& team = operation.communicator->world().team().view();
  return {
      {{call.source.address, call.sends(team) ? call.source_bytes(team) : 0, 0, true, -1, nullptr},
       {call.dest.address, call.receives(team) ? call.dest_bytes(team) : 0, 0, false, -1,
        nullptr}}};
}

// Whether one side writes what the other reads or writes.
bool conflicts(std::span<const coll::Message> one, std::span<const coll::Message> other) {
  const auto conflict = [](const coll::Message& a, const coll::Message& b) {
    return !(a.is_send && b.is_send) &&
           std::max(a.buffer, b.buffer) < std::min(a.buffer + a.bytes, b.buffer + b.bytes);
  };
  return std::ranges::find_first_of(one, other, conflict) != one.end();
}

bool conflicts(std::span<const coll::Message> messages, const Operation& other) {
  return conflicts(messages, accesses_of(other));
}

// Carries out an operation, which stands for all of `messages` if it is one.
void start(const Operation& operation, std::span<const coll::Message> messages, Stream stream,
           Queueing queueing = Queueing::kAlone) {
  Communicator& communicator = *operation.communicator;
  if (operation.launch_event != nullptr && communicator.order() != nullptr) {
    communicator.order()->record(operation.launch_event, stream.value_or(nullptr));
  }
  if (const auto* call = std::get_if<coll::Call>(&operation.work)) {
    communicator.run(operation.name, operation.site, *call, stream, queueing);
  } else if (const auto* one_sided = std::get_if<OneSidedCall>(&operation.work)) {
    communicator.run(operation.name, operation.site, *one_sided, stream, queueing);
  } else {
    communicator.exchange(operation.name, operation.site, messages, stream, queueing);
  }
}

Dependency dependency_of(const Operation& operation) {
  if (std::holds_alternative<coll::Call>(operation.work)) return Dependency::kCollective;
  return std::holds_alternative<coll::Message>(operation.work) ? Dependency::kMessages
                                                               : Dependency::kSignals;
}

GpuTeam& gpu_team_of(const Operation& operation) {
  return *operation.communicator->world().team().gpu();
}

void await_peers(const Operation& operation, void* stream) {
  gpu_team_of(operation).await_launches_of_peers(stream, dependency_of(operation));
}

// Errors are reported in the name of the operation that `body` last set.
template <class Body>
ErrorCode reporting(Reporter report, const Operation* current, Body body) noexcept {
  try {
    body(current);
    return 0;
  } catch (const std::exception& error) {
    return report(*current, error);
  }
}

// Where kernels can write ordinary host memory, a call's null stream may still have some that do.
void await_null_stream(const Communicator& communicator) {
  Gpu* gpu = communicator.world().gpu();
  if (gpu != nullptr && gpu->reaches_pageable_memory()) gpu->synchronize(nullptr);
}

// The common case, which needs no plan of streams and turns.
void launch_one(const Operation& operation) {
  Communicator& communicator = *operation.communicator;
  const auto* message = std::get_if<coll::Message>(&operation.work);
  const std::span messages(message, message != nullptr ? 1 : 0);
  check_own_messages(communicator, messages);
  if (!operation.stream) {
    await_null_stream(communicator);
    return start(operation, messages, {});
  }
  const Communicator::Busy busy(communicator);
  communicator.order()->begin(*operation.stream, message != nullptr);
  start(operation, messages, operation.stream);
  await_peers(operation, *operation.stream);
  communicator.order()->end(*operation.stream);
}

// The part of a group that is on host buffers. Its calls block, so each sequence gets a thread.
class HostLaunch {
 public:
  void add(const RankWork& work) {
    Sequence sequence;
    for (const Operation* call : work.calls) sequence.push_back({call, call, &work});
    if (work.first_message != nullptr) {
      const auto is_needed = [&](const Operation* call) { return conflicts(work.messages, *call); };
      if (std::ranges::any_of(work.calls, is_needed)) {
        const Operation* turn = std::max(work.first_message, work.calls.back());
        sequence.push_back({turn, work.first_message, &work});
      } else {
        add(Sequence{{work.first_message, work.first_message, &work}});
      }
    }
    if (!sequence.empty()) add(std::move(sequence));
  }

  std::vector<Task> tasks(Reporter report) const {
    std::vector<Task> tasks;
    for (const Sequence& sequence : sequences_) {
      tasks.emplace_back([&sequence, report] {
        return reporting(report, sequence[0].operation, [&](const Operation*& current) {
          for (const Step& step : sequence) {
            start(*(current = step.operation), step.work->messages, {});
          }
        });
      });
    }
    return tasks;
  }

 private:
  struct Step {
    const Operation* turn;  // the call of the group whose place it takes
    const Operation* operation;
    const RankWork* work;

    std::vector<coll::Message> accesses() const {
      if (operation == work->first_message) return work->messages;
      const std::array both = accesses_of(*operation);
      return {both.begin(), both.end()};
    }
  };
  using Sequence = std::vector<Step>;

  // Sequences of different communicators that share a buffer become one, in the order of calls.
  void add(Sequence sequence) {
    const auto absorb = [&](const Sequence& other) {
      if (std::ranges::find_first_of(sequence, other, are_dependent) == sequence.end())
        return false;
      sequence.insert(sequence.end(), other.begin(), other.end());
      return true;
    };
    std::erase_if(sequences_, absorb);
    std::ranges::stable_sort(sequence, {}, &Step::turn);
    sequences_.push_back(std::move(sequence));
  }

  static bool are_dependent(const Step& one, const Step& other) {
    return !are_peers(*one.work, *other.work) && conflicts(one.accesses(), other.accesses());
  }

  std::vector<Sequence> sequences_;
};

// The part of a group that is on streams.
class StreamLaunch {
 public:
  StreamLaunch(std::span<const Operation> operations, std::span<RankWork> ranks)
      : operations_(operations), ranks_(ranks) {}

  // A process's streams share a few hardware queues, and whatever waits for a kernel holds up its
  // queue. So no stream is made to wait for the group until all of its kernels are queued.
  void run(const Operation*& current) {
    std::forward_list<Communicator::Busy> busy;
    for (const RankWork& work : ranks_) busy.emplace_front(*work.communicator);
    for (RankWork& work : ranks_) find_capture(work);
    for (const RankWork& work : ranks_) merge_first_streams(work);
    for (const RankWork& work : ranks_) {
      for (void* stream : work.streams) work.order().join(origin_of(work), stream);
    }
    for (const RankWork& work : ranks_) {
      work.order().join(work.streams[0], origin_of(work));
      work.order().begin(work.streams[0], work.first_message != nullptr);
    }
    for (RankWork& work : ranks_) place_kernels(work);

    start_kernels(current);

    for (const RankWork& work : ranks_) {
      work.order().join(work.streams[0], work.collective_stream);
      work.order().join(work.streams[0], work.message_stream);
      work.order().end(work.streams[0]);
      work.order().join(origin_of(work), work.streams[0]);
    }
    for (const RankWork& work : ranks_) {
      for (void* stream : work.streams) work.order().join(stream, origin_of(work));
    }
  }

 private:
  struct Kernel {
    std::ptrdiff_t turn;  // the place in the group of the call that it goes with, or -1 for first
    const Operation* operation;
    const RankWork* work;
    void* stream;
  };

  using Latest = std::map<void*, const Kernel*>;  // by stream

  // A kernel that is queued behind one that waits holds up its hardware queue, and perhaps the very
  // kernel that is awaited. So the first kernel that need not be so queued goes next, if there is
  // one.
  static void advance_unblocked(std::span<Kernel> rest, const Latest& latest) {
    std::set<void*> blocked;
    for (const auto& [stream, kernel] : latest) {
      const Operation& call = *kernel->operation;
      if (!gpu_team_of(call).have_peers_launched(dependency_of(call))) blocked.insert(stream);
    }
    const auto next = std::ranges::find_if(rest, [&](Kernel& each) {
      const auto must_precede = [&](const Kernel& earlier) {
        return earlier.stream == each.stream ||
               (!are_peers(*earlier.work, *each.work) && share_stream(*earlier.work, *each.work));
      };
      return !blocked.contains(each.stream) && std::none_of(rest.data(), &each, must_precede);
    });
    if (next != rest.end()) std::rotate(rest.begin(), next, next + 1);
  }

  // A thread with several ranks of a communicator waits only at the end, when it has launched all.
  void start_kernels(const Operation*& current) {
    std::ranges::stable_sort(kernels_, {}, &Kernel::turn);
    const bool has_signals =
        std::ranges::count(operations_, Dependency::kSignals, dependency_of) != 0;
    Latest latest;
    for (std::span rest(kernels_); !rest.empty(); rest = rest.subspan(1)) {
      if (has_signals) advance_unblocked(rest, latest);
      const Kernel& kernel = rest.front();
      const Kernel* const earlier = std::exchange(latest[kernel.stream], &kernel);
      const auto is_peer = [&](const RankWork& other) { return are_peers(*earlier->work, other); };
      if (earlier != nullptr && std::ranges::count_if(ranks_, is_peer) == 1) {
        await_peers(*earlier->operation, kernel.stream);
      }
      const bool is_alone = ranks_.size() == 1 && kernel.stream == kernels_.back().stream;
      start(*(current = kernel.operation), kernel.work->messages, kernel.stream,
            is_alone ? Queueing::kAlone : Queueing::kBesideOthers);
    }
    for (const auto& [stream, kernel] : latest) await_peers(*kernel->operation, stream);
  }

  // A lone stream needs no joining, and so no look.
  void find_capture(RankWork& work) const {
    if (ranks_.size() == 1 && work.streams.size() == 1) return;
    work.capture = work.order().capture_id(work.streams[0]);
    for (void* stream : work.streams) {
      if (work.order().capture_id(stream) == work.capture) continue;
      fail(Cause::kUsage,
           "a communicator's streams in this group are not all in one capture; capture all of them "
           "into one graph, or none");
    }
  }

  // Calls that named one stream keep their order, so their communicators must launch on one too.
  void merge_first_streams(const RankWork& work) const {
    for (const RankWork& earlier : std::span<const RankWork>(ranks_.data(), &work)) {
      void* const own = work.streams[0];
      void* const theirs = earlier.streams[0];
      if (own == theirs || !work.shares_gpu(earlier) ||
          std::ranges::find_first_of(work.streams, earlier.streams) == work.streams.end()) {
        continue;
      }
      for (RankWork& other : ranks_) {
        if (other.streams[0] != own || !work.shares_gpu(other)) continue;
        other.streams.insert(other.streams.begin(), theirs);
      }
    }
  }

  // The stream through which the group's streams on one GPU, and in one capture, are joined.
  void* origin_of(const RankWork& work) const {
    const auto is_joined = [&](const RankWork& other) {
      return work.shares_gpu(other) && other.capture == work.capture;
    };
    return std::ranges::find_if(ranks_, is_joined)->streams[0];
  }

  // The null stream, whose other handle is 1, takes turns with all but non-blocking streams.
  static bool share_stream(const RankWork& one, const RankWork& other) {
    const auto is_null = [](const void* stream) { return arch::address_of(stream) <= 1; };
    return one.shares_gpu(other) && (one.streams[0] == other.streams[0] ||
                                     is_null(one.streams[0]) || is_null(other.streams[0]));
  }

  std::ptrdiff_t place_of(const Operation* operation) const {
    return operation - operations_.data();
  }

  // Ranks of one communicator need each other's kernels, so these are queued together, each on a
  // stream of its own.
  void place_kernels(RankWork& work) {
    const bool is_taken = std::any_of(ranks_.data(), &work, [&](const RankWork& other) {
      return are_peers(work, other) && share_stream(work, other);
    });
    work.collective_stream = work.message_stream = work.streams[0];
    if (is_taken) work.collective_stream = work.order().fork(work.streams[0], Branch::kCollectives);

    std::vector<std::ptrdiff_t> turns;
    for (std::size_t number = 0; const Operation* call : work.calls) {
      const bool is_collective = dependency_of(*call) == Dependency::kCollective;
      turns.push_back(is_collective ? turn_of_collective(work, number++) : place_of(call));
    }
    // A one-sided call goes early with a collective that follows it.
    std::inclusive_scan(turns.rbegin(), turns.rend(), turns.rbegin(), std::ranges::min);
    for (std::size_t i = 0; i < turns.size(); i++) {
      kernels_.push_back({turns[i], work.calls[i], &work, work.collective_stream});
    }
    if (work.first_message != nullptr) place_messages(work, turns.empty() ? -1 : turns.back());
  }

  // The place of the first call that any rank makes of this collective.
  std::ptrdiff_t turn_of_collective(const RankWork& work, std::size_t number) const {
    std::ptrdiff_t turn = std::ssize(operations_);
    for (const RankWork& other : ranks_) {
      if (!are_peers(work, other) || number >= other.collectives.size()) continue;
      turn = std::min(turn, place_of(other.collectives[number]));
    }
    return turn;
  }

  // Messages that share a buffer with another kernel of their stream cannot run beside it. They
  // then go where the first of them was called; or, if it is their communicator's, after its
  // collectives.
  void place_messages(RankWork& work, std::ptrdiff_t last_collective) {
    bool is_alone = work.calls.empty();
    const bool follows_collectives = std::ranges::any_of(
        work.calls, [&](const Operation* call) { return conflicts(work.messages, *call); });
    bool is_dependent = follows_collectives;
    for (const RankWork& other : ranks_) {
      if (&other == &work || !share_stream(work, other)) continue;
      is_alone = false;
      is_dependent |= std::ranges::any_of(operations_, [&](const Operation& operation) {
        return operation.communicator.get() == other.communicator &&
               conflicts(work.messages, operation);
      });
    }
    std::ptrdiff_t turn = -1;
    if (is_dependent) {
      work.message_stream = work.collective_stream;
      turn = std::max(place_of(work.first_message), follows_collectives ? last_collective : -1);
    } else if (!is_alone) {
      work.message_stream = work.order().fork(work.streams[0], Branch::kMessages);
    }
    kernels_.push_back({turn, work.first_message, &work, work.message_stream});
  }

  std::span<const Operation> operations_;
  std::span<RankWork> ranks_;
  std::vector<Kernel> kernels_;
};

}  // namespace

ErrorCode launch(std::span<const Operation> operations, Reporter report) {
  if (operations.empty()) return 0;
  if (operations.size() == 1) {
    return reporting(report, operations.data(), [](const Operation* only) { launch_one(*only); });
  }
  std::vector<RankWork> ranks = by_rank(operations);
  const auto first_on_host =
      std::stable_partition(ranks.begin(), ranks.end(), std::mem_fn(&RankWork::is_on_gpu));
  HostLaunch on_host;
  const ErrorCode result = reporting(report, operations.data(), [&](const Operation*& current) {
    for (const RankWork& work : ranks) {
      if (work.first_message == nullptr) continue;
      current = work.first_message;
      check_own_messages(*work.communicator, work.messages);
    }
    for (const RankWork& work : std::span(first_on_host, ranks.end())) {
      await_null_stream(*work.communicator);
      on_host.add(work);
    }
    StreamLaunch(operations, {ranks.begin(), first_on_host}).run(current);
  });
  return result != 0 ? result : run_together(on_host.tasks(report));
}

ErrorCode run_together(const std::vector<Task>& tasks) {
  if (tasks.size() == 1) return tasks[0]();
  std::vector<std::future<ErrorCode>> futures;
  futures.reserve(tasks.size());
  for (const Task& task : tasks) futures.push_back(std::async(std::launch::async, task));
  ErrorCode result = 0;
  for (auto& future : futures) {
    if (const ErrorCode own = future.get(); result == 0) result = own;
  }
  return result;
}

}  // namespace sundog
