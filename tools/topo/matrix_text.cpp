#include "topo/matrix_text.h"

#include <algorithm>

#include "topo/ids.h"

namespace sundog::topo {
namespace {

constexpr std::size_t kMostMatrices = 100;
constexpr std::size_t kLongestLine = 1 << 16;
constexpr std::size_t kMostHeaderLines = 12;  // if a narrow terminal wrapped it

// Blanks, and what Markdown, mail and spreadsheets put between cells or round them.
constexpr std::string_view kSeparators = " \t|;\"`*>";

Tokens split_line(std::string_view line, bool at_commas) {
  Tokens tokens;
  line = line.substr(0, kLongestLine);
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at <= line.size(); at++) {
    const char next = at < line.size() ? line[at] : ' ';
    is_quoted ^= next == '"';
    const bool separates =
        next == ',' ? at_commas && !is_quoted : kSeparators.find(next) != std::string_view::npos;
    if (!separates) continue;
    const std::string_view token = line.substr(start, at - start);
    // Rules under a header are not words.
    if (token.find_first_not_of("-:=+") != std::string_view::npos) tokens.push_back(token);
    start = at + 1;
  }
  return tokens;
}

// A label ends where its number does, or else where another heading begins.
std::string_view first_label_in(std::string_view word) {
  if (word.starts_with("GPU") || word.starts_with("NIC")) {
    const std::size_t end = word.find_first_not_of("0123456789", 3);
    if (end > 3) return word.substr(0, end);
  }
  std::size_t end = word.size();
  for (const char* start : {"GPU", "NIC", "CPU", "mlx"}) end = std::min(end, word.find(start, 1));
  return word.substr(0, end);
}

bool is_first_row(const Tokens& words) {
  return words.size() > 1 && is_gpu_label(words[0]) && words[1] == "X";
}

}  // namespace

std::size_t find_first_row(std::string_view line) {
  for (std::size_t at = line.find("GPU"); at < line.size(); at = line.find("GPU", at + 1)) {
    // The quotes or stars round the label are part of the row.
    const std::size_t start = line.substr(0, at).find_last_not_of("\"`*") + 1;
    if (is_first_row(split_line(line.substr(start), /*at_commas=*/true))) return start;
  }
  return std::string_view::npos;
}

bool is_gpu_label(std::string_view label) {
  return label.starts_with("GPU") && parse_number(label.substr(3)).has_value();
}

MatrixText::MatrixText(const tools::TextFile& file) : text_(file.text()), lines_(file.lines()) {
  std::size_t last_header = lines_.size();
  for (std::size_t line = 0; line < lines_.size() && places_.size() < kMostMatrices; line++) {
    if (lines_[line].find("GPU") == std::string_view::npos) continue;
    look_at(line);
    if (lines_[line].find("CPU Affinity") != std::string_view::npos) last_header = line;
  }
  if (places_.empty() && last_header < lines_.size()) {
    places_.push_back({last_header, lines_.size(), {}, false});
  }
}

void MatrixText::look_at(std::size_t line) {
  for (const bool has_commas : {false, true}) {
    const Tokens words = split_line(lines_[line], has_commas);
    if (!is_first_row(words)) continue;
    MatrixPlace place{line, line, words[0], has_commas};
    const std::size_t earliest = places_.empty() ? 0 : places_.back().first_row + 1;
    for (std::size_t above = line; above > earliest && line - above < kMostHeaderLines; above--) {
      const auto is_first = [&](std::string_view word) { return first_label_in(word) == words[0]; };
      if (std::ranges::none_of(split_line(lines_[above - 1], has_commas), is_first)) continue;
      place.header = above - 1;
      break;
    }
    places_.push_back(place);
    return;
  }
}

Tokens MatrixText::tokens(const MatrixPlace& place, std::size_t line) const {
  return split_line(lines_[line], place.has_commas);
}

bool MatrixText::ends_file(std::string_view token) const {
  return token.data() + token.size() == text_.data() + text_.size();
}

Tokens MatrixText::header_of(const MatrixPlace& place) const {
  Tokens words = split_line(lines_[place.header], place.has_commas);
  words.erase(words.begin(), std::ranges::find(words, place.first_label, first_label_in));
  for (std::size_t line = place.header + 1; line < place.first_row; line++) {
    for (const std::string_view word : tokens(place, line)) words.push_back(word);
  }
  return words;
}

Tokens MatrixText::labels(const MatrixPlace& place) const {
  Tokens found;
  for (std::string_view word : header_of(place)) {
    for (; !word.empty(); word.remove_prefix(found.back().size())) {
      if (word.starts_with("CPU")) return found;
      found.push_back(first_label_in(word));
    }
  }
  return found;
}

std::size_t MatrixText::affinity_columns(const MatrixPlace& place) const {
  return std::ranges::count_if(header_of(place), [](std::string_view word) {
    return word.starts_with("Affinity") || word == "ID";
  });
}

}  // namespace sundog::topo
