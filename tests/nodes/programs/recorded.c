// usage: recorded [KEY_OF_RANK_0 KEY_OF_RANK_1]
// Two ranks on two pretend nodes trade data, also after a split. Each records all that it sends by
// TCP, and says whether the unique id's secret and the data can be found there.
#define _GNU_SOURCE
#include <nccl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) \
  if (!(condition)) fprintf(stderr, "FAILED: %s\n", #condition), _exit(3)

enum { kDataBytes = 100000, kSecretAt = 24, kSecretBytes = 16 };
static char recording[64 << 20];
static atomic_size_t recorded;

// This stands in for the C library's, in Sundog too.
ssize_t sendmsg(int fd, const struct msghdr* message, int flags) {
  int family = AF_UNIX;
  socklen_t length = sizeof family;
  getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &length);
  for (size_t i = 0; family != AF_UNIX && i < message->msg_iovlen; i++) {
    const struct iovec piece = message->msg_iov[i];
    const size_t at = atomic_fetch_add(&recorded, piece.iov_len);
    REQUIRE(at + piece.iov_len <= sizeof recording);
    memcpy(recording + at, piece.iov_base, piece.iov_len);
  }
  return syscall(SYS_sendmsg, fd, message, flags);
}

static const char* visibility_of(const char* bytes) {
  return memmem(recording, recorded, bytes, kSecretBytes) != NULL ? "shown" : "hidden";
}

static void trade(ncclComm_t comm, int rank, const char* data) {
  static char received[kDataBytes];
  memset(received, 0, sizeof received);
  ncclGroupStart();
  ncclSend(data, kDataBytes, ncclChar, 1 - rank, comm, NULL);
  ncclRecv(received, kDataBytes, ncclChar, 1 - rank, comm, NULL);
  REQUIRE(ncclGroupEnd() == ncclSuccess && memcmp(received, data, kDataBytes) == 0);
}

int main(int argc, char** argv) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const int rank = fork() == 0;
  setenv("SUNDOG_PRETEND_NODE", rank == 0 ? "0" : "1", 1);
  if (argc == 3) {
    ncclEncryptionConfig_t config = NCCL_ENCRYPTION_CONFIG_INITIALIZER;
    config.mode = NCCL_ENCRYPTION_MODE_PSK;
    config.psk = argv[1 + rank];
    REQUIRE(ncclSetEncryption(&config) == ncclSuccess);
  }
  ncclUniqueId id;
  if (rank == 0) REQUIRE(ncclGetUniqueId(&id) == ncclSuccess);
  REQUIRE((rank == 0 ? write(ends[1], &id, sizeof id) : read(ends[0], &id, sizeof id)) ==
          sizeof id);

  static char data[kDataBytes];
  for (int i = 0; i < kDataBytes; i++) data[i] = (char)('a' + i % 23);
  ncclComm_t comms[2];
  REQUIRE(ncclCommInitRank(&comms[0], 2, id, rank) == ncclSuccess);
  REQUIRE(ncclCommSplit(comms[0], 0, rank, &comms[1], NULL) == ncclSuccess);
  for (int i = 0; i < 2; i++) trade(comms[i], rank, data);
  for (int i = 0; i < 2; i++) REQUIRE(ncclCommDestroy(comms[i]) == ncclSuccess);

  REQUIRE(recorded > (size_t)2 * kDataBytes);  // or Sundog sends in some other way
  printf("secret %s, data %s\n", visibility_of(id.internal + kSecretAt), visibility_of(data));
  if (rank == 0) wait(NULL);
  return 0;
}
