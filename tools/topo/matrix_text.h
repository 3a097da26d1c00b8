// Finds the output of `nvidia-smi topo -m` in a paste, and undoes what pasting did to its layout.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/text_file.h"

namespace sundog::topo {

using Tokens = std::vector<std::string_view>;

// Lines are counted from 0 here.
struct MatrixPlace {
  std::size_t header;     // the same as `first_row` if there is none
  std::size_t first_row;  // the first GPU's, which starts with X; or past the end, if it is cut off
  std::string_view first_label;
  bool has_commas;  // a spreadsheet saved it
};

class MatrixText {
 public:
  explicit MatrixText(const tools::TextFile& file);

  // A hundred at most.
  const std::vector<MatrixPlace>& places() const { return places_; }

  std::size_t line_count() const { return lines_.size(); }
  Tokens tokens(const MatrixPlace& place, std::size_t line) const;

  // Whether the file stops right at the end of this token, so that there may have been more of it.
  bool ends_file(std::string_view token) const;

  // The labels of the columns of devices, parted where lost tabs have fused them.
  Tokens labels(const MatrixPlace& place) const;
  // How many of "CPU Affinity", "NUMA Affinity" and "GPU NUMA ID" follow them.
  std::size_t affinity_columns(const MatrixPlace& place) const;

 private:
  void look_at(std::size_t line);
  Tokens header_of(const MatrixPlace& place) const;

  std::string_view text_;
  std::vector<std::string_view> lines_;
  std::vector<MatrixPlace> places_;
};

bool is_gpu_label(std::string_view label);

// Where the first row of a matrix, "GPU0 X", begins on this line, or npos.
std::size_t find_first_row(std::string_view line);

}  // namespace sundog::topo
