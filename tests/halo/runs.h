#pragma once

#include "support/jobs.h"

namespace sundog::test {

struct RandomGrids {
  int pes;
  int seeds;
  int scale = 6;
  int nodes = 1;
  decltype(Command::environment) environment = {};
};

// `command` runs a build of programs/cases.h. Each number of PEs has seeds of its own.
inline void expect_right(Command command, const RandomGrids& grids) {
  command.words.insert(command.words.end(),
                       {"random", std::to_string(1000 * grids.pes + 100 * grids.nodes),
                        std::to_string(grids.seeds), std::to_string(grids.scale)});
  if (grids.nodes > 1)
    command.words.insert(command.words.begin() + 2, {"--nodes", std::to_string(grids.nodes)});
  command.environment.insert(grids.environment.begin(), grids.environment.end());
  EXPECT_TRUE(passed(run(command), grids.pes, {"random"}));
}

}  // namespace sundog::test
