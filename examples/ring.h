// The problem that ring_halo.c and ring_halo.cu solve: cells stand in a ring, CELLS of them on each
// PE, and at every step each becomes the sum of itself and its two neighbours.
#pragma once

#include <stdio.h>

enum { CELLS = 64, STEPS = 10 };

static inline int initial_cell(int index) { return index * 37 % 101; }

// Works out one cell's final value with no communication, from the cells within STEPS of it.
static inline int final_cell(int index, int total) {
  int window[2 * STEPS + 1];
  for (int i = 0; i <= 2 * STEPS; i++) {
    window[i] = initial_cell((index - STEPS + i + total) % total);
  }
  for (int width = 2 * STEPS - 1; width > 0; width -= 2) {
    for (int i = 0; i < width; i++) window[i] += window[i + 1] + window[i + 2];
  }
  return window[0];
}

// Returns the PE's exit status.
static inline int check_cells(const int* cells, int me, int pes) {
  for (int i = 0; i < CELLS; i++) {
    const int expected = final_cell(me * CELLS + i, pes * CELLS);
    if (cells[i] != expected) {
      fprintf(stderr, "PE %d: cell %d is %d, not %d\n", me, i, cells[i], expected);
      return 1;
    }
  }
  printf("PE %d of %d: %d cells are right after %d steps\n", me, pes, CELLS, STEPS);
  return 0;
}
