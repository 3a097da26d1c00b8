// What a traced process leaves in its file, for the `sundog trace` of the same build to read. The
// file is mapped, so it keeps what was written if the process is killed.
#pragma once

#include <chrono>

#include "monitor/pe_status.h"

namespace sundog {

struct TraceRecord {
  enum Kind : std::uint8_t {
    kUnused,
    kHeader,  // the first: its `number` counts the records that were dropped
    kWorld,   // this process has `rank` among `peer` ranks, which `name` calls "PE" or "rank"
    kName,    // of a world
    kCall,
    kWait,  // a call that only waits, for `peer` if that is known
    kSend,  // these two are parts of the call whose index in the file is `number`
    kReceive,
  };

  static constexpr std::int64_t kLost = -1;  // in place of a time on a stream

  Kind kind = kUnused;
  FixedText<15> algorithm = {};
  int rank = 0;
  int peer = -1;
  int team = 0;    // its handle, unless it is the world
  int thread = 0;  // of a world, the process
  std::uint64_t world = 0;
  std::uint64_t team_id = 0;
  std::uint64_t number = 0;  // among the team's collectives, or else 0
  std::uint64_t bytes = 0;
  // Nanoseconds on the wall clock, which nodes share. Each is 0 until it has come.
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t start_on_stream = 0;
  std::int64_t end_on_stream = 0;
  std::uint64_t stream = 0;
  FixedText<56> name = {};

  static std::int64_t now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  }
};

}  // namespace sundog
