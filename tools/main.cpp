// The command line. This is the only file that includes CLI11, which is slow to compile.

#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "base/settings.h"
#include "cc/cc.h"
#include "env/env.h"
#include "exec/exec.h"
#include "process/program.h"
#include "run/namesakes.h"
#include "run/run.h"
#include "sundog/version.h"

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
Sorted sort_among_compiler_arguments(const Words& words) {
  Sorted sorted;
  for (std::size_t i = 0; i < words.size(); i++) {
    const std::string& word = words[i];
    // clang has a --target= too, whose values have hyphens.
    const bool ours = word == "--show" || word == "--target" ||
                      (i > 0 && words[i - 1] == "--target") ||
                      (word.starts_with("--target=") && word.find('-', 2) == std::string::npos) ||
                      (i == 0 && (word == "-h" || word == "--help"));
    (ours ? sorted.own : sorted.passed).push_back(word);
  }
  return sorted;
}

int sundog_command(const Words& words) {
  CLI::App app("Builds and runs NVSHMEM, OpenSHMEM and NCCL programs.", "sundog");
  app.set_version_flag("--version", "sundog " SUNDOG_VERSION_STRING);
  app.require_subcommand(0, 1);

  std::string target = "auto";
  CcOptions cc_options;
  CLI::App* cc_command = app.add_subcommand("cc", "Compile and link .c, .cpp and .cu files");
  cc_command
      ->add_option("--target", target,
                   "Where CUDA code is to run; auto is gpu if nvcc and a GPU exist")
      ->check(CLI::IsMember({"auto", "gpu", "cpu"}));
  cc_command->add_flag("--show", cc_options.show, "Print the command in place of running it");
  cc_command->footer(fmt::format(
      "All other arguments go to the compiler: sundog cc -O2 ring.cu -o ring\n\nSettings:\n{}",
      kCompilerSettings));

  std::string pes;
  std::string timeout;
  CLI::App* run_command = app.add_subcommand("run", "Start a program as N PEs on this machine");
  run_command->add_option("-n,--np", pes, "The number of PEs; also -np")
      ->type_name("N")
      ->required();
  const CLI::Option* timeout_option =
      run_command->add_option("--timeout", timeout, "End the job after this long, with status 124")
          ->type_name("SECONDS");
  run_command->footer("The program and its arguments follow: sundog run -n 4 ./ring 100");

  CLI::App* exec_command = app.add_subcommand(
      "exec", "Run another launcher with GPU sharing on and Sundog's NCCL preloaded");
  exec_command->footer("The command follows: sundog exec mpirun -np 4 ./ring");

  CLI::App* env_command =
      app.add_subcommand("env", "Print the variables that point existing builds at Sundog");
  env_command->add_option("--target", target, "With cpu, CUDA_HOME and nvcc build for the CPU")
      ->check(CLI::IsMember({"gpu", "cpu"}));
  env_command->footer("To set them in this shell: eval \"$(sundog env)\"");

  // Only now, or the subcommands would inherit it.
  app.footer(fmt::format("Settings:\n{}{}", Settings::help(), kCompilerSettings));

  const std::string name = words.empty() ? "--help" : words[0];
  const Words rest(words.begin() + (words.empty() ? 0 : 1), words.end());
  Sorted sorted{rest, {}};
  if (name == "cc") sorted = sort_among_compiler_arguments(rest);
  if (name == "run") sorted = sort_before_program(*run_command, rest);
  if (name == "exec") sorted = sort_before_program(*exec_command, rest);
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

  if (cc_command->parsed()) {
    if (target != "auto") cc_options.target = target == "gpu" ? Target::kGpu : Target::kCpu;
    cc_options.arguments = sorted.passed;
    return cc(cc_options);
  }
  if (run_command->parsed()) {
    RunOptions options{parse_pes("-n", pes), std::nullopt, sorted.passed};
    if (timeout_option->count() > 0) options.timeout = parse_seconds("--timeout", timeout);
    return run(options);
  }
  if (exec_command->parsed()) return exec(sorted.passed);
  if (!env_command->parsed()) fail(Cause::kArgument, "name a subcommand; see `sundog --help`");
  fmt::print("{}", environment_script(/*for_cpu=*/target == "cpu"));
  return 0;
}

int compile_as_namesake(Language language, Words words) {
  const bool show =
      std::erase_if(words, [](const std::string& word) {
        return word == "-show" || word == "--show" || word == "-showme" || word == "--showme";
      }) > 0;
  return cc({Target::kAuto, show, language, std::move(words)});
}

// The commands in the home's bin/ are links to this one.
int dispatch(const std::string& name, const Words& words) {
  if (name == "oshcc") return compile_as_namesake(Language::kC, words);
  if (name == "oshc++" || name == "oshCC" || name == "oshcxx") {
    return compile_as_namesake(Language::kCxx, words);
  }
  if (name == "oshrun" || name == "nvshmrun") return run_as_namesake(name, words);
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
