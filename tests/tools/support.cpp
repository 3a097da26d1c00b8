#include "tools/support.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <thread>

namespace sundog::test {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string read_file(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

Command plain(Words words, const Variables& variables) {
  Command command{std::move(words)};
  command.limit = 60s;
  for (char** entry = environ; *entry != nullptr; entry++) {
    const std::string_view text = *entry;
    if (text.starts_with("SUNDOG_") || text.starts_with("CUDA_") || text.starts_with("HWLOC_")) {
      command.environment[std::string(text, 0, text.find('='))] = std::nullopt;
    }
  }
  command.environment["LD_LIBRARY_PATH"] = built("tests/mock_nvml");
  for (const auto& [name, value] : variables) command.environment[name] = value;
  return command;
}

Command sundog(const Words& arguments, const Variables& variables) {
  return plain(Words{built("bin/sundog")} + arguments, variables);
}

Command script_job(int pes, const std::string& script, const Variables& variables) {
  return sundog({"run", "-n", std::to_string(pes), "bash", "-c", script}, variables);
}

Command within(const std::string& script, Command command) {
  command.words = Words{"bash", "-c", script, "bash"} + command.words;
  return command;
}

testing::AssertionResult failed(const Outcome& outcome, int status, const std::string& text) {
  return testing::AssertionResult(outcome.status == status && !outcome.timed_out &&
                                  outcome.err.find(text) != std::string::npos)
         << "wanted status " << status << " and \"" << text << "\"; got " << outcome;
}

std::vector<pid_t> pids_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<pid_t>(stream), {}};
}

bool all_gone(const std::vector<pid_t>& pids) {
  return std::ranges::all_of(pids, [](pid_t pid) {
    const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat");
    return stat.empty() || stat.find(") Z ") != std::string::npos;
  });
}

MockInstallation::MockInstallation(const std::string& name)
    : command(folder.path() / name / "bin/sundog"), home(folder.path() / name / "lib/sundog") {
  fs::create_directories(fs::path(command).parent_path());
  fs::copy_file(built("bin/sundog"), command);
  for (const char* library : {"libnvshmem_host.so", "libsundog_shmem.so", "libnccl.so"}) {
    folder.write(fs::path(home) / "lib" / library, "");
  }
  fs::copy(built("lib/sundog/bin"), home + "/bin",
           fs::copy_options::recursive | fs::copy_options::copy_symlinks);
}

std::string MockInstallation::add_preloads() const {
  for (const char* name : {"libnccl.so.2", "libsundog_preload.so"}) {
    fs::copy_file(built("tests/mock_nvml/libnvidia-ml.so.1"), home + "/lib/" + name);
  }
  return home + "/lib/libnccl.so.2";
}

}  // namespace sundog::test
