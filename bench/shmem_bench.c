/* OpenSHMEM micro-benchmarks. Prints "name value unit" lines; exits 1 on a wrong result.
 *
 *   oshcc -O3 shmem_bench.c -o shmem_bench && oshrun -n 2 ./shmem_bench [name-prefix ...]
 *
 * Needs OpenSHMEM 1.4 or later, two or more PEs and 65 MiB of symmetric heap. Each value is the
 * median over timed batches, and each test stops after about BUDGET_S. Point-to-point tests run
 * between PEs 0 and 1 while the others wait in a barrier. mpi_bench.c uses the same names.
 */
#define _POSIX_C_SOURCE 200809L
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define HAVE_TEAMS (SHMEM_MAJOR_VERSION > 1 || SHMEM_MINOR_VERSION >= 5)
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define BATCH_S 0.01 /* a batch grows until it lasts this long */
#define BUDGET_S 0.25
#define MAX_BATCHES 9
#define HALO 128 /* longs sent to each neighbour: 1 KiB */

static struct shared {
  _Alignas(128) long next_batch;
  _Alignas(128) long cell;
  _Alignas(128) long flag[2][16];
  _Alignas(128) long halo[2][2][HALO]; /* [step parity][side] */
} * sym;

static int me, npes, nfilters;
static char** filters;
static const char* current; /* name of the running test */
static long step;           /* iterations done so far in the running test */

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

static void check(int ok, const char* what) {
  if (ok) return;
  fprintf(stderr, "FAIL %s on PE %d: %s\n", current, me, what);
  shmem_global_exit(1);
}

static int by_value(const void* a, const void* b) {
  double x = *(const double*)a, y = *(const double*)b;
  return (x > y) - (x < y);
}

/* Returns whether the test is selected, and if so resets the shared state. */
static int begin(const char* name) {
  int selected = nfilters == 0;
  for (int i = 0; i < nfilters; i++) selected |= !strncmp(name, filters[i], strlen(filters[i]));
  if (!selected) return 0;
  current = name;
  step = 0;
  shmem_barrier_all();
  memset(sym, 0, sizeof *sym);
  shmem_barrier_all();
  return 1;
}

/* Collective. Returns, on PE 0, the median seconds per iteration of body. */
static double measure(void (*body)(long)) {
  double samples[MAX_BATCHES], last = 0;
  int count = 0;
  body(1); /* warm up: connections, page faults */
  double start = now();
  for (long n = 1; n > 0;) {
    shmem_barrier_all();
    double t = now();
    body(n);
    t = now() - t;
    if (me == 0) {
      last = t / n;
      if (count == 0 && t < BATCH_S)
        n *= 2;
      else
        samples[count++] = last;
      sym->next_batch = count == MAX_BATCHES || now() - start > BUDGET_S ? 0 : n;
    }
    shmem_barrier_all();
    n = shmem_long_g(&sym->next_batch, 0);
  }
  shmem_barrier_all();
  qsort(samples, count, sizeof *samples, by_value);
  return count ? samples[count / 2] : last;
}

static void report(double value, const char* unit) {
  if (me == 0) printf("%s %.4f %s\n", current, value, unit);
  fflush(stdout);
}

static void put_quiet(long n) {
  while (me == 0 && n--) {
    shmem_long_p(&sym->cell, ++step, 1);
    shmem_quiet();
  }
}

static void put_stream(long n) {
  step++;
  while (me == 0 && n--) shmem_long_put_nbi(&sym->cell, &step, 1, 1);
  shmem_quiet();
}

static void get(long n) {
  while (me == 0 && n--) check(shmem_long_g(&sym->cell, 1) == 43, "value read");
}

static void fetch_add(long n) {
  while (me == 0 && n--)
    check(shmem_long_atomic_fetch_add(&sym->cell, 1, 1) == step++, "old value");
}

static void pingpong(long n) {
  while (me < 2 && n--) {
    step++;
    if (me == 0) shmem_long_p(&sym->cell, step, 1);
    shmem_long_wait_until(&sym->cell, SHMEM_CMP_EQ, step);
    if (me == 1) shmem_long_p(&sym->cell, step, 0);
  }
}

static void barrier(long n) {
  while (n--) shmem_barrier_all();
}

/* One step on a ring: fill a halo, send it both ways, wait for both neighbours', read them. */
static void halo(long n) {
  int peer[2] = {(me + npes - 1) % npes, (me + 1) % npes};
  long edge[HALO];
  while (n--) {
    long(*in)[HALO] = sym->halo[++step & 1], wrong = 0;
    for (int i = 0; i < HALO; i++) edge[i] = step * npes + me + i;
    for (int s = 0; s < 2; s++) shmem_long_put(in[!s], edge, HALO, peer[s]);
    shmem_fence();
    for (int s = 0; s < 2; s++) shmem_long_atomic_set(sym->flag[!s], step, peer[s]);
    for (int s = 0; s < 2; s++) {
      shmem_long_wait_until(sym->flag[s], SHMEM_CMP_GE, step);
      for (int i = 0; i < HALO; i++) wrong |= in[s][i] ^ (step * npes + peer[s] + i);
    }
    check(!wrong, "halo contents");
  }
}

static struct {
  float *src, *dst[2], *work[2]; /* alternating dst makes back-to-back calls legal */
  size_t count;
  int fresh;
} red;

static float expected_sum(long base) { return (float)(npes * base + npes * (npes - 1) / 2); }

static void allreduce(long n) {
  while (n--) {
    int k = ++step & 1;
    long base = step % 1000;
    if (red.fresh)
      for (size_t i = 0; i < red.count; i += 16) red.src[i] = (float)(base + me);
    red.src[0] = (float)(base + me);
#if HAVE_TEAMS
    shmem_float_sum_reduce(SHMEM_TEAM_WORLD, red.dst[k], red.src, red.count);
#else
    static long psync[2][SHMEM_REDUCE_SYNC_SIZE];
    static int psync_ready;
    if (!psync_ready) {
      for (int i = 0; i < SHMEM_REDUCE_SYNC_SIZE; i++) psync[0][i] = psync[1][i] = SHMEM_SYNC_VALUE;
      shmem_barrier_all();
      psync_ready = 1;
    }
    shmem_float_sum_to_all(red.dst[k], red.src, (int)red.count, 0, 0, npes, red.work[k], psync[k]);
#endif
    check(red.dst[k][0] == expected_sum(base), "first element");
  }
}

/* fresh: every cache line of the source is written before each call, as an application would. */
static void bench_allreduce(const char* name, size_t bytes, int fresh) {
  if (!begin(name)) return;
  red.count = bytes / sizeof(float);
  red.fresh = fresh;
  check((red.src = shmem_malloc(bytes)) != NULL, "out of symmetric heap");
  for (int k = 0; k < 2; k++) {
    check((red.dst[k] = shmem_calloc(1, bytes)) != NULL, "out of symmetric heap");
#if !HAVE_TEAMS
    red.work[k] = shmem_calloc(red.count / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE, sizeof(float));
    check(red.work[k] != NULL, "out of symmetric heap");
#endif
  }
  for (size_t i = 0; i < red.count; i++) red.src[i] = (float)(i % 251 + me);
  double t = measure(allreduce);
  for (size_t i = 1; i < red.count; i++)
    check(
        red.dst[step & 1][i] == expected_sum(fresh && i % 16 == 0 ? step % 1000 : (long)(i % 251)),
        "sum");
  report(t * 1e6, "us");
  shmem_free(red.src);
  for (int k = 0; k < 2; k++) {
    shmem_free(red.dst[k]);
    if (red.work[k]) shmem_free(red.work[k]);
  }
}

static struct {
  unsigned char *src, *dst;
  size_t bytes;
} bulk;

static void put_bulk(long n) {
  while (me == 0 && n--) {
    shmem_putmem(bulk.dst, bulk.src, bulk.bytes, 1);
    shmem_quiet();
  }
}

static void bench_put_bw(const char* name, size_t bytes) {
  if (!begin(name)) return;
  bulk.bytes = bytes;
  bulk.src = aligned_alloc(4096, bytes);
  bulk.dst = shmem_align(4096, bytes);
  check(bulk.src && bulk.dst, "out of memory");
  if (me < 2)
    for (size_t i = 0; i < bytes; i++) bulk.src[i] = (unsigned char)(i % 251 + 1);
  double t = measure(put_bulk);
  if (me == 1) check(!memcmp(bulk.dst, bulk.src, bytes), "data");
  report(bytes / t / 1e9, "GB/s");
  shmem_free(bulk.dst);
  free(bulk.src);
}

int main(int argc, char** argv) {
  shmem_init();
  me = shmem_my_pe();
  npes = shmem_n_pes();
  filters = argv + 1;
  nfilters = argc - 1;
  current = "setup";
  check(npes >= 2, "needs two or more PEs");
  check((sym = shmem_align(128, sizeof *sym)) != NULL, "out of symmetric heap");

  if (begin("put_quiet_8B")) {
    double t = measure(put_quiet);
    if (me == 0) check(shmem_long_g(&sym->cell, 1) == step, "last value");
    report(t * 1e6, "us");
  }
  if (begin("put_stream_8B")) {
    double t = measure(put_stream);
    if (me == 0) check(shmem_long_g(&sym->cell, 1) == step, "last value");
    report(t * 1e6, "us");
  }
  if (begin("get_8B")) {
    sym->cell = 42 + me;
    shmem_barrier_all();
    report(measure(get) * 1e6, "us");
  }
  if (begin("fetch_add_8B")) report(measure(fetch_add) * 1e6, "us");
  if (begin("pingpong_half_rtt")) report(measure(pingpong) / 2 * 1e6, "us");
  if (begin("barrier_all")) report(measure(barrier) * 1e6, "us");
  if (begin("halo_1KiB")) report(measure(halo) * 1e6, "us");
  bench_allreduce("allreduce_8B", 8, 0);
  bench_allreduce("allreduce_4KiB", 4 * KIB, 0);
  bench_allreduce("allreduce_256KiB", 256 * KIB, 0);
  bench_allreduce("allreduce_16MiB", 16 * MIB, 0);
  bench_allreduce("allreduce_fresh_4KiB", 4 * KIB, 1);
  bench_allreduce("allreduce_fresh_256KiB", 256 * KIB, 1);
  bench_put_bw("put_bw_1MiB", MIB);
  bench_put_bw("put_bw_64MiB", 64 * MIB);

  shmem_free(sym);
  shmem_finalize();
  return 0;
}
