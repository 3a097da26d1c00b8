#pragma once

#include <algorithm>
#include <thread>

#include "support/jobs.h"
#include "support/json.h"

namespace sundog::test {

// A job in which one PE prints its process id, and is then held back until release(). Its program
// takes the name of a file as its last argument, and waits for that to exist.
class HeldJob {
 public:
  explicit HeldJob(Command command) : process_(with_file(std::move(command))) {
    held_ = std::stoi(process_.await_lines(1));
  }

  pid_t held_process() const { return held_; }

  Outcome status(const std::vector<std::string>& flags = {}) const {
    Command command{{built("bin/sundog"), "status", std::to_string(process_.pid())}};
    command.words.insert(command.words.end(), flags.begin(), flags.end());
    return run(command);
  }

  // Returns once `sundog status` shows each of the texts.
  void await_status(const std::vector<std::string>& texts) const {
    EXPECT_TRUE(eventually([&] {
      const std::string shown = status().out;
      return std::ranges::all_of(texts, [&](const auto& text) { return count_of(text, shown); });
    })) << status();
  }

  // Returns some time after the job has said `text`, in which it could have said more.
  void await_report(const std::string& text) const {
    await_errors(process_, text);
    std::this_thread::sleep_for(std::chrono::milliseconds(600));
  }

  Outcome release() {
    folder_.write("release", "");
    return process_.wait();
  }

 private:
  Command with_file(Command command) const {
    command.words.push_back(folder_.path() / "release");
    return command;
  }

  TemporaryFolder folder_;
  Process process_;
  pid_t held_;
};

inline Command with_stall_time(Command command, const char* seconds = "0.5") {
  command.environment["SUNDOG_STALL_TIME"] = seconds;
  return command;
}

}  // namespace sundog::test
