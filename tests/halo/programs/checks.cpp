// The cases on host memory, in a program that has no kernels.
#include <cstring>

#include "cases.h"

namespace {

class Host {
 public:
  static constexpr int kMemory = SUNDOG_HALO_DEFAULT;
  static constexpr int kWays = 2;

  char* own_memory(size_t bytes) {
    memory_.resize(bytes);
    return memory_.data();
  }

  static void copy(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }
  static void await(uint64_t* word, uint64_t value) {
    nvshmem_uint64_wait_until(word, NVSHMEM_CMP_EQ, value);
  }

  static void exchange(const sundog_halo_t& halo, const std::vector<void*>& fields, int way) {
    if (way == 0) {
      REQUIRE(sundog_halo_exchange(&halo, fields.data()) == 0);
    } else {
      REQUIRE(sundog_halo_begin(&halo, fields.data()) == 0 && sundog_halo_end(&halo) == 0);
    }
  }

  static void make_mistake(const std::string& name, const sundog_halo_t& halo, void* field) {
    if (name == "stream") sundog_halo_exchange_on_stream(&halo, &field, nullptr);
  }

 private:
  std::vector<char> memory_;
};

}  // namespace

int main(int argc, char** argv) { return checks::run<Host>(argc, argv); }
