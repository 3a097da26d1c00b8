#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sundog::tools {

// A user's file, as it was before an editor, a terminal or a browser got hold of it. UTF-16 becomes
// UTF-8, every line ends in "\n" alone, no-break spaces are spaces, and colour codes are gone.
// Each line keeps its number. Other bytes that are not UTF-8 stay: see printable().
class TextFile {
 public:
  static constexpr std::size_t kMaxBytes = 16 << 20;

  // Reads `path`, or standard input for "-". Throws if it cannot, if it is over kMaxBytes, or if
  // it is no text.
  static TextFile read(const std::string& path);

  // The same for bytes that are at hand.
  TextFile(std::string_view name, std::string_view bytes);

  const std::string& name() const { return name_; }  // for messages; printable
  const std::string& text() const { return text_; }

  // Views of text(), without their ends. The first is line 1.
  std::vector<std::string_view> lines() const;

  // Throws "NAME, line N: problem", made printable.
  [[noreturn]] void refuse(std::size_t line, std::string_view problem) const;

 private:
  std::string name_;
  std::string text_;
};

// One line of UTF-8 that a terminal only shows, and that XML can hold. Control characters, marks
// that turn the direction of writing, and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

}  // namespace sundog::tools
