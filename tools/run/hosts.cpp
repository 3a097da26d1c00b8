#include "run/hosts.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/blocks.h"
#include "base/log.h"
#include "process/probe.h"
#include "process/supervisor.h"

namespace sundog::tools {
namespace {

constexpr std::array kForwarded{"SUNDOG_", "NVSHMEM_",         "NCCL_",      "SHMEM_", "SMA_",
                                "UCX_",    "LD_LIBRARY_PATH=", "LD_PRELOAD="};

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

// "a,b", or "a:3,b:2" with the PEs of each.
std::string host_list(const RunOptions& options, bool with_counts) {
  const Blocks blocks{options.pes, static_cast<int>(options.hosts.size())};
  std::string list;
  for (int node = 0; node < blocks.nodes; node++) {
    list += (node > 0 ? "," : "") + options.hosts[node];
    if (with_counts) list += fmt::format(":{}", blocks.size_of(node));
  }
  return list;
}

Words srun_words(const RunOptions& options) {
  Words words{"srun",
              "--nodelist=" + host_list(options, false),
              fmt::format("--nodes={}", options.hosts.size()),
              fmt::format("--ntasks={}", options.pes),
              "--distribution=block",
              "--export=ALL",
              "--kill-on-bad-exit=1"};
  // Every Slurm has this protocol, while a site's default may be none.
  if (!environment("SLURM_MPI_TYPE")) words.emplace_back("--mpi=pmi2");
  // The step would outlive an srun that is killed before it has passed the end on.
  if (options.timeout) {
    const auto minutes = std::chrono::ceil<std::chrono::minutes>(*options.timeout);
    words.push_back(fmt::format("--time={}", minutes.count() + 1));
  }
  return words;
}

// Left to itself, it would give a PE one core for all its threads, and none of our environment.
Words open_mpi_words(const RunOptions& options) {
  Words words{"mpirun", "--host", host_list(options, true), "-n", std::to_string(options.pes)};
  append(words, {"--map-by", "slot", "--bind-to", "none"});
  for (char** entry = environ; *entry != nullptr; entry++) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    const auto begins_it = [&](const char* prefix) { return text.starts_with(prefix); };
    if (std::ranges::any_of(kForwarded, begins_it) && has_only(name, "_"))
      append(words, {"-x", name});
  }
  return words;
}

Words hydra_words(const RunOptions& options) {
  return {"mpirun",   "-hosts", host_list(options, true),
          "-genvall", "-n",     std::to_string(options.pes)};
}

Words launcher_words(const RunOptions& options) {
  if (environment("SLURM_JOB_ID") && find_executable("srun")) return srun_words(options);
  if (!find_executable("mpirun")) {
    fail(Cause::kUsage,
         "--hosts needs a Slurm allocation or mpirun, which is not on the PATH; install Open MPI "
         "or MPICH on every host");
  }
  if (std::ranges::find(options.command, ":") != options.command.end()) {
    fail(Cause::kArgument,
         "mpirun would take the argument : for the start of a second program; put the command in "
         "a script, and run that");
  }
  const ProbeResult answer = probe(Words{"mpirun", "--version"}, std::chrono::seconds(30));
  const std::string version = answer.out + answer.err;
  const auto mentions = [&](const char* name) { return version.find(name) != std::string::npos; };
  if (mentions("Open MPI") || mentions("OpenRTE")) return open_mpi_words(options);
  if (mentions("HYDRA") || mentions("Intel(R) MPI")) return hydra_words(options);
  fail(Cause::kUsage,
       "mpirun is neither Open MPI's nor Hydra: --version says {}. Put one of those first on the "
       "PATH, or start the program with this one yourself",
       quote(version.substr(0, version.find('\n'))));
}

}  // namespace

// Launchers hand these names to ssh, and some of them through a shell.
Words parse_hosts(std::string_view text) {
  Words hosts = split(text, ',');
  for (const std::string& host : hosts) {
    if (host.empty() || host.starts_with('-') || !has_only(host, "-._")) {
      fail(Cause::kArgument,
           "{} in --hosts is no host name; list names or IPv4 addresses, as in --hosts gpu1,gpu2",
           quote(host));
    }
    if (std::ranges::count(hosts, host) > 1) {
      fail(Cause::kArgument, "--hosts names {} twice; list each once, and -n spreads PEs over them",
           host);
    }
  }
  return hosts;
}

int run_on_hosts(const RunOptions& options, const Settings& settings) {
  Words words = launcher_words(options);
  // A whole path is never taken for an option, and does not depend on another host's PATH.
  const std::string& name = options.command[0];
  words.push_back(std::filesystem::absolute(find_executable(name).value_or(name)));
  words.insert(words.end(), options.command.begin() + 1, options.command.end());
  if (settings.verbose) say("handing over to " + quote(words));
  Program launcher(words);
  return Supervisor::launch([&](Supervisor& supervisor) {
    supervisor.start(words[0], launcher, [] {});
    const Verdict verdict = supervisor.wait({}, options.timeout);
    if (!verdict.reason.empty()) say(verdict.reason);
    return verdict.status;
  });
}

}  // namespace sundog::tools
