#pragma once

#include <array>
#include <optional>
#include <string>

#include "support/process.h"

namespace sundog::test {

// Two hosts joined by one link: namespaces with a network and a name each, and this machine's
// files. Making them takes no privilege, and no packet leaves them.
//
//   Hosts hosts;
//   if (!hosts.obstacle().empty()) GTEST_SKIP() << hosts.obstacle();
//   run(hosts.on(0, {{built("bin/sundog"), "run", "-n", "4", "--hosts", "alpha,beta", program}}));
class Hosts {
 public:
  static constexpr std::array<const char*, 2> kNames{"alpha", "beta"};
  static constexpr std::array<const char*, 2> kAddresses{"10.77.0.1", "10.77.0.2"};
  static constexpr const char* kInterface = "link0";  // on both

  Hosts();

  // Why there can be no hosts on this machine, if so.
  const std::string& obstacle() const { return obstacle_; }

  // `command` as it runs on a host. There Sundog chooses the interface, unless `command` does, and
  // mpirun reaches the other host as it would by ssh: with none of the environment.
  Command on(int host, Command command) const;

  // Runs a shell script, such as an `ip` command, on a host. Throws if it fails.
  void configure(int host, const std::string& script) const;

  // From now on packets vanish both ways, and neither host is told.
  void cut_link() const;

 private:
  void start(int host);
  void write_ssh();

  TemporaryFolder folder_;
  std::array<std::optional<Process>, 2> keepers_;  // a process that holds each host's namespaces
  std::string obstacle_;
};

}  // namespace sundog::test
