// What the cases of the client share.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <map>
#include <string>

#include "api/virtual_gpus/abi.h"

extern "C" {
int cudaGetDeviceCount(int* count);
int cudaSetDevice(int ordinal);
int cudaDeviceReset();
}

#define REQUIRE(condition) ((condition) ? void() : fail(__LINE__, #condition))
#define OK(call) REQUIRE((call) == sundog::virtual_gpus::kSuccess)

[[noreturn]] inline void fail(int line, const char* what) {
  std::fprintf(stderr, "FAILED at line %d: %s\n", line, what);
  _exit(1);
}

inline int answer_of(int (*ask)(int*)) {
  int value = -1;
  OK(ask(&value));
  return value;
}

using Cases = std::map<std::string, void (*)()>;
Cases cases_of_grids();
