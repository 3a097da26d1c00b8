#include "boot/meeting.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/log.h"
#include "boot/absence.h"
#include "boot/node.h"
#include "boot/protocol.h"
#include "boot/relay.h"

namespace sundog::boot {
namespace {

// How long after the deadline a PE may take to read a reply that its socket cannot hold at once.
constexpr std::chrono::seconds kTimeToRead(1);

struct Guest {
  Greeting greeting;
  Descriptor connection;
  pid_t process;  // 0 on another node

  std::string origin() const {
    return process != 0 ? fmt::format("process {}", process)
                        : fmt::format("process {} on {}", greeting.process, greeting.node);
  }
};

class Meeting {
 public:
  Meeting(Listener listener, std::optional<std::chrono::milliseconds> stall_time, const char* noun)
      : listener_(std::move(listener)), stall_time_(stall_time), noun_(noun) {}

  void hold() {
    try {
      std::string cards = gather();
      if (spans_nodes()) {
        hand_out(cards);
        arrivals_ = 0;
        deadline_ = deadline_after(timeout_);
        is_second_round_ = true;
        cards = gather();
      }
      listener_.close();
      hand_out(cards);
    } catch (const Error& error) {
      refuse(encode_refusal(error));
    }
  }

 private:
  // Returns the reply for a full house, or throws the reason why there will be none.
  std::string gather() {
    StallNotice stall(std::nullopt);
    while (guests_.empty() || arrivals_ < size_) {
      if (const Guest* guest = admit()) {
        check(*guest);
        if (arrivals_ == 1) stall = StallNotice(stall_time_, noun_);
      } else if (Clock::now() >= deadline_) {
        throw Error(Cause::kPeer, absence_message(format_absent(present()), size_, timeout_));
      } else if (Clock::now() >= stall.due()) {
        stall.give(present(), timeout_, other_hindrance());
      } else {
        await_news(std::min(deadline_, stall.due()));
      }
    }
    std::vector<std::string_view> cards;
    cards.reserve(guests_.size());
    for (const auto& [rank, guest] : guests_) cards.emplace_back(guest.greeting.card);
    return encode_cards(cards);
  }

  bool spans_nodes() const {
    const std::string& first = guests_.begin()->second.greeting.identity;
    return std::ranges::any_of(
        guests_, [&](const auto& entry) { return entry.second.greeting.identity != first; });
  }

  // What may keep a PE away, unless it is that it has not called init.
  std::string other_hindrance() const {
    if (is_second_round_) return " or finished loading the network";
    const Endpoint port = listener_.endpoint();
    return port ? " or cannot reach " + port.text() : "";
  }

  std::vector<bool> present() const {
    std::vector<bool> ranks(size_);
    for (const auto& [rank, guest] : guests_) ranks[rank] = true;
    return ranks;
  }

  // Stays open for PEs that have yet to come, so that they too learn the cause.
  void refuse(std::string_view refusal) {
    for (;;) {
      // Those at the door first: the reply to a guest of this process may be the end of it.
      while (arrivals_ < size_ && try_to_admit()) {
      }
      const bool last_round = arrivals_ >= size_ || Clock::now() >= deadline_;
      if (last_round) listener_.close();
      dismiss(refusal);
      if (last_round) return;
      await_news(deadline_);
      admit();
    }
  }

  // The next PE at the door, if any.
  const Guest* admit() {
    while (std::optional<Request> request = listener_.next()) {
      std::optional<Greeting> greeting = decode_greeting(request->body);
      if (!greeting) continue;
      arrivals_++;
      size_ = std::max(size_, greeting->size);
      if (const Deadline own = deadline_after(greeting->timeout); own < deadline_) {
        deadline_ = own;
        timeout_ = greeting->timeout;
      }
      const int rank = greeting->rank;
      Guest guest{std::move(*greeting), std::move(request->connection), request->sender};
      return &guests_.emplace(rank, std::move(guest))->second;
    }
    return nullptr;
  }

  // Being out of descriptors may be the very cause to report, and dismissing guests frees some.
  bool try_to_admit() {
    try {
      return admit() != nullptr;
    } catch (const Error&) {
      return false;
    }
  }

  void check(const Guest& guest) const {
    const Greeting& greeting = guest.greeting;
    if (greeting.version != own_version()) {
      fail(Cause::kUsage,
           "PE {} ({}) runs Sundog {}, but the process that began the start-up, on {}, runs {}; "
           "install one release on every host, and load its libsundog.so in all PEs",
           greeting.rank, guest.origin(), greeting.version, this_node().name(), own_version());
    }
    if (const Guest& first = guests_.lower_bound(greeting.rank)->second; &first != &guest) {
      fail(Cause::kUsage, "PE {} arrived twice, from {} and {}; give each PE a rank of its own",
           greeting.rank, first.origin(), guest.origin());
    }
    // Earlier guests agree with each other, so any one of them will do.
    const Guest& lowest = guests_.begin()->second;
    const Greeting& other = (&lowest != &guest ? lowest : guests_.rbegin()->second).greeting;
    if (other.size != greeting.size) {
      fail(Cause::kUsage, "PE {} expects {} PEs, but PE {} expects {}; give all the same number",
           other.rank, other.size, greeting.rank, greeting.size);
    }
  }

  // A guest has nothing more to say, so its socket is ready only if it has gone.
  void await_news(Deadline until) const {
    std::vector<pollfd> sockets = listener_.sockets();
    const std::size_t first_guest = sockets.size();
    for (const auto& [rank, guest] : guests_)
      sockets.push_back({guest.connection.get(), POLLIN, 0});
    if (!await_any(sockets, until)) return;
    for (std::size_t i = first_guest; const auto& [rank, guest] : guests_) {
      if (sockets[i++].revents == 0) continue;
      fail(Cause::kPeer,
           "PE {} ({}) died while waiting for the others to start; look for an earlier "
           "message from it or from the launcher",
           rank, guest.origin());
    }
  }

  // The relays form a heap in rank order, whose top is this meeting.
  void hand_out(std::string_view cards) {
    std::vector<Guest*> relays;
    for (auto& [rank, guest] : guests_) {
      if (!guest.greeting.relay.empty()) relays.push_back(&guest);
    }
    const auto count = static_cast<int>(relays.size());
    for (int place = 0; place < count; place++) {
      Referral referral{std::clamp(count - (place + 1) * kRelayFanOut, 0, kRelayFanOut)};
      if (place >= kRelayFanOut) {
        const Greeting& parent = relays[place / kRelayFanOut - 1]->greeting;
        referral.door = parent.relay;
        referral.name = fmt::format("{} {} on {}", noun_, parent.rank, parent.node);
      }
      tell(*relays[place], encode_referral(referral));
      if (place >= kRelayFanOut) relays[place]->connection = {};
    }
    dismiss(cards);
  }

  void tell(const Guest& guest, std::string_view bytes) const {
    send_all(guest.connection.get(), bytes, std::max(deadline_, Clock::now() + kTimeToRead));
  }

  // Guests of this process come last, as one may end the process as soon as it has its reply. What
  // has been sent by then can still be read.
  void dismiss(std::string_view reply) {
    const pid_t self = getpid();
    for (const bool local : {false, true}) {
      for (auto& [rank, guest] : guests_) {
        if ((guest.process == self) != local || !guest.connection) continue;
        tell(guest, reply);
        guest.connection = {};
      }
    }
    guests_.clear();
  }

  Listener listener_;
  std::optional<std::chrono::milliseconds> stall_time_;
  const char* noun_;
  std::multimap<int, Guest> guests_;  // by rank
  bool is_second_round_ = false;
  int arrivals_ = 0;                     // in this round
  int size_ = 0;                         // the largest that a guest gave
  Deadline deadline_ = Deadline::max();  // the earliest that a guest gave
  std::chrono::milliseconds timeout_{};  // from which that came
};

}  // namespace

void hold_meeting(Listener listener, std::optional<std::chrono::milliseconds> stall_time,
                  const char* noun) noexcept {
  try {
    Meeting(std::move(listener), stall_time, noun).hold();
  } catch (const std::exception& error) {
    // No caller to throw to. The PEs see their connections close, and point to this message.
    say(error.what());
  }
}

}  // namespace sundog::boot
