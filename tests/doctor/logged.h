// What launchers, containers, CI systems and mail do to the output of a tool.
#pragma once

#include <fmt/core.h>

#include <string>

#include "support/words.h"

namespace sundog::test {

// {0} is a rank, and {1} a number that changes from line to line.
inline const Words kLogPrefixes = {
    "[1,{0}]<stdout>:",                         // mpirun --tag-output
    "[prterun-node-7@1,{0}]<stdout>: ",         // the same in Open MPI 5
    "[{0}] ",                                   // MPICH's mpiexec -l
    "{0:>2}: ",                                 // srun -l
    "[default{0}]:",                            // torchrun --tee
    "node{0}: ",                                // pdsh
    "worker-{0}  | 2025-03-04T09:15:00.{1}Z ",  // docker compose logs -t
    "2025-03-04T09:15:00.{1}Z pod{0} stdout F ",
    "Mar  4 09:15:{1:02} node{0} sh[71]: ",  // syslog
    "(Worker pid=4{0}) INFO 03-04 09:15:{1:02} [env.py:12] ",
    "test ({0})\tShow versions\t2025-03-04T09:15:00.{1}Z ",  // GitHub Actions
};

// `text` as these ranks write it at the same time.
inline std::string logged(const std::string& text, const std::string& prefix,
                          const std::vector<int>& ranks = {0}) {
  std::string log;
  int count = 0;
  for (const std::string& line : lines_of(text)) {
    count += 3;
    for (const int rank : ranks)
      log.append(fmt::format(fmt::runtime(prefix), rank, count)).append(line) += '\n';
  }
  return log;
}

}  // namespace sundog::test
