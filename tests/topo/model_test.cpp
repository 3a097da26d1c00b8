#include <algorithm>
#include <numeric>
#include <random>

#include "samples.h"
#include "topo/placement.h"
#include "topo/ring.h"

namespace sundog::test {
namespace {

using topo::Ids;
using topo::Link;
using topo::Path;

std::vector<int> in_order(int size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// From the worst up, so that the better of two rings compares greater.
std::vector<Link> hops_by_quality(const topo::LinkMatrix& links, const std::vector<int>& ring) {
  std::vector<Link> hops;
  for (const topo::Pair hop : topo::hops_of(ring)) hops.push_back(links(hop.a, hop.b));
  std::sort(hops.begin(), hops.end());
  return hops;
}

topo::LinkMatrix random_links(int size, std::mt19937& random) {
  const Link kinds[] = {
      {Path::kSys}, {Path::kPhb}, {Path::kPix}, {Path::kNvlink, 1}, {Path::kNvlink, 2}};
  const unsigned kind_count = 1 + random() % std::size(kinds);
  topo::LinkMatrix links(size);
  for (int a = 0; a < size; a++) {
    for (int b = 0; b < a; b++) links.set(a, b, kinds[random() % kind_count]);
  }
  return links;
}

TEST(BestRing, IsTheFirstOfTheBest) {
  std::mt19937 random(20260101);
  for (int round = 0; round < 140; round++) {
    const topo::LinkMatrix links = random_links(1 + round % 7, random);
    std::vector<int> ring = in_order(links.size());
    std::vector<int> best = ring;
    while (std::next_permutation(ring.begin() + 1, ring.end())) {
      if (hops_by_quality(links, ring) > hops_by_quality(links, best)) best = ring;
    }
    ASSERT_EQ(topo::best_ring(links), best) << "round " << round;
  }
}

TEST(BestRing, FindsAHiddenRingOfSixteen) {
  std::mt19937 random(7);
  topo::LinkMatrix links = random_links(topo::kLargestExactRing, random);
  std::vector<int> hidden = in_order(links.size());
  std::shuffle(hidden.begin(), hidden.end(), random);
  for (const topo::Pair hop : topo::hops_of(hidden)) links.set(hop.a, hop.b, {Path::kNvlink, 3});
  EXPECT_EQ(hops_by_quality(links, topo::best_ring(links))[0].name(), "NV3");
}

TEST(BestRing, KeepsTogetherThePesOfAGpuInALargeTeam) {
  topo::LinkMatrix gpus(4);
  std::vector<int> gpu_of_pe = in_order(24);
  for (int& gpu : gpu_of_pe) gpu %= 4;
  const topo::LinkMatrix links = gpus.among(gpu_of_pe);
  std::vector<int> ring = topo::best_ring(links);
  EXPECT_EQ(std::ranges::count(hops_by_quality(links, ring), Link{Path::kSelf}), 20);
  std::sort(ring.begin(), ring.end());
  EXPECT_EQ(ring, in_order(24));
}

Ids ids(const char* list) { return topo::parse_list(list).value_or(Ids()); }

TEST(Ids, AreReadAndWritten) {
  EXPECT_EQ(topo::format_list(ids("0,1,2-3,9,8191")), "0-3,9,8191");
  EXPECT_EQ(topo::parse_mask("0x00000003,,0x80000000"), ids("31,64-65"));
  for (const char* bad : {"", "1,", "-1", "3-1", "2,1", "0-8192", "1 2", "1-2-3"}) {
    EXPECT_FALSE(topo::parse_list(bad)) << bad;
  }
}

// Eight cores of two threads each.
std::string shares_for(const std::vector<const char*>& lists) {
  std::vector<Ids> cores(8);
  for (int core = 0; core < 8; core++) cores[core].set(core).set(core + 8);
  std::vector<Ids> wishes(lists.size());
  std::ranges::transform(lists, wishes.begin(), ids);
  std::string text;
  for (const Ids& share : topo::share_cores(cores, wishes))
    text += "[" + topo::format_list(share) + "]";
  return text;
}

TEST(Placement, SharesTheCoresNearEachGpu) {
  EXPECT_EQ(shares_for({"0-15", "0-15", "0-15"}), "[0-1,8-9][2-4,10-12][5-7,13-15]");
  EXPECT_EQ(shares_for({"4-7", "0-3", "4-7"}), "[4-5,12-13][0-3,8-11][6-7,14-15]");
  EXPECT_EQ(shares_for({"0-1", "0-1", "0-1"}), "");
  EXPECT_EQ(shares_for({"0-3", "2-5"}), "");
  EXPECT_EQ(shares_for({"0-3", "unknown"}), "");
}

TEST(Placement, NumbersGpusAsCudaDoes) {
  std::vector<topo::Device> gpus(3);
  for (int gpu = 0; gpu < 3; gpu++) gpus[gpu].uuid = fmt::format("GPU-{}f", gpu);
  const auto visible = [&](std::optional<std::string_view> selection, bool is_bus_order = false) {
    std::string order;
    for (const topo::Device& gpu : topo::visible_gpus(gpus, selection, is_bus_order))
      order += gpu.uuid[4];
    return order;
  };
  EXPECT_EQ(visible(std::nullopt), "012");
  EXPECT_EQ(visible(""), "");
  EXPECT_EQ(visible("2, 0,7,1"), "20");
  gpus[1].name = "faster";
  EXPECT_EQ(visible(std::nullopt), "");
  EXPECT_EQ(visible("1,0"), "");
  EXPECT_EQ(visible("1,0", true), "10");
  EXPECT_EQ(visible("GPU-2,GPU-1f"), "21");
}

}  // namespace
}  // namespace sundog::test
