#include "boot/meeting.h"

#include <algorithm>
#include <map>

#include "base/cancellation.h"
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
  pid_t process;             // 0 on another node
  bool is_referred = false;  // a relay is to give it the cards

  std::string origin() const {
    return process != 0 ? fmt::format("process {}", process)
                        : fmt::format("process {} on {}", greeting.process, greeting.node);
  }
};

class Meeting {
 public:
  Meeting(Listener listener, const MeetingOptions& options, const StopReason& stop_reason)
      : listener_(std::move(listener)),
        stall_time_(options.stall_time),
        noun_(options.noun),
        stop_reason_(stop_reason) {}

  void hold() {
    try {
      std::string cards = gather();
      if (spans_nodes()) {
        hand_out(cards);
        monitor_guests();
        arrivals_ = 0;
        deadline_ = deadline_after(timeout_);
        is_second_round_ = true;
        cards = gather();
      }
      listener_.close();
      hand_out(cards);
      if (!is_second_round_) monitor_guests();
      guests_.clear();
      while (!starting_.empty()) await_news(Deadline::max());
    } catch (const Error& error) {
      refuse(encode_refusal(error));
    }
  }

 private:
  using Guests = std::multimap<int, Guest>;  // by rank

  void monitor_guests() {
    starting_.swap(guests_);
    has_met_ = true;
  }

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

  // Stays open for PEs that have yet to come for the first time, so that they too learn the cause.
  void refuse(std::string_view refusal) {
    tell_all(starting_, refusal);
    starting_.clear();
    for (;;) {
      // Those at the door first: the reply to a guest of this process may be the end of it.
      while (arrivals_ < size_ && try_to_admit()) {
      }
      const bool last_round =
          has_met_ || arrivals_ >= size_ || Clock::now() >= deadline_ || !stop_reason_().empty();
      if (last_round) listener_.close();
      tell_all(guests_, refusal);
      guests_.clear();
      if (last_round) return;
      std::vector<pollfd> sockets = listener_.sockets();
      await_briefly(sockets, deadline_);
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

  // Comes back soon enough to see a request to stop.
  static void await_briefly(std::span<pollfd> sockets, Deadline until) {
    await_any(sockets, std::min(until, deadline_after(CancellationScope::kInterval)));
  }

  // Throws if a PE has died or given up, or if the meeting is to stop.
  void await_news(Deadline until) {
    std::vector<pollfd> sockets = listener_.sockets();
    std::size_t next = sockets.size();
    for (const Guests* guests : {&starting_, &guests_}) {
      for (const auto& [rank, guest] : *guests)
        sockets.push_back({guest.connection.get(), POLLIN, 0});
    }
    await_briefly(sockets, until);
    // A death comes first, as it may be why another PE gave up.
    std::string trouble;
    for (Guests* guests : {&starting_, &guests_}) {
      for (auto each = guests->begin(); each != guests->end();) {
        const bool has_finished =
            sockets[next++].revents != 0 && read_last_word(each->second, trouble);
        each = has_finished ? guests->erase(each) : std::next(each);
      }
    }
    if (trouble.empty()) trouble = stop_reason_();
    if (!trouble.empty()) throw Error(Cause::kPeer, trouble);
  }

  // Returns whether the guest has finished, and throws if it has died.
  static bool read_last_word(const Guest& guest, std::string& trouble) {
    std::string word;
    if (receive_some(guest.connection.get(), word, Deadline()) == Transfer::kTimedOut) return false;
    if (word.starts_with(kFinished)) return true;
    if (!word.starts_with(kGaveUp)) {
      fail(Cause::kPeer,
           "PE {} ({}) died during start-up; look for an earlier message from it or from the "
           "launcher",
           guest.greeting.rank, guest.origin());
    }
    if (trouble.empty()) {
      trouble = fmt::format("PE {} ({}) gave up its start-up: {}", guest.greeting.rank,
                            guest.origin(), word.substr(1));
    }
    return false;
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
      relays[place]->is_referred = place >= kRelayFanOut;
    }
    tell_all(guests_, cards);
    for (Guest* relay : relays) relay->is_referred = false;
  }

  void tell(const Guest& guest, std::string_view bytes) const {
    send_all(guest.connection.get(), bytes, std::max(deadline_, Clock::now() + kTimeToRead));
  }

  // Guests of this process come last, as one may end the process as soon as it has its reply. What
  // has been sent by then can still be read.
  void tell_all(const Guests& guests, std::string_view reply) const {
    const pid_t self = getpid();
    for (const bool local : {false, true}) {
      for (const auto& [rank, guest] : guests) {
        if ((guest.process == self) == local && !guest.is_referred) tell(guest, reply);
      }
    }
  }

  Listener listener_;
  std::optional<std::chrono::milliseconds> stall_time_;
  const char* noun_;
  const StopReason& stop_reason_;
  Guests guests_;    // of this round
  Guests starting_;  // those of the first round, from its end until each has finished its start-up
  bool has_met_ = false;
  bool is_second_round_ = false;
  int arrivals_ = 0;                     // in this round
  int size_ = 0;                         // the largest that a guest gave
  Deadline deadline_ = Deadline::max();  // the earliest that a guest gave
  std::chrono::milliseconds timeout_{};  // from which that came
};

}  // namespace

void hold_meeting(Listener listener, const MeetingOptions& options,
                  const StopReason& stop_reason) noexcept {
  try {
    Meeting(std::move(listener), options, stop_reason).hold();
  } catch (const std::exception& error) {
    // No caller to throw to. The PEs see their connections close, and point to this message.
    say(error.what());
  }
}

}  // namespace sundog::boot
