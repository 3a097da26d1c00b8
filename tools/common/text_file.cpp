#include "common/text_file.h"

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"

namespace sundog::tools {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// iconv's name for the encoding if it is UTF-16, which without its mark shows by the zero halves
// of ASCII characters.
const char* utf16_order(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff")) return "UTF-16BE";
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < bytes.size(); i++) zeros[i % 2] += bytes[i] == '\0' ? 1 : 0;
  if (std::max(zeros[0], zeros[1]) <= bytes.size() / 4) return nullptr;
  return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

// Converts up to the first bad character, and leaves the rest in `bytes`.
std::string take_as_utf8(const char* encoding, std::string_view& bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) fail_errno("read UTF-16; save the file as UTF-8");
  std::string text(bytes.size() / 2 * 3, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  bytes = {in, in_left};
  text.resize(text.size() - out_left);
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
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0xc0) return lead >= 0x20 && lead < 0x7f ? 1 : 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t code = lead & (0xff >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const auto within = [&](char32_t low, char32_t high) { return code >= low && code <= high; };
  constexpr std::array<char32_t, 5> kLowest = {0, 0, 0xa0, 0x800, 0x10000};
  const bool is_character =
      within(kLowest[length], 0x10ffff) && !within(0xd800, 0xdfff) && !within(0xfffe, 0xffff);
  const bool moves_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return is_character && !moves_text ? length : 0;
}

}  // namespace

TextFile TextFile::read(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : printable(path);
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
    if (bytes.size() > kMaxBytes) {
      fail(Cause::kArgument, "{} is over 16 MiB; keep only the part that is to be read", name);
    }
  }
  return {name, bytes};
}

TextFile::TextFile(std::string_view name, std::string_view bytes) : name_(printable(name)) {
  const char* encoding = utf16_order(bytes);
  text_ = encoding == nullptr ? tidied(bytes) : tidied(take_as_utf8(encoding, bytes));
  const auto line_at = [&](std::size_t offset) {
    return 1 + std::ranges::count(std::string_view(text_).substr(0, offset), '\n');
  };
  if (const std::size_t zero = text_.find('\0'); zero != kNowhere) {
    refuse(line_at(zero), "there is a zero byte, so this is no text; save it as UTF-8");
  }
  if (encoding != nullptr && !bytes.empty()) {
    refuse(line_at(kNowhere), "its UTF-16 is cut or damaged; save it again, as UTF-8");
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

void TextFile::refuse(std::size_t line, std::string_view problem) const {
  fail(Cause::kArgument, "{}, line {}: {}", name_, line, printable(problem));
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
