// A network between threads of the test, whose links the test can hold up or break. It carries
// messages and notices, which is all that collectives and the monitor use.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "net/network.h"

namespace sundog::test {

class FakeNetwork;

// What the PEs' networks share.
class Fabric {
 public:
  // Until release(), messages stay in flight. Notices still arrive.
  void hold_messages();
  void release();
  // From now on nothing passes to or from `pe`, and those that watch it are told so.
  void lose(int pe, Network::Loss loss);

  std::uint64_t messages_sent() const;

 private:
  friend class FakeNetwork;
  using Route = std::tuple<int, int, std::uint64_t>;  // sender, receiver and tag

  struct Receive {
    void* dest;
    std::size_t room;
    std::optional<std::size_t> bytes_sent = {};
  };
  struct Endpoint {
    std::deque<std::pair<int, std::string>> notices;
    std::set<int> watched;
    std::set<int> reported;
    Network::Traffic traffic;
  };

  void deliver(const Route& route);

  mutable std::mutex mutex_;
  bool is_holding_ = false;
  std::map<Route, std::deque<std::string>> messages_;
  std::map<Route, std::deque<std::weak_ptr<Receive>>> receives_;
  std::map<int, Endpoint> endpoints_;
  std::map<int, Network::Loss> lost_;
};

class FakeNetwork final : public Network {
 public:
  FakeNetwork(Fabric& fabric, int pe, const arch::Cpu& cpu)
      : Network(cpu), fabric_(fabric), pe_(pe) {}

  void introduce(std::vector<std::string> addresses, Listener& listener) override;
  std::unique_ptr<Request> send(int pe, std::uint64_t tag, const void* source, std::size_t bytes,
                                Where where) override;
  std::unique_ptr<Request> receive(int pe, std::uint64_t tag, void* dest, std::size_t bytes,
                                   Where where) override;
  void notify(int pe, std::string_view notice) noexcept override;
  void watch(int pe) override;
  Traffic traffic() override;
  void poll() noexcept override;

  void leave() noexcept override {}
  void recall() noexcept override {}
  std::string address() const override { return {}; }

  // NOLINTBEGIN(readability-named-parameter)
  void put(int, RemoteAddress, const void*, std::size_t, shmem::Completion) override { refuse(); }
  void get(int, void*, RemoteAddress, std::size_t, shmem::Completion) override { refuse(); }
  void put(int, RemoteAddress, const void*, const rma::Strides&, shmem::Completion) override {
    refuse();
  }
  void get(int, void*, RemoteAddress, const rma::Strides&, shmem::Completion) override { refuse(); }
  void put_signal(int, RemoteAddress, const void*, std::size_t, RemoteAddress, const rma::Atomic&,
                  shmem::Completion) override {
    refuse();
  }
  void post(int, RemoteAddress, const rma::Atomic&) override { refuse(); }
  std::uint64_t fetch(int, RemoteAddress, const rma::Atomic&) override { refuse(); }
  void fetch_into(int, void*, RemoteAddress, const rma::Atomic&) override { refuse(); }
  void quiet() override { refuse(); }
  void assign(ProgressHook) override { refuse(); }
  // NOLINTEND(readability-named-parameter)

 private:
  class Transfer;
  [[noreturn]] static void refuse() { throw std::logic_error("not in the fake network"); }

  Fabric& fabric_;
  const int pe_;
  Listener* listener_ = nullptr;
  std::mutex poll_mutex_;
  std::jthread progress_;
};

}  // namespace sundog::test
