#include "nccl/group.h"

#include <algorithm>
#include <future>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "boot/detached.h"

namespace sundog::nccl {
namespace {

constexpr std::size_t kUsualGroupSize = 16;

struct Group {
  int depth = 0;
  ncclResult_t error = ncclSuccess;
  std::vector<Setup> setups;
  std::vector<Operation> operations;
};

thread_local Group open_group;

// One thread may drive several ranks, which wait for each other: so each task gets a thread.
using Task = std::function<ncclResult_t()>;
ncclResult_t run_together(const std::vector<Task>& tasks) {
  if (tasks.size() == 1) return tasks[0]();
  std::vector<std::future<ncclResult_t>> futures;
  futures.reserve(tasks.size());
  for (const Task& task : tasks) futures.push_back(std::async(std::launch::async, task));
  ncclResult_t result = ncclSuccess;
  for (auto& future : futures) {
    if (const ncclResult_t own = future.get(); result == ncclSuccess) result = own;
  }
  return result;
}

void end(const Setup& setup, ncclResult_t result) {
  Communicator::end_setup({setup.parent.get(), setup.made.get()}, result);
}

// Several set-ups of one parent keep their order, as they all use its team.
ncclResult_t run_in_order(const std::vector<Setup>& setups) {
  ncclResult_t result = ncclSuccess;
  for (const Setup& setup : setups) {
    try {
      note({setup.name});
      if (result == ncclSuccess) setup.body();
    } catch (const std::exception& error) {
      result = report(setup.rank, setup.name, error);
    }
    end(setup, result);
  }
  return result;
}

ncclResult_t run_setups(const std::vector<Setup>& setups) {
  std::map<const Communicator*, std::vector<Setup>> chains;
  bool blocks = true;
  for (const Setup& setup : setups) {
    const Communicator* owner = setup.parent ? setup.parent.get() : setup.made.get();
    chains[owner].push_back(setup);
    blocks &= owner->blocks();
  }
  std::vector<Task> tasks;
  tasks.reserve(chains.size());
  for (auto& [owner, chain] : chains) {
    tasks.emplace_back([list = std::move(chain)] { return run_in_order(list); });
  }
  if (blocks) return run_together(tasks);
  for (const Task& task : tasks) boot::start_detached(task);
  return ncclInProgress;
}

// Sorts messages so that they may be cut into launches of any even length, and chains those of one
// pipe. All ranks sort by turn, sender and receiver, so the earliest message that is not complete
// is in the running launch at both its ends. A rank's messages to itself go first, in pairs.
std::vector<coll::Message> arrange(const std::vector<coll::Message>& messages, const World& world) {
  const int rank = world.pe();
  const auto pipe_of = [](const coll::Message& message) {
    return 2 * message.peer + (message.is_send ? 1 : 0);
  };
  std::vector<int> counts(std::size_t{2} * world.size());
  std::vector<std::tuple<bool, int, int, int, std::size_t>> order;
  order.reserve(messages.size());
  for (const coll::Message& message : messages) {
    const int peer = message.peer;
    order.emplace_back(peer != rank, counts[pipe_of(message)]++, message.is_send ? rank : peer,
                       message.is_send ? peer : rank, order.size());
  }
  const int receives = counts[std::size_t{2} * rank];
  const int sends = counts[std::size_t{2} * rank + 1];
  if (sends != receives) {
    fail(Cause::kUsage,
         "this rank has {} sends to itself and {} receives from itself; put each such send in one "
         "group with its receive",
         sends, receives);
  }
  std::ranges::sort(order);

  std::vector<int> latest(counts.size(), -1);
  std::vector<coll::Message> arranged;
  arranged.reserve(messages.size());
  for (const auto& place : order) {
    coll::Message message = messages[std::get<std::size_t>(place)];
    message.follows = std::exchange(latest[pipe_of(message)], arranged.size());
    arranged.push_back(message);
  }
  return arranged;
}

// A collective, or all of a communicator's messages, which go in one kernel on the first of their
// streams. There are no streams if the calling thread does the work.
struct Launch {
  const char* name;
  Communicator* communicator;
  std::vector<void*> streams;
  std::variant<coll::Call, std::vector<coll::Message>> work;
};

// One communicator's operations: its collectives in order, then its messages.
std::vector<Launch> plan(std::span<const Operation> batch) {
  std::vector<Launch> launches;
  std::vector<coll::Message> messages;
  Launch exchange{};
  for (const Operation& operation : batch) {
    const auto* call = std::get_if<coll::Call>(&operation.work);
    Launch& launch = call != nullptr ? launches.emplace_back() : exchange;
    launch.name = operation.name;
    launch.communicator = operation.communicator.get();
    if (operation.stream && std::ranges::count(launch.streams, *operation.stream) == 0) {
      launch.streams.push_back(*operation.stream);
    }
    if (call != nullptr) {
      launch.work = *call;
    } else {
      messages.reserve(batch.size());
      messages.push_back(std::get<coll::Message>(operation.work));
    }
  }
  if (!messages.empty()) {
    exchange.work = arrange(messages, *exchange.communicator->world());
    launches.push_back(std::move(exchange));
  }
  return launches;
}

GpuTeam& gpu_of(const Launch& launch) { return *launch.communicator->world()->team().gpu(); }

void check_streams_differ(const Launch& launch, std::span<const Launch* const> turn) {
  for (const Launch* other : turn) {
    if (other == &launch || other->streams[0] != launch.streams[0]) continue;
    if (!launch.communicator->shares_gpu_and_id_with(*other->communicator)) continue;
    fail(Cause::kUsage,
         "rank {} has the same GPU and stream, so each would wait for the other; give each rank a "
         "stream of its own",
         other->communicator->world()->pe());
  }
}

void start(const Launch& launch) {
  const Stream stream = launch.streams.empty() ? Stream() : launch.streams[0];
  for (std::size_t i = 1; i < launch.streams.size(); i++) {
    gpu_of(launch).follow(launch.streams[i]);
    gpu_of(launch).mark(launch.streams[i]);
  }
  if (stream) gpu_of(launch).follow(*stream);
  if (const auto* call = std::get_if<coll::Call>(&launch.work)) {
    launch.communicator->run(launch.name, *call, stream);
  } else {
    launch.communicator->exchange(std::get<std::vector<coll::Message>>(launch.work), stream);
  }
}

void finish(const Launch& launch) {
  for (std::size_t i = 0; i < launch.streams.size(); i++) {
    if (i > 0) gpu_of(launch).follow(launch.streams[i]);
    gpu_of(launch).mark(launch.streams[i]);
  }
}

// A process's streams share a few queues of the hardware, and whatever waits for a kernel holds up
// its queue. One thread's ranks need each other's kernels, so all those of a turn go first.
ncclResult_t run_in_turns(std::span<const std::vector<Launch>> plans) noexcept {
  const Launch* current = nullptr;
  try {
    for (std::size_t i = 0;; i++) {
      std::vector<const Launch*> turn;
      for (const std::vector<Launch>& launches : plans) {
        if (i < launches.size()) turn.push_back(&launches[i]);
      }
      if (turn.empty()) return ncclSuccess;
      for (const Launch* launch : turn) check_streams_differ(*(current = launch), turn);
      for (const Launch* launch : turn) start(*(current = launch));
      for (const Launch* launch : turn) finish(*(current = launch));
    }
  } catch (const std::exception& error) {
    if (current == nullptr) return report(std::nullopt, "ncclGroupEnd", error);
    return report(current->communicator->world()->pe(), current->name, error);
  }
}

ncclResult_t run_operations(std::span<Operation> operations) {
  std::vector<std::vector<Launch>> on_gpu;
  std::vector<Task> on_host;
  // In the order of their first use, since kernels of several communicators may share a stream.
  while (!operations.empty()) {
    const Communicator* const communicator = operations[0].communicator.get();
    const bool is_on_gpu = operations[0].stream.has_value();
    const auto belongs = [&](const Operation& operation) {
      return operation.communicator.get() == communicator &&
             operation.stream.has_value() == is_on_gpu;
    };
    const auto rest = std::stable_partition(operations.begin(), operations.end(), belongs);
    std::vector<Launch> launches = plan({operations.begin(), rest});
    if (is_on_gpu) {
      on_gpu.push_back(std::move(launches));
    } else {
      on_host.emplace_back([list = std::move(launches)] { return run_in_turns({&list, 1}); });
    }
    operations = {rest, operations.end()};
  }
  const ncclResult_t result = run_in_turns(on_gpu);
  return result != ncclSuccess ? result : run_together(on_host);
}

// Nothing until the outermost group ends.
std::optional<Group> close_group() {
  if (open_group.depth == 0) fail(Cause::kUsage, "no group is open; call ncclGroupStart first");
  if (--open_group.depth > 0) return std::nullopt;
  return std::exchange(open_group, {});
}

ncclResult_t drop(const Group& group, ncclResult_t error) {
  for (const Setup& setup : group.setups) end(setup, error);
  return error;
}

}  // namespace

ncclResult_t submit(Setup setup) {
  if (setup.parent) setup.parent->begin_setup();
  if (setup.made) setup.made->begin_setup();
  if (open_group.depth == 0) return run_setups({std::move(setup)});
  open_group.setups.push_back(std::move(setup));
  return ncclSuccess;
}

ncclResult_t submit(Operation operation) {
  if (open_group.depth == 0) {
    const std::vector<Launch> launches = plan({&operation, 1});
    return run_in_turns({&launches, 1});
  }
  open_group.operations.reserve(kUsualGroupSize);
  open_group.operations.push_back(std::move(operation));
  return ncclSuccess;
}

ncclResult_t noted(ncclResult_t result) {
  if (open_group.depth > 0 && open_group.error == ncclSuccess) open_group.error = result;
  return result;
}

}  // namespace sundog::nccl

using namespace sundog;
using namespace sundog::nccl;

ncclResult_t ncclGroupStart() {
  open_group.depth++;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  return guarded(__func__, [] {
    std::optional<Group> group = close_group();
    if (!group) return ncclSuccess;
    const ncclResult_t result =
        group->error != ncclSuccess ? group->error : run_operations(group->operations);
    return result != ncclSuccess ? drop(*group, result) : run_setups(group->setups);
  });
}

ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t* /*info*/) {
  return noted(guarded(__func__, []() -> ncclResult_t {
    if (const std::optional<Group> group = close_group()) drop(*group, ncclInvalidUsage);
    fail(Cause::kUsage,
         "Sundog does not estimate times, and has dropped the group; time ncclGroupEnd instead");
  }));
}

SUNDOG_PROFILED(ncclGroupStart);
SUNDOG_PROFILED(ncclGroupEnd);
SUNDOG_PROFILED(ncclGroupSimulateEnd);
