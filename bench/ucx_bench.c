// Bare UCX between two processes over loopback TCP: what a put, a get and a fetch-add cost with
// nothing around them. It prints "name value unit" lines, and exits with 1 on a wrong result.
//
// UCX has its best case: TCP segments as long as Sundog's, a target that does nothing but poll, and
// no handling of errors, with which new releases refuse a fetch-add over TCP.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { kKiB = 1 << 10, kMiB = 1 << 20, kBatches = 9, kLongestCard = 4096 };
static const double kBatchSeconds = 0.01;

static ucp_worker_h worker;
static ucp_ep_h endpoint;
static ucp_rkey_h key;
static uint64_t remote;
static _Alignas(4096) unsigned char memory[kMiB];
static const ucp_request_param_t kPlain;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "ucx_bench: failed: %s\n", what);
  exit(1);
}

static void check(ucs_status_t status) { require(status == UCS_OK, ucs_status_string(status)); }

static void complete(void* request) {
  if (!UCS_PTR_IS_PTR(request)) {
    check(UCS_PTR_STATUS(request));
    return;
  }
  while (ucp_request_check_status(request) == UCS_INPROGRESS) ucp_worker_progress(worker);
  check(ucp_request_check_status(request));
  ucp_request_free(request);
}

static void put_and_flush(size_t bytes) {
  void* put = ucp_put_nbx(endpoint, memory, bytes, remote, key, &kPlain);
  complete(ucp_ep_flush_nbx(endpoint, &kPlain));
  complete(put);
}

static void get(size_t bytes) {
  complete(ucp_get_nbx(endpoint, memory, bytes, remote, key, &kPlain));
}

static void fetch_add(size_t bytes) {
  static uint64_t adds;
  const uint64_t one = 1;
  uint64_t old = ~adds;
  const ucp_request_param_t params = {
      .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER,
      .datatype = ucp_dt_make_contig(bytes),
      .reply_buffer = &old};
  complete(ucp_atomic_op_nbx(endpoint, UCP_ATOMIC_OP_ADD, &one, 1, remote, key, &params));
  require(old == adds++, "the old value of a fetch-add");
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int by_value(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// Prints the median over batches, as a time or, for a long transfer, as a rate.
static void measure(const char* name, void (*operation)(size_t), size_t bytes) {
  double seconds[kBatches];
  operation(bytes);
  for (int batch = 0; batch < kBatches; batch++) {
    const double start = now();
    int count = 0;
    for (; now() - start < kBatchSeconds; count++) operation(bytes);
    seconds[batch] = (now() - start) / count;
  }
  qsort(seconds, kBatches, sizeof *seconds, by_value);
  const double median = seconds[kBatches / 2];
  if (bytes < kMiB) {
    printf("%s %.4f us\n", name, median * 1e6);
  } else {
    printf("%s %.4f GB/s\n", name, (double)bytes / median / 1e9);
  }
}

static void measure_transfers(const char* put_name, const char* get_name, size_t bytes) {
  for (size_t i = 0; i < bytes; i++) memory[i] = (unsigned char)((i + bytes) % 251);
  measure(put_name, put_and_flush, bytes);
  memset(memory, 0, bytes);
  measure(get_name, get, bytes);
  for (size_t i = 0; i < bytes; i++) require(memory[i] == (i + bytes) % 251, "the data");
}

// Each process takes a core of its own, where there are two.
static void pin(int rank) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2) return;
  int seen = 0;
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &cores) && seen++ != rank) CPU_CLR(core, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

static void trade(int peer, const void* ours, size_t bytes, void* theirs, size_t room) {
  require(write(peer, ours, bytes) > 0 && read(peer, theirs, room) > 0,
          "meeting the other process");
}

static void connect_to(int peer) {
  ucp_context_h context;
  const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_RMA | UCP_FEATURE_AMO64};
  check(ucp_init(&features, NULL, &context));
  check(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));

  char card[kLongestCard];
  ucp_address_t* address;
  size_t bytes;
  check(ucp_worker_get_address(worker, &address, &bytes));
  trade(peer, address, bytes, card, sizeof card);
  const ucp_ep_params_t target = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = (const ucp_address_t*)card};
  check(ucp_ep_create(worker, &target, &endpoint));
  ucp_worker_release_address(worker, address);

  ucp_mem_h registration;
  const ucp_mem_map_params_t range = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = memory,
      .length = sizeof memory};
  check(ucp_mem_map(context, &range, &registration));
  void* packed;
  check(ucp_rkey_pack(context, registration, &packed, &bytes));
  trade(peer, packed, bytes, card, sizeof card);
  check(ucp_ep_rkey_unpack(endpoint, card, &key));
  ucp_rkey_buffer_release(packed);
  remote = (uintptr_t)memory;  // the same in a forked process
}

int main(void) {
  setenv("UCX_TLS", "tcp", /*overwrite=*/0);
  setenv("UCX_NET_DEVICES", "lo", /*overwrite=*/0);
  setenv("UCX_TCP_TX_SEG_SIZE", "257k", /*overwrite=*/0);
  setenv("UCX_TCP_RX_SEG_SIZE", "257k", /*overwrite=*/0);

  int ends[2];
  require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "socketpair");
  const pid_t child = fork();
  require(child >= 0, "fork");
  const int rank = child == 0;
  if (rank == 1) prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(ends[1 - rank]);
  pin(rank);
  connect_to(ends[rank]);
  if (rank == 1) {
    for (;;) ucp_worker_progress(worker);
  }

  measure("fetch_add_8B", fetch_add, 8);  // first, while the word is zero
  measure_transfers("put_quiet_8B", "get_8B", 8);
  measure_transfers("put_quiet_4KiB", "get_4KiB", 4 * kKiB);
  measure_transfers("put_bw_1MiB", "get_bw_1MiB", kMiB);
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  return 0;
}
