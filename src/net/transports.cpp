#include "net/transports.h"

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/log.h"
#include "base/text.h"
#include "bootstrap/interface.h"
#include "net/am/am.h"
#include "net/sockets/worker.h"
#include "net/ucx/worker.h"

namespace sundog {
namespace {

std::atomic<bool> has_opened_ucx = false;

}  // namespace

std::vector<std::string> rdma_ports_in(const std::filesystem::path& devices,
                                       std::string_view wish) {
  using Folder = std::filesystem::directory_iterator;
  constexpr char kActive = '4';
  std::string pattern(wish);
  std::ranges::replace(pattern, ' ', ',');  // either separates devices
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& device : Folder(devices, ignored)) {
    for (const auto& port : Folder(device.path() / "ports", ignored)) {
      const std::string name = device.path().filename();
      const std::string number = port.path().filename();
      if (std::ifstream(port.path() / "state").get() == kActive &&
          bootstrap::allows(pattern, name, number)) {
        names.push_back(fmt::format("{}:{}", name, number));
      }
    }
  }
  std::ranges::sort(names);
  return names;
}

// A job on one node needs no interface, and any other reports the lack when it opens its network.
std::vector<std::string> usable_rdma_ports(const Settings& settings) try {
  if (!ucx::kIsBuilt || settings.rdma == Settings::kNoRdma) return {};
  const auto interface = [&] { return bootstrap::choose_interface(settings.interface).name; };
  if (settings.rdma == Settings::kEmulatedRdma) {
    warn_once(
        "with SUNDOG_RDMA=emulate, whoever can connect to UCX's port can write to this process");
    return {interface()};
  }
  const std::string_view of_ucx = environment("UCX_NET_DEVICES").value_or("all");
  const std::string wish =
      !settings.rdma.empty() || of_ucx == "all" ? settings.rdma : exact_names(of_ucx);
  std::vector<std::string> ports = rdma_ports_in("/sys/class/infiniband", wish);
  if (!ports.empty() && interface() == "lo") ports.clear();  // as for pretend nodes
  return ports;
} catch (const Error&) {
  return {};
}

std::unique_ptr<Network> open_network(const Network::Options& options, const arch::Cpu& cpu,
                                      Network::LocalMemory& local_memory) {
  return am::open(options, cpu, local_memory, [&](am::Worker::Listener& listener) {
    if constexpr (ucx::kIsBuilt) {
      if (!options.rdma_ports.empty()) {
        has_opened_ucx = true;
        return ucx::make_worker(options, listener);
      }
    }
    return sockets::make_worker(options, listener);
  });
}

bool uses_ucx() { return has_opened_ucx; }

}  // namespace sundog
