#include "trace/output.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "common/json.h"
#include "common/text_file.h"

namespace sundog::tools {
namespace {

using Call = Timeline::Call;

// A trace may have millions of events, so each is written as it comes, and each text quoted once.
class EventWriter {
 public:
  EventWriter(const Timeline& timeline, std::ostream& file) : timeline_(timeline), file_(file) {}

  void write() {
    file_ << R"({"displayTimeUnit": "ns", "otherData": {"dropped": )" << timeline_.dropped
          << R"(}, "traceEvents": [)";
    for (const auto& [rank, process] : timeline_.ranks) {
      label("process_name", process, 0, rank.name());
      event(fmt::format(
          R"("ph": "M", "name": "process_sort_index", "pid": {}, "args": {{"sort_index": {}}})",
          process, rank.number));
    }
    for (const Call& call : timeline_.calls) write(call);
    file_ << "\n]}\n";
  }

 private:
  struct Track {
    int process;
    int thread;
  };

  void write(const Call& call) {
    const TraceRecord& record = call.record;
    std::string& communicator = communicators_[{record.world, record.team}];
    if (communicator.empty()) communicator = quoted(timeline_.communicator_of(record));
    std::string arguments =
        fmt::format(R"("communicator": {}, "bytes": {})", communicator, record.bytes);
    if (record.number != 0) arguments += fmt::format(R"(, "number": {})", record.number);
    if (!record.algorithm.view().empty())
      arguments += R"(, "algorithm": )" + quoted(record.algorithm.view());

    Track track = track_of(call, "thread", record.thread);
    if (record.stream != 0) {
      slice(track, record.name.view(), "queueing", record.start,
            record.end != 0 ? record.end : timeline_.end, arguments);
      if (!call.is_on_stream()) return;
      track = track_of(call, "stream", record.stream);
    }
    arguments += fmt::format(R"(, "waiting_us": {:.3f}, "moving_us": {:.3f}, "finished": {})",
                             microseconds(call.waited),
                             microseconds(call.end - call.start - call.waited), call.is_finished);
    slice(track, record.name.view(), "call", call.start, call.end, arguments);
    if (call.waited == 0) return;
    slice(track, call.awaited != nullptr ? "waits for " + call.awaited->name() : "waits", "wait",
          call.start, call.start + call.waited, "");
  }

  Track track_of(const Call& call, const char* kind, std::uint64_t id) {
    const int process = timeline_.ranks.at(*call.rank);
    const auto [place, is_new] = tracks_.try_emplace({process, kind, id}, tracks_.size() + 1);
    if (is_new) label("thread_name", process, place->second, kind);
    return {process, place->second};
  }

  void label(const char* what, int process, int thread, const std::string& name) {
    event(fmt::format(R"("ph": "M", "name": "{}", "pid": {}, "tid": {}, "args": {{"name": {}}})",
                      what, process, thread, quoted(name)));
  }

  void slice(Track track, std::string_view name, const char* category, std::int64_t start,
             std::int64_t end, const std::string& arguments) {
    event(fmt::format(
        R"("ph": "X", "name": {}, "cat": "{}", "pid": {}, "tid": {}, "ts": {:.3f}, "dur": {:.3f}, "args": {{{}}})",
        quoted(name), category, track.process, track.thread, microseconds(start - timeline_.start),
        microseconds(end - start), arguments));
  }

  void event(const std::string& members) {
    file_ << std::exchange(separator_, ",\n{") << members << '}';
  }

  const std::string& quoted(std::string_view text) {
    const auto [place, is_new] = quoted_.try_emplace(std::string(text));
    if (is_new) place->second = trimmed(Json(text).text());
    return place->second;
  }

  static double microseconds(std::int64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1e3;
  }

  const Timeline& timeline_;
  std::ostream& file_;
  const char* separator_ = "\n{";
  std::map<std::tuple<int, std::string, std::uint64_t>, int> tracks_;
  std::map<std::pair<std::uint64_t, int>, std::string> communicators_;
  std::map<std::string, std::string> quoted_;
};

struct Totals {
  const TraceRecord* any = nullptr;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::int64_t waiting = 0;
  std::int64_t moving = 0;
};

std::string milliseconds(std::int64_t nanoseconds) {
  return fmt::format("{:.1f} ms", static_cast<double>(nanoseconds) / 1e6);
}

}  // namespace

void write_events(const Timeline& timeline, std::ostream& file) {
  EventWriter(timeline, file).write();
}

std::string summary_of(const Timeline& timeline) {
  std::map<std::pair<std::uint64_t, int>, Totals> by_communicator;
  std::map<const Timeline::Rank*, std::int64_t> by_awaited;
  std::int64_t waiting = 0;
  std::size_t unseen = 0;
  std::size_t unfinished = 0;
  for (const Call& call : timeline.calls) {
    Totals& totals = by_communicator[{call.record.world, call.record.team}];
    totals.any = &call.record;
    totals.calls++;
    totals.bytes += call.record.bytes;
    unseen += call.is_only_queued() ? 1 : 0;
    unfinished += call.is_finished ? 0 : 1;
    if (call.is_only_queued()) continue;
    totals.waiting += call.waited;
    totals.moving += call.end - call.start - call.waited;
    waiting += call.waited;
    if (call.awaited != nullptr) by_awaited[call.awaited] += call.waited;
  }

  std::vector<Totals> rows;
  rows.reserve(by_communicator.size());
  for (const auto& [key, totals] : by_communicator) rows.push_back(totals);
  std::ranges::sort(rows, std::greater(),
                    [](const Totals& row) { return row.waiting + row.moving; });
  constexpr std::string_view kRow = "\n  {:>8}  {:>11}  {:>12}  {:>12}  {}";
  std::string text = fmt::format(kRow, "Calls", "Bytes", "Waiting", "Moving", "Communicator");
  for (const Totals& row : rows) {
    text += fmt::format(kRow, row.calls, format_bytes(row.bytes), milliseconds(row.waiting),
                        milliseconds(row.moving), printable(timeline.communicator_of(*row.any)));
  }
  const auto most =
      std::ranges::max_element(by_awaited, {}, [](const auto& entry) { return entry.second; });
  // A wait for a variable names no rank, and may dwarf the rest.
  if (most != by_awaited.end() && most->second >= std::max<std::int64_t>(waiting / 100, 100'000)) {
    const auto [rank, time] = *most;
    text += fmt::format("\n  The others waited most for {}: {} of {} in all.", rank->name(),
                        milliseconds(time), milliseconds(waiting));
  }
  if (unfinished != 0) text += fmt::format("\n  Calls that never ended: {}.", unfinished);
  if (unseen != 0)
    text += fmt::format("\n  Calls that were queued and not timed, as in a graph: {}.", unseen);
  if (timeline.dropped != 0)
    text += fmt::format("\n  Events that were dropped for lack of room: {}. Trace a shorter run.",
                        timeline.dropped);
  return text;
}

}  // namespace sundog::tools
