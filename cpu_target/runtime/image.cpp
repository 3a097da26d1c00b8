#include "cpu_target/runtime/image.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>

#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "cpu_target/runtime/failure.h"

namespace sundog::cpu_cuda {
namespace {

// The tables of an ELF file that the stand-in nvcc has made.
class Elf {
 public:
  explicit Elf(const char* bytes) : bytes_(bytes) {}

  std::span<const Elf64_Shdr> sections() const {
    return {at<Elf64_Shdr>(at<Elf64_Ehdr>(0)->e_shoff), at<Elf64_Ehdr>(0)->e_shnum};
  }

  template <class Row>
  std::span<const Row> rows_of(const Elf64_Shdr& section) const {
    return {at<Row>(section.sh_offset), section.sh_size / sizeof(Row)};
  }

  std::span<const Elf64_Sym> symbols() const { return rows_of<Elf64_Sym>(symbol_table()); }

  std::string_view name_of(const Elf64_Sym& symbol) const {
    return at<char>(sections()[symbol_table().sh_link].sh_offset + symbol.st_name);
  }

 private:
  template <class T>
  const T* at(std::size_t offset) const {
    return reinterpret_cast<const T*>(bytes_ + offset);
  }

  const Elf64_Shdr& symbol_table() const {
    return *std::ranges::find(sections(), SHT_DYNSYM, &Elf64_Shdr::sh_type);
  }

  const char* bytes_;
};

bool is_ordinary(const Elf64_Sym& symbol) {
  return symbol.st_name != 0 && ELF64_ST_TYPE(symbol.st_info) != STT_TLS;
}

// The device pass sees host code too, and may keep a reference to some that no kernel runs. So an
// undefined name must not stop the load. And a definition must not yield to the host pass's, nor to
// that of another device's copy.
std::string with_private_symbols(std::string_view bytes) {
  std::string copy(bytes);
  for (const Elf64_Sym& original : Elf(copy.data()).symbols()) {
    auto& symbol = const_cast<Elf64_Sym&>(original);
    const bool is_defined = symbol.st_shndx != SHN_UNDEF;
    if (is_defined) symbol.st_other = STV_PROTECTED;
    if (is_defined ? ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE : is_ordinary(symbol)) {
      symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
    }
  }
  return copy;
}

// By the process's number, so that a debugger can open it too.
std::string path_of(const Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(),
                     file.get());
}

}  // namespace

Image::Image(std::string_view bytes)
    : bytes_(bytes), file_(check_errno(memfd_create("kernels", MFD_CLOEXEC), "load kernels")) {
  const std::string copy = with_private_symbols(bytes);
  require(write(file_.get(), copy.data(), copy.size()) == std::ssize(copy),
          cudaErrorMemoryAllocation);
  // The loader goes by the name, and an earlier image has it if the program closed that one's file.
  while (void* const earlier = dlopen(path_of(file_).c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    dlclose(earlier);
    file_ = Descriptor(
        check_errno(fcntl(file_.get(), F_DUPFD_CLOEXEC, file_.get() + 1), "load kernels"));
  }
  library_ = dlopen(path_of(file_).c_str(), RTLD_NOW);
  if (library_ == nullptr) {
    say(fmt::format("cannot load the program's device code: {}", dlerror()));
    throw Failure{cudaErrorInvalidKernelImage};
  }
  link_map* map = nullptr;
  dlinfo(library_, RTLD_DI_LINKMAP, &map);
  base_ = reinterpret_cast<char*>(map->l_addr);
}

Image::~Image() { dlclose(library_); }

// In a shared library every relocation that names an ordinary symbol is a word, to be filled with
// the symbol's address plus an addend. Some lie in a sanitizer's own table, which it poisons.
[[gnu::no_sanitize("address")]] void Image::link(std::span<Image* const> images) {
  std::map<std::string_view, char*> definitions;
  for (const Image* image : images) {
    const Elf elf(image->bytes_.data());
    for (const Elf64_Sym& symbol : elf.symbols()) {
      if (!is_ordinary(symbol) || symbol.st_shndx == SHN_UNDEF) continue;
      char*& address = definitions[elf.name_of(symbol)];
      if (address == nullptr || ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL) {
        address = image->base_ + symbol.st_value;
      }
    }
  }
  for (const Image* image : images) {
    const Elf elf(image->bytes_.data());
    const std::span symbols = elf.symbols();
    for (const Elf64_Shdr& section : elf.sections()) {
      if (section.sh_type != SHT_RELA) continue;
      for (const Elf64_Rela& relocation : elf.rows_of<Elf64_Rela>(section)) {
        const auto found = definitions.find(elf.name_of(symbols[ELF64_R_SYM(relocation.r_info)]));
        if (found == definitions.end()) continue;
        *reinterpret_cast<char**>(image->base_ + relocation.r_offset) =
            found->second + relocation.r_addend;
      }
    }
  }
}

// A sanitizer puts red zones between the records, which hold zeros.
[[gnu::no_sanitize("address")]] std::map<std::string_view, Symbol> Image::symbols() const {
  std::map<std::string_view, Symbol> all;
  const auto* const end = static_cast<const Record*>(dlsym(library_, "sundog_table_end"));
  for (const auto* at = static_cast<const Record*>(dlsym(library_, "sundog_table")); at < end;
       at++) {
    if (*at == nullptr) continue;
    const Symbol symbol = (*at)();
    // Which of two is meant cannot be told, so neither is found.
    if (!all.emplace(symbol.key, symbol).second) all[symbol.key].address = nullptr;
  }
  return all;
}

}  // namespace sundog::cpu_cuda
