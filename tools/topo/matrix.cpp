// The rows of `nvidia-smi topo -m`.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "common/gpu_list.h"
#include "topo/matrix_text.h"
#include "topo/reading.h"

namespace sundog::topo {
namespace {

constexpr std::size_t kLongestLabel = 64;

// `nvidia-smi topo -p2p` prints the same table with other cells.
bool is_peer_table(const MatrixText& text, const MatrixPlace& place) {
  if (place.first_row == text.line_count()) return false;
  const Tokens row = text.tokens(place, place.first_row);
  const Tokens statuses{"OK", "CNS", "GNS", "TNS", "NS", "DR", "U"};
  return row.size() > 2 && std::ranges::count(statuses, row[2]) > 0;
}

// An environment report lists the GPUs' models beside its matrix. It may number them in another
// order, or list only the visible ones, so this takes only a model that all of them are.
void name_gpus(const tools::TextFile& file, Machine& machine) {
  std::set<std::string> numbers;
  std::set<std::string> models;
  for (const tools::ListedGpu& gpu : tools::listed_gpus(file)) {
    numbers.insert(gpu.number);
    models.insert(tools::printable(gpu.name));
  }
  if (models.size() != 1 || std::ssize(numbers) != machine.gpu_count) return;
  for (int gpu = 0; gpu < machine.gpu_count; gpu++) machine.devices[gpu].name = *models.begin();
}

class MatrixReader {
 public:
  MatrixReader(const tools::TextFile& file, const MatrixText& text, const MatrixPlace& place)
      : file_(file), text_(text), place_(place) {}

  Reading read() {
    read_header();
    std::size_t line = place_.first_row;
    while (line < end_ && !is_cut_ && rows_left_ > 0 && read_row(line)) line++;
    report_missing_rows();
    for (; line < end_; line++) read_nic_name(text_.tokens(place_, line));
    return reading_;
  }

 private:
  struct Row {
    int device;
    std::size_t line;
    std::vector<Link> cells = {};
    Tokens affinities = {};
  };

  void read_header() {
    if (place_.first_row == text_.line_count()) {
      refuse(place_.header,
             "the matrix is cut short after its header, or its first row does not begin like "
             "\"GPU0 X\"; copy all of it, unchanged");
    }
    if (place_.header == place_.first_row) {
      refuse(place_.header, "no header comes before this row; copy the matrix from its first line");
    }
    labels_ = text_.labels(place_);
    columns_ = text_.affinity_columns(place_);
    if (labels_.size() > Machine::kMaxDevices) {
      refuse(place_.header, fmt::format("the header has over {} devices", Machine::kMaxDevices));
    }
    for (const std::string_view label : labels_) {
      if (label.size() > kLongestLabel || std::ranges::count(labels_, label) > 1 ||
          (is_gpu_label(label) && machine_.gpu_count++ < machine_.size())) {
        refuse(place_.header,
               fmt::format("\"{}\" is repeated, misplaced or no label; copy the header again",
                           label.substr(0, kLongestLabel)));
      }
      Device& device = machine_.devices.emplace_back();
      device.label = tools::printable(label);
      if (!is_gpu_label(label) && !label.starts_with("NIC")) device.name = device.label;
    }
    machine_.links = LinkMatrix(machine_.size());
    has_row_.resize(rows_left_ = labels_.size());
    for (const MatrixPlace& other : text_.places()) {
      if (other.first_row > place_.first_row) end_ = std::min(end_, other.header);
    }
  }

  // The device whose row these words begin, if they do. A lost tab may have fused two of them.
  std::optional<int> take_label(Tokens& words) const {
    for (int device = 0; device < machine_.size(); device++) {
      if (!words[0].starts_with(labels_[device])) continue;
      const std::string_view rest = words[0].substr(labels_[device].size());
      if (std::string_view cell = rest; !rest.empty() && !Link::take(cell)) continue;
      words[0] = rest;
      return device;
    }
    return std::nullopt;
  }

  // Reads the row at `line` and moves on to its last line. False if the matrix has ended.
  bool read_row(std::size_t& line) {
    Tokens words = text_.tokens(place_, line);
    if (words.empty()) return true;
    // "GPU1" at the very end may have been "GPU12".
    if (words.size() == 1 && text_.ends_file(words[0])) return false;
    const std::optional<int> device = take_label(words);
    if (!device) return false;
    if (has_row_[*device]) {
      refuse(line, fmt::format("{} has a second row; keep one", labels_[*device]));
    }
    Row row{*device, line};
    take_words(row, words, line);
    while (line + 1 < end_ && continues(row, text_.tokens(place_, line + 1))) {
      line++;
      take_words(row, text_.tokens(place_, line), line);
    }
    store(row, line);
    return true;
  }

  std::size_t affinities_of(const Row& row) const {
    return row.device < machine_.gpu_count ? columns_ : 0;
  }
  static bool is_affinity(std::string_view word) { return word == "N/A" || parse_list(word); }

  // Whether the next line is the rest of a row that a terminal or a mailer wrapped.
  bool continues(const Row& row, Tokens words) const {
    if (words.empty()) return false;
    if (row.cells.size() < labels_.size()) return !take_label(words) && Link::take(words[0]);
    return row.affinities.size() < affinities_of(row) && std::ranges::all_of(words, is_affinity);
  }

  void take_words(Row& row, const Tokens& words, std::size_t line) {
    for (const std::string_view& whole : words) {
      std::string_view word = whole;
      while (row.cells.size() < labels_.size()) {
        const std::optional<Link> link = Link::take(word);
        if (!link) break;
        row.cells.push_back(*link);
      }
      const bool is_full = row.cells.size() == labels_.size();
      if (word.empty()) continue;
      if (&whole == &words.back() && may_be_cut(row, word, line)) {
        is_cut_ = true;
        return;
      }
      if (!is_full || !is_affinity(word) || row.affinities.size() == affinities_of(row)) {
        refuse(line, fmt::format("\"{}\" does not belong after the first {} of {}'s {} links; copy "
                                 "the matrix again, as text",
                                 whole.substr(0, kLongestLabel), row.cells.size(),
                                 labels_[row.device], labels_.size()));
      }
      row.affinities.push_back(word);
    }
  }

  bool row_follows(std::size_t line) const {
    for (std::size_t next = line + 1; next < std::min(end_, line + 3); next++) {
      Tokens words = text_.tokens(place_, next);
      if (!words.empty() && take_label(words)) return true;
    }
    return false;
  }

  // Whether the last word of a line may be half of one, as 0-1 is of 0-19.
  bool may_be_cut(const Row& row, std::string_view word, std::size_t line) const {
    const std::size_t column = row.affinities.size();
    const bool is_malformed = row.cells.size() < labels_.size() || !is_affinity(word);
    const bool looks_halved = column < previous_.size() && previous_[column] != word &&
                              previous_[column].starts_with(word);
    if (!text_.ends_file(word))
      return rows_left_ > 1 && (is_malformed || looks_halved) && !row_follows(line);
    return rows_left_ > 1 || is_malformed || looks_halved || column + 1 < previous_.size();
  }

  void store(Row& row, std::size_t last_line) {
    const std::string_view label = labels_[row.device];
    if (row.cells.size() < labels_.size() && row_follows(last_line)) {
      refuse(row.line, fmt::format("{} has {} links, but the header has {} devices; copy the "
                                   "matrix again, as text",
                                   label, row.cells.size(), labels_.size()));
    }
    is_cut_ |= row.cells.size() < labels_.size();
    is_cut_ |= last_line + 1 == text_.line_count() &&
               row.affinities.size() < std::min(affinities_of(row), previous_.size());
    // The last NV1 of a cut row may have been NV18.
    if (is_cut_ && row.affinities.empty() && !row.cells.empty() && row.cells.back().is_nvlink())
      row.cells.pop_back();
    for (int other = 0; other < std::ssize(row.cells); other++) {
      const Link link = row.cells[other];
      const Link mirrored = machine_.links(row.device, other);
      if ((link.path == Path::kSelf) != (other == row.device)) {
        refuse(row.line,
               fmt::format("{} has {} under {}, but X belongs under {}; copy the matrix again",
                           label, link.name(), labels_[other], label));
      }
      if (mirrored.is_known() && mirrored != link) {
        refuse(row.line, fmt::format("{} to {} is {}, but {} the other way; copy the matrix again",
                                     label, labels_[other], link.name(), mirrored.name()));
      }
      machine_.links.set(row.device, other, link);
    }
    store_affinities(row);
    has_row_[row.device] = true;
    rows_left_--;
    last_row_ = last_line;
  }

  void store_affinities(const Row& row) {
    const Tokens& words = previous_ = row.affinities;
    if (words.empty()) return;
    // Without tabs, blank cells leave no trace.
    if (words.size() < columns_ && parse_number(words[0]) && !is_cut_) {
      if (!has_doubted_) {
        warn(row.line,
             fmt::format("a cell is blank, so \"{}\" may be a CPU or a NUMA node; both are "
                         "shown as unknown",
                         words[0]));
      }
      has_doubted_ = true;
      return;
    }
    Device& gpu = machine_.devices[row.device];
    gpu.cpus = parse_list(words[0]).value_or(Ids());
    if (words.size() > 1) gpu.numa = parse_list(words[1]).value_or(Ids());
  }

  void report_missing_rows() {
    if (rows_left_ == 0 && !is_cut_) return;
    warn(last_row_,
         fmt::format("the matrix is cut short here, with {} of its {} rows missing; what "
                     "it does not state is shown as unknown",
                     rows_left_, labels_.size()));
  }

  // "NIC0: mlx5_0"
  void read_nic_name(const Tokens& words) {
    if (words.size() != 2 || !words[0].ends_with(':') || words[1].size() > kLongestLabel) return;
    for (int nic = machine_.gpu_count; nic < machine_.size(); nic++) {
      if (labels_[nic] != words[0].substr(0, words[0].size() - 1)) continue;
      machine_.devices[nic].name = tools::printable(words[1]);
    }
  }

  void warn(std::size_t line, std::string_view text) {
    reading_.warnings.push_back(fmt::format("{}: {}", file_.locate(line + 1), text));
  }
  [[noreturn]] void refuse(std::size_t line, std::string_view problem) const {
    file_.refuse(line + 1, problem);
  }

  const tools::TextFile& file_;
  const MatrixText& text_;
  const MatrixPlace& place_;
  std::size_t end_ = text_.line_count();  // where the next matrix begins
  Reading reading_{Source::kMatrix, {}, {}, {}};
  Machine& machine_ = reading_.machine;
  Tokens labels_;
  std::size_t columns_ = 0;  // of affinities
  std::vector<bool> has_row_;
  std::size_t rows_left_ = 0;
  std::size_t last_row_ = place_.first_row;
  Tokens previous_;  // the affinities of that row
  bool is_cut_ = false;
  bool has_doubted_ = false;
};

}  // namespace

std::optional<Reading> read_matrix(const tools::TextFile& file, std::optional<int> choice) {
  const MatrixText text(file);
  if (text.places().empty()) return std::nullopt;
  std::vector<MatrixPlace> places = text.places();
  std::erase_if(places, [&](const MatrixPlace& place) { return is_peer_table(text, place); });
  if (places.empty()) {
    const std::size_t row = text.places()[0].first_row;
    file.refuse(row + 1,
                fmt::format("\"{}\" is a status of `nvidia-smi topo -p2p`, not a link; give "
                            "the output of `nvidia-smi topo -m`",
                            text.tokens(text.places()[0], row)[2]));
  }
  if (choice && (*choice < 1 || *choice > std::ssize(places))) {
    fail(Cause::kArgument, "{} has no matrix {}; give --matrix a number from 1 to {}", file.name(),
         *choice, places.size());
  }
  Reading reading = MatrixReader(file, text, places[choice.value_or(1) - 1]).read();
  if (places.size() == 1) name_gpus(file, reading.machine);
  if (!choice && places.size() > 1) {
    reading.warnings.push_back(
        fmt::format("{}: a second matrix starts here; this is the first of {}, and --matrix N "
                    "chooses another",
                    file.locate(places[1].header + 1), places.size()));
  }
  return reading;
}

}  // namespace sundog::topo
