// Keeps the nodes' copies of a world's status table in step, by notices on its network.
//
// The first PE of a node that is still there is its leader, and the first of all is the root
// monitor. Each leader sends the root monitor its node's statuses, and the two exchange heartbeats:
// so one connection a node shows a cut link. The root monitor reports stalls, and decides which
// failure was the first.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "base/settings.h"
#include "monitor/status_table.h"
#include "net/network.h"

namespace sundog {

class ControlPlane final : public Network::Listener {
 public:
  // Hands a failure to a thread that may wait, as the network's callbacks must not.
  using Suspect = std::function<void(Failure)>;

  // All that it is given outlives its last call.
  ControlPlane(const PeerTable& peers, const Settings& settings, StatusTable& table,
               Network& network, Suspect suspect)
      : peers_(peers),
        settings_(settings),
        table_(table),
        network_(network),
        suspect_(std::move(suspect)) {}

  Network& network() const { return network_; }

  // For a world's further networks.
  Network::Listener& listener_for_data() { return for_data_; }

  // The watchdog's thread calls this at each of its intervals.
  void exchange_statuses(std::span<const int> awaited_pes);
  bool is_root_monitor() const;

  // Lets a root monitor on another node decide on a failure. Returns false if there is none, or if
  // it does not answer in time.
  bool report_failure(const Failure& failure);
  // Tells the other nodes of the world's failure, once, if this is the root monitor or `insists`.
  void spread_failure(bool insists = false);
  // Has the other nodes look for work on their GPUs, as all threads wait.
  void announce_all_waiting();

  // Why no connection to a PE could be made, if that is so.
  std::string why_unreachable(int pe) const;

  // Tells `listener` that `lost` has died or cannot be reached, whatever the world's failure is.
  void report_loss(int listener, int lost) const;

  // Out-of-band messages need neither a healthy world nor its teams.
  void send_out_of_band(int pe, std::uint64_t tag, std::string_view message);
  std::optional<std::string> await_out_of_band(std::uint64_t tag,
                                               std::chrono::milliseconds timeout);

 private:
  enum class Topic : char {
    kStatuses,
    kQuestion,
    kPresence,
    kFailureReport,
    kDecidedFailure,
    kAllWaiting,
    kOutOfBand,
    kLoss
  };

  // A peer leaves those networks first, while its last messages may still be on the others.
  class ListenerForData final : public Network::Listener {
   public:
    explicit ListenerForData(ControlPlane& owner) : owner_(owner) {}

    void on_notice(int /*pe*/, std::string_view /*notice*/) noexcept override {}
    void on_loss(int pe, Network::Loss loss, std::string_view reason) noexcept override {
      if (loss != Network::Loss::kLeft) owner_.on_loss(pe, loss, reason);
    }
    void on_error(int pe, const Error& error) noexcept override { owner_.on_error(pe, error); }

   private:
    ControlPlane& owner_;
  };

  void on_notice(int pe, std::string_view notice) noexcept override;
  void on_loss(int pe, Network::Loss loss, std::string_view reason) noexcept override;
  void on_error(int pe, const Error& error) noexcept override;

  std::optional<int> first_present(std::span<const int> pes) const;
  int root_monitor() const;
  void tell(int pe, Topic topic, std::string_view body = {}) const;
  void tell_node_leaders(Topic topic, std::string_view body = {}) const;
  void report_to(int root_monitor);
  void send_statuses(int root_monitor) const;
  void take_statuses(std::string_view body) const;
  void take_failure_report(int pe, const Failure& failure);

  const PeerTable& peers_;
  const Settings& settings_;
  StatusTable& table_;
  Network& network_;
  Suspect suspect_;
  ListenerForData for_data_{*this};

  mutable std::mutex mutex_;
  std::set<int> lost_;
  std::map<int, std::string> reasons_;
  std::set<int> reporters_;
  bool has_spread_ = false;
  std::map<std::uint64_t, std::string> out_of_band_;
  std::condition_variable message_came_;

  int watched_root_ = -1;
  unsigned intervals_ = 0;
  bool last_report_had_waits_ = false;
};

}  // namespace sundog
