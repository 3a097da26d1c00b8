#include "trace/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/log.h"

namespace sundog::tools {
namespace {

std::vector<TraceRecord> records_in(const std::filesystem::path& path) {
  std::vector<TraceRecord> records(std::filesystem::file_size(path) / sizeof(TraceRecord));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(records.data()),
            static_cast<std::streamsize>(std::span(records).size_bytes()));
  return records;
}

// A call that ended well before its partner started did not need it, as a short send does not.
// The margin is for clocks that differ.
void wait_for(Timeline::Call& call, std::int64_t until, const Timeline::Rank* rank) {
  if (until - call.end > (call.end - call.start) / 4) return;
  const std::int64_t waited = std::min(until, call.end) - call.start;
  if (waited <= call.waited || call.is_only_queued()) return;
  call.waited = waited;
  call.awaited = rank;
}

}  // namespace

Timeline::Timeline(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder))
    read_process(records_in(entry));
  for (const Call& call : calls) {
    start = std::min({start, call.record.start, call.start});
    end = std::max({end, call.start, call.end, call.record.end});
  }
  if (std::ranges::any_of(
          calls, [](const Call& call) { return !call.is_finished || call.record.end == 0; }))
    end = TraceRecord::now();
  for (Call& call : calls) {
    if (!call.is_finished) call.end = end;
  }
  for (std::set<int> taken; auto& [rank, process] : ranks) {
    while (!taken.insert(process).second) process++;
  }
  find_waits();
}

void Timeline::read_process(const std::vector<TraceRecord>& records) {
  const TraceRecord* largest = nullptr;
  for (const TraceRecord& record : records) {
    if (record.kind == TraceRecord::kHeader) dropped += record.number;
    if (record.kind == TraceRecord::kName) names_[record.world] = record.name.view();
    if (record.kind == TraceRecord::kWorld && (largest == nullptr || record.peer > largest->peer))
      largest = &record;
  }
  if (largest == nullptr) return;
  // Ranks that are threads of one process cannot be told apart across worlds.
  const bool has_one_rank =
      std::ranges::count_if(records, [&](const TraceRecord& record) {
        return record.kind == TraceRecord::kWorld && record.world == largest->world;
      }) == 1;

  std::map<std::size_t, std::size_t> call_at;  // by its index in the file
  for (std::size_t i = 0; i < records.size(); i++) {
    const TraceRecord& record = records[i];
    if (record.kind == TraceRecord::kWorld) {
      const TraceRecord& own = has_one_rank ? *largest : record;
      members_[{record.world, record.rank}] =
          &ranks.try_emplace({own.world, own.rank, std::string(own.name.view())}, own.thread)
               .first->first;
    } else if (record.kind == TraceRecord::kCall || record.kind == TraceRecord::kWait) {
      const auto member = members_.find({record.world, record.rank});
      if (member == members_.end() || record.start == 0)
        continue;  // the process was killed as it wrote
      call_at[i] = calls.size();
      Call& call = calls.emplace_back(Call{record, member->second, record.start, record.end});
      if (call.is_on_stream())
        std::tie(call.start, call.end) = std::pair(record.start_on_stream, record.end_on_stream);
      call.is_finished = call.end != 0;
    } else if (record.kind >= TraceRecord::kSend && call_at.contains(record.number)) {
      const std::size_t index = call_at[record.number];
      const TraceRecord& call = calls[index].record;
      record.kind == TraceRecord::kSend
          ? messages_[{{call.world, call.rank}, record.peer}].sends.push_back(index)
          : messages_[{{call.world, record.peer}, call.rank}].receives.push_back(index);
    }
  }
}

// No clock inside the algorithms is needed: a call cannot be done before its partners have started.
void Timeline::find_waits() {
  const auto member = [&](std::uint64_t world, int rank) {
    const auto found = members_.find({world, rank});
    return found != members_.end() ? found->second : nullptr;
  };
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, std::vector<Call*>> collectives;
  for (Call& call : calls) {
    const TraceRecord& record = call.record;
    if (record.kind == TraceRecord::kWait)
      wait_for(call, call.end, member(record.world, record.peer));
    if (record.number != 0 && !call.is_only_queued())
      collectives[{record.world, record.team_id, record.number}].push_back(&call);
  }
  for (const auto& [key, parts] : collectives) {
    for (Call* call : parts) {
      if (call->is_finished) {
        for (const Call* other : parts) wait_for(*call, other->start, other->rank);
        continue;
      }
      // It hung: for the first member of the world that never came, if that is the team.
      int absent = 0;
      while (std::ranges::count(parts, absent,
                                [](const Call* part) { return part->record.rank; }) != 0)
        absent++;
      wait_for(*call, end, call->record.team == 0 ? member(call->record.world, absent) : nullptr);
    }
  }
  for (const auto& [ends, messages] : messages_) {
    const auto& [sender, receiver] = ends;
    const auto match = [&](const std::vector<std::size_t>& own,
                           const std::vector<std::size_t>& theirs, const Rank* peer) {
      for (std::size_t i = 0; i < own.size(); i++)
        wait_for(calls[own[i]],
                 i < theirs.size()           ? calls[theirs[i]].start
                 : calls[own[i]].is_finished ? 0
                                             : end,
                 peer);
    };
    match(messages.sends, messages.receives, member(sender.first, receiver));
    match(messages.receives, messages.sends, member(sender.first, sender.second));
  }
}

std::string Timeline::communicator_of(const TraceRecord& call) const {
  if (call.team != 0) return fmt::format("team {}", call.team);
  std::set<int> numbers;
  std::string noun;
  for (auto each = members_.lower_bound({call.world, 0});
       each != members_.end() && each->first.first == call.world; ++each) {
    numbers.insert(each->second->number);
    noun = each->second->noun;
  }
  const auto name = names_.find(call.world);
  return fmt::format("{} ({})",
                     name != names_.end() ? name->second
                     : noun == "PE"       ? "the world"
                                          : name_for_id(call.world),
                     format_ranks(noun, std::vector(numbers.begin(), numbers.end())));
}

}  // namespace sundog::tools
