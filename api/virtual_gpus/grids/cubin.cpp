#include "api/virtual_gpus/grids/cubin.h"

#include <elf.h>

#include <cstring>
#include <map>
#include <tuple>

#include "api/virtual_gpus/real.h"

namespace sundog::virtual_gpus {
namespace {

// As in the toolkit's fatbinary_section.h.
struct Wrapper {
  static constexpr std::string_view kMagic = "\xb1\x43\x62\x46";

  std::uint32_t magic;
  std::uint32_t version;
  const void* fatbin;
};

// NVIDIA does not publish these two. tests/virtual_gpus/cubin_test.cpp checks them against nvcc.
struct FatbinHeader {
  static constexpr std::string_view kMagic = "\x50\xed\x55\xba";

  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t entries_bytes;
};

struct FatbinEntry {
  static constexpr int kPtx = 1;
  static constexpr int kCubin = 2;
  static constexpr std::uint64_t kLz4 = 0x2000;
  static constexpr std::uint64_t kZstd = 0x8000;
  static constexpr std::uint64_t kOnlyForArchitecture = 0x100000;  // as sm_90a is

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;
  std::uint32_t compressed_bytes;
  std::array<char, 8> before_architecture;
  std::int32_t architecture;
  std::array<char, 8> before_flags;
  std::uint64_t flags;
  std::array<char, 8> after_flags;
  std::uint64_t decompressed_bytes;
};

// An image need not be aligned.
template <class T>
T read(const void* start, std::uint64_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(start) + offset, sizeof value);
  return value;
}

bool starts_with(const void* start, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(start), magic.data(), magic.size()) == 0;
}

std::vector<Elf64_Shdr> sections_of(const void* cubin) {
  const auto file = read<Elf64_Ehdr>(cubin);
  std::vector<Elf64_Shdr> sections(file.e_shnum);
  for (std::size_t i = 0; i < sections.size(); i++)
    sections[i] = read<Elf64_Shdr>(cubin, file.e_shoff + i * file.e_shentsize);
  return sections;
}

// A cubin ends with its tables of sections and segments.
std::size_t bytes_of_cubin(const void* start) {
  const auto file = read<Elf64_Ehdr>(start);
  return std::max(file.e_shoff + std::size_t{file.e_shnum} * file.e_shentsize,
                  file.e_phoff + std::size_t{file.e_phnum} * file.e_phentsize);
}

std::string payload_of(const char* start) {
  const auto entry = read<FatbinEntry>(start);
  const char* const payload = start + entry.header_bytes;
  if ((entry.flags & (FatbinEntry::kLz4 | FatbinEntry::kZstd)) == 0)
    return {payload, entry.payload_bytes};
  std::string code(entry.decompressed_bytes, '\0');
  const int bytes =
      (entry.flags & FatbinEntry::kZstd) != 0
          ? real<"ZSTD_decompress">(code.data(), code.size(), payload, entry.compressed_bytes)
          : real<"LZ4_decompress_safe">(payload, code.data(), entry.compressed_bytes, code.size());
  return bytes == std::ssize(code) ? code : "";
}

// The driver prefers a cubin, then the latest PTX, then code that is only for its architecture.
std::string code_in_fatbin(std::string_view fatbin, int architecture) {
  std::map<std::tuple<bool, int, bool>, const char*> by_preference;
  for (std::size_t at = read<FatbinHeader>(fatbin.data()).header_bytes; at < fatbin.size();) {
    const auto entry = read<FatbinEntry>(fatbin.data(), at);
    const bool is_compiled = entry.kind == FatbinEntry::kCubin;
    const bool is_specific = (entry.flags & FatbinEntry::kOnlyForArchitecture) != 0;
    const bool fits = is_compiled || is_specific ? entry.architecture == architecture
                                                 : entry.architecture <= architecture;
    if (fits && (is_compiled || entry.kind == FatbinEntry::kPtx))
      by_preference[{is_compiled, entry.architecture, is_specific}] = &fatbin[at];
    at += entry.header_bytes + entry.payload_bytes;
  }
  return by_preference.empty() ? "" : payload_of(by_preference.rbegin()->second);
}

// String literals and the tables of mathematical functions. Files that are linked repeat the names.
bool is_compilers_constant(std::string_view name) {
  return name.starts_with("$str") || name.starts_with("__unnamed_") ||
         name.starts_with("__cudart_");
}

}  // namespace

std::string_view image_at(const void* start) {
  const auto* const text = static_cast<const char*>(start);
  if (starts_with(start, ELFMAG)) return {text, bytes_of_cubin(start)};
  if (!starts_with(start, FatbinHeader::kMagic)) return text;
  const auto header = read<FatbinHeader>(start);
  return {text, header.header_bytes + header.entries_bytes};
}

const void* fatbin_wrapped_at(const void* start) {
  return starts_with(start, Wrapper::kMagic) ? read<Wrapper>(start).fatbin : nullptr;
}

std::string code_in(std::string_view image, int architecture) {
  return image.starts_with(FatbinHeader::kMagic) ? code_in_fatbin(image, architecture)
                                                 : std::string(image);
}

bool is_cubin(std::string_view code) { return code.starts_with(ELFMAG); }

CubinSymbols make_variables_external(std::string& cubin) {
  const std::vector<Elf64_Shdr> sections = sections_of(cubin.data());
  const auto string_in = [&](std::size_t section, std::size_t offset) {
    return std::string(&cubin[sections[section].sh_offset + offset]);
  };
  const std::size_t names_of_sections = read<Elf64_Ehdr>(cubin.data()).e_shstrndx;
  const Elf64_Shdr table = *std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  CubinSymbols symbols;
  for (std::size_t at = table.sh_offset; at < table.sh_offset + table.sh_size;
       at += table.sh_entsize) {
    const auto symbol = read<Elf64_Sym>(cubin.data(), at);
    const std::string name = string_in(table.sh_link, symbol.st_name);
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC && symbol.st_shndx == SHN_UNDEF) symbols.imports.push_back(name);
    if (type != STT_OBJECT || symbol.st_shndx >= sections.size() || is_compilers_constant(name))
      continue;
    const std::string section = string_in(names_of_sections, sections[symbol.st_shndx].sh_name);
    if (section == ".nv.constant3") symbols.constants.push_back(name);
    if (!section.starts_with(".nv.global")) continue;
    symbols.variables.push_back(name);
    const Elf64_Sym external{symbol.st_name, ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, SHN_UNDEF, 0,
                             symbol.st_size};
    std::memcpy(&cubin[at], &external, sizeof external);
  }
  return symbols;
}

}  // namespace sundog::virtual_gpus
