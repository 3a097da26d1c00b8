// PyTorch is judged by its files. Importing it takes seconds, and is what fails when it is broken.

#include "common/home.h"
#include "doctor/checks.h"
#include "doctor/copies.h"
#include "doctor/rules.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

namespace fs = std::filesystem;

// The text in a line of version.py such as "cuda: Optional[str] = '13.0'".
std::string assigned(const std::string& source, const std::string& name) {
  for (std::string line : split(source, '\n')) {
    if (!line.starts_with(name + " ") && !line.starts_with(name + ":")) continue;
    std::ranges::replace(line, '"', '\'');
    const Words pieces = split(line, '\'');
    if (pieces.size() > 2) return pieces[1];
  }
  return "";
}

void check_dependency(Finding& finding, Machine& machine, const Family& family,
                      const fs::path& file) {
  const ElfFile user = ElfFile::read(file, family.prefix);
  if (std::ranges::count(user.needed, family.soname) == 0) {
    if (&family == &kNccl && user.kind == ElfFile::Kind::kNative) {
      finding.note("its NCCL, if it has one, is built in, so `sundog exec` cannot replace it");
    }
    return;
  }
  Places places = loader_order(machine, family.soname, user, file.parent_path());
  // PyTorch loads its wheel by hand when the loader finds none.
  for (const Place& place : places_off_the_path(machine, family)) {
    if (place.origin == "Python") add_place(places, place.file, place.origin);
  }
  const std::string reinstall = "install PyTorch again, with its dependencies";
  if (places.empty()) {
    finding.fail(fmt::format("it needs {}, which is missing", family.soname), reinstall);
    return;
  }

  const Copy winner(machine, family, places[0]);
  finding.ok(fmt::format("its {} is {}", family.name, winner.description()));
  const std::string& origin = winner.place.origin;
  const bool is_imposed = origin.starts_with("LD_") && places.size() > 1;
  const std::string give_way = fmt::format(
      "take {} out of {}",
      (origin == "LD_PRELOAD" ? winner.place.file : winner.place.file.parent_path()).string(),
      origin);
  if (const Words missing = winner.lacks(user.imports); !missing.empty()) {
    finding.fail(fmt::format("that lacks {}, so `import torch` fails", listed(missing, 40)),
                 is_imposed ? give_way : reinstall);
  } else if (is_imposed && !winner.is_sundogs) {
    const Copy own(machine, family, places[1]);
    if (winner.build && own.build && winner.build->version < own.build->version) {
      finding.warn("that hides the newer " + own.description(), give_way);
    }
  }

  if (&family != &kNccl || winner.is_sundogs) return;
  const ElfFile sundogs = ElfFile::read(find_home() / "lib" / family.soname, family.prefix);
  Words unserved;
  std::ranges::set_difference(user.imports, sundogs.exports, std::back_inserter(unserved));
  if (unserved.empty()) {
    finding.ok(fmt::format("under `sundog exec`, Sundog's NCCL has all {} calls that it needs",
                           user.imports.size()));
  } else {
    finding.warn("Sundog's NCCL lacks these of its calls: " + listed(unserved),
                 "run it without `sundog exec`, or use a newer Sundog");
  }
}

}  // namespace

Finding check_pytorch(Machine& machine) {
  const std::optional<Words> query = machine.python_query();
  if (!query) return skipped("no Python");
  if (!machine.ask(*query).succeeded()) {
    return Finding().warn(
        query->front() + " " + Machine::failure_of(machine.ask(*query), machine.patience()),
        "activate the environment that has PyTorch, or mend this one");
  }
  const std::vector<fs::path> folders = machine.python_path();
  const auto folder = std::ranges::find_if(
      folders, [](const fs::path& path) { return is_file(path / "torch/version.py"); });
  if (folder == folders.end()) return skipped(query->front() + " has no PyTorch");

  const fs::path torch = *folder / "torch";
  const std::string source = contents(torch / "version.py");
  const std::string name = "PyTorch " + assigned(source, "__version__");
  Finding finding;
  finding.ok(fmt::format("{} in {}", name, torch.string()));
  const std::optional<Version> cuda = Version::parse(assigned(source, "cuda"));
  if (!cuda) {
    if (machine.gpus().empty()) return finding.ok("it was built without CUDA");
    return finding.warn("it was built without CUDA, although there is a GPU",
                        "install a CUDA build of PyTorch");
  }
  finding.add(judge_pytorch(machine.hardware().driver, cuda));
  check_dependency(finding, machine, kNccl, torch / "lib/libtorch_cuda.so");
  check_dependency(finding, machine, kNvshmem, torch / "lib/libtorch_nvshmem.so");
  return finding;
}

}  // namespace sundog::tools::doctor
