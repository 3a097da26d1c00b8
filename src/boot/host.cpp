#include "boot/host.h"

#include <sys/utsname.h>

#include <cstring>

#include "base/error.h"

namespace sundog::boot {
namespace {

std::string_view text_of(const HostName& host) {
  return {host.data(), strnlen(host.data(), host.size())};
}

}  // namespace

HostName this_host() {
  utsname system{};
  check_errno(uname(&system), "get the name of this host");
  HostName host{};
  std::string_view(system.nodename).copy(host.data(), host.size());
  return host;
}

void refuse_several_hosts(std::string_view evidence) {
  fail(Cause::kUsage,
       "the PEs of this job are on several hosts ({}), which Sundog does not support yet; start "
       "them all on one host",
       evidence);
}

void require_this_host(const HostName& host) {
  const HostName here = this_host();
  if (host != here) refuse_several_hosts(fmt::format("{} and {}", text_of(here), text_of(host)));
}

}  // namespace sundog::boot
