#pragma once

#include <gmock/gmock.h>
#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "support/jobs.h"
#include "support/process.h"
#include "support/words.h"

namespace sundog::test {

using Variables = decltype(Command::environment);

// Text that goes wrong if a shell, a format string or a glob ever gets hold of it.
inline const std::string kAwkward = R"(it's "a" $(echo b) `echo c` {} %s \n * ;)";

std::string read_file(const std::filesystem::path& file);

// `words`, with none of the user's settings, and on a machine with no GPU unless MOCK_GPUS says so.
Command plain(Words words, const Variables& variables = {});

// Likewise for the sundog command's arguments, and for a job whose PEs are shell scripts.
Command sundog(const Words& arguments, const Variables& variables = {});
Command script_job(int pes, const std::string& script, const Variables& variables = {});

// `command` as "$@" of a shell script, which can redirect it.
Command within(const std::string& script, Command command);

// The status is `status`, and standard error holds `text`.
testing::AssertionResult failed(const Outcome& outcome, int status, const std::string& text);

// The process ids that `text` lists, and whether they have all ended. A zombie has.
std::vector<pid_t> pids_in(const std::string& text);
bool all_gone(const std::vector<pid_t>& pids);

// The sundog command and a home with empty libraries, under the folder `name`.
class MockInstallation {
 public:
  explicit MockInstallation(const std::string& name);

  // Any library will do for those that `sundog exec` preloads. Returns the path of NCCL.
  std::string add_preloads() const;

  const TemporaryFolder folder;
  const std::string command;
  const std::string home;
};

}  // namespace sundog::test
