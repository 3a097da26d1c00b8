#include "base/error.h"
#include "base/settings.h"
#include "doctor/checks.h"
#include "doctor/rules.h"
#include "doctor/tables.h"
#include "doctor/text.h"
#include "process/program.h"

namespace sundog::tools::doctor {
namespace {

// The gcc that nvcc takes when it is told of none, or Sundog's choice.
std::optional<Version> gcc_version(Machine& machine) {
  const std::string gcc(
      environment("SUNDOG_CXX").value_or(environment("NVCC_CCBIN").value_or("gcc")));
  const std::string& banner = machine.ask({gcc, "--version"}).out;
  if (contains(banner, "clang")) return std::nullopt;
  return Version::leading(after(banner, ")"));
}

// The toolkit's own header has the limit that it enforces.
std::optional<int> newest_gcc_of(const Toolkit& toolkit) {
  const char* header = "crt/host_config.h";
  const std::optional<std::filesystem::path> folder = toolkit.folder_with(header);
  const std::string text = folder ? contents(*folder / header) : "";
  const std::optional<Version> limit = Version::leading(after(text, "gcc versions later than"));
  return limit ? std::optional((*limit)[0]) : std::nullopt;
}

}  // namespace

Finding check_toolkit(Machine& machine) {
  const std::optional<Toolkit> toolkit = Toolkit::find();
  if (toolkit && toolkit->is_for_cpu()) {
    return skipped(toolkit->nvcc().string() + " is Sundog's stand-in, which builds for the CPU");
  }
  if (!toolkit && machine.gpus().empty()) return skipped("no nvcc, and the CPU target needs none");
  if (!toolkit) {
    const std::optional<Version> ceiling = machine.hardware().driver.ceiling;
    return Finding().warn(
        "no nvcc, so CUDA programs are built for the CPU although there is a GPU",
        fmt::format("install the CUDA toolkit {}, then put nvcc on the PATH",
                    ceiling ? ceiling->text() : fmt::format("{} or later", kOldestCuda)));
  }
  const std::optional<Version> cuda = machine.toolkit_version();
  if (!cuda) {
    return Finding().fail("no version: " + machine.failure_of({toolkit->nvcc(), "--version"}),
                          "install the toolkit again, or name another nvcc in SUNDOG_NVCC");
  }
  Finding finding = judge_toolkit(cuda);
  finding.found[0] += ": " + toolkit->nvcc().string();
  return finding;
}

Finding check_driver_toolkit(Machine& machine) {
  return judge_driver_toolkit(machine.hardware().driver, machine.toolkit_version());
}

Finding check_compiler(Machine& machine) {
  const std::optional<Toolkit> toolkit = machine.toolkit();
  const std::optional<Version> cuda = machine.toolkit_version();
  if (!toolkit || !cuda) return judge_compiler(std::nullopt, std::nullopt);

  // A trial settles it for any compiler, and behind any wrapper that picks one.
  machine.scratch();
  Words trial{toolkit->nvcc(), "-x", "cu", "-E", "-Xcompiler", "-dM", "/dev/null"};
  if (const auto chosen = environment("SUNDOG_CXX"))
    append(trial, {"-ccbin", std::string(*chosen)});
  const ProbeResult& result = machine.ask(trial);
  const std::optional<int> newest = newest_gcc_of(*toolkit);
  const std::string limit = newest ? fmt::format("; it takes gcc {} or earlier", *newest) : "";
  if (const auto macro = after(result.out, "#define __VERSION__ \""); macro && result.succeeded()) {
    return Finding().ok(fmt::format("CUDA {} accepts {}{}{}", cuda->text(),
                                    Version::leading(macro) ? "gcc " : "",
                                    macro->substr(0, macro->find('"')), limit));
  }

  const std::optional<Version> gcc = gcc_version(machine);
  if (gcc && newest && (*gcc)[0] > *newest) {
    return Finding().fail(
        fmt::format("gcc {} is too new for CUDA {}{}", gcc->text(), cuda->text(), limit),
        remedy_for_gcc(*newest));
  }
  Finding tabled = judge_compiler(cuda, gcc);
  if (result.succeeded() || tabled.status == Status::kFail) return tabled;
  return Finding().fail(machine.failure_of(trial),
                        "install g++, or name a compiler that nvcc accepts in SUNDOG_CXX" + limit);
}

Finding check_architectures(Machine& machine) {
  const std::optional<Toolkit> toolkit = machine.toolkit();
  const std::optional<Version> cuda = machine.toolkit_version();
  Architectures offered;
  if (toolkit && cuda) {
    for (const std::string& word :
         words_of(machine.ask({toolkit->nvcc(), "--list-gpu-code"}).out)) {
      const std::optional<Architecture> architecture = Architecture::parse(word);
      if (architecture && word.starts_with("sm_")) offered.insert(*architecture);
    }
  }
  return judge_architectures(cuda, machine.hardware().architectures, offered);
}

}  // namespace sundog::tools::doctor
