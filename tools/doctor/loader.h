// Which file the dynamic loader takes for a library's name.
#pragma once

#include <filesystem>
#include <vector>

#include "doctor/elf_file.h"
#include "doctor/machine.h"

namespace sundog::tools::doctor {

struct Place {
  std::filesystem::path file;
  std::string origin;  // what leads to it, such as "LD_LIBRARY_PATH"
};

using Places = std::vector<Place>;

// Adds a place, unless there is no such file or it is there already by another name.
void add_place(Places& places, const std::filesystem::path& file, const std::string& origin);

// The entries of a search path. An empty one stands for the current folder.
Words folders_in(const char* variable);
Words preloaded_files();

// The files for `soname` in the order that the loader tries them, so the first wins.
Places loader_order(Machine& machine, const std::string& soname);

// The same when it is `user`, the library in `folder`, that needs it.
Places loader_order(Machine& machine, const std::string& soname, const ElfFile& user,
                    const std::filesystem::path& folder);

}  // namespace sundog::tools::doctor
