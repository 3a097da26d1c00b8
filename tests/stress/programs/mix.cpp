// usage: mix [--seed N] [--steps N | --seconds S] [--longest-delay S] [--trace]
//
// Random operations of all three faces on overlapping teams, checked against models. All PEs draw
// the same steps and take them in order, and a step needs only PEs that have got as far. So the
// PEs that are furthest behind can always go on, and any deadlock is the library's.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "../../nvshmem/programs/exchange.h"
#include "ledger.h"
#include "traffic.h"

namespace stress {
namespace {

using Seconds = std::chrono::duration<double>;

// Steps between two audits, at which the world meets.
constexpr std::uint64_t kRound = 100;

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t steps = 1000;
  Seconds time = Seconds::max();
  Seconds longest_delay{0.002};
  bool trace = false;  // for failures that end the job inside the library
};

[[noreturn]] void refuse(const std::string& word) {
  std::fprintf(stderr,
               "cannot use \"%s\"\nusage: mix [--seed N] [--steps N | --seconds S] "
               "[--longest-delay S] [--trace]\n",
               word.c_str());
  std::exit(2);
}

template <class Number>
Number parse_number(const char* text) {
  std::istringstream stream(text);
  Number number{};
  if (text[0] == '-' || !(stream >> number) || !stream.eof()) refuse(text);
  return number;
}

Options parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; i++) {
    const std::string name = argv[i];
    const auto value = [&] {
      if (++i == argc) refuse(name);
      return argv[i];
    };
    if (name == "--seed") {
      options.seed = parse_number<std::uint64_t>(value());
    } else if (name == "--steps") {
      options.steps = parse_number<std::uint64_t>(value());
    } else if (name == "--seconds") {
      options.time = Seconds(parse_number<double>(value()));
      options.steps = UINT64_MAX;
    } else if (name == "--longest-delay") {
      options.longest_delay = Seconds(parse_number<double>(value()));
    } else if (name == "--trace") {
      options.trace = true;
    } else {
      refuse(name);
    }
  }
  return options;
}

class Mix {
 public:
  explicit Mix(const Options& options) : options_(options) {
    add_traffic("NVSHMEM traffic",
                [&](auto& team, auto& dice) { nvshmem_traffic(team, bench_, dice); });
    add_traffic("OpenSHMEM traffic",
                [&](auto& team, auto& dice) { shmem_traffic(team, heap_, dice); });
    add_traffic("NCCL traffic", [](auto& team, auto& dice) { nccl_traffic(team.nccl, dice); });
    add_ledger("NVSHMEM ", nvshmem_);
    add_ledger("OpenSHMEM ", shmem_);
    add(4, "locks", [&](auto& team, auto& dice) { shmem_.count_under_locks(team, dice); });
    add(3, "a split", [&](auto& team, auto& dice) { teams_.split(team, dice); });
    add(3, "destroying teams", [&](auto& /*team*/, auto& dice) { teams_.destroy_some(dice); });
  }
  Mix(const Mix&) = delete;
  Mix& operator=(const Mix&) = delete;
  ~Mix() { shmem_free(heap_); }

  // Returns the number of steps taken.
  std::uint64_t run() {
    const auto start = std::chrono::steady_clock::now();
    static int has_time;
    std::uint64_t step = 0;
    do {
      for (const auto end = std::min(step + kRound, options_.steps); step < end;) take(step++);
      const checks::Context context(
          checks::text("seed ", options_.seed, ", the audit before step ", step));
      nvshmem_.audit();
      shmem_.audit();
      has_time = std::chrono::steady_clock::now() - start < options_.time ? 1 : 0;
      shmem_int_min_reduce(SHMEM_TEAM_WORLD, &has_time, &has_time, 1);
    } while (has_time != 0 && step < options_.steps);
    return step;
  }

 private:
  using Action = std::function<void(const Team&, Dice&)>;

  struct Operation {
    std::string name;
    Action action;
  };

  void add(int weight, const std::string& name, const Action& action) {
    operations_.insert(operations_.end(), weight, {name, action});
  }

  void add_traffic(const std::string& name, const Action& action) {
    add(20, name, [action](const Team& team, Dice& dice) {
      if (team.has_me()) action(team, dice);
    });
  }

  void add_ledger(const std::string& face, Ledger& ledger) {
    add(4, face + "atomics", [&](auto& team, auto& dice) { ledger.atomics(team, dice); });
    add(3, face + "token", [&](auto& team, auto& dice) { ledger.pass_token(team, dice); });
    add(3, face + "signals", [&](auto& team, auto& dice) { ledger.signal_root(team, dice); });
    add(2, face + "reads", [&](auto& team, auto& dice) { ledger.read_block(team, dice); });
    add(2, face + "heap", [&](auto& /*team*/, auto& dice) { ledger.allocate_or_free(dice); });
  }

  // Each step has its own dice, so an outsider need not throw as often as a member.
  void take(std::uint64_t step) {
    Dice dice(checks::mix(options_.seed, step),
              std::chrono::duration_cast<std::chrono::microseconds>(options_.longest_delay));
    const Operation& operation = operations_[dice.below(operations_.size())];
    const Team team = teams_.pick(dice);
    const std::string name = checks::text("seed ", options_.seed, ", step ", step, ": ",
                                          operation.name, " on ", team.describe());
    if (options_.trace) std::fprintf(stderr, "PE %d: %s\n", checks::me(), name.c_str());
    const checks::Context context(name);
    dice.maybe_delay(checks::me(), checks::pes());
    operation.action(team, dice);
  }

  Options options_;
  Teams teams_;
  checks::Bench bench_{kMaxBytes};
  void* heap_ = shmem_malloc(kShmemBytes);
  Ledger nvshmem_{nvshmem_face()};
  Ledger shmem_{shmem_face()};
  std::vector<Operation> operations_;  // each as often as its weight
};

}  // namespace
}  // namespace stress

int main(int argc, char** argv) {
  const stress::Options options = stress::parse_options(argc, argv);
  shmem_init();
  nvshmem_init();
  if (checks::pes() > stress::kMaxPes) {
    checks::fail(checks::text("the models serve at most ", stress::kMaxPes, " PEs"));
  }
  const std::uint64_t steps = stress::Mix(options).run();
  std::printf("passed %ju steps\n", std::uintmax_t{steps});
  nvshmem_finalize();
  shmem_finalize();
}
