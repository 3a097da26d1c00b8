// Models of waits and tests.
#include <algorithm>

#include "stage.h"

namespace checks {
namespace {

using Indices = std::vector<std::size_t>;

constexpr int kComparisons[] = {NVSHMEM_CMP_EQ, NVSHMEM_CMP_NE, NVSHMEM_CMP_GT,
                                NVSHMEM_CMP_GE, NVSHMEM_CMP_LT, NVSHMEM_CMP_LE};

// One call with random arguments, which are the same on every PE.
class Trial {
 public:
  Trial(Stage& stage, const Meaning& meaning, int comparison)
      : stage_(stage),
        meaning_(meaning),
        is_many_(meaning.has("_all") || meaning.has("_any") || meaning.has("_some")),
        comparison_(comparison),
        has_status_(is_many_ && stage.draw() % 3 != 0) {
    const Word common = draw_value();
    for (std::size_t i = is_many_ ? stage.draw() % 5 : 1; i > 0; i--) {
      variables_.push_back({draw_value(), meaning.has("_vector") ? draw_value() : common,
                            has_status_ && stage.draw() % 3 == 0});
    }
  }

  // Few enough to be equal now and then, and apt to show a wrong width or sign.
  Word draw_value() const {
    const Word top = Word{1} << (8 * meaning_.element.width - 1);
    const Word values[] = {0, 1, top / 2, top, top + 1, top | (top - 1)};
    return values[stage_.draw() % std::size(values)];
  }

  std::size_t size() const { return variables_.size(); }
  std::size_t place_of(std::size_t i) const { return Image::kDest + i * meaning_.element.width; }
  void set(std::size_t i, Word value) { variables_[i].value = value; }

  Image on(Image image) const {
    for (std::size_t i = 0; i < size(); i++) {
      image.write(place_of(i), meaning_.element.width, variables_[i].value);
    }
    return image;
  }

  // A wait with nothing to wait for returns at once.
  bool would_return() const {
    const auto included = static_cast<std::size_t>(
        std::count_if(variables_.begin(), variables_.end(),
                      [](const Variable& one) { return !one.is_excluded; }));
    return met().size() == included || (!met().empty() && is_many_ && !meaning_.has("_all"));
  }

  void call_and_check() const {
    const Word result = call_name();
    const Indices expected = met();
    if (meaning_.has("_some")) {
      REQUIRE_EQ(result, expected.size());
      Indices found(stage_.arrays().indices, stage_.arrays().indices + result);
      std::sort(found.begin(), found.end());
      REQUIRE(found == expected);
    } else if (meaning_.has("_any")) {
      REQUIRE(expected.empty() ? result == SIZE_MAX
                               : std::count(expected.begin(), expected.end(), result) == 1);
    } else if (meaning_.has("test")) {
      REQUIRE_EQ(result, Word{would_return()});
    } else if (returns_signal()) {
      REQUIRE_EQ(result, variables_[0].value);
    }
  }

 private:
  struct Variable {
    Word value;
    Word wanted;
    bool is_excluded;
  };

  bool returns_signal() const {
    return meaning_.has("signal") && meaning_.name.form != Form::kStream;
  }

  Indices met() const {
    Indices indices;
    for (std::size_t i = 0; i < size(); i++) {
      if (!variables_[i].is_excluded && is_met(variables_[i])) indices.push_back(i);
    }
    return indices;
  }

  bool is_met(const Variable& variable) const {
    if (variable.value == variable.wanted) {
      return comparison_ == NVSHMEM_CMP_EQ || comparison_ == NVSHMEM_CMP_GE ||
             comparison_ == NVSHMEM_CMP_LE;
    }
    if (meaning_.element.is_less(variable.value, variable.wanted)) {
      return comparison_ == NVSHMEM_CMP_NE || comparison_ == NVSHMEM_CMP_LT ||
             comparison_ == NVSHMEM_CMP_LE;
    }
    return comparison_ == NVSHMEM_CMP_NE || comparison_ == NVSHMEM_CMP_GT ||
           comparison_ == NVSHMEM_CMP_GE;
  }

  Word call_name() const {
    Stage::Arrays& arrays = stage_.arrays();
    const std::size_t width = meaning_.element.width;
    for (std::size_t i = 0; i < size(); i++) {
      std::memcpy(reinterpret_cast<char*>(arrays.values) + i * width, &variables_[i].wanted, width);
      arrays.status[i] = variables_[i].is_excluded ? 1 : 0;
      arrays.indices[i] = SIZE_MAX;
    }
    char* const first = stage_.at(place_of(0));
    const int* const status = has_status_ ? arrays.status : nullptr;
    const bool is_vector = meaning_.has("_vector");
    const Argument wanted =
        is_vector ? Argument(+arrays.values) : Argument(size() == 0 ? 0 : variables_[0].wanted);

    const std::string result = meaning_.has("_any") || meaning_.has("_some") ? "size_t "
                               : meaning_.has("test")                        ? "int "
                               : returns_signal()                            ? "T "
                                                                             : "void ";
    const std::string ending = is_vector ? "int, T const*)" : "int, T)";
    if (!is_many_) {
      meaning_.require_type(result + "(T*, " + ending);
      return call(meaning_.name, {first, comparison_, wanted});
    }
    if (meaning_.has("_some")) {
      meaning_.require_type(result + "(T*, size_t, size_t*, int const*, " + ending);
      return call(meaning_.name, {first, size(), +arrays.indices, status, comparison_, wanted});
    }
    meaning_.require_type(result + "(T*, size_t, int const*, " + ending);
    return call(meaning_.name, {first, size(), status, comparison_, wanted});
  }

  Stage& stage_;
  const Meaning& meaning_;
  bool is_many_;
  int comparison_;
  bool has_status_;
  std::vector<Variable> variables_;
};

void check_without_blocking(Stage& stage, const Meaning& meaning, int comparison) {
  const Trial trial(stage, meaning, comparison);
  if (!meaning.has("test") && !trial.would_return()) return;
  const Image image = trial.on(stage.new_images()[me()]);
  stage.load(image);
  trial.call_and_check();
  stage.require(image);
}

void put_word(char* dest, std::size_t width, Word value, int pe) {
  if (width == 2) return nvshmem_uint16_p(reinterpret_cast<std::uint16_t*>(dest), value, pe);
  if (width == 4) return nvshmem_uint32_p(reinterpret_cast<std::uint32_t*>(dest), value, pe);
  nvshmem_uint64_p(reinterpret_cast<std::uint64_t*>(dest), value, pe);
}

// PE 0 waits for a put that PE 1 makes late. A wait that returned early would not find it there.
void check_blocking(Stage& stage, const Meaning& meaning, int comparison) {
  for (;;) {
    const Trial before(stage, meaning, comparison);
    if (before.would_return()) continue;
    const std::size_t changed = stage.draw() % before.size();
    const Word value = before.draw_value();
    Trial after = before;
    after.set(changed, value);
    if (!after.would_return()) continue;

    const Image noise = stage.new_images()[me()];
    stage.open(before.on(noise));
    if (me() == 0) {
      after.call_and_check();
      stage.require(after.on(noise));
    } else if (me() == 1) {
      fall_behind();
      put_word(stage.at(before.place_of(changed)), meaning.element.width, value, 0);
    }
    return stage.close(me() == 0 ? after.on(noise) : before.on(noise));
  }
}

}  // namespace

bool check_wait(Stage& stage, const Meaning& meaning) {
  if (!meaning.has("wait_until") && !meaning.has("test")) return false;
  for (int lap = 0; lap < 4; lap++) {
    for (const int comparison : kComparisons) check_without_blocking(stage, meaning, comparison);
  }
  for (int lap = 0; lap < 2 && !meaning.has("test"); lap++) {
    check_blocking(stage, meaning, kComparisons[stage.draw() % std::size(kComparisons)]);
  }
  return true;
}

}  // namespace checks
