#include "support/hosts.h"

#include "base/error.h"
#include "support/words.h"

namespace sundog::test {
namespace {

constexpr const char* kSystemPath = "PATH=$PATH:/usr/sbin:/sbin; ";

Words enter_as_root(const Process& keeper) {
  return {"nsenter", fmt::format("--target={}", keeper.pid()), "--user", "--preserve-credentials"};
}

}  // namespace

Hosts::Hosts() {
  folder_.write("hosts", fmt::format("127.0.0.1 localhost\n{} {}\n{} {}\n", kAddresses[0],
                                     kNames[0], kAddresses[1], kNames[1]));
  try {
    start(0);
    start(1);
    configure(0, fmt::format("ip link add name {0} type veth peer name {0} netns {1}", kInterface,
                             keepers_[1]->pid()));
  } catch (const Error& error) {
    obstacle_ = fmt::format("namespaces cannot serve as hosts here: {}", error.what());
    return;
  }
  for (const int host : {0, 1}) {
    configure(host,
              fmt::format("ip link set lo up; ip address add {1}/24 dev {0}; ip link set {0} up",
                          kInterface, kAddresses[host]));
  }
  // The kernel takes up to a second to see the carrier, and UCX passes over a link without one.
  for (const int host : {0, 1}) {
    configure(host, fmt::format("for try in $(seq 100); do ip link show {} | grep -q 'state UP' && "
                                "exit; sleep 0.05; done; exit 1",
                                kInterface));
  }
  write_ssh();
}

// Both belong to one user namespace, whose root can then join them with a link.
void Hosts::start(int host) {
  const Words unshare = host == 0 ? Words{"unshare", "--map-root-user"}
                                  : enter_as_root(*keepers_[0]) + Words{"unshare"};
  // UCX finds interfaces in /sys, which shows those of the namespace that mounted it.
  const char* script = R"(hostname "$0"; mount --bind "$1" /etc/hosts; mount -t sysfs none /sys
                          echo ready; exec sleep 600)";
  // Any failure becomes the first line of output, which is what is awaited.
  const Process& keeper =
      keepers_[host].emplace(Command{Words{"sh", "-c", R"(exec "$@" 2>&1)", "sh"} + unshare +
                                     Words{"--net", "--uts", "--mount", "sh", "-ec", script,
                                           kNames[host], folder_.path() / "hosts"}});
  if (const std::string said = keeper.await_lines(1); said != "ready\n") {
    fail(Cause::kSystem, "{}", said);
  }
}

void Hosts::write_ssh() {
  folder_.write("ssh", fmt::format(R"(#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
case $1 in {}) keeper={} ;; {}) keeper={} ;; *) echo "no such host: $1" >&2; exit 255 ;; esac
shift
exec nsenter --target=$keeper --net --uts --mount env -i PATH="$PATH" HOME="$HOME" \
  LSAN_OPTIONS="$LSAN_OPTIONS" TSAN_OPTIONS="$TSAN_OPTIONS" sh -c "$*"
)",
                                   kNames[0], keepers_[0]->pid(), kNames[1], keepers_[1]->pid()));
}

Command Hosts::on(int host, Command command) const {
  command.words =
      enter_as_root(*keepers_[host]) + Words{"--net", "--uts", "--mount", "--wd"} + command.words;
  const auto by_default = [&](const char* name, const std::string& value) {
    if (auto& setting = command.environment[name]; !setting) setting = value;
  };
  by_default("SUNDOG_INTERFACE", "");
  by_default("OMPI_MCA_plm_rsh_agent", folder_.path() / "ssh");
  by_default("HYDRA_LAUNCHER_EXEC", folder_.path() / "ssh");
  by_default("OMPI_ALLOW_RUN_AS_ROOT", "1");
  by_default("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
  // Or Open MPI would keep the files of all "roots" in one folder, which only the first may enter.
  by_default("OMPI_MCA_orte_tmpdir_base", folder_.path());
  return command;
}

void Hosts::configure(int host, const std::string& script) const {
  const Outcome outcome = run(on(host, {{"sh", "-ec", kSystemPath + script}}));
  if (outcome.status != 0) fail(Cause::kSystem, "{}: {}", script, outcome.err);
}

// Each sends to a hardware address that the other does not have.
void Hosts::cut_link() const {
  for (const int host : {0, 1}) {
    configure(host, fmt::format("ip neighbour replace {} lladdr 02:00:00:00:00:01 dev {}",
                                kAddresses[1 - host], kInterface));
  }
}

}  // namespace sundog::test
