// Random damage to each format. FUZZ_ROUNDS asks for more of it, best under sanitizers.
#include <random>

#include "base/settings.h"
#include "samples.h"

namespace sundog::test {
namespace {

std::string damaged(std::string text, std::mt19937& random) {
  const std::vector<std::string> scraps{
      "GPU0", "GPU1 X ", "NV99",  "SYS",          " X ",        "\n",          "\t",    ",",
      "\"",   "-1",      "N/A",   "CPU Affinity", "2147483647", "99999999999", "1e308", "nan",
      "<",    "/>",      "<pci>", "&#27;",        "\x1b[",      "\xff",        "0x"};
  for (unsigned edits = 1 + random() % 3; edits > 0 && !text.empty(); edits--) {
    const std::size_t at = random() % text.size();
    const std::size_t line = text.rfind('\n', at) + 1;
    const std::size_t line_length = text.find('\n', line) + 1 - line;
    const std::size_t value = text.find("=\"", at) + 2;
    const std::string& scrap = scraps[random() % scraps.size()];
    switch (random() % 7) {
      case 0:
        text[at] = static_cast<char>(random());
        break;
      case 1:
        text.erase(at, 1 + random() % 12);
        break;
      case 2:
        text.insert(at, scrap);
        break;
      case 3:
        text.erase(line, line_length);
        break;
      case 4:
        text.insert(line, text.substr(line, line_length));
        break;
      default:
        if (value > at && value < text.size())
          text.replace(value, text.find('"', value) - value, scrap);
    }
  }
  return text;
}

void check_reading(const topo::Reading& reading) {
  const topo::Machine& machine = reading.machine;
  ASSERT_EQ(machine.links.size(), machine.size());
  const topo::Group ring = topo::gpu_ring(machine);
  ASSERT_TRUE(ring.empty() || std::ssize(ring) == machine.gpu_count);
  const std::string svg = topo::as_svg(reading, ring);
  const std::string shown = topo::as_text(reading, ring) + svg + topo::as_json(reading, ring);
  EXPECT_EQ(shown.find_first_of("\x1b\r\a\xff"), std::string::npos);
  EXPECT_EQ(svg.find("<pci"), std::string::npos);
}

TEST(Fuzz, EndsInAReadingOrARefusal) {
  const int rounds = parse_number(environment("FUZZ_ROUNDS").value_or("")).value_or(200);
  std::mt19937 random(20260101);
  for (const std::string& sample : {kMatrix, kNcclXml, kHwlocXml}) {
    int refusals = 0;
    for (int round = 0; round < rounds && !HasFailure(); round++) {
      const std::string text = damaged(sample, random);
      SCOPED_TRACE(text);
      try {
        check_reading(read_sample(text));
      } catch (const Error& error) {
        refusals++;
        EXPECT_TRUE(has(error.what(), "sample, line "));
        EXPECT_EQ(tools::printable(error.what()), error.what());
      }
    }
    // Both outcomes must be common, or the damage tests little.
    EXPECT_GT(refusals, rounds / 10);
    EXPECT_LT(refusals, rounds * 9 / 10);
  }
}

}  // namespace
}  // namespace sundog::test
