#include "symbols/symbols.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <filesystem>
#include <memory>

namespace sundog {
namespace {

std::string readable(const std::string& symbol) {
  if (symbol.starts_with("_Z")) {
    const std::unique_ptr<char, void (*)(void*)> demangled(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    return demangled ? demangled.get() : symbol;
  }
  // gcc numbers the static variables of C's functions, as in "count.0".
  const std::size_t last = symbol.find_last_not_of("0123456789");
  return last != std::string::npos && symbol[last] == '.' ? symbol.substr(0, last) : symbol;
}

// Only a file's own tables are used: libdw's search for others may ask a server.
class Tables {
 public:
  explicit Tables(const std::string& file)
      : reader_(dwfl_begin(&kCallbacks), dwfl_end),
        module_(dwfl_report_elf(reader_.get(), file.c_str(), file.c_str(), -1, 0, true)) {
    dwfl_report_end(reader_.get(), nullptr, nullptr);
  }

  // Null if the file cannot be read.
  Dwfl_Module* module() const { return module_; }

 private:
  static constexpr Dwfl_Callbacks kCallbacks{nullptr, [](auto... /*whatever*/) { return -1; },
                                             nullptr, nullptr};

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> reader_;
  Dwfl_Module* module_;
};

struct Line {
  const char* file = nullptr;
  int number = 0;

  bool is_programs() const {
    const std::string_view path = file != nullptr ? file : "/usr/include/";
    return path.find("lib/sundog/") == path.npos &&
           !(path.starts_with("/usr/") && path.find("/include/") != path.npos);
  }
};

Line caller_of(Dwarf_Die& unit, Dwarf_Die& inlined) {
  const auto number = [&](unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(&inlined, name, &attribute), &value);
    return value;
  };
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return {dwarf_filesrc(files, number(DW_AT_call_file), nullptr, nullptr),
          static_cast<int>(number(DW_AT_call_line))};
}

// The last of the program's lines at which code around `address` was inlined. libdw's own search
// misses lambdas, whose entries lie within those of functions that do not hold their code.
void find_inlining(Dwarf_Die& unit, Dwarf_Die& parent, Dwarf_Addr address, Line& found) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  do {
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
      if (dwarf_haspc(&child, address) <= 0) continue;
      if (const Line caller = caller_of(unit, child); caller.is_programs()) found = caller;
    }
    find_inlining(unit, child, address, found);
  } while (dwarf_siblingof(&child, &child) == 0);
}

// Unit by unit, since clang writes no index of addresses.
Line line_at(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = nullptr;
  do {
    unit = dwfl_module_nextcu(module, unit, &bias);
  } while (unit != nullptr && dwarf_haspc(unit, address - bias) <= 0);
  Dwarf_Line* const row = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  if (row == nullptr) return {};
  Line line{dwarf_linesrc(row, nullptr, nullptr)};
  dwarf_lineno(row, &line.number);
  if (!line.is_programs()) find_inlining(*unit, *unit, address - bias, line);
  return line;
}

}  // namespace

std::string source_line_of(const FileOffset& instruction) {
  const Tables tables(instruction.file);
  const Line line = line_at(tables.module(), instruction.offset);
  if (line.file == nullptr) return fmt::format("{}+{:#x}", instruction.file, instruction.offset);
  return fmt::format("{}:{}", std::filesystem::path(line.file).lexically_normal().string(),
                     line.number);
}

decltype(&source_line_of) const sundog_source_line_of = source_line_of;

Variable variable_at(const FileOffset& address) {
  const Tables tables(address.file);
  GElf_Off offset = 0;
  GElf_Sym symbol;
  const char* name = dwfl_module_addrinfo(tables.module(), address.offset, &offset, &symbol,
                                          nullptr, nullptr, nullptr);
  if (name == nullptr || offset >= symbol.st_size) return {};
  return {readable(name), offset, symbol.st_size};
}

}  // namespace sundog
