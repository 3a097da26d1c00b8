// Values that travel as bits or as text: the signatures of calls, and settings.
#include <gmock/gmock.h>

#include "base/error.h"
#include "base/settings.h"
#include "property.h"
#include "sundog/coll/signature.h"

namespace sundog::test {
namespace {

using namespace std::chrono_literals;
using coll::Signature;

template <class Field>
Field pick_up_to(Field last) {
  return static_cast<Field>(pick(0, static_cast<std::int64_t>(last)));
}

TEST(Signature, KeepsEveryFieldWhateverTheFlag) {
  EXPECT_TRUE(holds([] {
    using coll::Control, coll::Kind;
    const Control control = pick(0, 1) == 0 ? Control::kNone : pick_up_to(Control::kFinalize);
    const Kind of_control = control == Control::kSetup ? Kind::kAllgather : Kind::kBarrier;
    const Signature sent{control == Control::kNone ? pick_up_to(Kind::kBarrier) : of_control,
                         control,
                         {pick_up_to(arch::Type::kComplexDouble), pick_up_to(arch::Op::kXor)},
                         coll::kAlgorithms[pick_up_to(coll::kAlgorithmCount - 1)].algorithm,
                         pick_up_to<std::uint16_t>(coll::kMaxTeamSize),
                         pick_up_to(arch::Scaling::kDivide),
                         pick_up_to<std::uint16_t>((1 << 14) - 1),
                         pick_up_to(Signature::kMaxCount)};
    const arch::WordPair words = sent.pack();
    RC_ASSERT(((words.first | words.second) & Signature::kFlagMask) == std::uint64_t{0});

    const std::uint64_t flag = pick_up_to(Signature::kFlagMask);
    const Signature seen = Signature::unpack({words.first | flag, words.second | flag});
    const auto fields = [](const Signature& of) {
      return std::tie(of.kind, of.control, of.reduction.type, of.reduction.op, of.algorithm,
                      of.root, of.scaling, of.placement, of.count);
    };
    const bool is_intact = fields(seen) == fields(sent);
    RC_ASSERT(is_intact);
  }));
}

TEST(Signature, AHugeCountIsNotTakenForASmallOne) {
  const coll::Call call{.count = Signature::kMaxCount + 2, .control = coll::Control::kAllocate};
  EXPECT_EQ(Signature::unpack(Signature::of({}, call, coll::Algorithm::kDirect).pack()).count,
            Signature::kMaxCount);
}

std::string in_any_case(std::string text) {
  for (char& letter : text) {
    if (pick(0, 1) == 1) letter = static_cast<char>(std::toupper(letter));
  }
  return text;
}

// The message with which `parse` turns the text down, or nothing if it accepts it.
template <class Parse>
std::string refusal_of(Parse parse, const std::string& text) {
  try {
    parse("NAME", text);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Settings, SizesTakeEverySuffixAndRoundUp) {
  EXPECT_TRUE(holds([] {
    const std::size_t eighths = pick(0, 1 << 14);
    const auto power = pick(0, 4);
    const char* const kEndings[] = {"", "b", "ib"};
    const std::string suffix =
        power == 0 ? kEndings[pick(0, 1)] : "kmgt"[power - 1] + std::string(kEndings[pick(0, 2)]);
    const std::string text = fmt::format("{}{}", static_cast<double>(eighths) / 8, suffix);
    RC_ASSERT(parse_size("NAME", in_any_case(text)) == ((eighths << 10 * power) + 7) / 8);
  }));
}

TEST(Settings, SecondsKeepTheirMilliseconds) {
  EXPECT_TRUE(holds([] {
    const auto milliseconds = pick(1, 10'000'000);
    const std::string text = fmt::format("{}.{:03}", milliseconds / 1000, milliseconds % 1000);
    const auto excess = parse_seconds("NAME", text).count() - milliseconds;
    RC_ASSERT(excess == 0 || excess == 1);  // a decimal may lie just above, and is rounded up
  }));
}

TEST(Settings, SwitchesAndChoicesIgnoreCase) {
  EXPECT_TRUE(holds([] {
    const char* const kWords[] = {"off", "on", "0", "1", "no", "yes", "false", "true"};
    const auto index = pick(0, 7);
    const std::string text = in_any_case(kWords[index]);
    RC_ASSERT(parse_switch("NAME", text) == (index % 2 == 1));
    RC_ASSERT(parse_choice("NAME", text, "off|on|0|1|no|yes|false|true") == index);
  }));
}

TEST(Settings, AnyTextIsAcceptedOrQuotedWithItsName) {
  EXPECT_TRUE(holds([] {
    constexpr std::string_view kLetters = "0019.-+e kKiBnaf|{%\xff";
    std::string text(pick(0, 6), ' ');
    for (char& letter : text) letter = kLetters[pick(0, std::ssize(kLetters) - 1)];
    for (const std::string& message :
         {refusal_of(parse_size, text), refusal_of(parse_seconds, text),
          refusal_of(parse_switch, text)}) {
      RC_ASSERT(message.empty() || message.starts_with("NAME=\"" + text + "\" is malformed; "));
    }
  }));
}

TEST(Settings, NearMissesAreRefused) {
  for (const char* text :
       {"", "K", "-1", "1X", "1KK", "1,5G", "1iB", "nan", "inf", "1e30", "0x10"}) {
    EXPECT_NE(refusal_of(parse_size, text), "") << text;
  }
  for (const char* text : {"", "0", "-2", "5s", "nan", "1e10"}) {
    EXPECT_NE(refusal_of(parse_seconds, text), "") << text;
  }
  for (const char* text : {"", "2", "o", "on|off", "onn"}) {
    EXPECT_NE(refusal_of(parse_switch, text), "") << text;
  }
}

// The settings with one variable set.
Settings with(const char* name, const char* value) {
  const std::unique_ptr<const char, int (*)(const char*)> unset_on_return(name, unsetenv);
  setenv(name, value, /*overwrite=*/1);
  return Settings::from_environment();
}

TEST(Settings, EachVariableReachesItsField) {
  EXPECT_EQ(with("SUNDOG_HEAP", "gpu").heap, HeapKind::kGpu);
  EXPECT_EQ(with("SUNDOG_HEAP", "host").heap, HeapKind::kHost);
  EXPECT_EQ(with("SUNDOG_HEAP", "").heap, HeapKind::kAuto);
  EXPECT_EQ(with("SUNDOG_HEAP_SIZE", "3M").heap_size, 3U << 20);
  EXPECT_EQ(with("SUNDOG_ALGORITHM", "packets").algorithm, coll::Algorithm::kPackets);
  EXPECT_EQ(with("SUNDOG_ALGORITHM", "leader").algorithm, coll::Algorithm::kLeader);
  EXPECT_EQ(with("SUNDOG_SIMD", "avx2").simd, Simd::kAvx2);
  EXPECT_TRUE(with("SUNDOG_FORCE_MULTI_GPU", "on").force_multi_gpu);
  EXPECT_FALSE(with("SUNDOG_MPS", "off").mps);
  EXPECT_FALSE(with("SUNDOG_PIN", "off").pin);
  EXPECT_TRUE(with("SUNDOG_VERBOSE", "on").verbose);
  EXPECT_EQ(with("SUNDOG_START_TIMEOUT", "2.5").start_timeout, 2500ms);
  EXPECT_THAT([] { with("SUNDOG_SIMD", "neon"); },
              testing::ThrowsMessage<Error>(testing::ContainsRegex("SUNDOG_SIMD.*neon.*avx2")));
}

}  // namespace
}  // namespace sundog::test
