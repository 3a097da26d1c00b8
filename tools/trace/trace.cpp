#include "trace/trace.h"

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/log.h"
#include "common/text_file.h"
#include "trace/output.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;

void say_lost(const std::string& path, int error) {
  say(
      fmt::format("cannot write the trace {}: {}; name a file in a folder that you can write, on a "
                  "disk with room",
                  printable(path), std::generic_category().message(error)));
}

// Beside the trace, so that other nodes reach it if they share that file system.
class PartsFolder {
 public:
  explicit PartsFolder(const std::string& trace) : path_(fs::absolute(trace).string() + ".XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) path_.clear();
  }
  PartsFolder(const PartsFolder&) = delete;
  PartsFolder& operator=(const PartsFolder&) = delete;
  ~PartsFolder() { remove(); }

  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  // Empty, with errno set, if it could not be made.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// An older trace is replaced only by a whole one.
void finish(const PartsFolder& parts, const std::string& path) {
  const Timeline timeline(parts.path());
  if (timeline.calls.empty())
    return say("the command made no call that a trace shows, so there is none");
  const std::string whole = parts.path() + "/whole";
  signal(SIGXFSZ, SIG_IGN);
  std::ofstream file(whole);
  write_events(timeline, file);
  file.close();
  const bool is_written = file && rename(whole.c_str(), path.c_str()) == 0;
  if (!is_written) say_lost(path, errno);
  say(fmt::format("{}the sums over all ranks are:{}",
                  is_written ? fmt::format("open {} at ui.perfetto.dev; ", printable(path)) : "",
                  summary_of(timeline)));
}

}  // namespace

int trace(const ExecOptions& options, const std::string& path) {
  std::error_code unknown;
  if (fs::exists(path, unknown) && !fs::is_regular_file(path, unknown)) {
    say(fmt::format("cannot write the trace {}, which is no plain file; name one",
                    printable(path)));
    return exec(options);
  }
  const PartsFolder parts(path);
  if (parts.path().empty()) {
    say_lost(path, errno);
    return exec(options);
  }
  setenv("SUNDOG_TRACE_FOLDER", parts.path().c_str(), 1);
  return exec(options, [&] {
    try {
      finish(parts, path);
    } catch (const fs::filesystem_error& error) {
      say_lost(path, error.code().value());
    }
    parts.remove();
  });
}

}  // namespace sundog::tools
