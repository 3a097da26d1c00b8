#include "bootstrap/server.h"

#include <algorithm>
#include <map>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/log.h"
#include "bootstrap/absence.h"
#include "bootstrap/node.h"
#include "bootstrap/protocol.h"
#include "bootstrap/relay.h"

namespace sundog::bootstrap {
namespace {

// How long after the deadline a PE may take to read a reply that its socket cannot hold at once.
constexpr std::chrono::seconds kTimeToRead(1);

struct Peer {
  Hello hello;
  mutable Session connection;
  pid_t process;               // 0 on another node
  bool is_redirected = false;  // a relay is to give it the peer infos

  std::string origin() const {
    return process != 0 ? fmt::format("process {}", process)
                        : fmt::format("process {} on {}", hello.process, hello.node);
  }
};

class Server {
 public:
  // What "{pe}" stands for in a message.
  auto noun() const { return fmt::arg("pe", noun_); }

  Server(Listener listener, const ServerOptions& options, const StopReason& stop_reason)
      : listener_(std::move(listener)),
        stall_time_(options.stall_time),
        noun_(options.noun),
        stop_reason_(stop_reason) {}

  void hold() {
    try {
      std::string peer_infos = gather();
      if (spans_nodes()) {
        hand_out(peer_infos);
        monitor_peers();
        arrivals_ = 0;
        deadline_ = deadline_after(timeout_);
        is_second_round_ = true;
        peer_infos = gather();
      }
      listener_.close();
      hand_out(peer_infos);
      if (!is_second_round_) monitor_peers();
      peers_.clear();
      while (!starting_.empty()) await_news(Deadline::max());
    } catch (const Error& error) {
      refuse(encode_refusal(error));
    }
  }

 private:
  using Peers = std::multimap<int, Peer>;  // by rank

  void monitor_peers() {
    starting_.swap(peers_);
    has_met_ = true;
  }

  // Returns the reply for a full house, or throws the reason why there will be none.
  std::string gather() {
    StallNotice stall(std::nullopt);
    while (peers_.empty() || arrivals_ < size_) {
      if (const Peer* peer = admit()) {
        check(*peer);
        if (arrivals_ == 1) stall = StallNotice(stall_time_, noun_);
      } else if (Clock::now() >= deadline_) {
        throw Error(Cause::kPeer,
                    absence_message(format_absent(present(), noun_), size_, timeout_, noun_));
      } else if (Clock::now() >= stall.due()) {
        stall.give(present(), timeout_, other_hindrance());
      } else {
        await_news(std::min(deadline_, stall.due()));
      }
    }
    std::vector<std::string_view> peer_infos;
    peer_infos.reserve(peers_.size());
    for (const auto& [rank, peer] : peers_) peer_infos.emplace_back(peer.hello.peer_info);
    return encode_peer_infos(peer_infos);
  }

  bool spans_nodes() const {
    const std::string& first = peers_.begin()->second.hello.identity;
    return std::ranges::any_of(
        peers_, [&](const auto& entry) { return entry.second.hello.identity != first; });
  }

  // What may keep a PE away, unless it is that it has not called init.
  std::string other_hindrance() const {
    if (is_second_round_) return " or finished loading the network";
    const Endpoint port = listener_.endpoint();
    return port ? " or cannot reach " + port.text() : "";
  }

  std::vector<bool> present() const {
    std::vector<bool> ranks(size_);
    for (const auto& [rank, peer] : peers_) ranks[rank] = true;
    return ranks;
  }

  // Stays open for PEs that have yet to come for the first time, so that they too learn the cause.
  void refuse(std::string_view refusal) {
    tell_all(starting_, refusal);
    starting_.clear();
    for (;;) {
      // Those at the address first: the reply to a peer of this process may be the end of it.
      while (arrivals_ < size_ && try_to_admit()) {
      }
      const bool last_round =
          has_met_ || arrivals_ >= size_ || Clock::now() >= deadline_ || !stop_reason_().empty();
      if (last_round) listener_.close();
      tell_all(peers_, refusal);
      peers_.clear();
      if (last_round) return;
      std::vector<pollfd> sockets = listener_.sockets();
      await_briefly(sockets, deadline_);
      admit();
    }
  }

  // The next PE at the address, if any.
  const Peer* admit() {
    while (std::optional<Request> request = listener_.next()) {
      std::optional<Hello> hello = decode_hello(request->body);
      if (!hello) continue;
      arrivals_++;
      size_ = std::max(size_, hello->size);
      if (const Deadline own = deadline_after(hello->timeout); own < deadline_) {
        deadline_ = own;
        timeout_ = hello->timeout;
      }
      const int rank = hello->rank;
      Peer peer{std::move(*hello), std::move(request->connection), request->sender};
      return &peers_.emplace(rank, std::move(peer))->second;
    }
    return nullptr;
  }

  // Being out of descriptors may be the very cause to report, and dismissing peers frees some.
  bool try_to_admit() {
    try {
      return admit() != nullptr;
    } catch (const Error&) {
      return false;
    }
  }

  void check(const Peer& peer) const {
    const Hello& hello = peer.hello;
    if (hello.version != own_version()) {
      fail(Cause::kUsage,
           "{pe} {} ({}) runs Sundog {}, but the process that began the start-up, on {}, runs {}; "
           "install one release on every host, and load its libsundog.so in all {pe}s",
           hello.rank, peer.origin(), hello.version, this_node().name(), own_version(), noun());
    }
    if (const Peer& first = peers_.lower_bound(hello.rank)->second; &first != &peer) {
      fail(Cause::kUsage, "{pe} {} arrived twice, from {} and {}; give each {pe} a rank of its own",
           hello.rank, first.origin(), peer.origin(), noun());
    }
    // Earlier peers agree with each other, so any one of them will do.
    const Peer& lowest = peers_.begin()->second;
    const Hello& other = (&lowest != &peer ? lowest : peers_.rbegin()->second).hello;
    if (other.size != hello.size) {
      fail(Cause::kUsage,
           "{pe} {} expects {} {pe}s, but {pe} {} expects {}; give all the same number", other.rank,
           other.size, hello.rank, hello.size, noun());
    }
  }

  // Comes back soon enough to see a request to stop.
  static void await_briefly(std::span<pollfd> sockets, Deadline until) {
    await_any(sockets, std::min(until, deadline_after(CancellationScope::kInterval)));
  }

  // Throws if a PE has died or given up, or if the rendezvous is to stop.
  void await_news(Deadline until) {
    std::vector<pollfd> sockets = listener_.sockets();
    std::size_t next = sockets.size();
    for (const Peers* peers : {&starting_, &peers_}) {
      for (const auto& [rank, peer] : *peers)
        sockets.push_back({peer.connection.socket.get(), POLLIN, 0});
    }
    await_briefly(sockets, until);
    // A death comes first, as it may be why another PE gave up.
    std::string trouble;
    for (Peers* peers : {&starting_, &peers_}) {
      for (auto each = peers->begin(); each != peers->end();) {
        const bool has_finished =
            sockets[next++].revents != 0 && read_last_word(each->second, trouble);
        each = has_finished ? peers->erase(each) : std::next(each);
      }
    }
    if (trouble.empty()) trouble = stop_reason_();
    if (!trouble.empty()) throw Error(Cause::kPeer, trouble);
  }

  // Returns whether the peer has finished, and throws if it has died.
  bool read_last_word(const Peer& peer, std::string& trouble) const {
    std::string word;
    if (peer.connection.receive_some(word, Deadline()) == Transfer::kTimedOut) return false;
    if (word.starts_with(kFinished)) return true;
    if (!word.starts_with(kGaveUp)) {
      fail(Cause::kPeer,
           "{pe} {} ({}) died during start-up; look for an earlier message from it or from the "
           "launcher",
           peer.hello.rank, peer.origin(), noun());
    }
    if (trouble.empty()) {
      trouble = fmt::format("{pe} {} ({}) gave up its start-up: {}", peer.hello.rank, peer.origin(),
                            word.substr(1), noun());
    }
    return false;
  }

  // The relays form a heap in rank order, whose top is this server.
  void hand_out(std::string_view peer_infos) {
    std::vector<Peer*> relays;
    for (auto& [rank, peer] : peers_) {
      if (!peer.hello.relay.empty()) relays.push_back(&peer);
    }
    const auto count = static_cast<int>(relays.size());
    for (int place = 0; place < count; place++) {
      Redirect redirect{std::clamp(count - (place + 1) * kRelayFanOut, 0, kRelayFanOut)};
      if (place >= kRelayFanOut) {
        const Hello& parent = relays[place / kRelayFanOut - 1]->hello;
        redirect.address = parent.relay;
        redirect.name = fmt::format("{} {} on {}", noun_, parent.rank, parent.node);
      }
      tell(*relays[place], encode_redirect(redirect));
      relays[place]->is_redirected = place >= kRelayFanOut;
    }
    tell_all(peers_, peer_infos);
    for (Peer* relay : relays) relay->is_redirected = false;
  }

  void tell(const Peer& peer, std::string_view bytes) const {
    peer.connection.send_all(bytes, std::max(deadline_, Clock::now() + kTimeToRead));
  }

  // Peers of this process come last, as one may end the process as soon as it has its reply. What
  // has been sent by then can still be read.
  void tell_all(const Peers& peers, std::string_view reply) const {
    const pid_t self = getpid();
    for (const bool local : {false, true}) {
      for (const auto& [rank, peer] : peers) {
        if ((peer.process == self) == local && !peer.is_redirected) tell(peer, reply);
      }
    }
  }

  Listener listener_;
  std::optional<std::chrono::milliseconds> stall_time_;
  const char* noun_;
  const StopReason& stop_reason_;
  Peers peers_;     // of this round
  Peers starting_;  // those of the first round, from its end until each has finished its start-up
  bool has_met_ = false;
  bool is_second_round_ = false;
  int arrivals_ = 0;                     // in this round
  int size_ = 0;                         // the largest that a peer gave
  Deadline deadline_ = Deadline::max();  // the earliest that a peer gave
  std::chrono::milliseconds timeout_{};  // from which that came
};

}  // namespace

void run_server(Listener listener, const ServerOptions& options,
                const StopReason& stop_reason) noexcept {
  try {
    Server(std::move(listener), options, stop_reason).hold();
  } catch (const std::exception& error) {
    // No caller to throw to. The PEs see their connections close, and point to this message.
    say(error.what());
  }
}

}  // namespace sundog::bootstrap
