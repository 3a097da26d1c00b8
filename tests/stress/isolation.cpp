#include "stress/isolation.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "tools/support.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;

void tell_kernel(const char* path, const std::string& text) {
  const Descriptor file(check_errno(open(path, O_WRONLY | O_CLOEXEC), "map the user"));
  check_errno(write(file.get(), text.data(), text.size()), "map the user");
}

void enter_namespaces() {
  const fs::path tree = built("");
  const uid_t user = geteuid();
  const gid_t group = getegid();
  check_errno(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET), "create namespaces");
  tell_kernel("/proc/self/setgroups", "deny");
  tell_kernel("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  tell_kernel("/proc/self/gid_map", fmt::format("{0} {0} 1", group));

  check_errno(mount("", "/", "", MS_REC | MS_PRIVATE, ""), "make the mounts private");
  check_errno(mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=64m"), "mount /dev/shm");
  const Descriptor covered(check_errno(open(tree.c_str(), O_PATH | O_CLOEXEC), "open the tree"));
  check_errno(mount("tmpfs", "/tmp", "tmpfs", 0, ""), "mount /tmp");
  if (fs::create_directories(tree)) {
    const std::string source = fmt::format("/proc/self/fd/{}", covered.get());
    check_errno(mount(source.c_str(), tree.c_str(), "", MS_BIND | MS_REC, ""), "uncover the tree");
  }
  unsetenv("TMPDIR");

  ifreq loopback{.ifr_ifrn = {"lo"}, .ifr_ifru = {.ifru_flags = IFF_UP}};
  const Descriptor handle(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  check_errno(ioctl(handle.get(), SIOCSIFFLAGS, &loopback), "bring loopback up");
}

// There is no way back from half of it, so a child tries first.
std::optional<std::string> try_namespaces() {
  std::array<int, 2> ends{};
  check_errno(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "create a pipe");
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const pid_t child = check_errno(fork(), "fork");
  if (child == 0) {
    try {
      enter_namespaces();
    } catch (const std::exception& error) {
      dprintf(writer.get(), "%s", error.what());
    }
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  std::array<char, 256> reason{};
  if (read(reader.get(), reason.data(), reason.size() - 1) > 0) return reason.data();
  enter_namespaces();
  return std::nullopt;
}

}  // namespace

std::optional<std::string> isolate() {
  static const std::optional<std::string> refusal = try_namespaces();
  return refusal;
}

Words files_and_sockets() {
  Words names = lines_of(read_file("/proc/net/unix"));
  for (const char* folder : {"/tmp", "/dev/shm"}) {
    for (const fs::path& file : fs::directory_iterator(folder)) names.push_back(file);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace sundog::test
