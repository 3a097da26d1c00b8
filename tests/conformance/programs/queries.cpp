// Models of the calls that only ask.
#include <map>

#include "stage.h"

namespace checks {
namespace {

using Check = void (*)(Stage&, const Meaning&);

int ask(const Meaning& meaning, const char* type, std::initializer_list<Argument> arguments) {
  meaning.require_type(type);
  return static_cast<int>(call(meaning.name, arguments));
}

// The launcher's word, which owes nothing to the calls under test.
int launched_as(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::atoi(value) : -1;
}

void check_my_pe(Stage& /*stage*/, const Meaning& meaning) {
  REQUIRE_EQ(ask(meaning, "int ()", {}), launched_as("PMI_RANK"));
}

void check_n_pes(Stage& /*stage*/, const Meaning& meaning) {
  REQUIRE_EQ(ask(meaning, "int ()", {}), launched_as("PMI_SIZE"));
}

void check_team_my_pe(Stage& stage, const Meaning& meaning) {
  REQUIRE_EQ(ask(meaning, "int (int)", {stage.team()}), Stage::pe_of(me()));
  REQUIRE_EQ(ask(meaning, "int (int)", {NVSHMEM_TEAM_INVALID}), -1);
}

void check_team_n_pes(Stage& stage, const Meaning& meaning) {
  REQUIRE_EQ(ask(meaning, "int (int)", {stage.team()}), pes());
  REQUIRE_EQ(ask(meaning, "int (int)", {NVSHMEMX_TEAM_SAME_MYPE_NODE}),
             static_cast<int>(counterparts().size()));
  REQUIRE_EQ(ask(meaning, "int (int)", {NVSHMEM_TEAM_INVALID}), -1);
}

void check_translate(Stage& stage, const Meaning& meaning) {
  constexpr const char* kType = "int (int, int, int)";
  REQUIRE_EQ(ask(meaning, kType, {stage.team(), 0, NVSHMEM_TEAM_WORLD}), pes() - 1);
  REQUIRE_EQ(ask(meaning, kType, {NVSHMEMX_TEAM_SAME_MYPE_NODE, 0, NVSHMEM_TEAM_WORLD}),
             counterparts()[0]);
  REQUIRE_EQ(ask(meaning, kType, {NVSHMEM_TEAM_WORLD, right(), NVSHMEMX_TEAM_NODE}),
             own_node().has(right()) ? right() - own_node().first : -1);
  REQUIRE_EQ(ask(meaning, kType, {NVSHMEMX_TEAM_SAME_MYPE_NODE, pes(), NVSHMEM_TEAM_WORLD}), -1);
}

void check_pointer(Stage& stage, const Meaning& meaning) {
  meaning.require_type("void* (void const*, int)");
  const std::vector<Image> images = stage.new_images();
  stage.open(images[me()]);
  const auto* theirs = same_bytes<Word*>(call(meaning.name, {stage.at(Image::kDest), right()}));
  REQUIRE_EQ(theirs != nullptr, own_node().has(right()));
  if (theirs != nullptr) REQUIRE_EQ(load(theirs), images[right()].read(Image::kDest, sizeof(Word)));
  REQUIRE_EQ(call(meaning.name, {&stage.arrays(), right()}), Word{0});
  stage.close(images[me()]);
}

void check_multicast_pointer(Stage& stage, const Meaning& meaning) {
  meaning.require_type("void* (int, void const*)");
  REQUIRE_EQ(call(meaning.name, {stage.team(), stage.at(0)}), Word{0});
}

void check_signal_fetch(Stage& stage, const Meaning& meaning) {
  meaning.require_type("uint64_t (uint64_t const*)");
  const Image image = stage.new_images()[me()];
  stage.load(image);
  REQUIRE_EQ(call(meaning.name, {stage.at(Image::kSignal)}), image.read(Image::kSignal, 8));
}

void check_version(Stage& stage, const Meaning& meaning) {
  int* const parts = stage.arrays().status;
  parts[0] = parts[1] = -1;
  ask(meaning, "void (int*, int*)", {parts, parts + 1});
  REQUIRE_EQ(text(parts[0], ".", parts[1]),
             text(NVSHMEM_MAJOR_VERSION, ".", NVSHMEM_MINOR_VERSION));
}

void check_vendor_version(Stage& stage, const Meaning& meaning) {
  int* const parts = stage.arrays().status;
  parts[0] = parts[1] = parts[2] = -1;
  ask(meaning, "void (int*, int*, int*)", {parts, parts + 1, parts + 2});
  REQUIRE_EQ(text(parts[0], ".", parts[1]), "3.8");
  REQUIRE_EQ(parts[0] * 10000 + parts[1] * 100 + parts[2], NVSHMEM_VENDOR_VERSION);
}

// This also proves which library the program has loaded.
void check_library_name(Stage& stage, const Meaning& meaning) {
  char* const name = stage.arrays().text;
  std::memset(name, 'x', NVSHMEM_MAX_NAME_LEN - 1);
  ask(meaning, "void (char*)", {name});
  REQUIRE_EQ(std::string(name), "Sundog " SUNDOG_VERSION_STRING);
}

}  // namespace

bool check_query(Stage& stage, const Meaning& meaning) {
  static const std::map<std::string, Check> checks = {
      {"my_pe", check_my_pe},
      {"n_pes", check_n_pes},
      {"team_my_pe", check_team_my_pe},
      {"team_n_pes", check_team_n_pes},
      {"team_translate_pe", check_translate},
      {"ptr", check_pointer},
      {"mc_ptr", check_multicast_pointer},
      {"signal_fetch", check_signal_fetch},
      {"info_get_version", check_version},
      {"vendor_get_version_info", check_vendor_version},
      {"info_get_name", check_library_name}};
  const auto found = checks.find(meaning.stem);
  if (found != checks.end()) found->second(stage, meaning);
  return found != checks.end();
}

}  // namespace checks
