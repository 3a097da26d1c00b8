#include "common/text_file.h"

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

namespace sundog::tools {
namespace {

constexpr std::size_t kMaxFileBytes = 16 << 20;
constexpr std::size_t kNowhere = std::string_view::npos;

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// iconv's name for the encoding that the byte-order mark gives. Without a mark it is UTF-8.
const char* encoding_of(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  return "UTF-8";
}

// Converts up to the first bad character, or until `room` bytes are full. The rest stays in
// `bytes`.
std::string take_converted(std::string_view& bytes, const char* from, const char* to,
                           std::size_t room) {
  iconv_t converter = iconv_open(to, from);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    fail(Cause::kSystem, "this system's iconv cannot read {}; save the file as UTF-8", from);
  }
  std::string text(room, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  iconv(converter, &in, &in_left, &out, &room);
  iconv_close(converter);
  bytes = {in, in_left};
  text.resize(text.size() - room);
  return text;
}

// Skips one of a terminal's escape sequences, but never the end of a line.
bool skip_escape(std::string_view& text) {
  const auto skip_through = [&](std::size_t last) {
    if (last >= text.size() || text[last] == '\n' || text[last] == '\r') return false;
    text.remove_prefix(last + 1);
    return true;
  };
  const std::string_view near = text.substr(0, 256);
  if (near.starts_with("\x1b[")) return skip_through(near.find_first_not_of("0123456789;:?", 2));
  if (near.starts_with("\x1b]")) return skip_through(near.find_first_of("\a\\\r\n"));  // a title
  if (near.starts_with("\x1b(")) return skip_through(2);

  // In a paste the escape character is often spelled out, replaced or lost.
  std::string_view rest = near;
  for (const std::string_view escape : {"^[", "\u241b", "\ufffd"}) skip(rest, escape);
  if (!skip(rest, "[")) return false;
  const std::size_t digits = rest.find_first_not_of("0123456789;");
  if (digits == 0 || digits == kNowhere || rest[digits] != 'm') return false;
  return skip_through(near.size() - rest.size() + digits);
}

std::string tidied(std::string_view raw) {
  std::string text;
  text.reserve(raw.size());
  while (!raw.empty()) {
    // Only these bytes can begin something that is to go.
    const std::string_view plain = raw.substr(0, raw.find_first_of("\r\x1b[^\xc2\xe2\xef"));
    text += plain;
    raw.remove_prefix(plain.size());
    if (raw.empty()) break;
    if (skip(raw, "\r\r\n") || skip(raw, "\r\n") || skip(raw, "\r")) {
      text += '\n';
    } else if (skip(raw, "\u00a0") || skip(raw, "\u202f")) {
      text += ' ';
    } else if (!skip(raw, "\ufeff") && !skip(raw, "\u200b") && !skip_escape(raw)) {
      text += raw.front();
      raw.remove_prefix(1);
    }
  }
  return text;
}

// The number of bytes in the first character, or 0 if that may not be shown.
std::size_t printable_length(std::string_view text) {
  if (text.front() >= ' ' && text.front() <= '~') return 1;
  std::string_view rest = text;
  char32_t code = 0;
  const std::string wide = take_converted(rest, "UTF-8", "WCHAR_T", sizeof code);
  std::memcpy(&code, wide.data(), wide.size());
  const auto within = [&](char32_t low, char32_t high) { return code >= low && code <= high; };
  const bool is_shown = within(0xa0, 0x10ffff) && !within(0xfffe, 0xffff);
  const bool moves_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return is_shown && !moves_text ? text.size() - rest.size() : 0;
}

std::string name_of_file(const std::string& path) { return path == "-" ? "standard input" : path; }

}  // namespace

std::string read_bytes(const std::string& path) {
  const std::string name = printable(name_of_file(path));
  const auto cannot_read = [&] {
    fail(Cause::kArgument, "cannot read {}: {}; name a file, or - for standard input", name,
         std::generic_category().message(errno));
  };
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) cannot_read();
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const ssize_t count = ::read(file.get(), block.data(), block.size())) {
    if (count < 0) cannot_read();
    bytes.append(block.data(), count);
    if (bytes.size() > kMaxFileBytes) {
      fail(Cause::kArgument, "{} is over 16 MiB; keep only the part that is to be read", name);
    }
  }
  return bytes;
}

TextFile TextFile::read(const std::string& path) { return {name_of_file(path), read_bytes(path)}; }

TextFile::TextFile(std::string_view name, std::string_view bytes) : name_(printable(name)) {
  const char* encoding = encoding_of(bytes);
  text_ = tidied(take_converted(bytes, encoding, "UTF-8", 2 * bytes.size()));
  const auto line_at = [&](std::size_t offset) {
    return 1 + std::ranges::count(std::string_view(text_).substr(0, offset), '\n');
  };
  if (const std::size_t zero = text_.find('\0'); zero != kNowhere) {
    refuse(line_at(zero),
           "there is a zero byte, so this is no text, or is UTF-16 or UTF-32 without its "
           "byte-order mark; save it as UTF-8");
  }
  if (!bytes.empty()) {
    refuse(line_at(kNowhere),
           fmt::format("this is not {}, so the file is damaged or in another encoding; save it as "
                       "UTF-8, or delete this line",
                       encoding));
  }
}

std::vector<std::string_view> TextFile::lines() const {
  std::vector<std::string_view> lines;
  for (std::string_view rest = text_; !rest.empty(); skip(rest, "\n")) {
    lines.push_back(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(lines.back().size());
  }
  return lines;
}

TextFile TextFile::with_lines(const std::vector<Line>& lines) const {
  TextFile file(name_, "");
  for (const Line& line : lines) {
    file.text_.append(line.text) += '\n';
    file.numbers_.push_back(number_of(line.number));
  }
  // Readers take a last line with no end for one that may have been cut.
  if (!lines.empty() && !text_.ends_with('\n')) file.text_.pop_back();
  return file;
}

std::size_t TextFile::number_of(std::size_t line) const {
  return line - 1 < numbers_.size() ? numbers_[line - 1] : line;
}

std::string TextFile::locate(std::size_t line) const {
  return fmt::format("{}, line {}", name_, number_of(line));
}

void TextFile::refuse(std::size_t line, std::string_view problem) const {
  fail(Cause::kArgument, "{}: {}", locate(line), printable(problem));
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    shown += length > 0 ? std::string(text.substr(0, length))
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

}  // namespace sundog::tools
