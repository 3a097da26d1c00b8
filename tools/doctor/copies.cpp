#include "doctor/copies.h"

#include <dlfcn.h>

#include "base/settings.h"
#include "common/home.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

namespace fs = std::filesystem;

std::optional<Version> call_nccl_for_version(void* library) {
  const auto get = reinterpret_cast<int (*)(int*)>(dlsym(library, "ncclGetVersion"));
  int code = 0;
  if (get == nullptr || get(&code) != 0) return std::nullopt;
  return nccl_version_from_code(code);
}

std::optional<Version> call_nvshmem_for_version(void* library) {
  const auto get = reinterpret_cast<void (*)(int*, int*, int*)>(
      dlsym(library, "nvshmemx_vendor_get_version_info"));
  if (get == nullptr) return std::nullopt;
  std::array<int, 3> parts{};
  get(&parts[0], &parts[1], &parts[2]);
  return Version::parse(fmt::format("{}.{}.{}", parts[0], parts[1], parts[2]));
}

std::optional<Build> build_of(Machine& machine, const Family& family, const Copy& copy) {
  // Several constants may have the version, but only one has the toolkit.
  std::optional<Build> printed;
  for (const std::string& banner : copy.elf.strings) {
    const std::optional<Build> build = Build::leading(after(banner, family.banner));
    if (build && build->version.size() > 2 && (!printed || build->cuda)) printed = build;
  }
  if (printed) return printed;
  if (copy.elf.kind != ElfFile::Kind::kNative) return std::nullopt;

  // Only a build that does not spell its version out has to be loaded.
  const ProbeResult answer = machine.ask([&] {
    void* library = dlopen(fs::absolute(copy.place.file).c_str(), RTLD_LAZY);
    const auto version = library == nullptr ? std::nullopt : family.call_for_version(library);
    return version ? version->text() : "";
  });
  if (std::optional<Build> build = Build::leading(answer.out)) return build;
  std::error_code ignored;
  const std::string name = fs::canonical(copy.place.file, ignored).filename();
  const std::optional<Build> named = Build::leading(after(name, ".so."));
  return named && named->version.size() > 2 ? named : std::nullopt;
}

std::optional<Version> version_in(const Words& lines, const Words& macros) {
  Words parts(macros.size());
  for (const std::string& line : lines) {
    const Words words = line.starts_with("#define") ? words_of(line) : Words();
    if (words.size() < 3) continue;
    const auto macro = std::ranges::find(macros, words[1]);
    if (macro != macros.end()) parts[macro - macros.begin()] = words[2];
  }
  return Version::parse(joined(parts, "."));
}

// Declarations that start a line, such as "ncclResult_t  ncclGetVersion(int *version);".
Words functions_in(const Words& lines, std::string_view prefix) {
  Words functions;
  for (const std::string& line : lines) {
    const std::size_t open = line.find('(');
    if (open == std::string::npos || !(line.starts_with(prefix) || line.starts_with("const char")))
      continue;
    const std::string_view head = trimmed(std::string_view(line).substr(0, open));
    const std::size_t gap = head.find_last_of(" *");
    if (gap != head.npos && head.substr(gap + 1).starts_with(prefix))
      functions.emplace_back(head.substr(gap + 1));
  }
  std::ranges::sort(functions);
  functions.erase(std::unique(functions.begin(), functions.end()), functions.end());
  return functions;
}

}  // namespace

const Family kNccl{"NCCL",
                   "nccl",
                   "libnccl.so.2",
                   {"NCCL_HOME", "NCCL_ROOT"},
                   "NCCL version ",
                   {"nccl.h"},
                   {"NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"},
                   call_nccl_for_version};

const Family kNvshmem{
    "NVSHMEM",
    "nvshmem",
    "libnvshmem_host.so.3",
    {"NVSHMEM_HOME", "NVSHMEM_PREFIX"},
    "NVSHMEM v",
    {"sundog/nvshmem/types.h", "non_abi/nvshmem_version.h", "nvshmem_version.h", "nvshmem.h"},
    {"NVSHMEM_VENDOR_MAJOR_VERSION", "NVSHMEM_VENDOR_MINOR_VERSION",
     "NVSHMEM_VENDOR_PATCH_VERSION"},
    call_nvshmem_for_version};

Copy::Copy(Machine& machine, const Family& family, Place where)
    : place(std::move(where)),
      elf(ElfFile::read(place.file, family.prefix, family.banner)),
      is_sundogs(std::ranges::count(elf.needed, "libsundog.so") > 0) {
  build = build_of(machine, family, *this);
}

std::string Copy::description() const {
  return fmt::format("{}{} in {} ({})", is_sundogs ? "Sundog's " : "",
                     build ? build->text() : "an unknown version", place.file.string(),
                     place.origin);
}

Words Copy::lacks(const Words& symbols) const {
  Words missing;
  std::ranges::set_difference(symbols, elf.exports, std::back_inserter(missing));
  return missing;
}

std::optional<Header> Header::find(Machine& machine, const Family& family) {
  const std::string name = family.prefix + std::string(".h");
  Places places;
  for (const std::string& home : family.homes) {
    if (const auto folder = environment(home.c_str()))
      add_place(places, fs::path(*folder) / "include" / name, home);
  }
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH"}) {
    for (const fs::path folder : folders_in(variable)) add_place(places, folder / name, variable);
  }
  if (const std::optional<Toolkit> toolkit = machine.toolkit()) {
    if (const auto folder = toolkit->folder_with(name))
      add_place(places, *folder / name, "the toolkit");
  }
  for (const fs::path folder : {"/usr/local/include", "/usr/include"})
    add_place(places, folder / name, "the system");
  if (places.empty()) return std::nullopt;

  Header header{places[0], std::nullopt,
                functions_in(split(contents(places[0].file), '\n'), family.prefix)};
  for (const std::string& file : family.version_headers) {
    if (header.version) break;
    header.version = version_in(split(contents(header.place.file.parent_path() / file), '\n'),
                                family.version_macros);
  }
  return header;
}

Places places_off_the_path(Machine& machine, const Family& family) {
  Places places;
  const auto search = [&](const fs::path& folder, const std::string& origin) {
    add_place(places, folder / family.soname, origin);
    // The name to link by leads to a copy of any major version.
    add_place(places, folder / fs::path(family.soname).stem(), origin);
  };
  Words homes = family.homes;
  homes.emplace_back("CONDA_PREFIX");
  for (const std::string& home : homes) {
    const auto folder = environment(home.c_str());
    if (!folder) continue;
    for (const char* lib : {"lib", "lib64"}) search(fs::path(*folder) / lib, home);
  }
  for (const char* variable : {"LD_LIBRARY_PATH", "LIBRARY_PATH"}) {
    for (const std::string& folder : folders_in(variable)) search(folder, variable);
  }
  if (const std::optional<Toolkit> toolkit = machine.toolkit()) {
    if (const auto folder = toolkit->folder_with(family.soname)) search(*folder, "the toolkit");
  }
  for (const fs::path& folder : machine.python_path()) {
    search(folder / "nvidia" / family.prefix / "lib", "Python");
  }
  search(find_home() / "lib", "for `sundog cc` and `sundog env`");
  return places;
}

}  // namespace sundog::tools::doctor
