#include "cluster.h"

#include <gtest/gtest.h>

#include <cstring>
#include <latch>

#include "host/reduce.h"

namespace sundog::test {
namespace {

constexpr std::uint64_t kWorldId = 7;
constexpr std::uint64_t kTag = 1;

PeerTable peers_on(const std::vector<int>& nodes, int pe) {
  PeerTable peers{.pe = pe, .size = static_cast<int>(nodes.size()), .id = kWorldId};
  peers.domains = Domains(nodes, pe);
  for (int node = 0; node < peers.domains.domains(); node++) {
    peers.node_names.push_back(fmt::format("node{}", node));
  }
  peers.processes.assign(nodes.size(), this_process());
  return peers;
}

}  // namespace

Cluster::Pe::Pe(Cluster& cluster, int number)
    : peers(peers_on(cluster.nodes_, number)),
      monitor(peers, cluster.settings_, /*is_job=*/true,
              [&cluster](Monitor& /*failed*/, const Failure& /*failure*/, bool is_ours) {
                if (is_ours) cluster.reports_++;
              }),
      cpu{.hooks = &monitor,
          .reduce_loop = host::reduce_loop(cluster.settings_.simd),
          .crowded = true},
      network(cluster.fabric_, number, cpu) {
  const std::string name = "status of " + peers.node_of(number);
  monitor.open_table(cluster.shared_memory(name, StatusTable::bytes_for(peers.size)).get());
  monitor.connect(network, {});
  watchdog = monitor.start();
}

void Cluster::Pe::receive_from(int sender, const char* call) {
  const CallScope scope({call});
  char byte = 0;
  network.complete(*network.receive(sender, kTag, &byte, 1, Network::Where::kHost));
}

void Cluster::Pe::send_to(int receiver) {
  network.complete(*network.send(receiver, kTag, "", 1, Network::Where::kHost));
}

std::string Cluster::Pe::await_failure() const {
  return error_of([&] { arch::wait(cpu, arch::kAnyPe, [] { return false; }); });
}

Cluster::Cluster(std::vector<int> nodes, Settings settings)
    : nodes_(std::move(nodes)), settings_(std::move(settings)) {}

void Cluster::run(const std::function<void(Pe&)>& body) {
  std::latch started(std::ssize(nodes_));
  std::latch finished(std::ssize(nodes_));
  const auto run_pe = [&](int number) {
    Pe pe(*this, number);
    started.arrive_and_wait();
    if (const std::string error = error_of([&] { body(pe); }); !error.empty()) {
      ADD_FAILURE() << "PE " << number << ": " << error;
      pe.monitor.suspect({.message = error});
    }
    finished.arrive_and_wait();
  };
  std::vector<std::jthread> threads;
  for (int number = 1; number < std::ssize(nodes_); number++) threads.emplace_back(run_pe, number);
  run_pe(0);
}

std::shared_ptr<char> Cluster::shared_memory(const std::string& name, std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<char>& memory = memory_[name];
  if (memory != nullptr) return memory;
  constexpr std::size_t kPage = 4096;
  memory.reset(static_cast<char*>(std::aligned_alloc(kPage, arch::round_up(bytes, kPage))),
               std::free);
  std::memset(memory.get(), 0, bytes);
  return memory;
}

std::string error_of(const std::function<void()>& body) try {
  body();
  return {};
} catch (const Error& error) {
  return error.what();
}

}  // namespace sundog::test
