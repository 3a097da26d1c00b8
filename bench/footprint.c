// What a PE costs as its job grows: start-up, memory and connections, after a ring halo, a barrier,
// and a small and a large allreduce. It prints the mean over the PEs, and the largest.
// usage: sundog cc -O2 footprint.c -o footprint && sundog run -n 16 --nodes 8 ./footprint
#include <netinet/in.h>
#include <shmem.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

enum { kLarge = 1 << 16, kMostDescriptors = 4096 };

static double values[2][kLarge];

// Processor time, since the PEs of a test share a few cores.
static double busy_milliseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double anonymous_mebibytes(void) {
  FILE* status = fopen("/proc/self/status", "r");
  if (status == NULL) return 0;
  double kibibytes = 0;
  for (char line[256]; fgets(line, sizeof line, status) != NULL;) {
    if (sscanf(line, "RssAnon: %lf", &kibibytes) == 1) break;
  }
  fclose(status);
  return kibibytes / 1024;
}

static double connections(void) {
  int count = 0;
  for (int descriptor = 0; descriptor < kMostDescriptors; descriptor++) {
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    count += getpeername(descriptor, (struct sockaddr*)&peer, &size) == 0 &&
             (peer.ss_family == AF_INET || peer.ss_family == AF_INET6);
  }
  return count;
}

static void report(const char* name, double own) {
  values[0][0] = own;
  shmem_double_sum_reduce(SHMEM_TEAM_WORLD, &values[1][0], values[0], 1);
  shmem_double_max_reduce(SHMEM_TEAM_WORLD, &values[1][1], values[0], 1);
  if (shmem_my_pe() != 0) return;
  printf("%-12s %8.2f %8.2f\n", name, values[1][0] / shmem_n_pes(), values[1][1]);
}

int main(void) {
  const double before = busy_milliseconds();
  shmem_init();
  const double start_up = busy_milliseconds() - before;
  const int pes = shmem_n_pes();

  shmem_double_p(&values[0][0], 1, (shmem_my_pe() + 1) % pes);
  shmem_double_p(&values[0][kLarge - 1], 2, (shmem_my_pe() + pes - 1) % pes);
  shmem_barrier_all();
  shmem_double_sum_reduce(SHMEM_TEAM_WORLD, values[1], values[0], kLarge);
  if (values[1][0] != pes || values[1][kLarge - 1] != 2 * pes) shmem_global_exit(1);

  report("start_up_ms", start_up);
  report("memory_MiB", anonymous_mebibytes());
  report("connections", connections());
  shmem_finalize();
}
