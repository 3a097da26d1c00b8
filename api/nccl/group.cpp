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
std::vector<coll::Message> arrange(const std::vector<coll::Message>& messages, int rank) {
  using PipeName = std::pair<int, bool>;
  std::map<PipeName, int> counts;
  std::multimap<std::tuple<bool, int, int, int>, coll::Message> sorted;
  for (const coll::Message& message : messages) {
    const int peer = message.peer;
    const int turn = counts[{peer, message.is_send}]++;
    sorted.emplace(std::tuple(peer != rank, turn, message.is_send ? rank : peer,
                              message.is_send ? peer : rank),
                   message);
  }
  if (counts[{rank, true}] != counts[{rank, false}]) {
    fail(Cause::kUsage,
         "this rank has {} sends to itself and {} receives from itself; put each such send in one "
         "group with its receive",
         counts[{rank, true}], counts[{rank, false}]);
  }

  std::map<PipeName, int> latest;
  std::vector<coll::Message> arranged;
  arranged.reserve(messages.size());
  for (auto [key, message] : sorted) {
    const int previous = std::exchange(latest[{message.peer, message.is_send}], arranged.size());
    if (std::get<1>(key) > 0) message.follows = previous;
    arranged.push_back(message);
  }
  return arranged;
}

// One communicator's operations: its collectives in order, then all of its messages at once.
ncclResult_t run_batch(std::span<const Operation> batch) noexcept {
  Communicator& communicator = *batch.front().communicator;
  const char* name = nullptr;
  try {
    std::vector<coll::Message> messages;
    std::vector<void*> streams;
    for (const Operation& operation : batch) {
      name = operation.name;
      if (const auto* call = std::get_if<coll::Call>(&operation.work)) {
        communicator.run(name, *call, operation.stream);
        continue;
      }
      messages.push_back(std::get<coll::Message>(operation.work));
      if (operation.stream && std::ranges::count(streams, *operation.stream) == 0)
        streams.push_back(*operation.stream);
    }
    if (messages.empty()) return ncclSuccess;
    messages = arrange(messages, communicator.world()->pe());

    // The messages go in one kernel, on the first of their streams, and the others join in round
    // it.
    const auto join_others = [&] {
      for (std::size_t i = 1; i < streams.size(); i++)
        communicator.world()->team().gpu()->join(streams[i]);
    };
    join_others();
    communicator.exchange(messages, streams.empty() ? Stream() : streams[0]);
    join_others();
    return ncclSuccess;
  } catch (const std::exception& error) {
    return report(communicator.world()->pe(), name, error);
  }
}

ncclResult_t run_operations(const std::vector<Operation>& operations) {
  // In the order of their first use, since kernels of several communicators may share a stream.
  std::vector<std::vector<Operation>> batches;
  for (const Operation& operation : operations) {
    const auto batch = std::ranges::find_if(batches, [&](const std::vector<Operation>& other) {
      return other[0].communicator == operation.communicator &&
             other[0].stream.has_value() == operation.stream.has_value();
    });
    (batch != batches.end() ? *batch : batches.emplace_back()).push_back(operation);
  }
  std::vector<Task> on_host;
  for (const std::vector<Operation>& batch : batches) {
    if (!batch[0].stream) {
      on_host.emplace_back([&batch] { return run_batch(batch); });
    } else if (const ncclResult_t result = run_batch(batch); result != ncclSuccess) {
      return result;
    }
  }
  return run_together(on_host);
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
  if (open_group.depth == 0) return run_batch({&operation, 1});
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
    const std::optional<Group> group = close_group();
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
