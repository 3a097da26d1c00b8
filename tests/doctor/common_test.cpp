// What the commands that inspect a machine share: users' files, JSON and probes.

#include <cmath>
#include <random>

#include "base/error.h"
#include "common/json.h"
#include "common/text_file.h"
#include "process/probe.h"
#include "support/json.h"
#include "tools/support.h"

namespace sundog::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using tools::Json;
using tools::TextFile;

std::string text_of(const std::string& bytes) { return TextFile("f", bytes).text(); }

template <class Unit>
std::string encoded(const Unit* text, bool big_endian) {
  std::string bytes;
  for (; *text != 0; text++) {
    for (std::size_t i = 0; i < sizeof(Unit); i++)
      bytes += static_cast<char>(*text >> 8 * (big_endian ? sizeof(Unit) - 1 - i : i));
  }
  return bytes;
}

TEST(TextFile, EveryMarkedEncodingGivesTheSameText) {
  const std::string clean = "GPU0 é 🌞\nlast line\n";
  EXPECT_EQ(text_of(clean), clean);
  EXPECT_EQ(text_of("\ufeff" + clean), clean);
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(text_of(encoded(u"\ufeffGPU0 é 🌞\r\nlast line\r\n", big_endian)), clean);
    EXPECT_EQ(text_of(encoded(U"\ufeffGPU0 é 🌞\r\nlast line\r\n", big_endian)), clean);
  }
}

TEST(TextFile, LinesKeepTheirNumbers) {
  const TextFile file("f", "a\r\n\r\nb\rc\r\r\n\x1b[\nd\u00a0e");
  EXPECT_THAT(file.lines(), ElementsAre("a", "", "b", "c", "\x1b[", "d e"));
}

TEST(TextFile, ColourCodesGoEvenIfAPasteMangledThem) {
  EXPECT_EQ(text_of("\x1b[4ma\x1b[0m\x1b[Kb\x1b]0;title\a^[[1;31mc[0m\ufffd[4md\x1b(B"), "abcd");
  EXPECT_EQ(text_of("x[4] [m ^[ [4"), "x[4] [m ^[ [4");
}

TEST(TextFile, RefusesWhatIsNoText) {
  EXPECT_THAT([] { text_of("one\ntwo\0three"s); },
              ThrowsMessage<Error>(HasSubstr("f, line 2: there is a zero")));
  EXPECT_THAT([] { text_of(encoded(u"one\ntwo", false)); },
              ThrowsMessage<Error>(HasSubstr("without its byte-order mark; save it as UTF-8")));
  EXPECT_THAT([] { text_of(encoded(u"\ufeffone\ntwo", false) + "x"); },
              ThrowsMessage<Error>(HasSubstr("line 2: this is not UTF-16LE")));
  EXPECT_THAT([] { text_of("one\ncaf\xe9\n"); },
              ThrowsMessage<Error>(HasSubstr("line 2: this is not UTF-8")));
  EXPECT_THAT([] { TextFile::read("/dev/zero"); }, ThrowsMessage<Error>(HasSubstr("over 16 MiB")));
  EXPECT_THAT([] { TextFile::read("/"); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
}

TEST(Printable, KeepsTextAndEscapesTheRest) {
  EXPECT_EQ(tools::printable("é 🌞 <a>"), "é 🌞 <a>");
  EXPECT_EQ(tools::printable("\x1b\n\x7f\xff\xc2\x9b\xc0\xaf\xed\xa0\x80\xe2\x82"),
            R"(\x1b\x0a\x7f\xff\xc2\x9b\xc0\xaf\xed\xa0\x80\xe2\x82)");
}

TEST(Json, HoldsEveryKindOfValue) {
  const Json json =
      Json::object({{"text", "a\"b"}, {"list", std::vector{-1, 2}}, {"none", std::optional<int>()}})
          .set("inner", Json::object({{"big", ~0ULL}, {"yes", true}, {"half", 0.5}, {"nan", NAN}}));
  EXPECT_EQ(json_leaves(json.text()),
            (std::map<std::string, std::string>{{"/text", "a\"b"},
                                                {"/list/0", "-1"},
                                                {"/list/1", "2"},
                                                {"/none", "null"},
                                                {"/inner/big", "18446744073709551615"},
                                                {"/inner/yes", "true"},
                                                {"/inner/half", "0.5"},
                                                {"/inner/nan", "null"}}));
}

TEST(Json, IsValidForAnyBytesAndKeepsPrintableOnes) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; round++) {
    std::string bytes(random() % 12, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string shown = tools::printable(bytes);
    ASSERT_EQ(json_leaves(Json(Words{bytes, shown}).text()).at("/1"), shown);
  }
}

TEST(Probe, KeepsTheAnswerApartFromNoise) {
  const tools::ProbeResult result = tools::probe(
      [] { return std::string(write(STDOUT_FILENO, "noise", 5) * 100'000, 'x'); }, 60s);
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.out.size(), 500'000);
  EXPECT_EQ(result.err, "noise");
  EXPECT_EQ(tools::probe(Words{"/no/such/program"}, 60s).status, 127);
}

TEST(Probe, NeitherWaitsForNorLeavesAGrandchild) {
  const tools::ProbeResult result = tools::probe(Words{"sh", "-c", "sleep 600 & echo $!"}, 60s);
  EXPECT_TRUE(result.succeeded());
  ASSERT_EQ(pids_in(result.out).size(), 1);
  EXPECT_TRUE(eventually([&] { return all_gone(pids_in(result.out)); }));
}

TEST(Probe, EndsOneThatNeverStopsTalking) {
  const tools::ProbeResult result = tools::probe(Words{"yes"}, 200ms);
  EXPECT_TRUE(result.timed_out);
  EXPECT_LT(result.out.size(), 17 << 20);
}

}  // namespace
}  // namespace sundog::test
