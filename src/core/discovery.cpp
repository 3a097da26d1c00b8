#include "core/discovery.h"

#include <sched.h>

#include "base/bytes.h"
#include "bootstrap/node.h"
#include "monitor/waits.h"
#include "net/transports.h"

namespace sundog {
namespace {

// What a PE tells the others. The address of its FdChannel follows.
struct PeerInfo {
  cpu_set_t cpus;  // those that it may run on
  bootstrap::Node node;
  std::uint64_t process;
  // 0 or 1, and wide so that the struct has no padding.
  std::uint32_t serves_rendezvous;
  std::uint16_t has_rdma;
  std::uint16_t encrypts;
};

}  // namespace

Discovery discover_peers(PeerTable& peers, const bootstrap::UniqueId& unique_id,
                         const std::string& fd_channel, const Settings& settings) {
  peers.rdma_ports = usable_rdma_ports(settings);
  PeerInfo mine{.cpus = {},
                .node = bootstrap::this_node(),
                .process = this_process(),
                .serves_rendezvous = bootstrap::serves(unique_id),
                .has_rdma = !peers.rdma_ports.empty(),
                .encrypts = settings.encrypts};
  sched_getaffinity(0, sizeof mine.cpus, &mine.cpus);
  std::vector<std::string> infos{encode(mine) + fd_channel};
  Discovery found;
  if (peers.size > 1) {
    bootstrap::FirstAllgather gathered =
        bootstrap::first_allgather(unique_id, peers.pe, peers.size, infos[0],
                                   settings.start_timeout, peers.noun, settings.key);
    infos = std::move(gathered.peer_infos);
    found.startup = std::move(gathered.monitor);
  }

  peers.id = std::hash<std::string>()(infos[0]);
  std::vector<bootstrap::Node> nodes;
  std::array<std::optional<int>, 2> first_by_encryption;
  cpu_set_t cpus{};
  int on_this_machine = 0;  // pretend nodes and containers share its cores
  for (std::string_view theirs : infos) {
    const auto info = take<PeerInfo>(theirs).value();
    if (info.serves_rendezvous != 0) found.startup.set_server_rank(static_cast<int>(nodes.size()));
    if (info.has_rdma == 0) peers.rdma_ports.clear();
    if (auto& first = first_by_encryption[info.encrypts]; !first)
      first = static_cast<int>(nodes.size());
    nodes.push_back(info.node);
    peers.processes.push_back(info.process);
    if (info.node == mine.node) found.fd_channels.emplace_back(theirs);
    if (info.node.identity.boot != mine.node.identity.boot) continue;
    CPU_OR(&cpus, &cpus, &info.cpus);
    on_this_machine++;
  }
  found.cores_for_each = CPU_COUNT(&cpus) / on_this_machine;
  peers.domains = Domains(nodes, peers.pe);
  for (int node = 0; node < peers.domains.domains(); node++) {
    peers.node_names.push_back(nodes[peers.domains.members_of(node)[0]].name());
  }
  if (const auto [plain, encrypted] = first_by_encryption;
      plain && encrypted && peers.domains.spans()) {
    fail(Cause::kUsage,
         "{} on {} has SUNDOG_ENCRYPT=off, but {} on {} encrypts; give all the same setting",
         peers.name_of(*plain), peers.node_of(*plain), peers.name_of(*encrypted),
         peers.node_of(*encrypted));
  }
  return found;
}

}  // namespace sundog
