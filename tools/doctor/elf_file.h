#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/shell.h"

namespace sundog::tools::doctor {

// What a shared library says of itself. It is read, not loaded, so none of its code runs.
struct ElfFile {
  enum class Kind {
    kNative,
    kForeign,  // for another processor: the loader passes it over
    kDamaged,  // the loader stops at it
  };

  Kind kind = Kind::kDamaged;
  Words needed;
  Words rpath;    // searched before LD_LIBRARY_PATH
  Words runpath;  // searched after it
  Words exports;  // sorted, as are the imports, which leave out weak ones
  Words imports;
  Words strings;  // the constants that start with the prefix

  // Keeps only the symbols that start with `prefix`, and looks for strings only if asked to.
  static ElfFile read(const std::filesystem::path& file, std::string_view prefix,
                      std::string_view string_prefix = {});
};

}  // namespace sundog::tools::doctor
