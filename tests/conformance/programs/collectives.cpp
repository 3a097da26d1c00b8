// Models of the collectives.
#include <algorithm>

#include "stage.h"

namespace checks {
namespace {

constexpr std::size_t kCount = Image::kCount;
constexpr const char* kCollectiveType = "int (int, T*, T const*, size_t)";

int my_rank() { return Stage::pe_of(me()); }

// Each PE loads its image just before the call, one of them late, and then reads that one's.
void check_barrier(Stage& stage, const Meaning& meaning) {
  const std::vector<Image> images = stage.new_images();
  const int late = static_cast<int>(stage.draw() % pes());
  if (me() == late) fall_behind();
  stage.load(images[me()]);
  if (meaning.has("_all")) {
    meaning.require_type("void ()");
    call(meaning.name, {});
  } else {
    meaning.require_type("int (int)");
    REQUIRE_EQ(call(meaning.name, {stage.team()}), Word{0});
  }
  Word seen = 0;
  nvshmem_getmem(&seen, stage.at(Image::kSource), sizeof seen, late);
  REQUIRE_EQ(seen, images[late].read(Image::kSource, sizeof seen));
  stage.close(images[me()]);
}

void check_move(Stage& stage, const Meaning& meaning) {
  const std::vector<Image> images = stage.new_images();
  const std::size_t part = kCount * meaning.element.width;
  const std::size_t to = Image::kDest + meaning.element.width;
  const std::size_t from = Image::kSource + meaning.element.width;
  Image expected = images[me()];
  stage.open(expected);
  if (meaning.stem == "broadcast") {
    meaning.require_type("int (int, T*, T const*, size_t, int)");
    const int root = pes() - 1;
    REQUIRE_EQ(call(meaning.name, {stage.team(), stage.at(to), stage.at(from), kCount, root}),
               Word{0});
    expected.copy(to, images[Stage::pe_of(root)], from, part);
  } else {
    meaning.require_type(kCollectiveType);
    REQUIRE_EQ(call(meaning.name, {stage.team(), stage.at(to), stage.at(from), kCount}), Word{0});
    const std::size_t mine = meaning.stem == "alltoall" ? my_rank() * part : 0;
    for (int rank = 0; rank < pes(); rank++) {
      expected.copy(to + rank * part, images[Stage::pe_of(rank)], from + mine, part);
    }
  }
  stage.require(expected);
  stage.close(expected);
}

Word combine(const std::string& op, const Element& integer, Word a, Word b) {
  if (op == "sum") return integer.truncate(a + b);
  if (op == "prod") return integer.truncate(a * b);
  if (op == "min") return integer.is_less(a, b) ? a : b;
  if (op == "max") return integer.is_less(a, b) ? b : a;
  if (op == "and") return a & b;
  if (op == "or") return a | b;
  if (op == "xor") return a ^ b;
  fail("no model knows the reduction " + op);
}

// Integers take any bits. Floats take whole numbers so small that every result is exact, and the
// model reduces those as ints.
void check_reduction(Stage& stage, const Meaning& meaning) {
  meaning.require_type(kCollectiveType);
  const Element& element = meaning.element;
  const Element integer =
      element.is_integer() ? element : Element{"int", nullptr, sizeof(int), Element::kSigned};
  const auto encode = [&](Word value) {
    return element.is_integer() ? value : element.from_small_integer(static_cast<int>(value));
  };
  const std::vector<Image> images = stage.new_images();
  const std::size_t to = Image::kDest + element.width;
  const std::size_t from = Image::kSource + element.width;
  const auto operand = [&](int pe, std::size_t i) {
    const Word bits = images[pe].read(from + i * element.width, element.width);
    const Word size = bits % 4 + 1;
    return element.is_integer() ? bits : integer.truncate((bits & 4) != 0 ? 0 - size : size);
  };

  const bool scatters = meaning.has("scatter");
  Image image = images[me()];
  for (std::size_t i = 0; i < kCount * (scatters ? pes() : 1); i++) {
    image.write(from + i * element.width, element.width, encode(operand(me(), i)));
  }
  stage.open(image);
  REQUIRE_EQ(call(meaning.name, {stage.team(), stage.at(to), stage.at(from), kCount}), Word{0});

  const std::string op = meaning.stem.substr(0, meaning.stem.find('_'));
  const std::size_t first = scatters ? my_rank() * kCount : 0;
  for (std::size_t i = 0; i < kCount; i++) {
    Word result = operand(0, first + i);
    for (int pe = 1; pe < pes(); pe++)
      result = combine(op, integer, result, operand(pe, first + i));
    image.write(to + i * element.width, element.width, encode(result));
  }
  stage.require(image);
  stage.close(image);
}

}  // namespace

bool check_collective(Stage& stage, const Meaning& meaning) {
  if (meaning.has("barrier") || meaning.has("sync")) {
    for (int lap = 0; lap < 4; lap++) check_barrier(stage, meaning);
  } else if (meaning.has("_reduce")) {
    check_reduction(stage, meaning);
  } else if (meaning.has("broadcast") || meaning.has("fcollect") || meaning.has("alltoall")) {
    check_move(stage, meaning);
  } else {
    return false;
  }
  return true;
}

}  // namespace checks
