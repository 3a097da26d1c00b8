// usage: host_table CASE...     The host and null-stream form of each name, on a host heap.
#include <list>

#include "stage.h"

namespace checks {

void copy_bytes(void* dest, const void* source, std::size_t bytes) {
  std::memcpy(dest, source, bytes);
}

cudaStream_t test_stream() { return nullptr; }

void finish_stream() {}

void* allocate_for_host_and_gpu(std::size_t bytes) {
  static std::list<std::vector<char>> blocks;
  return blocks.emplace_back(bytes).data();
}

}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  nvshmem_init();
  run_cases({{"names", [] { check_names(host_names()); }},
             {"global_exit", [] { exit_through_table(host_names(), 42); }}},
            argc, argv);
  nvshmem_finalize();
}
