#include "bootstrap/support.h"

#include <sys/wait.h>

#include <csignal>
#include <filesystem>

namespace sundog::bootstrap {

Child::Child(const std::function<bool()>& body) : pid_(check_errno(fork(), "fork")) {
  if (pid_ != 0) return;
  try {
    _exit(body() ? 0 : 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "child: {}\n", error.what());
    _exit(1);
  }
}

bool Child::succeeds() {
  int status = -1;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return status == 0;
}

void Child::kill() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  succeeds();
}

int count_own(const std::string& folder) {
  using Entries = std::filesystem::directory_iterator;
  return static_cast<int>(std::distance(Entries("/proc/self/" + folder), Entries()));
}

void limit_open_files(rlim_t soft, rlim_t hard) {
  const rlimit limit{soft, hard};
  check_errno(setrlimit(RLIMIT_NOFILE, &limit), "limit open files");
}

void become_nobody() {
  constexpr uid_t kNobody = 65534;
  check_errno(setuid(kNobody), "become another user");
}

Descriptor connect_raw(const Address& address, std::string_view bytes) {
  Descriptor connection = unix_socket(SOCK_STREAM);
  while (!connect_to(connection, address.socket_name())) {
    if (errno != EAGAIN || !nap(Deadline::max())) fail_errno("connect");
  }
  send_all(connection.get(), bytes, deadline_after(kAmple));
  return connection;
}

test::Command unlaunched(std::vector<std::string> words) {
  test::Command command{std::move(words)};
  for (char** entry = environ; *entry != nullptr; entry++) {
    const std::string_view text = *entry;
    for (const char* prefix : {"PMI", "OMPI_", "MPI_", "SLURM_", "SUNDOG_", "RANK=", "WORLD_"}) {
      if (text.starts_with(prefix)) command.environment[std::string(text, 0, text.find('='))] = {};
    }
  }
  return command;
}

}  // namespace sundog::bootstrap
