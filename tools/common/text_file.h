#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace sundog::tools {

// The bytes of `path`, or of standard input for "-". Throws if it cannot read them, or if they are
// over 16 MiB.
std::string read_bytes(const std::string& path);

// A user's file, as it was before an editor, a terminal or a browser got hold of it. It is decoded
// as its byte-order mark says, or else as UTF-8. Every line ends in "\n" alone, no-break spaces are
// spaces, and colour codes are gone. Each line keeps its number.
class TextFile {
 public:
  // Throws as read_bytes() does, or if the file is no text in that encoding.
  static TextFile read(const std::string& path);

  // The same for bytes that are at hand.
  TextFile(std::string_view name, std::string_view bytes);

  const std::string& name() const { return name_; }  // for messages; printable
  const std::string& text() const { return text_; }

  // Views of text(), without their ends. The first is line 1.
  std::vector<std::string_view> lines() const;

  // The file with these lines in place of its own. In messages, each has the number given here.
  struct Line {
    std::size_t number;
    std::string_view text;
  };
  TextFile with_lines(const std::vector<Line>& lines) const;

  // The number in the user's file of a line of text(), and "NAME, line N".
  std::size_t number_of(std::size_t line) const;
  std::string locate(std::size_t line) const;

  // Throws "NAME, line N: problem", made printable.
  [[noreturn]] void refuse(std::size_t line, std::string_view problem) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<std::size_t> numbers_;  // only of with_lines()
};

// One line of UTF-8 that a terminal only shows, and that XML can hold. Control characters, marks
// that turn the direction of writing, and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

}  // namespace sundog::tools
