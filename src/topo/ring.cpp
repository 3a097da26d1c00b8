#include "topo/ring.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace sundog::topo {
namespace {

using Costs = std::vector<std::vector<double>>;

// A link costs more than a whole ring of better ones, so a sum of costs orders rings as wanted.
// With very many kinds a double loses the cheapest, which matter least.
Costs costs_of(const LinkMatrix& links) {
  const int size = links.size();
  std::map<Link, double, std::greater<>> prices;
  for (int a = 0; a < size; a++) {
    for (int b = 0; b < a; b++) prices[links(a, b)] = 0;
  }
  double next = 0;
  for (auto& [link, price] : prices) {
    price = next;
    next = next * size + 1;
  }
  Costs costs(size, std::vector<double>(size));
  for (int a = 0; a < size; a++) {
    for (int b = 0; b < a; b++) costs[a][b] = costs[b][a] = prices[links(a, b)];
  }
  return costs;
}

double cost_of(const std::vector<int>& ring, const Costs& costs) {
  double sum = 0;
  for (std::size_t i = 0; i < ring.size(); i++) sum += costs[ring[i]][ring[(i + 1) % ring.size()]];
  return sum;
}

// Held and Karp's search. Bit d of a set stands for device d + 1.
std::vector<int> cheapest_ring(const Costs& costs) {
  const int size = static_cast<int>(costs.size());
  const unsigned everyone = (1U << (size - 1)) - 1;
  // The cheapest way from a device through all of a set, and back to device 0.
  std::vector<double> ways((everyone + 1) * size);
  const auto best_step = [&](int from, unsigned set) {
    std::pair best(set == 0 ? costs[from][0] : std::numeric_limits<double>::infinity(), 0);
    const double* from_here = costs[from].data();
    for (unsigned rest = set; rest != 0; rest &= rest - 1) {
      const int to = __builtin_ctz(rest) + 1;
      const double cost = from_here[to] + ways[(set ^ 1U << (to - 1)) * size + to];
      if (cost < best.first) best = {cost, to};
    }
    return best;
  };
  for (unsigned set = 0; set < everyone; set++) {
    for (int from = 1; from < size; from++) {
      if ((set >> (from - 1) & 1) == 0) ways[set * size + from] = best_step(from, set).first;
    }
  }
  std::vector<int> ring{0};
  for (unsigned left = everyone; left != 0; left ^= 1U << (ring.back() - 1)) {
    ring.push_back(best_step(ring.back(), left).second);
  }
  return ring;
}

// Turns stretches of the ring round for as long as that makes it cheaper.
void untangle(std::vector<int>& ring, const Costs& costs) {
  const int size = static_cast<int>(ring.size());
  for (bool has_improved = true; has_improved;) {
    has_improved = false;
    for (int first = 1; first < size; first++) {
      for (int last = first + 1; last < size; last++) {
        const std::vector<double>& before = costs[ring[first - 1]];
        const std::vector<double>& after = costs[ring[(last + 1) % size]];
        if (before[ring[last]] + after[ring[first]] >= before[ring[first]] + after[ring[last]]) {
          continue;
        }
        std::reverse(ring.begin() + first, ring.begin() + last + 1);
        has_improved = true;
      }
    }
  }
}

}  // namespace

std::vector<int> best_ring(const LinkMatrix& links) {
  std::vector<int> ring(links.size());
  std::iota(ring.begin(), ring.end(), 0);
  const Costs costs = costs_of(links);
  if (links.size() <= 3 || cost_of(ring, costs) == 0) return ring;
  if (links.size() <= kLargestExactRing) return cheapest_ring(costs);
  untangle(ring, costs);
  return ring;
}

}  // namespace sundog::topo
