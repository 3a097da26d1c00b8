// Copies of NCCL and NVSHMEM, and their headers.
#pragma once

#include "doctor/loader.h"

namespace sundog::tools::doctor {

// How to find one of the two libraries, and to learn a copy's version.
struct Family {
  const char* name;
  const char* prefix;  // of its functions; also the folder of its Python wheel
  const char* soname;
  Words homes;            // variables that name a folder with its lib/ and include/
  const char* banner;     // a constant in NVIDIA's library, up to its version
  Words version_headers;  // the first that exists has the macros
  Words version_macros;
  std::optional<Version> (*call_for_version)(void* library);
};

extern const Family kNccl;
extern const Family kNvshmem;

struct Copy {
  Copy(Machine& machine, const Family& family, Place where);

  // "2.18.3+cuda12.0 in /opt/lib/libnccl.so.2 (LD_LIBRARY_PATH)"
  std::string description() const;

  // Those of the sorted `symbols` that it does not export.
  Words lacks(const Words& symbols) const;

  Place place;
  ElfFile elf;
  bool is_sundogs;
  std::optional<Build> build;
};

struct Header {
  // The one that a compiler is likely to take.
  static std::optional<Header> find(Machine& machine, const Family& family);

  Place place;
  std::optional<Version> version;
  Words functions;  // sorted; only those that it declares without macros
};

// Copies that a program gets only by its RPATH, or by asking.
Places places_off_the_path(Machine& machine, const Family& family);

}  // namespace sundog::tools::doctor
