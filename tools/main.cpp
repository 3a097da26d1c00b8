// The command line. This is the only file that includes CLI11, which is slow to compile.

#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/settings.h"
#include "bench/bench.h"
#include "cc/cc.h"
#include "doctor/doctor.h"
#include "env/env.h"
#include "exec/exec.h"
#include "process/program.h"
#include "run/aliases.h"
#include "run/hosts.h"
#include "run/run.h"
#include "status/status.h"
#include "sundog/version.h"
#include "topo/topo.h"
#include "trace/trace.h"

namespace sundog::tools {
namespace {

constexpr const char* kCompilerSettings =
    "  SUNDOG_CC=PROGRAM, SUNDOG_CXX=PROGRAM, SUNDOG_NVCC=PROGRAM\n"
    "      The compilers that `sundog cc` runs. Default: cc, c++ and nvcc.";

// A subcommand's words, sorted into those for CLI11 and those that pass through. CLI11 never sees
// the latter, so none of them can be reordered, split or mistaken for an option of ours.
struct Sorted {
  Words own;
  Words passed;
};

Sorted sort_as_all_ours(const CLI::App& /*subcommand*/, const Words& words) { return {words, {}}; }

// Options come first; from the program's name on, all is the program's.
Sorted sort_before_program(const CLI::App& subcommand, const Words& words) {
  Sorted sorted;
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-')) {
    const std::string name = *word == "-np" ? "-n" : *word;  // CLI11 would read -n p
    ++word;
    if (name == "--") break;
    sorted.own.push_back(name);
    const CLI::Option* option = subcommand.get_option_no_throw(name);
    if (option != nullptr && option->get_items_expected_max() > 0 && word != words.end()) {
      sorted.own.push_back(*word++);
    }
  }
  sorted.passed.assign(word, words.end());
  return sorted;
}

// Our options may stand anywhere among the compiler's.
Sorted sort_among_compiler_arguments(const CLI::App& /*subcommand*/, const Words& words) {
  Sorted sorted;
  for (std::size_t i = 0; i < words.size(); i++) {
    const std::string& word = words[i];
    // clang has a --target= too, whose values have hyphens.
    const bool ours = word == "--show" || word == "--check" || word == "--target" ||
                      (i > 0 && words[i - 1] == "--target") ||
                      (word.starts_with("--target=") && word.find('-', 2) == std::string::npos) ||
                      (i == 0 && (word == "-h" || word == "--help"));
    (ours ? sorted.own : sorted.passed).push_back(word);
  }
  return sorted;
}

// Each subcommand is a function that declares its options, and returns what to do once they have
// been parsed. The action is given the words that passed through, and returns the exit status.
using Action = std::function<int(const Words& passed)>;

// A place for the values of options, which lasts as long as the subcommand's action.
template <class T>
std::shared_ptr<T> storage(T initial = {}) {
  return std::make_shared<T>(std::move(initial));
}

Action declare_cc(CLI::App& command) {
  const auto target = storage<std::string>("auto");
  const auto options = storage<CcOptions>();
  command
      .add_option("--target", *target,
                  "Where CUDA code is to run; auto is gpu if nvcc and a GPU exist")
      ->check(CLI::IsMember({"auto", "gpu", "cpu"}));
  command.add_flag("--check", options->check,
                   "Build for the CPU, so that a run reports its races on symmetric memory");
  command.add_flag("--show", options->show, "Print the command in place of running it");
  command.footer(fmt::format(
      "All other arguments go to the compiler: sundog cc -O2 ring.cu -o ring\n\nSettings:\n{}",
      kCompilerSettings));
  return [=](const Words& passed) {
    if (*target != "auto") options->target = *target == "gpu" ? Target::kGpu : Target::kCpu;
    options->arguments = passed;
    return cc(*options);
  };
}

// The options of a job. With no -n, it has 0 PEs.
std::function<RunOptions()> declare_job(CLI::App& command, const char* meaning_of_n) {
  const auto pes = storage<std::string>();
  const auto nodes = storage<std::string>();
  const auto hosts = storage<std::string>();
  const auto timeout = storage<std::string>();
  const CLI::Option* counted = command.add_option("-n,--np", *pes, meaning_of_n)->type_name("N");
  CLI::Option* pretended =
      command.add_option("--nodes", *nodes, "Split them into pretend nodes that share no memory")
          ->type_name("K");
  const CLI::Option* spread =
      command.add_option("--hosts", *hosts, "Spread them over hosts, through srun or mpirun")
          ->type_name("A,B")
          ->excludes(pretended);
  const CLI::Option* timed =
      command.add_option("--timeout", *timeout, "End the job after this long, with status 124")
          ->type_name("SECONDS");
  return [=] {
    RunOptions options{counted->count() > 0 ? parse_pes("-n", *pes) : 0, std::nullopt, {}};
    if (pretended->count() > 0) options.nodes = parse_nodes(*nodes);
    if (spread->count() > 0) options.hosts = parse_hosts(*hosts);
    if (timed->count() > 0) options.timeout = parse_seconds("--timeout", *timeout);
    return options;
  };
}

std::function<GpuOptions()> declare_gpus(CLI::App& command) {
  const auto devices = storage<std::string>();
  const auto memory = storage<std::string>();
  const auto reports_peaks = storage(false);
  CLI::Option* shown =
      command.add_option("--gpus", *devices, "Show this many devices, spread over the real GPUs")
          ->type_name("N");
  const CLI::Option* sized =
      command.add_option("--gpu-memory", *memory, "The memory of each. Default: an equal share")
          ->type_name("SIZE")
          ->needs(shown);
  command.add_flag("--peaks", *reports_peaks, "End with the most memory that each has used")
      ->needs(shown);
  return [=] {
    GpuOptions options{{}, {}, *reports_peaks};
    if (shown->count() > 0) options.devices = parse_devices(*devices);
    if (sized->count() > 0) options.memory = parse_size("--gpu-memory", *memory);
    return options;
  };
}

Action declare_run(CLI::App& command) {
  const auto job = declare_job(command, "The number of PEs; also -np");
  command.get_option("-n")->required();
  const auto gpus = declare_gpus(command);
  command.get_option("--gpus")->excludes("--hosts");
  const CLI::Option* real = command.add_flag("--real-gpus")
                                ->description("Show only those. Default: a device for each PE")
                                ->excludes("--gpus");
  command.footer("The program and its arguments follow: sundog run -n 4 ./ring 100");
  return [=](const Words& passed) {
    RunOptions options = job();
    options.command = passed;
    options.gpus = gpus();
    options.gpus.has_one_for_each_pe = real->count() == 0;
    return run(options);
  };
}

std::function<ExecOptions(const Words&)> declare_exec_options(CLI::App& command) {
  const auto gpus = declare_gpus(command);
  const auto nodes = storage<std::string>("1");
  command.add_option("--nodes", *nodes, "Split the launcher's ranks into pretend nodes")
      ->type_name("K");
  const auto nvshmem = storage<bool>();
  command.add_flag("--nvshmem", *nvshmem, "Preload Sundog's NVSHMEM too, as nvshmem4py needs");
  return [=](const Words& passed) {
    return ExecOptions{passed, gpus(), parse_nodes(*nodes), *nvshmem};
  };
}

Action declare_exec(CLI::App& command) {
  const auto options = declare_exec_options(command);
  command.footer("The command follows: sundog exec --gpus 8 torchrun --nproc-per-node 8 train.py");
  return [=](const Words& passed) { return exec(options(passed)); };
}

Action declare_trace(CLI::App& command) {
  const auto path = storage<std::string>("trace.json");
  command.add_option("-o,--output", *path, "The file to write. Default: trace.json")
      ->type_name("FILE");
  const auto options = declare_exec_options(command);
  command.footer("The command follows: sundog trace -o step.json sundog run -n 4 ./a.out");
  return [=](const Words& passed) { return trace(options(passed), *path); };
}

Action declare_env(CLI::App& command) {
  const auto target = storage<std::string>();
  command.add_option("--target", *target, "With cpu, CUDA_HOME and nvcc build for the CPU")
      ->check(CLI::IsMember({"gpu", "cpu"}));
  command.footer("To set them in this shell: eval \"$(sundog env)\"");
  return [=](const Words&) {
    fmt::print("{}", environment_script(/*for_cpu=*/*target == "cpu"));
    return 0;
  };
}

Action declare_status(CLI::App& command) {
  const auto options = storage<StatusOptions>();
  command.add_option("process", options->process, "A PE or a launcher; by default, all your jobs")
      ->type_name("PID");
  command.add_flag("--json", options->json, "Print JSON");
  return [=](const Words&) { return status(*options); };
}

Action declare_topo(CLI::App& command) {
  const auto options = storage<TopoOptions>();
  command
      .add_option("file", options->file,
                  "The output of `nvidia-smi topo -m`, NCCL's topology XML or hwloc's XML; - for "
                  "standard input. Default: this machine")
      ->type_name("FILE");
  command.add_option("--matrix", options->matrix, "Which of a file's matrices to read, from 1")
      ->type_name("N");
  command.add_option("--svg", options->svg, "Also draw it")->type_name("FILE");
  command.add_flag("--json", options->json, "Print JSON in place of text");
  return [=](const Words&) { return show_topology(*options); };
}

Action declare_bench(CLI::App& command) {
  const auto request = storage<bench::Request>();
  const auto job =
      declare_job(command, "The number of PEs. Default: one for each GPU, or else up to 4");
  const auto add = [&](const char* names, std::string& value, const char* type,
                       const std::string& meaning) {
    command.add_option(names, value, meaning)->type_name(type);
  };
  add("-b,--minbytes", request->begin, "SIZE", "The first size. Default: 8");
  add("-e,--maxbytes", request->end, "SIZE", "The last size. Default: 128M on a GPU, or else 32M");
  add("-f,--stepfactor", request->factor, "K", "Each size is K times the last. Default: 4");
  add("--iterations", request->iterations, "N",
      "Calls to time at each size. Default: 50 ms of them");
  add("--tests", request->tests, "A,B", "Some of " + bench::test_names() + ". Default: all");
  add("--algorithms", request->algorithms, "A,B",
      "Compare all, or some of " + bench::algorithm_names() + ". Default: auto");
  add("--svg", request->svg, "FILE", "Also plot the results");
  command.add_flag("--json", request->json, "Print JSON, and the table on standard error");
  return [=](const Words&) { return benchmark(*request, job()); };
}

Action declare_doctor(CLI::App& command) {
  const auto options = storage<DoctorOptions>();
  command.add_flag("--json", options->json, "Print the checks as JSON");
  command.add_option("--only", options->only, "Run only these checks, as in nccl,job")
      ->type_name("ID")
      ->delimiter(',');
  command.add_option("--timeout", options->timeout, "How long a probe may take; 10 by default")
      ->type_name("SECONDS");
  const auto planned = [&](const char* name, auto& value, const char* type, const char* meaning) {
    command.add_option(name, value, meaning)
        ->type_name(type)
        ->group("To judge a planned set-up, and not this machine");
  };
  planned("--driver", options->driver, "VERSION", "NVIDIA's driver, as in 535.104.05");
  planned("--cuda", options->cuda, "VERSION", "The CUDA toolkit, as in 12.4");
  planned("--gcc", options->gcc, "VERSION", "The host compiler, as in 13");
  planned("--arch", options->architectures, "GPU", "The GPUs, as in 80,sm_90 or H100");
  planned("--nccl", options->nccl, "BUILD", "NCCL, as in 2.18.3+cuda12.0");
  planned("--from", options->files, "FILE", "Saved output of nvidia-smi or nvcc; - is stdin");
  return [=](const Words&) { return run_doctor(*options); };
}

struct Subcommand {
  const char* name;
  const char* summary;
  Action (*declare)(CLI::App&);
  Sorted (*sort)(const CLI::App&, const Words&) = sort_as_all_ours;
};

constexpr Subcommand kSubcommands[] = {
    {"cc", "Compile and link .c, .cpp and .cu files", declare_cc, sort_among_compiler_arguments},
    {"run", "Start a program as N PEs", declare_run, sort_before_program},
    {"exec", "Run another launcher with GPU sharing on and Sundog's NCCL preloaded", declare_exec,
     sort_before_program},
    {"env", "Print the variables that point existing builds at Sundog", declare_env},
    {"status", "Show what your running jobs wait for", declare_status},
    {"trace", "As exec, and record a timeline of every rank's calls", declare_trace,
     sort_before_program},
    {"topo", "Show how the GPUs, NICs and CPUs of a machine are joined", declare_topo},
    {"bench", "Measure latency and bandwidth", declare_bench},
    {"doctor", "Check this machine's GPU software, and say how to mend it", declare_doctor},
};

int sundog_command(const Words& words) {
  CLI::App app("Builds and runs NVSHMEM, OpenSHMEM and NCCL programs.", "sundog");
  app.set_version_flag("--version", "sundog " SUNDOG_VERSION_STRING);
  app.require_subcommand(0, 1);

  const std::string name = words.empty() ? "--help" : words[0];
  Sorted sorted{Words(words.begin() + (words.empty() ? 0 : 1), words.end()), {}};
  std::map<const CLI::App*, Action> actions;
  for (const Subcommand& subcommand : kSubcommands) {
    CLI::App* command = app.add_subcommand(subcommand.name, subcommand.summary);
    actions[command] = subcommand.declare(*command);
    if (name == subcommand.name) sorted = subcommand.sort(*command, sorted.own);
  }
  // Only now, or the subcommands would inherit it.
  app.footer(fmt::format("Settings:\n{}{}", Settings::help(), kCompilerSettings));

  try {
    Words reversed(sorted.own.rbegin(), sorted.own.rend());
    reversed.push_back(name);
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    fail(Cause::kArgument, "{}; see `sundog {}--help`", error.what(),
         app.get_subcommands().empty() ? "" : name + " ");
  }
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (chosen.empty()) fail(Cause::kArgument, "name a subcommand; see `sundog --help`");
  return actions.at(chosen.front())(sorted.passed);
}

int compile_as_alias(Language language, Words words) {
  const bool show =
      std::erase_if(words, [](const std::string& word) {
        return word == "-show" || word == "--show" || word == "-showme" || word == "--showme";
      }) > 0;
  return cc({Target::kAuto, show, language, std::move(words)});
}

// The commands in the home's bin/ are links to this one.
int dispatch(const std::string& name, const Words& words) {
  if (name == "oshcc") return compile_as_alias(Language::kC, words);
  if (name == "oshc++" || name == "oshCC" || name == "oshcxx") {
    return compile_as_alias(Language::kCxx, words);
  }
  if (name == "oshrun" || name == "nvshmrun") return run_as_alias(name, words);
  return sundog_command(words);
}

// Undoes two things that a parent may have left us with: a closed standard stream, whose number
// our first pipe would take, and an ignored SIGCHLD, which discards exit statuses.
void reset_inherited_state() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
    if (fcntl(fd, F_GETFD) < 0) check_errno(open("/dev/null", O_RDWR), "open /dev/null");
  }
  std::signal(SIGCHLD, SIG_DFL);
}

}  // namespace
}  // namespace sundog::tools

int main(int argc, char** argv) {
  using namespace sundog::tools;
  return report_errors([&] {
    reset_inherited_state();
    return dispatch(std::filesystem::path(argv[0]).filename(), Words(argv + 1, argv + argc));
  });
}
