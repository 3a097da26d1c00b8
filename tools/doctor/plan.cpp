#include "doctor/plan.h"

#include "base/error.h"
#include "doctor/paste.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

[[noreturn]] void refuse_option(const char* option, const std::string& text, const char* forms) {
  fail(Cause::kArgument, "{} {} is malformed; give {}", option, printable(quote(text)), forms);
}

Version planned_driver(const std::string& text) {
  const std::optional<Version> driver = Version::parse(text);
  if (driver && (*driver)[0] >= 100) return *driver;
  refuse_option("--driver", text, "nvidia-smi's Driver Version, such as 535 or 535.104.05");
}

Version planned_cuda(const std::string& text) {
  const std::optional<Version> cuda = Version::parse(text);
  if (cuda && cuda->size() > 1 && (*cuda)[0] < 100) return *cuda;
  refuse_option("--cuda", text, "the toolkit's release, such as 12.4 or 11.4.1");
}

Version planned_gcc(const std::string& text) {
  if (const std::optional<Version> gcc = Version::parse(text)) return *gcc;
  refuse_option("--gcc", text, "a version such as 13 or 13.2.0");
}

Build planned_nccl(const std::string& text) {
  const std::optional<Build> build = Build::leading(text);
  const bool is_code =
      build && build->text() == text && text.find('.') == text.npos && text.size() > 3;
  if (is_code) return {nccl_version_from_code(build->version[0])};
  if (build && build->version.size() > 1) {
    const std::string_view rest = std::string_view(text).substr(build->version.text().size());
    if (build->cuda || rest.find_first_not_of("-0123456789") == rest.npos) return *build;
  }
  refuse_option("--nccl", text,
                "a build such as 2.18.3+cuda12.0, or a version such as 2.18.3 or 21803");
}

Architectures planned_architectures(const Words& lists) {
  Architectures architectures;
  for (std::string list : lists) {
    std::ranges::replace(list, ';', ',');  // as CMake has them
    for (const std::string& text : split(list, ',')) {
      const std::optional<Architecture> architecture = Architecture::parse(trimmed(text));
      if (!architecture)
        refuse_option("--arch", text,
                      "an architecture such as 90, sm_90 or 9.0, or a GPU such as H100");
      architectures.insert(*architecture);
    }
  }
  return architectures;
}

}  // namespace

std::optional<Setup> planned_setup(const DoctorOptions& options) {
  if (!options.driver && !options.cuda && !options.gcc && !options.nccl &&
      options.architectures.empty() && options.files.empty()) {
    return std::nullopt;
  }
  Setup setup;
  for (const std::string& file : options.files) read_paste(TextFile::read(file), setup);
  if (options.driver) setup.driver = {planned_driver(*options.driver), std::nullopt};
  if (options.cuda) setup.cuda = planned_cuda(*options.cuda);
  if (options.gcc) setup.gcc = planned_gcc(*options.gcc);
  if (options.nccl) setup.nccl = planned_nccl(*options.nccl);
  if (!options.architectures.empty()) {
    setup.architectures = planned_architectures(options.architectures);
    setup.gpu_lists.clear();
  }
  return setup;
}

}  // namespace sundog::tools::doctor
