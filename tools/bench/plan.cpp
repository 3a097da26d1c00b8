#include "bench/plan.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"

namespace sundog::bench {
namespace {

constexpr std::array kTestNames{"put",           "get",       "halo",     "sendrecv",
                                "barrier",       "broadcast", "reduce",   "allreduce",
                                "reducescatter", "allgather", "alltoall", "gather",
                                "scatter",       "h2d",       "d2h",      "d2d"};
constexpr std::array kViaNames{"nvshmem", "nccl", "pinned", "pageable", "device"};

constexpr std::array kRequestTexts{&Request::begin,      &Request::end,   &Request::factor,
                                   &Request::iterations, &Request::tests, &Request::algorithms,
                                   &Request::svg};

// Which of `choices` a list with commas names, each once and in the order of `choices`.
template <class Enum>
std::vector<Enum> parse_choices(const char* option, const std::string& list,
                                const std::string& choices) {
  std::vector<bool> is_chosen(split(choices, '|').size(), list == "all");
  for (const std::string& word : list == "all" ? tools::Words() : split(list, ',')) {
    is_chosen[parse_choice(option, word, choices)] = true;
  }
  std::vector<Enum> chosen;
  for (std::size_t i = 0; i < is_chosen.size(); i++) {
    if (is_chosen[i]) chosen.push_back(static_cast<Enum>(i));
  }
  return chosen;
}

int parse_at_least(const char* option, const std::string& text, int least) {
  if (const auto number = parse_number(text); number && *number >= least) return *number;
  fail(Cause::kArgument, "{} {} is not possible; give a whole number, {} or more", option,
       tools::quote(text), least);
}

std::vector<std::size_t> sizes_of(const Request& request, bool on_gpu) {
  const std::size_t begin = request.begin.empty() ? 8 : parse_size("-b", request.begin);
  // Beyond the caches, of which a GPU's are the larger.
  const std::size_t usual_end = std::max<std::size_t>(begin, (on_gpu ? 128 : 32) << 20);
  const std::size_t end = request.end.empty() ? usual_end : parse_size("-e", request.end);
  const int factor = request.factor.empty() ? 4 : parse_at_least("-f", request.factor, 2);
  if (begin == 0 || end < std::max(begin, sizeof(float))) {
    fail(Cause::kArgument,
         "there is no size from {} to {}; give -b 1 or more, and -e at least that and 4",
         format_bytes(begin), format_bytes(end));
  }
  std::vector<std::size_t> sizes{begin};
  while (sizes.back() <= end / factor) sizes.push_back(sizes.back() * factor);
  return sizes;
}

bool is_one_of(Test test, std::initializer_list<Test> tests) {
  return std::ranges::count(tests, test) > 0;
}

// For a test that is a collective with data.
coll::Kind kind_of(Test test) {
  using enum coll::Kind;
  constexpr std::array kKinds{kBroadcast, kReduce,   kAllreduce, kReduceScatter,
                              kAllgather, kAlltoall, kGather,    kScatter};
  return kKinds.at(static_cast<int>(test) - static_cast<int>(Test::kBroadcast));
}

// A forced algorithm gives way to the usual one in a call that it cannot serve, so such pairs are
// left out: their figures would have the wrong name.
std::vector<Via> ways_of(Test test, Algorithm algorithm) {
  using enum Test;
  const bool is_collective = test > kBarrier && !is_copy(test);
  const bool in_nvshmem =
      test <= kScatter && !is_one_of(test, {kSendrecv, kReduce, kGather, kScatter});
  const auto only = [](bool serves, Via via) { return std::vector<Via>(serves ? 1 : 0, via); };
  if (algorithm != Algorithm::kAuto) {
    const bool serves = is_collective && info_of(algorithm).serves(kind_of(test));
    return info_of(algorithm).needs_staging() ? only(serves, Via::kNccl)
                                              : only(serves && in_nvshmem, Via::kNvshmem);
  }
  if (test == kGpuToGpu) return {Via::kDevice};
  if (is_copy(test)) return {Via::kPinned, Via::kPageable};
  std::vector<Via> ways = only(in_nvshmem, Via::kNvshmem);
  if (is_collective || test == kSendrecv) ways.push_back(Via::kNccl);
  return ways;
}

}  // namespace

const char* name_of(Test test) { return kTestNames[static_cast<int>(test)]; }
const char* name_of(Via via) { return kViaNames[static_cast<int>(via)]; }
std::string test_names() { return joined(kTestNames, "|"); }
std::string algorithm_names() { return sundog::algorithm_names(coll::Offered::kInBenchToo); }

int parts_of(Test test, int pes) {
  if (test >= Test::kReduceScatter && test <= Test::kScatter) return pes;
  return test == Test::kHalo ? 2 : 1;
}

double bus_factor(Test test, int pes) {
  const double others = (pes - 1.0) / pes;
  if (test >= Test::kReduceScatter && test <= Test::kScatter) return others;
  // As in bandwidthTest, a copy within a GPU counts its reading and its writing.
  return test == Test::kAllreduce ? 2 * others : test == Test::kGpuToGpu ? 2 : 1;
}

// Each word has a mark before it, since a launcher may drop an empty one.
tools::Words Request::to_words() const {
  tools::Words words{json ? "json" : "text"};
  for (const auto text : kRequestTexts) words.push_back("=" + this->*text);
  return words;
}

Request Request::from_words(const tools::Words& words) {
  if (words.size() != kRequestTexts.size() + 1) {
    fail(Cause::kUsage, "this program is a part of `sundog bench`; run that");
  }
  Request request;
  request.json = words[0] == "json";
  for (std::size_t i = 0; i < kRequestTexts.size(); i++)
    request.*kRequestTexts[i] = words[i + 1].substr(1);
  return request;
}

Plan::Plan(const Request& request, bool on_gpu) : sizes(sizes_of(request, on_gpu)) {
  if (!request.iterations.empty())
    iterations = parse_at_least("--iterations", request.iterations, 1);
  const bool names_tests = !request.tests.empty() && request.tests != "all";
  const auto tests =
      parse_choices<Test>("--tests", names_tests ? request.tests : "all", test_names());
  const auto chosen = parse_choices<std::size_t>(
      "--algorithms", request.algorithms.empty() ? "auto" : request.algorithms, algorithm_names());
  for (const std::size_t index : chosen) {
    const Algorithm algorithm = offered_algorithms(coll::Offered::kInBenchToo)[index];
    for (const Test test : tests) {
      if (is_copy(test) && !on_gpu) continue;
      for (const Via via : ways_of(test, algorithm)) series.push_back({test, via, algorithm});
    }
  }
  for (const Test test : tests) {
    if (!names_tests || std::ranges::count(series, test, &Series::test) > 0) continue;
    if (is_copy(test) && !on_gpu) {
      fail(Cause::kArgument, "{} needs a GPU, and there is none; leave it out of --tests",
           name_of(test));
    }
    fail(Cause::kArgument,
         "{} cannot go by {}; add auto to --algorithms, or leave it out of --tests", name_of(test),
         request.algorithms);
  }
}

}  // namespace sundog::bench
