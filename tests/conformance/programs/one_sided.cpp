// Models of transfers, signals and atomics. Each PE acts on its right neighbour.
#include <set>

#include "stage.h"

namespace checks {
namespace {

constexpr std::size_t kDest = Image::kDest;
constexpr std::size_t kSource = Image::kSource;
constexpr std::size_t kSignal = Image::kSignal;

Word signal_value_of(int pe) { return mix(99, pe); }

void model_signal(Image& image, int op) {
  const Word base = op == NVSHMEM_SIGNAL_ADD ? image.read(kSignal, 8) : 0;
  image.write(kSignal, 8, base + signal_value_of(left()));
}

void check_bulk(Stage& stage, const Meaning& meaning, int signal_op) {
  const std::vector<Image> images = stage.new_images();
  const bool gets = meaning.has("get");
  const bool is_strided = meaning.stem[0] == 'i';
  const std::size_t width = meaning.element.width;
  const std::size_t count = is_strided ? 19 : Image::kCount;
  const std::ptrdiff_t dest_stride = is_strided ? 3 : 1;
  const std::ptrdiff_t source_stride = is_strided ? 2 : 1;
  const std::size_t to = kDest + width;
  const std::size_t from = kSource + width * (stage.draw() % 2);

  Image expected = images[me()];
  for (std::size_t i = 0; i < count; i++) {
    expected.copy(to + i * dest_stride * width, images[gets ? right() : left()],
                  from + i * source_stride * width, width);
  }
  stage.open(images[me()]);
  if (is_strided) {
    meaning.require_type("void (T*, T const*, ptrdiff_t, ptrdiff_t, size_t, int)");
    call(meaning.name, {stage.at(to), stage.at(from), dest_stride, source_stride, count, right()});
  } else if (meaning.has("signal")) {
    meaning.require_type("void (T*, T const*, size_t, uint64_t*, uint64_t, int, int)");
    call(meaning.name, {stage.at(to), stage.at(from), count, stage.at(kSignal),
                        signal_value_of(me()), signal_op, right()});
    model_signal(expected, signal_op);
  } else {
    meaning.require_type("void (T*, T const*, size_t, int)");
    call(meaning.name, {stage.at(to), stage.at(from), count, right()});
  }
  if (gets && !meaning.has("nbi")) stage.require(expected);
  stage.close(expected);
}

void check_signal_op(Stage& stage, const Meaning& meaning, int op) {
  meaning.require_type("void (uint64_t*, uint64_t, int, int)");
  Image image = stage.new_images()[me()];
  stage.open(image);
  call(meaning.name, {stage.at(kSignal), signal_value_of(me()), op, right()});
  model_signal(image, op);
  stage.close(image);
}

// A quiet completes a get, and a fence keeps two puts in order.
void check_ordering(Stage& stage, const Meaning& meaning) {
  meaning.require_type("void ()");
  const std::vector<Image> images = stage.new_images();
  Image expected = images[me()];
  stage.open(expected);
  if (meaning.stem != "fence") {
    if (meaning.name.form == Form::kHost) {
      nvshmem_getmem_nbi(stage.at(kDest), stage.at(kSource), 999, right());
    } else {
      nvshmemx_getmem_nbi_on_stream(stage.at(kDest), stage.at(kSource), 999, right(),
                                    test_stream());
    }
    call(meaning.name, {});
    expected.copy(kDest, images[right()], kSource, 999);
    stage.require(expected);
  } else {
    nvshmem_putmem_nbi(stage.at(kDest), stage.at(kSource), 999, right());
    call(meaning.name, {});
    nvshmem_putmem(stage.at(kDest + 998), stage.at(kSource), 1, right());
    expected.copy(kDest, images[left()], kSource, 998);
    expected.copy(kDest + 998, images[left()], kSource, 1);
  }
  stage.close(expected);
}

// What a word holds after `op`. The operand of a compare-and-swap is taken to be right.
Word after(const std::string& op, Word old, Word operand) {
  if (op == "fetch") return old;
  if (op == "set" || op == "swap" || op == "compare_swap") return operand;
  if (op == "inc") return old + 1;
  if (op == "add") return old + operand;
  if (op == "and") return old & operand;
  if (op == "or") return old | operand;
  if (op == "xor") return old ^ operand;
  fail("no model knows the operation " + op);
}

// `miss` is added to what a compare-and-swap expects.
void check_word(Stage& stage, const Meaning& meaning, std::string op, Word miss) {
  const std::size_t width = meaning.element.width;
  const bool fetches = op.find("fetch") == 0 || op.find("swap") != std::string::npos;
  if (op.find("fetch_") == 0) op.erase(0, op.find('_') + 1);
  const std::string result = fetches ? "T " : "void ";

  std::vector<Image> images = stage.new_images();
  const std::size_t at = kDest + width;
  const bool adds_floats = op == "add" && !meaning.element.is_integer();
  const auto real = [&](int value) { return meaning.element.from_small_integer(value); };
  for (int pe = 0; adds_floats && pe < pes(); pe++) {
    images[pe].write(at, width, real(100 + pe));
    images[pe].write(kSource, width, real(-7 * pe - 3));
  }
  const auto word_of = [&](int pe) { return images[pe].read(at, width); };
  const auto operand_of = [&](int pe) { return images[pe].read(kSource, width); };
  stage.open(images[me()]);
  Word returned = 0;
  if (op == "fetch" || op == "inc") {
    meaning.require_type(result + (op == "inc" ? "(T*, int)" : "(T const*, int)"));
    returned = call(meaning.name, {stage.at(at), right()});
  } else if (op == "compare_swap") {
    meaning.require_type("T (T*, T, T, int)");
    returned =
        call(meaning.name, {stage.at(at), word_of(right()) + miss, operand_of(me()), right()});
  } else {
    meaning.require_type(result + "(T*, T, int)");
    returned = call(meaning.name, {stage.at(at), operand_of(me()), right()});
  }
  if (fetches) REQUIRE_EQ(returned, word_of(right()));

  Image expected = images[me()];
  if (miss == 0) expected.write(at, width, after(op, word_of(me()), operand_of(left())));
  if (adds_floats) expected.write(at, width, real(100 + me() - 7 * left() - 3));
  stage.close(expected);
}

}  // namespace

bool check_transfer(Stage& stage, const Meaning& meaning) {
  static const std::set<std::string> bulk = {"put",  "put_nbi", "get",        "get_nbi",
                                             "iput", "iget",    "put_signal", "put_signal_nbi"};
  if (bulk.count(meaning.stem) != 0) {
    check_bulk(stage, meaning, NVSHMEM_SIGNAL_SET);
    check_bulk(stage, meaning, NVSHMEM_SIGNAL_ADD);
  } else if (meaning.stem == "signal_op") {
    check_signal_op(stage, meaning, NVSHMEM_SIGNAL_SET);
    check_signal_op(stage, meaning, NVSHMEM_SIGNAL_ADD);
  } else if (meaning.stem == "fence" || meaning.stem == "quiet" || meaning.stem == "flush") {
    check_ordering(stage, meaning);
  } else {
    return false;
  }
  return true;
}

bool check_atomic(Stage& stage, const Meaning& meaning) {
  if (meaning.stem == "p" || meaning.stem == "g") {
    check_word(stage, meaning, meaning.stem == "p" ? "set" : "fetch", 0);
    return true;
  }
  if (!meaning.has("atomic_")) return false;
  const std::string op = meaning.stem.substr(meaning.stem.find('_') + 1);
  check_word(stage, meaning, op, 0);
  if (op == "compare_swap")
    check_word(stage, meaning, op, Word{1} << (8 * meaning.element.width - 1));
  return true;
}

}  // namespace checks
