#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "core/health.h"
#include "core/network.h"

namespace sundog {

class World;

// A world's end of its network. It lends the network this PE's memory, and keeps the nodes' copies
// of the world's health in step.
//
// The first PE of a node that is still there speaks for it, and the first of all is the hub. Each
// speaker sends the hub its node's postings, and the two watch each other: so one connection a node
// shows a cut link. The hub reports stalls, and says which failure was the first.
class Liaison final : private Network::Owner {
 public:
  Liaison(World& world, const Network::Factory& open);

  Network& network() const { return *network_; }

  // The sentry's thread calls this at each of its intervals.
  void exchange_news(std::span<const int> awaited_pes);
  bool is_hub() const;

  // Lets a hub on another node rule on a failure. Returns false if there is none, or if it does not
  // answer in time.
  bool appeal(const Failure& failure);
  // Tells the other nodes of the world's failure, once, if this is the hub or `insists`.
  void spread_failure(bool insists = false);
  // Has the other nodes look for work on their GPUs, as all threads wait.
  void announce_standstill();

  // Why no connection to a PE could be made, if that is so.
  std::string excuse_of(int pe) const;

  // Tells `listener` that `lost` has died or cannot be reached, whatever the world's failure is.
  void report_loss(int listener, int lost) const;

  // Letters need neither a healthy world nor its teams.
  void send_letter(int pe, std::uint64_t tag, std::string_view letter);
  std::optional<std::string> await_letter(std::uint64_t tag, std::chrono::milliseconds timeout);

 private:
  enum class Topic : char {
    kPostings,
    kQuestion,
    kPresence,
    kAppeal,
    kVerdict,
    kStandstill,
    kLetter,
    kLoss
  };

  Location locate(Place place, std::size_t bytes, rma::Access access) override;
  bool is_on_gpu(const void* address) override;
  void copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) override;
  std::uint64_t perform_on_gpu(const rma::Atomic& atomic) override;
  void on_notice(int pe, std::string_view notice) noexcept override;
  void on_loss(int pe, Network::Loss loss, std::string_view reason) noexcept override;
  void on_error(int pe, const Error& error) noexcept override;

  std::optional<int> first_present(std::span<const int> pes) const;
  int hub() const;
  void tell(int pe, Topic topic, std::string_view body = {}) const;
  void tell_speakers(Topic topic, std::string_view body = {}) const;
  void report_to(int hub);
  void take_postings(std::string_view body) const;
  void take_appeal(int pe, const Failure& failure);

  World& world_;

  mutable std::mutex mutex_;
  std::set<int> lost_;
  std::map<int, std::string> excuses_;
  std::set<int> appellants_;
  bool has_spread_ = false;
  std::map<std::uint64_t, std::string> letters_;
  std::condition_variable letter_came_;

  int watched_hub_ = -1;
  unsigned intervals_ = 0;
  bool last_report_had_waits_ = false;

  std::unique_ptr<Network> network_;  // last, as it calls back until it is destroyed
};

}  // namespace sundog
