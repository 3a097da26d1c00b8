#include "topo/topo.h"

#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "common/svg.h"
#include "process/probe.h"
#include "topo/report.h"

namespace sundog::tools {
namespace {

constexpr std::chrono::seconds kSurveyPatience(30);

// Warns and draws, and returns what is for standard output.
std::string present(const topo::Reading& reading, const TopoOptions& options) {
  for (const std::string& warning : reading.warnings) say("warning: " + warning);
  const topo::Group ring = topo::gpu_ring(reading.machine);
  if (options.svg) save_picture(*options.svg, topo::as_svg(reading, ring));
  return options.json ? topo::as_json(reading, ring) : topo::as_text(reading, ring);
}

// All of it happens in the probe, so that only text has to come back.
std::string present_this_machine(const TopoOptions& options) {
  const ProbeResult result =
      probe([&] { return present(topo::read_this_machine(/*asks_nvml=*/true), options); },
            kSurveyPatience);
  if (result.succeeded()) {
    std::fputs(result.err.c_str(), stderr);
    return result.out;
  }
  // An error that was not NVML's comes again here.
  std::string text = present(topo::read_this_machine(/*asks_nvml=*/false), options);
  say(fmt::format("warning: NVML {}, so only PCIe is shown; `sundog doctor` can say more",
                  result.timed_out ? "does not answer" : "crashes"));
  return text;
}

}  // namespace

int show_topology(const TopoOptions& options) {
  if (options.matrix && !options.file) fail(Cause::kArgument, "--matrix needs a file; name one");
  if (options.svg) require_writable(*options.svg);
  std::error_code ignored;
  if (options.svg && options.file &&
      std::filesystem::equivalent(*options.svg, *options.file, ignored)) {
    fail(Cause::kArgument, "the picture would replace the topology; give --svg another file");
  }
  const std::string text =
      options.file
          ? present(topo::read_file(TextFile::read(*options.file), options.matrix), options)
          : present_this_machine(options);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    fail_errno("write the output");
  return 0;
}

}  // namespace sundog::tools
