// Makes programs that have one right result by NCCL's rules. All ranks issue their calls in one
// order. Every call gets a new destination, so a word is only ever read after its writer by one of
// three orders: a stream's, a group's, or a communicator's.
#include <algorithm>
#include <random>

#include "program.h"

namespace random_nccl {
namespace {

class Generator {
 public:
  Generator(unsigned seed, int ranks, Groups groups, std::size_t longest_words)
      : random_(seed), ranks_(ranks), groups_(groups), longest_words_(longest_words) {}

  Program generate() {
    for (int steps = 3 + below(8); steps > 0; steps--) {
      if (one_in(3)) thread_ = below(kThreads);
      if (one_in(6)) emit_for(below(ranks_), below(kPerThreadStream), {Action::kRenewStream});
      if (graphs_ < kGraphs && one_in(4)) add_capture();
      graphs_ > 0 && one_in(2) ? add_launch() : add_round({0, kNullStream + 1});
    }
    if (one_in(12)) program_.destroyed = 1 + below(kCommunicators - 1);
    return program_;
  }

 private:
  struct Range {
    int first;
    int count;
  };
  struct Result {
    std::size_t at;
    std::size_t words;
  };
  enum Grouping { kNobody, kEveryone, kHubOnly };

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int chances) { return below(chances) == 0; }

  void emit(Action action) {
    action.thread = thread_;
    if (action.type < Action::kGroupStart && action.type != Action::kSleep) action.graph = capture_;
    program_.actions.push_back(action);
  }

  void emit_for(int rank, int stream, Action action) {
    action.rank = rank;
    action.streams[rank] = stream;
    emit(action);
  }

  Action on_streams(Action::Type type, Range streams) {
    Action action{type};
    const bool is_alike = one_in(2);
    for (int& stream : action.streams) stream = streams.first + below(streams.count);
    if (is_alike) action.streams.fill(action.streams[0]);
    return action;
  }

  // Not aligned to more than a word.
  std::size_t allocate(std::size_t words) {
    const std::size_t at = program_.words + below(4);
    program_.words = at + words;
    return at;
  }

  std::size_t any_count() {
    if (one_in(30)) return 0;
    if (one_in(2) || long_words_ > longest_words_) return 1 + below(700);
    const std::size_t words =
        1 + below(one_in(4) ? longest_words_ >> below(4) : std::size_t{1} << below(16));
    long_words_ += words;
    return words;
  }

  // Plain calls may come in the middle of it, on other streams.
  void add_capture() {
    Action mark{Action::kBeginCapture};
    mark.graph = graphs_++;
    emit(mark);
    for (int rounds = 1 + below(3); rounds > 0; rounds--) {
      capture_ = mark.graph;
      add_round({0, 2});
      capture_ = -1;
      if (one_in(4)) add_round({2, kNullStream - 1});
    }
    mark.type = Action::kEndCapture;
    emit(mark);
  }

  void add_launch() {
    Action launch = on_streams(Action::kLaunch, {0, kNullStream + 1});
    launch.graph = below(graphs_);
    add_delay({launch});
    emit(launch);
  }

  void add_delay(const std::vector<Action>& calls) {
    if (one_in(3)) return;
    const int rank = below(ranks_);
    Action delay{one_in(4) ? Action::kSleep : Action::kDelay};
    delay.count = 1 + below(4);
    const int stream = calls[below(calls.size())].streams[rank];
    emit_for(rank, stream, delay);
    emit_for(rank, stream, {Action::kFillGpu});
  }

  bool takes_part(int rank, const Action& call) const {
    if (call.type == Action::kMessage) return rank == call.rank || rank == call.peer;
    const std::vector<int> members = members_of(call.communicator, call.rank, ranks_);
    return std::find(members.begin(), members.end(), rank) != members.end();
  }

  std::size_t source_words(const Action& call) const {
    return call.count * (call.type == Action::kReduceScatter ? size_of(call) : 1);
  }
  std::size_t dest_words(const Action& call) const {
    return call.count * (call.type == Action::kAllGather ? size_of(call) : 1);
  }
  std::size_t size_of(const Action& call) const {
    return members_of(call.communicator, call.rank, ranks_).size();
  }

  Action any_collective(int communicator, Range streams) {
    Action call = on_streams(static_cast<Action::Type>(below(Action::kMessage)), streams);
    call.communicator = communicator;
    call.rank = below(ranks_);
    call.count = any_count();
    if (source_words(call) != dest_words(call)) call.count = (call.count + 1) / size_of(call);
    call.is_max = one_in(4);
    return call;
  }

  // A hub's messages all go one way, since NCCL takes a group's sends and receives in pairs.
  void add_messages(std::vector<Action>& calls, Grouping grouping, int hub, Range streams) {
    const bool is_long = one_in(10) && grouping != kNobody;
    const bool hub_sends = one_in(2);
    const int first = below(kCommunicators);
    const int second = grouping != kHubOnly && one_in(4) ? below(kCommunicators) : first;
    for (int left = is_long ? 170 * ranks_ / 2 + below(40) : 1 + below(3 * ranks_); left > 0;
         left--) {
      Action call = on_streams(Action::kMessage, streams);
      call.communicator = one_in(2) ? first : second;
      call.rank = grouping == kHubOnly ? hub : below(ranks_);
      const std::vector<int> members = members_of(call.communicator, call.rank, ranks_);
      call.peer = members[below(members.size())];
      if (call.peer == call.rank && grouping != kEveryone) continue;
      if (!hub_sends) std::swap(call.rank, call.peer);
      call.count = is_long ? 1 + below(50) : any_count();
      calls.push_back(call);
    }
  }

  // Says whether the source is new, and so has yet to be written.
  bool place_buffers(Action& call) {
    const std::vector<Result>& earlier = results_[call.communicator];
    call.dest = allocate(dest_words(call));
    if (!earlier.empty() && one_in(2)) {
      const Result& result = earlier[below(earlier.size())];
      call.source = result.at;
      if (result.words >= source_words(call)) return false;
    }
    const bool is_in_place = call.type == Action::kAllReduce && one_in(3);
    call.source = is_in_place ? call.dest : allocate(source_words(call));
    return true;
  }

  // Calls between the kernels that write their sources and those that read their results.
  void add_round(Range streams) {
    const auto grouping = static_cast<Grouping>(one_in(6) ? kHubOnly : below(2));
    const int hub = below(ranks_);
    std::vector<Action> calls;
    for (int left = grouping == kHubOnly ? 0 : below(one_in(4) ? 12 : 4); left > 0; left--) {
      calls.push_back(any_collective(below(kCommunicators), streams));
    }
    if (calls.empty() || one_in(4)) add_messages(calls, grouping, hub, streams);
    if (calls.empty()) return;
    std::shuffle(calls.begin(), calls.end(), random_);
    if (grouping != kNobody && groups_ == Groups::kOfOneCommunicator) {
      const auto is_other = [kept = calls[0].communicator](const Action& call) {
        return call.communicator != kept;
      };
      calls.erase(std::remove_if(calls.begin(), calls.end(), is_other), calls.end());
    }

    const auto groups = [&](int rank) {
      return grouping == kEveryone || (grouping == kHubOnly && rank == hub);
    };
    // In a group, any stream of the communicator's calls is as good as the call's own.
    const auto emit_beside = [&](const Action& call, const Action& kernel) {
      for (int rank = 0; rank < ranks_; rank++) {
        if (!takes_part(rank, call) || kernel.count == 0) continue;
        const Action& other = calls[below(calls.size())];
        const bool is_joined = groups(rank) && other.communicator == call.communicator &&
                               other.count != 0 && takes_part(rank, other);
        emit_for(rank, (is_joined ? other : call).streams[rank], kernel);
      }
    };
    const auto emit_by_groupers = [&](Action::Type type) {
      for (int rank = 0; rank < ranks_; rank++) {
        if (groups(rank)) emit_for(rank, 0, {type});
      }
    };

    add_delay(calls);
    for (Action& call : calls) {
      if (!place_buffers(call)) continue;
      Action add{Action::kAdd};
      add.dest = call.source;
      add.count = source_words(call);
      emit_beside(call, add);
    }
    emit_by_groupers(Action::kGroupStart);
    for (const Action& call : calls) emit(call);
    emit_by_groupers(Action::kGroupEnd);
    for (const Action& call : calls) {
      // A graph's next launch would add to this result with no regard for its readers.
      if (capture_ < 0 || call.source != call.dest) {
        results_[call.communicator].push_back({call.dest, dest_words(call)});
      }
      if (!one_in(calls.size() > 50 ? 20 : 2)) continue;
      Action copy{Action::kCopy};
      copy.source = call.dest;
      copy.count = dest_words(call);
      copy.dest = allocate(copy.count);
      emit_beside(call, copy);
    }
  }

  std::mt19937 random_;
  const int ranks_;
  const Groups groups_;
  const std::size_t longest_words_;
  Program program_;
  std::array<std::vector<Result>, kCommunicators> results_;
  std::size_t long_words_ = 0;  // in all, which bounds the time that the model takes
  int thread_ = 0;
  int graphs_ = 0;
  int capture_ = -1;
};

}  // namespace

std::vector<int> members_of(int communicator, int rank, int ranks) {
  // A group's members agree in these bits of their ranks.
  constexpr std::array<int, kCommunicators> kFixedBits{0, 0, 1, 2, 3, 4, 5, 6};
  std::vector<int> members;
  for (int each = 0; each < ranks; each++) {
    if (((each ^ rank) & kFixedBits[communicator]) == 0) members.push_back(each);
  }
  if (communicator == 1) std::reverse(members.begin(), members.end());
  return members;
}

Program generate(unsigned seed, int ranks, Groups groups, std::size_t longest_words) {
  return Generator(seed, ranks, groups, longest_words).generate();
}

}  // namespace random_nccl
