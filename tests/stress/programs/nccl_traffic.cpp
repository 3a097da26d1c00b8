// A unit of its own, since the NCCL checks' harness and NVSHMEM's use the same names.
#include "../../nccl/programs/model.h"
#include "traffic.h"

namespace checks {

[[noreturn]] void fail(const std::string& message);  // NVSHMEM's, which knows the step

// What the model needs of a harness.
void fail(const char* file, int line, const std::string& what) {
  fail(std::string(file) + ":" + std::to_string(line) + ": " + what);
}

void gives(const char* file, int line, ncclResult_t wanted, ncclResult_t result,
           std::initializer_list<const char*> /*texts*/) {
  if (result != wanted) fail(file, line, ncclGetLastError(nullptr));
}

ncclResult_t Rank::outcome(ncclResult_t result) const {
  if (result == ncclSuccess) OK(ncclCommGetAsyncError(comm, &result));
  return result;
}

}  // namespace checks

namespace stress {
namespace {

checks::Collective draw_collective(int ranks, Dice& dice) {
  checks::Collective call;
  call.kind = static_cast<checks::Kind>(dice.below(checks::kKinds));
  // The model keeps floats exact for up to 7 ranks.
  call.type = static_cast<ncclDataType_t>(dice.below(ranks <= 7 ? ncclNumTypes : ncclFloat16));
  call.count = dice.count(kMaxBytes / checks::width_of(call.type) / ranks);
  if (call.kind <= checks::kReduce) {
    call.op = static_cast<ncclRedOp_t>(dice.below(checks::kDeviceFactor + 1));
    if (ranks > 7 && call.op == ncclAvg) call.op = ncclSum;
  }
  call.in_place = dice.one_in(2);
  call.seed = dice.below(1 << 30);
  return call;
}

}  // namespace

// Outside a group, ranks meet their messages in one order, so none waits for a later one.
void nccl_traffic(ncclComm_t comm, Dice& dice) {
  static char* const memory = checks::device::allocate(checks::Rank::kMemoryBytes);
  checks::Rank self{.comm = comm, .memory = memory};
  OK(ncclCommUserRank(comm, &self.rank));
  OK(ncclCommCount(comm, &self.size));

  checks::Script script(self);
  const bool is_grouped = dice.one_in(2);
  for (int calls = 1 + dice.below(3); calls > 0; calls--) {
    if (!dice.one_in(3)) script.add(self, draw_collective(self.size, dice));
    for (int messages = dice.below(is_grouped ? 2 * self.size : 2); messages > 0; messages--) {
      const int sender = dice.below(self.size);
      const int receiver = dice.below(self.size);
      const std::size_t bytes = dice.count(kMaxBytes / 4);
      const unsigned seed = dice.below(1 << 30);
      if (sender == receiver && !is_grouped) continue;
      if (self.rank == sender) script.send(self, receiver, bytes, seed);
      if (self.rank == receiver) script.receive(self, sender, bytes, seed);
    }
  }
  is_grouped ? script.run_as_group() : script.run();
  OK(self.outcome(ncclSuccess));
}

}  // namespace stress
