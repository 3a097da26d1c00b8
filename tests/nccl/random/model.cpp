// Plays a program one action at a time, on plain arrays.
#include <algorithm>

#include "program.h"

namespace random_nccl {
namespace {

using Memories = std::vector<std::vector<Word>>;

// Element `at` of every member's source, reduced.
Word reduced(const Memories& memories, const std::vector<int>& members, const Action& call,
             std::size_t at) {
  Word result = 0;
  for (const int member : members) {
    const Word word = memories[member][call.source + at];
    result = call.is_max ? std::max(result, word) : result + word;
  }
  return result;
}

void play_collective(Memories& memories, const Action& call) {
  const std::vector<int> members =
      members_of(call.communicator, call.rank, static_cast<int>(memories.size()));
  for (std::size_t i = 0; i < call.count; i++) {
    const Word all = reduced(memories, members, call, i);
    for (std::size_t place = 0; place < members.size(); place++) {
      Word* const dest = &memories[members[place]][call.dest + i];
      if (call.type == Action::kReduceScatter) {
        *dest = reduced(memories, members, call, place * call.count + i);
      } else if (call.type == Action::kAllGather) {
        for (std::size_t from = 0; from < members.size(); from++) {
          dest[from * call.count] = memories[members[from]][call.source + i];
        }
      } else if (call.type == Action::kBroadcast) {
        *dest = memories[call.rank][call.source + i];
      } else if (call.type == Action::kAllReduce || members[place] == call.rank) {
        *dest = all;
      }
    }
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

Memories model(const Program& program, int ranks) {
  Memories memories(ranks, std::vector<Word>(program.words));
  for (const Action& action : program.actions) {
    if (action.graph < 0) play(memories, action);
    if (action.type != Action::kLaunch) continue;
    for (const Action& captured : program.actions) {
      if (captured.graph == action.graph) play(memories, captured);
    }
  }
  return memories;
}

}  // namespace random_nccl
