#include "doctor/checks.h"
#include "doctor/copies.h"
#include "doctor/rules.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

std::string remedy_preferring(const Copy& better, const Copy& winner) {
  if (winner.place.origin == "LD_PRELOAD") {
    return fmt::format("take {} out of LD_PRELOAD", winner.place.file.string());
  }
  return fmt::format("export LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH",
                     quote(better.place.file.parent_path().string()));
}

void compare_with_header(Finding& finding, const Header& header, const std::vector<Copy>& copies) {
  const Copy& winner = copies.front();
  const std::string name = fmt::format(
      "header: {} in {} ({})", header.version ? header.version->text() : "an unknown version",
      header.place.file.string(), header.place.origin);
  finding.note(name);
  const bool are_known = header.version && winner.build;
  if (are_known && *header.version == winner.build->version) return;
  const Words missing = winner.lacks(header.functions);
  if (!are_known && missing.empty()) return;

  const auto match = std::ranges::find_if(copies, [&](const Copy& copy) {
    return copy.build && header.version == copy.build->version;
  });
  const std::string remedy =
      match != copies.end()
          ? remedy_preferring(*match, winner)
          : fmt::format(
                "install the library that belongs to {}, or put the header of {} first in CPATH",
                header.place.file.string(), winner.place.file.string());
  const std::string fact = are_known
                               ? fmt::format("the header is {} but the library that wins is {}",
                                             header.version->text(), winner.build->version.text())
                               : "the header is not that of the library that wins";
  if (!missing.empty()) {
    finding.fail(fmt::format("{}, which lacks {}", fact, listed(missing, 40)), remedy);
  } else {
    finding.add((*header.version)[0] == winner.build->version[0] ? Status::kWarn : Status::kFail,
                fact, remedy);
  }
}

void compare_with_hidden(Finding& finding, std::span<const Copy> on_path) {
  const Copy& winner = on_path.front();
  if (winner.is_sundogs || !winner.build) return;  // Sundog's gets there only by being asked for
  const Copy* newest = &winner;
  for (const Copy& copy : on_path) {
    if (!copy.is_sundogs && copy.build && copy.build->version > newest->build->version)
      newest = &copy;
  }
  if (newest == &winner) return;
  const Words missing = winner.lacks(newest->elf.exports);
  finding.warn(fmt::format("{} hides the newer {}{}{}", winner.build->version.text(),
                           newest->build->version.text(), missing.empty() ? "" : ", and lacks its ",
                           listed(missing, 40)),
               remedy_preferring(*newest, winner));
}

Finding check_family(Machine& machine, const Family& family) {
  Places places = loader_order(machine, family.soname);
  const std::size_t on_path = places.size();
  for (const Place& place : places_off_the_path(machine, family))
    add_place(places, place.file, place.origin);

  Finding finding;
  std::vector<Copy> copies;
  if (on_path == 0) finding.note(fmt::format("no {} is on the loader's path", family.soname));
  for (const Place& place : places) {
    const char* role = copies.size() >= on_path ? "off the path"
                       : copies.empty()         ? "wins"
                                                : "hidden";
    finding.ok(
        fmt::format("{}: {}", role, copies.emplace_back(machine, family, place).description()));
  }
  if (on_path == 0) return finding;
  if (copies[0].elf.kind == ElfFile::Kind::kDamaged) {
    return finding.fail(copies[0].place.file.string() +
                            " is cut short or is no library, and the loader stops at it",
                        "remove it, or install it again");
  }
  if (const std::optional<Header> header = Header::find(machine, family))
    compare_with_header(finding, *header, copies);
  compare_with_hidden(finding, std::span(copies).first(on_path));
  return finding;
}

}  // namespace

Finding check_nccl(Machine& machine) { return check_family(machine, kNccl); }

Finding check_nvshmem(Machine& machine) { return check_family(machine, kNvshmem); }

Finding check_driver_nccl(Machine& machine) {
  const Places places = loader_order(machine, kNccl.soname);
  std::optional<Build> build;
  if (!places.empty()) {
    if (const Copy winner(machine, kNccl, places[0]); !winner.is_sundogs) build = winner.build;
  }
  return judge_driver_nccl(machine.hardware().driver, build);
}

}  // namespace sundog::tools::doctor
