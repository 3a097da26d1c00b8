#include "check/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "base/log.h"
#include "base/per_process.h"
#include "check/modules.h"
#include "check/session.h"
#include "symbols/symbols.h"

namespace sundog::check {
namespace {

// One of the two in a race.
class Party {
 public:
  explicit Party(Access access)
      : access_(access),
        pe_(session().supply().pe_of(access.event())),
        table_(session().pe_state(pe_).sites),
        site_(site_of(access)) {}

  int pe() const { return pe_; }
  Manner manner() const { return site_.manner; }
  Runner runner() const { return site_.runner; }
  bool is(Manner::Role role) const { return manner().role == role; }
  bool writes() const { return access_.writes(); }

  // Cheaper than the line, and different wherever that is.
  std::uint64_t key() const { return std::uint64_t{Access::kSites} * pe_ + access_.site(); }
  std::string line() const {
    return source_line_of({table_.modules[site_.module].data(), site_.offset});
  }

  // "PE 1: nvshmem_int_g reads in a kernel at ring.cu:14"
  std::string description() const {
    const std::string deed = is(Manner::kProgram) ? (writes() ? "a store" : "a load")
                                                  : fmt::format("{} {}", site_.call.data(),
                                                                writes() ? "writes" : "reads");
    return fmt::format("PE {}: {}{} at {}", pe_, deed,
                       runner() == Runner::kKernel ? " in a kernel" : "", line());
  }

 private:
  Access access_;
  int pe_;
  const SiteTable& table_;
  const Site& site_;
};

std::string describe(const Location& place) {
  const char* const address = place.own_copy();
  if (const auto block = place.region->is_heap ? block_at(address) : std::nullopt) {
    return fmt::format("PE {}, at offset {} in the {} from {} at {}", place.pe(),
                       address - block->start, format_bytes(block->bytes), block->call,
                       source_line_of(instruction_before(block->return_address)));
  }
  if (const Variable variable = variable_at(file_offset_of(address)); !variable.name.empty()) {
    return fmt::format("PE {}, at offset {} in the {} of the variable {}", place.pe(),
                       variable.offset, format_bytes(variable.bytes), variable.name);
  }
  return fmt::format("PE {}, at offset {} in its {}", place.pe(), place.offset_in_slot(),
                     place.region->is_heap ? "heap" : "global variables");
}

std::string describe(const LentBytes& lent) {
  return fmt::format("PE {}, at offset {} in the {} that it lent to a non-blocking call",
                     session().pe(), lent.offset, format_bytes(lent.bytes));
}

const char* cure_for(Flaw flaw, const Party& earlier, const Party& later) {
  const auto either = [&](auto holds) { return holds(earlier, later) || holds(later, earlier); };
  if (flaw == Flaw::kOvertakable) {
    return "the wait counts signals that may arrive in any order; put a fence between them, give "
           "each its own variable, or wait for all";
  }
  if (earlier.is(Manner::kAtomic) && later.is(Manner::kAtomic)) {
    return earlier.manner().type != later.manner().type
               ? "atomics of different types are not atomic together; use one type"
               : "atomics on contexts of unrelated teams are not atomic together; use one team";
  }
  if (flaw == Flaw::kInFlight) {
    const auto delivers = [](const Party& party) {
      return party.is(Manner::kPut) || party.is(Manner::kAtomic);
    };
    if (delivers(earlier) && delivers(later) && earlier.pe() == later.pe()) {
      return "the first may still be in flight; after it, put a fence or a quiet on its context";
    }
    if (delivers(earlier) && earlier.pe() != later.pe()) {
      return "the first may still be in flight; after it, put a quiet on its context, or a fence "
             "if a signal to the same PE follows";
    }
    return "the first may still be in flight; after it, put a quiet on its context";
  }
  if (either([](const Party& a, const Party& b) { return a.is(Manner::kAtomic) && b.writes(); })) {
    return "this may erase a signal or an update; put a barrier between them, or let the value "
           "only grow";
  }
  if (either([](const Party& a, const Party& b) { return a.is(Manner::kAtomic) && !b.writes(); })) {
    return "read the variable with a wait, a test or an atomic fetch, or put a barrier between "
           "them";
  }
  if (earlier.pe() != later.pe()) {
    return "put a barrier between them, or let one PE signal and the other wait";
  }
  if (earlier.runner() == Runner::kHost && later.runner() == Runner::kHost) {
    return "order the two threads, as with a mutex, a barrier or a join";
  }
  return "order them: within a block by __syncthreads, otherwise by a stream, an event or a "
         "synchronization";
}

// libdw needs more stack than a CUDA thread has.
template <class Speak>
void aside(Speak speak) {
  std::thread(speak).join();
}

struct Reporter {
  SpinLock lock;
  std::set<std::pair<std::uint64_t, std::uint64_t>> pairs_of_sites;
};

bool is_first(std::atomic<bool>& has_happened) {
  return !has_happened.load(std::memory_order_relaxed) && !has_happened.exchange(true);
}

template <class Text>
void warn(Text text) {
  const std::lock_guard lock(per_process<Reporter>().lock);
  aside([&] { say("warning: " + text()); });
}

// Counts the race if it is new, and then says whether there is still room to report it.
bool claim_report(const std::string& line, const std::string& other_line) {
  const auto [first, second] = std::minmax(line, other_line);
  const std::uint64_t pair = std::hash<std::string>()(first + '\n' + second) | 1;
  SharedState& shared_state = session().shared_state();
  const std::lock_guard lock(shared_state.reports_lock);
  if (std::ranges::find(shared_state.reported, pair) != shared_state.reported.end()) return false;
  const unsigned count = shared_state.races;
  if (count > shared_state.reported.size()) return false;
  shared_state.races++;
  if (count == shared_state.reported.size()) {
    say(fmt::format("there are more races; mend these {} to see them", count));
    return false;
  }
  shared_state.reported[count] = pair;
  return true;
}

}  // namespace

// Programs have always used puts as flags, and a wait is made to see them whole.
bool are_compatible(Access a, Access b) {
  if (!a.is_atomic() && !b.is_atomic()) return false;
  const Manner one = site_of(a).manner;
  const Manner other = site_of(b).manner;
  if (a.is_atomic() && b.is_atomic()) {
    return one.type == 0 || other.type == 0 ||
           (one.type == other.type && one.domain == other.domain);
  }
  return (one.role == Manner::kPut && other.role == Manner::kWait) ||
         (one.role == Manner::kWait && other.role == Manner::kPut);
}

void report(const Race& race) {
  const Party earlier(race.earlier);
  const Party later(race.later);
  Reporter& reporter = per_process<Reporter>();
  const std::lock_guard lock(reporter.lock);
  if (!reporter.pairs_of_sites.emplace(earlier.key(), later.key()).second) return;
  aside([&] {
    if (!claim_report(earlier.line(), later.line())) return;
    say(fmt::format("race on {}\n  {}\n  {}\n  cure: {}",
                    std::visit([](const auto& where) { return describe(where); }, race.where),
                    earlier.description(), later.description(),
                    cure_for(race.flaw, earlier, later)));
  });
}

void warn_of_host_access(Location place, Access access) {
  if (!is_first(session().shared_state().has_warned_of_heap)) return;
  warn([&] {
    return fmt::format(
        "host code touches the heap of {}\n  {}\n  cure: NVIDIA's NVSHMEM keeps the heap on the "
        "GPU; use cudaMemcpy or a kernel, or set SUNDOG_HEAP=host if the program is only for CPUs",
        describe(place), Party(access).description());
  });
}

void warn_of_open_context() {
  if (!is_first(session().shared_state().has_warned_of_context)) return;
  const FileOffset barrier = instruction_before(programs_return_address());
  warn([&] {
    return fmt::format(
        "PE {} comes to the barrier at {} with a context's operations in flight\n  cure: a barrier "
        "need complete only the default context; call shmem_ctx_quiet first",
        session().pe(), source_line_of(barrier));
  });
}

}  // namespace sundog::check
