// What every test program needs: checks that end the job with their values, and symmetric arrays
// that work wherever the heap lives.
#pragma once

#include <nvshmem.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__
#else
#define HOST_AND_DEVICE
#endif

namespace checks {

inline int me() { return nvshmem_my_pe(); }
inline int pes() { return nvshmem_n_pes(); }

// The PEs of a node, as `sundog run` deals them out: in order, with one more for the first nodes.
struct Node {
  int first;
  int size;

  bool has(int pe) const { return pe >= first && pe < first + size; }
};

inline std::vector<Node> nodes() {
  const char* setting = std::getenv("SUNDOG_TEST_NODES");
  const int count = std::min(setting != nullptr ? std::stoi(setting) : 1, pes());
  std::vector<Node> all;
  for (int first = 0; first < pes(); first += all.back().size) {
    all.push_back({first, pes() / count + (static_cast<int>(all.size()) < pes() % count ? 1 : 0)});
  }
  return all;
}

inline Node own_node() {
  const std::vector<Node> all = nodes();
  return *std::find_if(all.begin(), all.end(), [](Node node) { return node.has(me()); });
}

// The PEs that have this one's place on their nodes.
inline std::vector<int> counterparts() {
  const int place = me() - own_node().first;
  std::vector<int> all;
  for (const Node node : nodes()) {
    if (place < node.size) all.push_back(node.first + place);
  }
  return all;
}

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

// While it lives, failures mention `description`.
class Context {
 public:
  explicit Context(std::string description);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();
};

[[noreturn]] void fail(const std::string& message);

template <class Got, class Want>
void require_equal(const Got& got, const Want& want, const char* what, const char* file, int line) {
  if (got != want) fail(text(file, ":", line, ": ", what, " is ", got, ", not ", want));
}

#define REQUIRE_EQ(got, want) ::checks::require_equal(got, want, #got, __FILE__, __LINE__)
#define REQUIRE(condition) REQUIRE_EQ(static_cast<bool>(condition), true)

using Cases = std::map<std::string, std::function<void()>>;

// Runs the cases that the arguments name, in their order. Each PE prints "passed NAME" after each.
void run_cases(const Cases& cases, int argc, char** argv);

// Copies to, from or within the heap, and returns when it is done. Each program defines it.
void copy_bytes(void* dest, const void* source, std::size_t bytes);

template <class T>
T load(const T* address) {
  T value;
  copy_bytes(&value, address, sizeof value);
  return value;
}

template <class T>
void store(T* address, const T& value) {
  copy_bytes(address, &value, sizeof value);
}

// Zeroed symmetric memory. All PEs construct and destroy it together.
template <class T>
class Symmetric {
 public:
  explicit Symmetric(std::size_t count = 1)
      : data_(static_cast<T*>(nvshmem_calloc(count, sizeof(T)))) {
    if (data_ == nullptr) fail(text("cannot allocate ", count, " x ", sizeof(T), " bytes"));
  }
  Symmetric(const Symmetric&) = delete;
  Symmetric& operator=(const Symmetric&) = delete;
  ~Symmetric() { nvshmem_free(data_); }

  T* get() const { return data_; }

 private:
  T* data_;
};

// A well-mixed hash, from which any PE can work out any other's test data.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15 + index;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits ^ (bits >> 29);
}

}  // namespace checks
