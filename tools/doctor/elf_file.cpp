#include "doctor/elf_file.h"

#include <algorithm>

#include "base/elf_reader.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

void take_symbols(ElfFile& elf, const std::vector<Elf64_Sym>& symbols,
                  const std::vector<char>& names, std::string_view prefix) {
  for (const Elf64_Sym& symbol : symbols) {
    const std::string_view name = string_at(names, symbol.st_name);
    if (name.empty() || !name.starts_with(prefix)) continue;
    if (symbol.st_shndx != SHN_UNDEF) {
      elf.exports.emplace_back(name);
    } else if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK) {
      elf.imports.emplace_back(name);
    }
  }
  std::ranges::sort(elf.exports);
  std::ranges::sort(elf.imports);
}

void take_dependencies(ElfFile& elf, const std::vector<Elf64_Dyn>& entries,
                       const std::vector<char>& names) {
  for (const Elf64_Dyn& entry : entries) {
    const std::string_view text = string_at(names, entry.d_un.d_val);
    if (entry.d_tag == DT_NEEDED) elf.needed.emplace_back(text);
    if (entry.d_tag == DT_RPATH) elf.rpath = split(text, ':');
    if (entry.d_tag == DT_RUNPATH) elf.runpath = split(text, ':');
  }
  if (!elf.runpath.empty()) elf.rpath.clear();  // as the loader has it
}

void take_strings(ElfFile& elf, const std::vector<char>& constants, std::string_view prefix) {
  const std::string_view all(constants.data(), constants.size());
  for (std::size_t at = all.find(prefix); at != all.npos; at = all.find(prefix, at)) {
    at += elf.strings.emplace_back(string_at(constants, at)).size();
  }
}

}  // namespace

ElfFile ElfFile::read(const std::filesystem::path& file, std::string_view prefix,
                      std::string_view string_prefix) {
  ElfFile elf;
  const ElfReader reader(file.c_str());
  const std::optional<Elf64_Ehdr> header = reader.header();
  if (!header) return elf;
  const Elf64_Ehdr own = ElfReader("/proc/self/exe").header().value_or(*header);
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != own.e_machine) {
    elf.kind = Kind::kForeign;
    return elf;
  }
  const auto segments =
      reader.table<Elf64_Phdr>(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
  const auto is_whole = [&](const Elf64_Phdr& part) {
    return reader.holds(part.p_offset, part.p_filesz);
  };
  if (segments.empty() || !std::ranges::all_of(segments, is_whole)) return elf;
  elf.kind = Kind::kNative;

  const std::vector<Elf64_Shdr> sections = reader.sections();
  const auto first = [&](const auto& is_wanted) {
    const auto found = std::ranges::find_if(sections, is_wanted);
    return found == sections.end() ? Elf64_Shdr{} : *found;
  };
  const Elf64_Shdr symbols = first([](const Elf64_Shdr& s) { return s.sh_type == SHT_DYNSYM; });
  const Elf64_Shdr dynamic = first([](const Elf64_Shdr& s) { return s.sh_type == SHT_DYNAMIC; });
  const std::vector<char> names = reader.strings(symbols.sh_link);  // which the two share
  take_symbols(elf, reader.table<Elf64_Sym>(symbols), names, prefix);
  take_dependencies(elf, reader.table<Elf64_Dyn>(dynamic), names);
  if (string_prefix.empty()) return elf;

  const std::vector<char> titles = reader.strings(header->e_shstrndx);
  const Elf64_Shdr constants =
      first([&](const Elf64_Shdr& s) { return string_at(titles, s.sh_name) == ".rodata"; });
  take_strings(elf, reader.table<char>(constants), string_prefix);
  return elf;
}

}  // namespace sundog::tools::doctor
