#include "doctor/loader.h"

#include "base/settings.h"
#include "doctor/text.h"
#include "process/program.h"

namespace sundog::tools::doctor {
namespace {

namespace fs = std::filesystem;

fs::path with_origin(const std::string& entry, const fs::path& folder) {
  for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
    if (!entry.starts_with(token)) continue;
    return fs::path(folder.string() + entry.substr(token.size())).lexically_normal();
  }
  return entry;
}

// Lines such as "libnccl.so.2 (libc6,x86-64) => /usr/lib/libnccl.so.2".
Words cached_files(Machine& machine, const std::string& soname) {
  const fs::path ldconfig = find_executable("ldconfig").value_or("/sbin/ldconfig");
  Words files;
  for (const std::string& line : split(machine.ask({ldconfig, "-p"}).out, '\n')) {
    if (trimmed(line).starts_with(soname + " ("))
      files.emplace_back(after(line, "=>").value_or(""));
  }
  return files;
}

}  // namespace

void add_place(Places& places, const fs::path& file, const std::string& origin) {
  const auto is_it = [&](const Place& place) { return is_same_file(place.file, file); };
  if (is_file(file) && std::ranges::none_of(places, is_it)) places.push_back({file, origin});
}

Words folders_in(const char* variable) {
  const auto value = environment(variable);
  Words folders = value ? split(*value, ':') : Words();
  std::ranges::replace(folders, "", ".");
  return folders;
}

Words preloaded_files() {
  std::string value(environment("LD_PRELOAD").value_or(""));
  std::ranges::replace(value, ':', ' ');
  return words_of(value);
}

Places loader_order(Machine& machine, const std::string& soname) {
  return loader_order(machine, soname, {}, {});
}

Places loader_order(Machine& machine, const std::string& soname, const ElfFile& user,
                    const fs::path& folder) {
  Places places;
  const auto search = [&](const Words& entries, const char* origin) {
    for (const std::string& entry : entries)
      add_place(places, with_origin(entry, folder) / soname, origin);
  };
  const std::string stem = fs::path(soname).stem();
  for (const fs::path file : preloaded_files()) {
    if (file.has_parent_path() && file.filename().string().starts_with(stem))
      add_place(places, file, "LD_PRELOAD");
  }
  search(user.rpath, "RPATH");
  search(folders_in("LD_LIBRARY_PATH"), "LD_LIBRARY_PATH");
  search(user.runpath, "RUNPATH");
  for (const std::string& file : cached_files(machine, soname)) add_place(places, file, "ldconfig");
  search({"/usr/lib/" SUNDOG_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib"}, "the system");
  std::erase_if(places, [](const Place& place) {
    return ElfFile::read(place.file, "\n").kind == ElfFile::Kind::kForeign;
  });
  return places;
}

}  // namespace sundog::tools::doctor
