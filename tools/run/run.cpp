#include "run/run.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/blocks.h"
#include "base/log.h"
#include "base/settings.h"
#include "common/home.h"
#include "gpu/mps.h"
#include "process/supervisor.h"
#include "run/hosts.h"
#include "run/output.h"
#include "run/pinning.h"
#include "run/pmi_server.h"

namespace sundog::tools {
namespace {

using namespace std::chrono_literals;

// A PE that saw these would take itself for a rank of the job that started this launcher.
void forget_outer_launcher() {
  Words prefixes{
      "PMI_",          "PMIX_",         "MPI_LOCAL",     "OMPI_COMM_WORLD_",   "OMPI_UNIVERSE_",
      "OMPI_MCA_ess",  "OMPI_MCA_orte", "SLURM_PROCID=", "SLURM_LOCALID=",     "SLURM_NTASKS=",
      "SLURM_NPROCS=", "SLURM_STEP",    "SUNDOG_JOB=",   "SUNDOG_PRETEND_NODE"};
  // torchrun's names are so plain that, without it, they may be the user's own.
  if (environment("TORCHELASTIC_RUN_ID")) {
    append(prefixes, {"TORCHELASTIC_", "RANK=", "WORLD_SIZE=", "LOCAL_RANK=", "LOCAL_WORLD_SIZE="});
  }
  Words entries;
  for (char** entry = environ; *entry != nullptr; entry++) entries.emplace_back(*entry);
  for (const std::string& entry : entries) {
    if (std::ranges::any_of(prefixes,
                            [&](const auto& start) { return entry.starts_with(start); })) {
      unsetenv(entry.substr(0, entry.find('=')).c_str());
    }
  }
}

// Makes room for each PE's socket and two outputs. Returns the old limit, which is the PEs' own.
rlimit raise_file_limit(int pes) {
  const rlim_t needed = 3 * static_cast<rlim_t>(pes) + 32;
  rlimit old{};
  check_errno(getrlimit(RLIMIT_NOFILE, &old), "read the limit on open files");
  if (old.rlim_max < needed) {
    fail(Cause::kSystem,
         "{} PEs need {} open files, but the hard limit is {}; raise it (ulimit -Hn), or start "
         "fewer PEs",
         pes, needed, old.rlim_max);
  }
  const rlimit raised{old.rlim_max, old.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return old;
}

bool same_file(int first, int second) {
  struct stat a {};
  struct stat b {};
  return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

void set_number(const char* variable, int value) {
  setenv(variable, std::to_string(value).c_str(), 1);
}

// Hydra's variables tell Sundog, its CPU target and MPICH who shares a node.
void enter_pretend_node(const Blocks& blocks, int pe) {
  const int node = blocks.node_of(pe);
  set_number("SUNDOG_PRETEND_NODE", node);
  set_number("MPI_LOCALNRANKS", blocks.size_of(node));
  set_number("MPI_LOCALRANKID", pe - blocks.first_of(node));
  setenv("SUNDOG_INTERFACE", "=lo", 1);
}

int parse_count(std::string_view name, std::string_view text, std::string_view things) {
  const int count = parse_number(text).value_or(0);
  if (count < 1) {
    fail(Cause::kArgument, "{} {} is no number of {}; give a whole number, 1 or more", name,
         quote(text), things);
  }
  return count;
}

bool is_python(const std::filesystem::path& program) {
  const std::string name = program.filename();
  return name.starts_with("python") || name == "pytest" || name.ends_with(".py");
}

// A job from start to verdict. It lives in the keeper.
class Job {
 public:
  Job(Supervisor& supervisor, const RunOptions& options, const rlimit& file_limit)
      : supervisor_(supervisor),
        options_(options),
        blocks_{options.pes, options.nodes},
        file_limit_(file_limit),
        null_(check_errno(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")),
        pmi_(blocks_, fmt::format("sundog_{}", supervisor.launcher()),
             [&supervisor](Verdict verdict) { supervisor.end(std::move(verdict)); }) {}

  int run(Program& program, const Settings& settings, const VirtualGpus& gpus) {
    set_number("SUNDOG_JOB", supervisor_.launcher());
    set_number("PMI_SIZE", options_.pes);
    set_number("PMI_FD", null_.get());
    std::optional<Pinning> pinning;
    if (settings.pin) pinning.emplace(options_.pes, options_.nodes);
    if (pinning && settings.verbose) say(pinning->describe());
    const Descriptor folder = gpus.show();  // only now, since pinning goes by the real GPUs
    // nvshmem4py takes the library that is loaded already, and otherwise NVIDIA's, by its path.
    const Descriptor nvshmem = is_python(options_.command[0])
                                   ? preload(library_in_home("libnvshmem_host.so.3"))
                                   : Descriptor();
    for (int pe = 0; pe < options_.pes; pe++) start(pe, program, pinning);

    // Threads only now that the forks are done.
    std::future<RelayResult> out = relay_lines(std::move(out_sources_));
    std::future<RelayResult> err = relay_lines(std::move(err_sources_));
    const Verdict verdict = supervisor_.wait(
        {pmi_.fd(), [this] { pmi_.serve(); }, [this](int pe) { pmi_.note_exit(pe); }},
        options_.timeout);
    return conclude(verdict, out, err);
  }

 private:
  void start(int pe, Program& program, const std::optional<Pinning>& pinning) {
    const auto open_output = [&](std::vector<Source>& sources, int fd, bool as_terminal) {
      // Only the PE that has the input has a reason to prompt.
      return open_source(sources.emplace_back(Source{{}, fd, pe == 0}), as_terminal);
    };
    const Descriptor socket = pmi_.connect(pe);
    const Descriptor out = open_output(out_sources_, STDOUT_FILENO, isatty(STDOUT_FILENO) != 0);
    const Descriptor err = open_output(merged_ ? out_sources_ : err_sources_, STDERR_FILENO, false);
    supervisor_.start(fmt::format("PE {}", pe), program, [&] {
      if (pe != 0) dup2(null_.get(), STDIN_FILENO);
      dup2(out.get(), STDOUT_FILENO);
      dup2(err.get(), STDERR_FILENO);
      dup2(socket.get(), null_.get());  // a number that is low and that the user has not taken
      set_number("PMI_RANK", pe);
      if (blocks_.nodes > 1) enter_pretend_node(blocks_, pe);
      setrlimit(RLIMIT_NOFILE, &file_limit_);
      if (pinning) pinning->apply(pe);
    });
  }

  // Waits for the last output to be read, unless the user has given up on it.
  std::optional<RelayResult> drain(std::future<RelayResult>& relay) {
    while (relay.wait_for(200ms) != std::future_status::ready) {
      if (supervisor_.interrupted()) return std::nullopt;
    }
    return relay.get();
  }

  // The verdict is the last line of stderr, where it is seen.
  int conclude(const Verdict& verdict, std::future<RelayResult>& out,
               std::future<RelayResult>& err) {
    const std::optional<RelayResult> errors = drain(merged_ ? out : err);
    // As in a shell, it is no news that the writer of a pipeline has outlived the reader.
    if (errors && !verdict.reason.empty() && verdict.status != 128 + SIGPIPE) {
      if (errors->mid_line) std::fputc('\n', stderr);
      say(verdict.reason);
    }
    const std::optional<RelayResult> output = merged_ ? errors : drain(out);
    const int status = verdict.status;
    for (const std::optional<RelayResult>& result : {output, errors}) {
      if (!result) return status != 0 ? status : 1;
      if (result->error == 0 || result->error == EPIPE) continue;
      say("cannot write the job's output: " + std::generic_category().message(result->error));
      return status != 0 ? status : 1;
    }
    return status;
  }

  Supervisor& supervisor_;
  const RunOptions& options_;
  Blocks blocks_;
  rlimit file_limit_;
  Descriptor null_;
  PmiServer pmi_;
  // Two relays that wrote to one file would cut into each other's lines.
  bool merged_ = same_file(STDOUT_FILENO, STDERR_FILENO);
  std::vector<Source> out_sources_;
  std::vector<Source> err_sources_;
};

}  // namespace

int parse_pes(std::string_view name, std::string_view text) {
  return parse_count(name, text, "PEs");
}

int parse_nodes(std::string_view text) { return parse_count("--nodes", text, "nodes"); }

int run(const RunOptions& options) {
  if (options.command.empty()) {
    fail(Cause::kArgument, "name a program to run, as in `sundog run -n 4 ./a.out`");
  }
  if (const int nodes = std::max(options.nodes, static_cast<int>(options.hosts.size()));
      nodes > options.pes) {
    fail(Cause::kArgument,
         "-n {} leaves some of the {} nodes empty; start more PEs, or use fewer {}", options.pes,
         nodes, options.hosts.empty() ? "--nodes" : "--hosts");
  }
  const Settings settings = Settings::from_environment();
  Program program(options.command);
  forget_outer_launcher();
  if (!options.hosts.empty()) return run_on_hosts(options, settings);
  const rlimit file_limit = raise_file_limit(options.pes);
  const VirtualGpus gpus(options.gpus, options.pes);
  const int status = with_gpu_sharing(settings, gpus.contexts_for(options.pes), [&] {
    return Supervisor::launch([&](Supervisor& supervisor) {
      return Job(supervisor, options, file_limit).run(program, settings, gpus);
    });
  });
  gpus.report_peaks();
  return status;
}

}  // namespace sundog::tools
