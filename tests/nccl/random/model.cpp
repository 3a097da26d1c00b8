// Plays a program one action at a time, on plain arrays.
#include <algorithm>

#include "program.h"

namespace random_nccl {
namespace {

// Of every member's source, from word `first` on.
std::vector<Word> reduced(const Memories& memories, const std::vector<int>& members,
                          const Action& call, std::size_t first) {
  std::vector<Word> result(call.count);
  for (const int member : members) {
    const Word* const source = memories[member].data() + call.source + first;
    std::transform(
        result.begin(), result.end(), source, result.begin(),
        [is_max = call.is_max](Word a, Word b) { return is_max ? std::max(a, b) : a + b; });
  }
  return result;
}

// What the member at this place receives.
std::vector<Word> result_of(const Memories& memories, const std::vector<int>& members,
                            const Action& call, std::size_t place) {
  if (call.type == Action::kReduceScatter)
    return reduced(memories, members, call, place * call.count);
  if (call.type == Action::kAllReduce || call.type == Action::kReduce)
    return reduced(memories, members, call, 0);
  std::vector<Word> result;
  for (const int member : call.type == Action::kBroadcast ? std::vector{call.rank} : members) {
    const Word* const source = memories[member].data() + call.source;
    result.insert(result.end(), source, source + call.count);
  }
  return result;
}

// All results come first, since a call may be in place.
void play_collective(Memories& memories, const Action& call) {
  const std::vector<int> members =
      members_of(call.communicator, call.rank, static_cast<int>(memories.size()));
  std::vector<std::vector<Word>> results(call.type == Action::kReduceScatter ? members.size() : 1);
  for (std::size_t place = 0; place < results.size(); place++) {
    results[place] = result_of(memories, members, call, place);
  }
  for (std::size_t place = 0; place < members.size(); place++) {
    if (call.type == Action::kReduce && members[place] != call.rank) continue;
    const std::vector<Word>& result = results[place % results.size()];
    std::copy(result.begin(), result.end(), memories[members[place]].data() + call.dest);
  }
}

void play(Memories& memories, const Action& action) {
  std::vector<Word>& own = memories[action.rank];
  if (action.type < Action::kMessage) {
    play_collective(memories, action);
  } else if (action.type == Action::kMessage || action.type == Action::kCopy) {
    std::vector<Word>& to = action.type == Action::kCopy ? own : memories[action.peer];
    std::copy_n(own.data() + action.source, action.count, to.data() + action.dest);
  } else if (action.type == Action::kAdd) {
    for (std::size_t i = action.dest; i < action.dest + action.count; i++) {
      own[i] += kNoise * static_cast<Word>(i * kMaxRanks + action.rank + 1);
    }
  }
}

}  // namespace

void model(const Program& program, Memories& memories) {
  for (std::vector<Word>& memory : memories) memory.assign(program.words, 0);
  for (const Action& action : program.actions) {
    if (action.graph < 0) play(memories, action);
    if (action.type != Action::kLaunch) continue;
    for (const Action& captured : program.actions) {
      if (captured.graph == action.graph) play(memories, captured);
    }
  }
}

}  // namespace random_nccl
