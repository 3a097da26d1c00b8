#include "bootstrap/node.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cstring>

#include "base/descriptor.h"
#include "base/error.h"
#include "bootstrap/launcher_env.h"
#include "bootstrap/wire.h"

namespace sundog::bootstrap {
namespace {

static_assert(std::has_unique_object_representations_v<Node>);

// False where /proc does not tell, as in some sandboxes.
bool read_boot_id(std::span<std::byte> id) {
  const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  // Taking the host for another because of this would be a riddle.
  if (!file && (errno == EMFILE || errno == ENFILE)) fail_errno("read the kernel's boot id");
  std::string text(36, '\0');
  if (!file || ::read(file.get(), text.data(), text.size()) != std::ssize(text)) return false;
  std::erase(text, '-');
  return wire::from_hex(text, id);
}

std::uint64_t network_namespace() {
  struct stat status {};
  return stat("/proc/thread-self/ns/net", &status) == 0 ? status.st_ino : 0;
}

}  // namespace

std::string Node::name() const {
  const std::string text(host.data(), strnlen(host.data(), host.size()));
  return identity.pretend < 0 ? text : fmt::format("{}/node {}", text, identity.pretend);
}

Node this_node() {
  utsname system{};
  check_errno(uname(&system), "get the name of this host");
  Node node{.identity = {.network = network_namespace(),
                         .user = geteuid(),
                         .pretend = pretend_node().value_or(-1)}};
  std::string_view(system.nodename).copy(node.host.data(), node.host.size());
  if (!read_boot_id(node.identity.boot)) {
    const std::size_t stand_in = std::hash<std::string_view>()(system.nodename);
    std::memcpy(node.identity.boot.data(), &stand_in, sizeof stand_in);
  }
  return node;
}

}  // namespace sundog::bootstrap
