// For the programs that stand alone.
#pragma once

#include <stdio.h>
#include <stdlib.h>

static inline void require(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "FAILED on line %d: %s\n", line, condition);
  _Exit(3);
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
