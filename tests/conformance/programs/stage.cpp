#include "stage.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace checks {
namespace {

constexpr unsigned kSecondsForAName = 25;

const Name* current_name = nullptr;

// A call that never returns is named, which the job's time limit would not do.
void give_up(int /*signal*/) {
  constexpr char kReport[] = " hangs\n";
  std::ignore = write(STDERR_FILENO, current_name->text.data(), current_name->text.size());
  std::ignore = write(STDERR_FILENO, kReport, sizeof kReport - 1);
  _exit(3);
}

}  // namespace

Image::Image(std::uint64_t round, int pe) {
  for (std::size_t at = 0; at < kBytes; at += 8) write(at, 8, mix(round * kMaxPes + pe, at));
}

Word Image::read(std::size_t at, std::size_t width) const {
  Word bits = 0;
  std::memcpy(&bits, &bytes[at], width);
  return bits;
}

void Image::write(std::size_t at, std::size_t width, Word bits) {
  std::memcpy(&bytes[at], &bits, width);
}

void Image::copy(std::size_t to, const Image& source, std::size_t from, std::size_t length) {
  std::memcpy(&bytes[to], &source.bytes[from], length);
}

void fall_behind() { usleep(150); }

Stage::Stage() : arrays_(static_cast<Arrays*>(allocate_for_host_and_gpu(sizeof(Arrays)))) {
  REQUIRE(pes() >= 2 && pes() <= static_cast<int>(Image::kMaxPes));
  REQUIRE_EQ(
      nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, pes() - 1, -1, pes(), nullptr, 0, &team_), 0);
}

Stage::~Stage() { nvshmem_team_destroy(team_); }

std::vector<Image> Stage::new_images() {
  round_++;
  std::vector<Image> images;
  images.reserve(pes());
  for (int pe = 0; pe < pes(); pe++) images.emplace_back(round_, pe);
  return images;
}

void Stage::open(const Image& mine) const {
  load(mine);
  nvshmem_barrier_all();
}

void Stage::close(const Image& expected) const {
  nvshmem_barrier_all();
  require(expected);
}

void Stage::load(const Image& mine) const { copy_bytes(at(0), mine.bytes.data(), Image::kBytes); }

void Stage::require(const Image& expected) const {
  Image found = expected;
  copy_bytes(found.bytes.data(), at(0), Image::kBytes);
  if (found.bytes == expected.bytes) return;
  const auto [got, wanted] =
      std::mismatch(found.bytes.begin(), found.bytes.end(), expected.bytes.begin());
  fail(text("byte ", got - &found.bytes[Image::kDest], " from the destination's start is ", +*got,
            ", not ", +*wanted));
}

Word call(const Name& name, std::initializer_list<Argument> arguments) {
  Words words{};
  Word* next = words.at;
  for (const Argument argument : arguments) *next++ = argument.word;
  if (name.form == Form::kStream) *next = Argument(test_stream()).word;
  const Word result = name.call(words);
  if (name.form == Form::kStream) finish_stream();
  return result;
}

void check_names(const std::vector<Name>& names) {
  Stage stage;
  std::signal(SIGALRM, give_up);
  for (const Name& name : names) {
    const Context context(name.text);
    const Meaning meaning(name);
    if (meaning.stem == "global_exit") continue;
    current_name = &name;
    alarm(kSecondsForAName);
    if (!check_transfer(stage, meaning) && !check_atomic(stage, meaning) &&
        !check_wait(stage, meaning) && !check_collective(stage, meaning) &&
        !check_query(stage, meaning)) {
      fail("no model knows this name");
    }
    if (me() == 0) std::printf("called %s\n", name.text.c_str());
  }
  alarm(0);
}

void exit_through_table(const std::vector<Name>& names, int status) {
  const Symmetric<int> heap;
  for (const Name& name : names) {
    if (name.text != "nvshmem_global_exit" || me() != 0) continue;
    Meaning(name).require_type("void (int)");
    std::printf("called %s\n", name.text.c_str());
    std::fflush(stdout);
    call(name, {status});
  }
  nvshmem_barrier_all();
}

}  // namespace checks
