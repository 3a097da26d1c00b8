// The rows of NVSHMEM's table as functions that all take and return plain words. Nothing of a row
// is kept but its name and its function, so what it should do must be read from the name.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "../../nvshmem/programs/harness.h"

namespace checks {

using Word = std::uint64_t;

// Each argument's bytes, in the low end of a word.
struct Words {
  Word at[8];
};

template <class To, class From>
HOST_AND_DEVICE To same_bytes(From from) {
  To to{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is an argument like any other
  memcpy(static_cast<void*>(&to), &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

enum class Form { kHost, kStream, kThread, kWarp, kBlock };

struct Name {
  std::string text;
  Form form;
  const std::type_info* type;
  std::function<Word(const Words&)> call;  // a stream's work may still be pending on return
};

std::vector<Name> host_names();
std::vector<Name> device_names();

// What differs between a heap on the host and one on a GPU. Each program defines these.
cudaStream_t test_stream();
void finish_stream();
void* allocate_for_host_and_gpu(std::size_t bytes);

}  // namespace checks
