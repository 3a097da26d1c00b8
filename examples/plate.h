// The problem that jacobi.c and jacobi.cu solve: heat settles in a square plate whose border is
// held fixed. At every iteration each inner cell becomes the mean of its four neighbours.
//
// Each PE owns a strip of rows and stores one more above and below it: the halos, which are copies
// of its neighbours' edge rows, or the plate's border. Nothing in this file communicates.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { RESIDUAL_INTERVAL = 100 };  // iterations between tests for convergence
static const double TOLERANCE = 1e-9;

typedef struct {
  int size;   // inner cells along a side
  int width;  // cells in a row, with the border
  int max_iterations;
  int pes;
} Plate;

typedef struct {
  int iterations;
  double residual;  // the largest change of any cell in the last iteration
  double seconds;
} Progress;

static inline int positive_argument(int argc, char** argv, int index, int fallback) {
  if (index >= argc) return fallback;
  char* end;
  const long value = strtol(argv[index], &end, 10);
  if (*end == '\0' && value > 0 && value <= 1000000000) return (int)value;
  fprintf(stderr, "usage: %s [SIZE [ITERATIONS]], both positive\n", argv[0]);
  exit(2);
}

static inline Plate plate_from_arguments(int argc, char** argv, int pes) {
  int size = positive_argument(argc, argv, 1, 510);
  if (size < pes) size = pes;  // every PE needs a row
  const Plate plate = {size, size + 2, positive_argument(argc, argv, 2, 1000), pes};
  return plate;
}

// The plate's row that is row 0 of a PE's strip. Strips differ in height by one row at most.
static inline int strip_start(Plate plate, int pe) {
  return (int)((long)plate.size * pe / plate.pes);
}

static inline int strip_rows(Plate plate, int pe) {
  return strip_start(plate, pe + 1) - strip_start(plate, pe);
}

static inline size_t cells_in(Plate plate, int rows) { return (size_t)rows * plate.width; }

// Symmetric allocations have one size on all PEs: that of the tallest strip, which is the last.
static inline size_t strip_bytes(Plate plate) {
  return cells_in(plate, strip_rows(plate, plate.pes - 1) + 2) * sizeof(double);
}

static inline size_t plate_bytes(Plate plate) {
  return cells_in(plate, plate.size + 2) * sizeof(double);
}

// A rough start, so that a stale halo anywhere spoils the result.
static inline void fill_rows(Plate plate, double* cells, int start, int rows) {
  const size_t first = cells_in(plate, start);
  for (size_t i = 0; i < cells_in(plate, rows); i++) cells[i] = (double)((first + i) * 37 % 101);
}

// One iteration over rows 1 to `rows`. Returns the largest change.
static inline double relax(Plate plate, double* next, const double* cells, int rows) {
  double largest = 0;
  for (int row = 1; row <= rows; row++) {
    for (size_t i = cells_in(plate, row) + 1; i < cells_in(plate, row + 1) - 1; i++) {
      next[i] = (cells[i - 1] + cells[i + 1] + cells[i - plate.width] + cells[i + plate.width]) / 4;
      const double change = fabs(next[i] - cells[i]);
      if (change > largest) largest = change;
    }
  }
  return largest;
}

static inline int is_finished(Plate plate, Progress progress) {
  return progress.iterations == plate.max_iterations || progress.residual < TOLERANCE;
}

static inline int needs_residual(Plate plate, int iteration) {
  return iteration % RESIDUAL_INTERVAL == 0 || iteration == plate.max_iterations;
}

static inline double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// Solves the problem again on one core, compares, and returns the exit status. Every cell goes
// through the same additions in the same order, so the results must agree to the bit.
static inline int report(Plate plate, const double* result, Progress progress, const char* where) {
  printf("Jacobi, %d x %d, %d PEs on %s: %d iterations, %.1f us each, residual %.3e\n", plate.size,
         plate.size, plate.pes, where, progress.iterations,
         progress.seconds / progress.iterations * 1e6, progress.residual);

  double* grids[2];
  for (int i = 0; i < 2; i++) {
    grids[i] = (double*)malloc(plate_bytes(plate));
    fill_rows(plate, grids[i], 0, plate.size + 2);
  }
  double residual = 0;
  for (int i = 1; i <= progress.iterations; i++) {
    residual = relax(plate, grids[i % 2], grids[(i - 1) % 2], plate.size);
  }
  size_t wrong = 0;
  for (size_t i = cells_in(plate, 1); i < cells_in(plate, plate.size + 1); i++) {
    wrong += result[i] != grids[progress.iterations % 2][i];
  }
  for (int i = 0; i < 2; i++) free(grids[i]);

  if (wrong > 0 || residual != progress.residual) {
    fprintf(stderr, "%zu cells differ from a serial run, whose residual is %.3e\n", wrong,
            residual);
    return 1;
  }
  printf("The result matches a serial run.\n");
  return 0;
}
