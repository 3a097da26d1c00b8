#include "doctor/rules.h"

#include <functional>
#include <map>

#include "doctor/tables.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

constexpr const char* kNoToolkit = "no CUDA toolkit to judge";

const Release* newest_release(const std::function<bool(const Release&)>& suits) {
  const auto found = std::find_if(kReleases.rbegin(), kReleases.rend(), suits);
  return found == kReleases.rend() ? nullptr : &*found;
}

const Release* release_of(const Version& cuda) {
  return newest_release([&](const Release& release) { return cuda == release.cuda; });
}

// Before CUDA 11 there is no floor: each release needs its paired driver.
const char* floor_of(const Version& cuda) {
  const auto floor = std::ranges::find(kFloors, cuda[0], &Floor::cuda);
  if (floor != kFloors.end()) return floor->driver;
  return release_of(cuda) == nullptr ? nullptr : release_of(cuda)->paired_driver;
}

std::optional<Version> newest_cuda_for(const Driver& driver) {
  if (driver.ceiling) return driver.ceiling;
  const Release* newest = newest_release([&](const Release& release) {
    return driver.version && *driver.version >= release.paired_driver;
  });
  return newest == nullptr ? std::nullopt : std::optional<Version>(newest->cuda);
}

std::string name_of(const Driver& driver) {
  return driver.version ? "driver " + driver.version->text() : "the driver";
}

std::string needs_of(const Version& cuda) {
  const Release* release = release_of(cuda);
  if (floor_of(cuda) == nullptr) return "needs a driver that is unknown to this Sundog";
  std::string floor = fmt::format("needs driver {} or later", floor_of(cuda));
  if (release == nullptr || Version(floor_of(cuda)).text() == release->paired_driver) return floor;
  if (Version(release->paired_driver) < floor_of(cuda)) {
    return fmt::format("needs driver {} or later", release->paired_driver);
  }
  return fmt::format("{}, and {} for all of its features", floor, release->paired_driver);
}

std::string gencode(const Architecture& architecture, const char* kind) {
  return fmt::format("-gencode arch=compute_{0},code={1}_{0}", architecture.name(), kind);
}

const Support* support_of(const Architecture& architecture) {
  const auto found = std::ranges::find(kSupport, architecture.name(), &Support::sm);
  return found == kSupport.end() ? nullptr : &*found;
}

Architectures tabled_architectures(const Version& cuda) {
  Architectures offered;
  if (cuda[0] > Version(kArchitecturesAsOf)[0]) return offered;
  for (const Support& row : kSupport) {
    if (cuda < row.first || (row.last != nullptr && cuda > row.last)) continue;
    offered.insert(*Architecture::parse(row.sm));
  }
  return offered;
}

void refuse_architecture(Finding& finding, const Version& cuda, const Architecture& wanted,
                         const Architectures& offered, bool is_certain) {
  const Support* support = support_of(wanted);
  const std::string fact =
      fmt::format("CUDA {} cannot build for sm_{}", cuda.text(), wanted.name());
  if (support != nullptr && support->last != nullptr && cuda > support->last) {
    finding.fail(fact,
                 fmt::format("use CUDA {}, the last that has sm_{}", support->last, wanted.name()));
    return;
  }
  if (!is_certain && (support == nullptr || offered.empty())) {
    finding.warn(
        fmt::format("whether CUDA {} builds for sm_{} is unknown", cuda.text(), wanted.name()),
        "look for it in the output of `nvcc --list-gpu-code`");
    return;
  }
  std::string remedy =
      support == nullptr ? "use a newer CUDA" : fmt::format("use CUDA {} or later", support->first);
  const auto older = std::find_if(offered.rbegin(), offered.rend(), [&](const Architecture& other) {
    return other.sm <= wanted.sm && other.suffix.empty();
  });
  if (older != offered.rend()) {
    remedy += fmt::format("; until then the driver can compile the PTX of {}",
                          gencode(*older, "compute"));
  }
  finding.fail(fact, remedy);
}

}  // namespace

Finding judge_named_gpus(const std::vector<NamedGpu>& gpus) {
  if (gpus.empty()) return skipped("no GPU is named");
  std::map<std::string, int> counts;
  for (const auto& [name, architecture] : gpus) {
    counts[fmt::format("{}, {}", name,
                       architecture ? "sm_" + architecture->name()
                                    : "of unknown architecture; --arch can give it")]++;
  }
  Finding finding;
  for (const auto& [model, count] : counts) finding.ok(fmt::format("{} x {}", count, model));
  return finding;
}

Finding judge_driver(const Driver& driver) {
  Finding finding;
  if (driver.version || driver.ceiling) {
    finding.ok(name_of(driver) +
               (driver.ceiling ? fmt::format(", which supports up to CUDA {} (a ceiling, not an "
                                             "installed toolkit)",
                                             driver.ceiling->text())
                               : ""));
  }
  if (driver.trouble == Driver::Trouble::kMismatch) {
    finding.fail("the driver's libraries are of another version than its kernel module",
                 "reboot, which loads the module that was installed with them");
  } else if (driver.trouble == Driver::Trouble::kNotLoaded) {
    finding.warn("nvidia-smi is installed, but the driver's kernel module is not loaded",
                 "if there is a GPU, run `sudo modprobe nvidia`; after a new kernel, "
                 "`sudo dkms autoinstall` first");
  }
  return finding.found.empty() ? skipped("no NVIDIA driver to judge") : finding;
}

Finding judge_toolkit(const std::optional<Version>& cuda) {
  if (!cuda) return skipped(kNoToolkit);
  if (*cuda >= kOldestCuda) return Finding().ok("CUDA " + cuda->text());
  return Finding().warn(
      fmt::format("CUDA {} is too old for Sundog's GPU code", cuda->text()),
      fmt::format("to use Sundog on a GPU, install CUDA {} or later", kOldestCuda));
}

Finding judge_driver_for(const Driver& driver, const Version& cuda, const std::string& subject,
                         std::string_view other_way) {
  if (!driver.version && !driver.ceiling) {
    return skipped(fmt::format("no driver to judge; {} {}", subject, needs_of(cuda)));
  }
  const Release* release = release_of(cuda);
  const char* floor = floor_of(cuda);
  const std::string name = name_of(driver);
  const auto reaches = [&](const char* wanted) {
    return driver.version && *driver.version >= wanted;
  };
  // So that "535" is not taken for all that 535 ever was.
  const auto proviso = [&](const Version& wanted) {
    const bool is_vague = *driver.version == wanted && driver.version->size() < wanted.size();
    return is_vague ? fmt::format(", provided that it is {} or later", wanted.text()) : "";
  };

  if (release != nullptr && reaches(release->paired_driver)) {
    return Finding().ok(
        fmt::format("{} runs {}{}", name, subject, proviso(release->paired_driver)));
  }
  // Its own word also covers newer releases than the table's, and forward-compatibility packages.
  if (driver.ceiling && *driver.ceiling >= cuda.release()) {
    return Finding().ok(fmt::format("{} says that it runs {}", name, subject));
  }

  std::string remedy =
      release != nullptr
          ? fmt::format("install driver {} or later", release->paired_driver)
          : fmt::format("install the driver that comes with CUDA {}", cuda.release().text());
  if (const std::optional<Version> newest = newest_cuda_for(driver)) {
    remedy += fmt::format(", or {} {} or earlier", other_way, newest->text());
  }
  const bool is_below_floor = driver.version && floor != nullptr
                                  ? !reaches(floor)
                                  : driver.ceiling && (*driver.ceiling)[0] < cuda[0];
  if (is_below_floor) {
    return Finding().fail(
        fmt::format("{} is too old for {}, which {}", name, subject, needs_of(cuda)), remedy);
  }
  if (release == nullptr && !driver.ceiling) {
    return Finding().warn(
        fmt::format(
            "whether {} supports all of {} is unknown: this Sundog's tables lack that release",
            name, subject),
        fmt::format("check that the CUDA Version of nvidia-smi is {} or later",
                    cuda.release().text()));
  }
  return Finding().warn(
      fmt::format(
          "{} runs the machine code of {}{}, but cannot compile its PTX or serve its newest calls",
          name, subject, driver.version && floor != nullptr ? proviso(floor) : ""),
      remedy);
}

Finding judge_driver_toolkit(const Driver& driver, const std::optional<Version>& cuda) {
  if (cuda) return judge_driver_for(driver, *cuda, "CUDA " + cuda->text(), "use CUDA");
  const std::optional<Version> newest = newest_cuda_for(driver);
  if (!newest) return skipped(kNoToolkit);
  return skipped(
      fmt::format("{}; {} suits CUDA {} and earlier", kNoToolkit, name_of(driver), newest->text()));
}

Finding judge_driver_nccl(const Driver& driver, const std::optional<Build>& nccl) {
  if (!nccl) return skipped("no build of NVIDIA's NCCL to judge");
  if (!nccl->cuda) {
    return skipped(
        fmt::format("NCCL {0} was built for several toolkits, and it is the build that must "
                    "suit the driver; its full name is like {0}+cuda12.4",
                    nccl->text()));
  }
  return judge_driver_for(driver, *nccl->cuda, "NCCL " + nccl->text(),
                          "use an NCCL built for CUDA");
}

Finding judge_pytorch(const Driver& driver, const std::optional<Version>& cuda) {
  if (!cuda) return skipped("no build of PyTorch to judge");
  return judge_driver_for(driver, *cuda, "PyTorch's CUDA " + cuda->text(),
                          "use a PyTorch built for CUDA");
}

std::string remedy_for_gcc(int newest) {
  return fmt::format("install g++-{0}, then export SUNDOG_CXX=g++-{0}, or give nvcc -ccbin g++-{0}",
                     newest);
}

Finding judge_compiler(const std::optional<Version>& cuda, const std::optional<Version>& gcc) {
  if (!cuda) return skipped(kNoToolkit);
  const Release* known = newest_release(
      [&](const Release& release) { return release.newest_gcc != 0 && *cuda >= release.cuda; });
  const bool is_tabled = known != nullptr && *cuda == known->cuda;
  const bool may_be_first_build =
      std::ranges::any_of(kFirstBuildOf11_4, [&](const char* build) { return *cuda == build; });
  const bool is_first_build = may_be_first_build && cuda->size() > 2;
  const int newest = known == nullptr ? 0 : known->newest_gcc - (is_first_build ? 1 : 0);
  const std::string limit =
      is_tabled ? fmt::format("CUDA {} takes gcc {} or earlier", cuda->text(), newest)
                : fmt::format("the newest gcc for CUDA {} is unknown", cuda->text());

  if (!gcc) return skipped("no gcc to judge; " + limit);
  const std::string pair = fmt::format("gcc {} with CUDA {}", gcc->text(), cuda->text());
  if (may_be_first_build && !is_first_build && (*gcc)[0] == newest) {
    return Finding().warn(pair + " works only from 11.4.1 on",
                          "use 11.4.1 or later, or " + remedy_for_gcc(newest - 1));
  }
  if ((*gcc)[0] <= newest) {
    return Finding().ok(fmt::format("gcc {} will do: CUDA {} takes gcc {} or earlier", gcc->text(),
                                    is_tabled ? cuda->text() : known->cuda, newest));
  }
  if (!is_tabled) {
    return Finding().warn(fmt::format("{}: {}", pair, limit),
                          "run `sundog doctor` where both are installed");
  }
  std::string remedy = remedy_for_gcc(newest);
  const auto later = std::ranges::find_if(
      kReleases, [&](const Release& release) { return release.newest_gcc >= (*gcc)[0]; });
  if (later != kReleases.end()) {
    remedy +=
        fmt::format("; or use CUDA {} or later", *cuda == later->cuda ? "11.4.1" : later->cuda);
  }
  return Finding().fail(fmt::format("gcc {} is too new: {}", gcc->text(), limit), remedy);
}

Finding judge_architectures(const std::optional<Version>& cuda, const Architectures& wanted,
                            const Architectures& offered) {
  if (!cuda) return skipped(kNoToolkit);
  const Architectures known = offered.empty() ? tabled_architectures(*cuda) : offered;
  if (wanted.empty()) {
    Words names;
    for (const Architecture& architecture : known) names.push_back(architecture.name());
    if (names.empty()) return skipped("no GPU to judge");
    return skipped(
        fmt::format("no GPU to judge; CUDA {} builds for sm {}", cuda->text(), listed(names, 40)));
  }

  Finding finding;
  Words flags;
  std::optional<Architecture> newest;
  for (const Architecture& architecture : wanted) {
    if (!known.contains(architecture)) {
      refuse_architecture(finding, *cuda, architecture, known, /*is_certain=*/!offered.empty());
      continue;
    }
    flags.push_back(gencode(architecture, "sm"));
    newest = Architecture{architecture.sm};
    if (architecture.sm < kOldestSm) {
      finding.warn(
          fmt::format("sm_{} is too old for NVSHMEM, be it Sundog's or NVIDIA's", architecture.sm),
          fmt::format("use a GPU of sm_{} or later, or `sundog cc --target cpu`", kOldestSm));
    }
  }
  if (!newest) return finding;
  flags.push_back(gencode(*newest, "compute"));  // for later GPUs
  return finding.ok(fmt::format("CUDA {} builds with: {}", cuda->text(), joined(flags, " ")));
}

}  // namespace sundog::tools::doctor
