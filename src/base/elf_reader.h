// Reads the tables of an ELF file, which may be damaged.
#pragma once

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace sundog {

class ElfReader {
 public:
  explicit ElfReader(const char* path)
      : file_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
        size_(std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0)) {}

  // Empty unless all of it is in the file.
  template <class T>
  std::vector<T> table(std::uint64_t offset, std::uint64_t bytes) const {
    if (bytes > kLargestTable || !holds(offset, bytes)) return {};
    std::vector<T> rows(bytes / sizeof(T));
    const std::size_t wanted = rows.size() * sizeof(T);
    const ssize_t got = pread(file_.get(), rows.data(), wanted, static_cast<off_t>(offset));
    if (got != static_cast<ssize_t>(wanted)) rows.clear();
    return rows;
  }

  template <class T>
  std::vector<T> table(const Elf64_Shdr& section) const {
    return table<T>(section.sh_offset, section.sh_size);
  }

  bool holds(std::uint64_t offset, std::uint64_t bytes) const {
    return offset <= size_ && bytes <= size_ - offset;
  }

  std::optional<Elf64_Ehdr> header() const {
    const std::vector<Elf64_Ehdr> first = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    if (first.empty() || std::memcmp(first[0].e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
    return first[0];
  }

  std::vector<Elf64_Shdr> sections() const {
    const Elf64_Ehdr file = header().value_or(Elf64_Ehdr{});
    return table<Elf64_Shdr>(file.e_shoff, file.e_shnum * sizeof(Elf64_Shdr));
  }

  // Of the section with that index.
  std::vector<char> strings(std::size_t index) const {
    const std::vector<Elf64_Shdr> all = sections();
    return index < all.size() ? table<char>(all[index]) : std::vector<char>();
  }

 private:
  // The tables of interest are smaller, though a library may hold a gigabyte of GPU code.
  static constexpr std::uint64_t kLargestTable = 128 << 20;

  Descriptor file_;
  std::uint64_t size_;
};

inline std::string_view string_at(const std::vector<char>& strings, std::uint64_t offset) {
  constexpr std::size_t kLongest = 4096;
  if (offset >= strings.size()) return {};
  const char* start = strings.data() + offset;
  return {start, strnlen(start, std::min(strings.size() - offset, kLongest))};
}

}  // namespace sundog
