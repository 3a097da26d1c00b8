#include "api/nccl/group.h"

#include <map>
#include <utility>
#include <vector>

#include "api/nccl/handles.h"
#include "base/detached.h"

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

ncclResult_t launch_reporting(std::span<const Operation> operations) {
  const Reporter reporter = [](const Operation& failed, const std::exception& error) noexcept {
    return ErrorCode{report(failed.communicator->world().pe(), failed.name, error)};
  };
  return static_cast<ncclResult_t>(launch(operations, reporter));
}

void end(const Setup& setup, ncclResult_t result) {
  Comm::end_setup({setup.parent.get(), setup.made.get()}, result);
}

// Several set-ups of one parent keep their order, as they all use its team.
ncclResult_t run_in_order(const std::vector<Setup>& setups) {
  ncclResult_t result = ncclSuccess;
  for (const Setup& setup : setups) {
    try {
      const CallScope scope({setup.name});
      const Comm& owner = setup.parent ? *setup.parent : *setup.made;
      if (result == ncclSuccess) cuda::beside_captures(owner.context(), setup.body);
    } catch (const std::exception& error) {
      result = report(setup.rank, setup.name, error);
    }
    end(setup, result);
  }
  return result;
}

ncclResult_t run_setups(const std::vector<Setup>& setups) {
  std::map<const Comm*, std::vector<Setup>> chains;
  bool blocks = true;
  for (const Setup& setup : setups) {
    const Comm* owner = setup.parent ? setup.parent.get() : setup.made.get();
    if (setup.is_change) setup.parent->begin_change();
    chains[owner].push_back(setup);
    blocks &= owner->blocks();
  }
  std::vector<Task> tasks;
  tasks.reserve(chains.size());
  for (auto& [owner, chain] : chains) {
    tasks.emplace_back([list = std::move(chain)] { return run_in_order(list); });
  }
  if (blocks) return static_cast<ncclResult_t>(run_together(tasks));
  for (const Task& task : tasks) start_detached(task);
  return ncclInProgress;
}

// Nothing until the outermost group ends.
std::optional<Group> close_group() {
  if (open_group.depth == 0) fail(Cause::kUsage, "no group is open; call ncclGroupStart first");
  if (--open_group.depth > 0) return std::nullopt;
  return std::exchange(open_group, {});
}

ncclResult_t drop(const Group& group, ncclResult_t error) {
  for (const Setup& setup : group.setups) {
    if (!setup.is_change) end(setup, error);
  }
  return error;
}

}  // namespace

ncclResult_t submit(Setup setup) {
  if (setup.parent && !setup.is_change) setup.parent->begin_setup();
  if (setup.made) setup.made->begin_setup();
  if (open_group.depth == 0) return run_setups({std::move(setup)});
  open_group.setups.push_back(std::move(setup));
  return ncclSuccess;
}

ncclResult_t submit(Operation operation, const void* return_address) {
  if (operation.stream)
    operation.site = CallSite::of_queueing(return_address, operation.communicator->world().id());
  if (open_group.depth == 0) return launch_reporting({&operation, 1});
  open_group.operations.reserve(kUsualGroupSize);
  open_group.operations.push_back(std::move(operation));
  return ncclSuccess;
}

ncclResult_t submit_new(ncclComm_t& handle, Setup setup) {
  if (setup.made) handle = add_handle(setup.made);
  const ncclResult_t result = submit(std::move(setup));
  if (result != ncclSuccess && result != ncclInProgress) retire(std::exchange(handle, nullptr));
  return result;
}

ncclResult_t submit_change(const char* name, const std::shared_ptr<Comm>& communicator,
                           const std::function<void()>& body) {
  const auto change = [=] {
    const Comm::Abortable abortable(*communicator);
    try {
      communicator->connected()->change(body);
    } catch (const Refusal& refusal) {
      if (!communicator->blocks()) communicator->keep_refusal(code_of(refusal.cause()));
      throw;
    }
  };
  return submit(Setup{name, communicator->idle_world().pe(), nullptr, communicator, change,
                      /*is_change=*/true});
}

ncclResult_t record_group_error(ncclResult_t result) {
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
        group->error != ncclSuccess ? group->error : launch_reporting(group->operations);
    return result != ncclSuccess ? drop(*group, result) : run_setups(group->setups);
  });
}

ncclResult_t ncclGroupSimulateEnd(ncclSimInfo_t* /*info*/) {
  return record_group_error(guarded(__func__, []() -> ncclResult_t {
    if (const std::optional<Group> group = close_group()) drop(*group, ncclInvalidUsage);
    fail(Cause::kUsage,
         "Sundog does not estimate times, and has dropped the group; time ncclGroupEnd instead");
  }));
}

SUNDOG_PROFILED(ncclGroupStart);
SUNDOG_PROFILED(ncclGroupEnd);
SUNDOG_PROFILED(ncclGroupSimulateEnd);
