#include "bootstrap/client.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/bytes.h"
#include "base/cancellation.h"
#include "base/error.h"
#include "bootstrap/absence.h"
#include "bootstrap/interface.h"
#include "bootstrap/relay.h"

namespace sundog::bootstrap {
namespace {

// The server keeps the time, as only it knows who is absent. A PE waits this much longer for it.
constexpr std::chrono::seconds kGrace(3);

constexpr std::chrono::milliseconds kRedialPause(20);

constexpr std::string_view kChooseInterface =
    "Set SUNDOG_INTERFACE (or NCCL_SOCKET_IFNAME) to an interface that connects the hosts";

constexpr std::string_view kSameKey =
    "one release, and the same key if any (SUNDOG_KEY_FILE, ncclSetEncryption)";

class Client {
 public:
  // What "{pe}" stands for in a message.
  auto noun() const { return fmt::arg("pe", noun_); }

  Client(const UniqueIdFields& fields, Hello hello, const char* noun, std::string_view users_key)
      : fields_(fields),
        key_(fields.address.key_with(users_key)),
        hello_(std::move(hello)),
        noun_(noun) {
    hello_.process = getpid();
    hello_.node = here_.name();
    // A rendezvous at a fixed address only passes on a unique id, so it never needs a second round.
    if (!fields_.is_fixed()) {
      hello_.identity = encode(here_.identity);
    }
    if (encode_hello(hello_).size() > kMaxRequestBytes) {
      fail(Cause::kArgument, "a peer info of {} bytes is too large for a rendezvous",
           hello_.peer_info.size());
    }
  }

  FirstAllgather run() {
    const bool is_remote = fields_.endpoint && !fields_.is_from(here_);
    const Transfer outcome = is_remote ? call_by_tcp() : call_by_unix_socket();
    if (outcome == Transfer::kDone) return {std::move(peer_infos_), std::move(monitor_)};
    if (fields_.is_fixed()) {
      fail(Cause::kPeer,
           "{pe} 0 {} {}; see that it runs, that no other program has that port, and that all have "
           "{}",
           fixed_place(), outcome == Transfer::kTimedOut ? "did not answer" : "hung up", kSameKey,
           noun());
    }
    const std::string maker = is_remote ? fmt::format("{} {}", maker_, place()) : maker_;
    if (outcome == Transfer::kTimedOut) {
      fail(Cause::kPeer, "{} did not answer within {}; see whether it is stopped{}", maker,
           format_seconds(hello_.timeout), is_remote ? ", or the link to it is down" : "");
    }
    fail(
        Cause::kPeer,
        "{} hung up before all {pe}s had met: it has died, or this copy of the id is damaged; look "
        "for an earlier message from it{}",
        maker, is_remote ? fmt::format(", and see that all have {}", kSameKey) : "", noun());
  }

 private:
  Transfer call_by_unix_socket() {
    auto [outcome, connection] = call(fields_.address, encode_hello(hello_), deadline_);
    if (outcome == Transfer::kHungUp && !connection) fail_unanswered();
    return outcome == Transfer::kDone ? await_peer_infos({std::move(connection)}) : outcome;
  }

  Transfer call_by_tcp() {
    // That port of our own loopback is somebody else's.
    if (!fields_.is_fixed() && fields_.endpoint.address.is_loopback() &&
        !fields_.shares_loopback_with(here_)) {
      fail(Cause::kUsage, "{pe} {} on {} cannot reach {} {}, as that is a loopback address. {}",
           hello_.rank, here_.name(), maker_, place(), kChooseInterface, noun());
    }
    for (int calls = 1;; calls++) {
      Dialled dialled = fields_.is_fixed() ? dial_fixed(/*waits=*/calls == 1) : dial_maker();
      if (hello_.size > kRelayFanOut && !relay_ && !fields_.is_fixed()) {
        hello_.relay = relay_.emplace(dialled.source, key_).address();
      }
      Session connection = Session::to_server(std::move(dialled.connection), key_);
      const std::string request = encode_request(encode_hello(hello_));
      std::string_view unsent = request;
      Transfer outcome = connection.send_all(unsent, deadline_);
      if (connection.is_foreign) fail_foreign_reply();
      if (outcome == Transfer::kDone) outcome = await_peer_infos(std::move(connection));
      if (outcome != Transfer::kHungUp || calls == kMaxCalls || !nap(deadline_)) return outcome;
    }
  }

  // The listener is older than its unique id, so this need not wait for anyone. It gives up early
  // in order to tell the cause before the server reports a mere absence.
  Dialled dial_maker() const {
    Dialled dialled = dial(fields_.endpoint, deadline_after(hello_.timeout / 2));
    if (!dialled.connection) fail_unreachable(dialled);
    return dialled;
  }

  // PE 0 may start last, and its host may not even be up yet.
  Dialled dial_fixed(bool waits) const {
    const Deadline deadline = deadline_after(hello_.timeout);
    for (;;) {
      Dialled dialled = dial(fields_.endpoint, deadline, fields_.scope());
      if (dialled.connection) return dialled;
      if (!waits) {
        fail(Cause::kPeer, "{pe} 0 {} has died or given up; look for an earlier message from it",
             fixed_place(), noun());
      }
      if (nap(deadline, kRedialPause)) continue;
      fail(Cause::kPeer,
           "{pe} 0 could not be reached {} within {}: {}. See that it runs on that host, and that "
           "no "
           "firewall is in the way. If it is only slow, raise SUNDOG_START_TIMEOUT",
           fixed_place(), format_seconds(hello_.timeout),
           std::generic_category().message(dialled.error), noun());
    }
  }

  // What the server says first: the peer infos, or which relay has them.
  struct Answer {
    std::string reply;
    std::optional<Redirect> redirect;
  };

  Transfer await_peer_infos(Session connection) {
    std::string unread;
    Answer answer;
    try {
      const Transfer outcome = receive_answer(connection, unread, answer);
      if (outcome != Transfer::kDone) return outcome;
    } catch (const Error& error) {
      StartupMonitor(std::move(connection)).give_up(error.what());
      throw;
    }
    monitor_ = StartupMonitor(std::move(connection), std::move(unread), noun_);
    const CancellationScope scope([&] { monitor_.check(); });
    if (answer.reply.empty() && answer.redirect) answer.reply = follow(*answer.redirect);
    if (relay_ && answer.redirect) {
      relay_->serve(answer.reply, answer.redirect->children, deadline_after(hello_.timeout / 2));
    }
    return Transfer::kDone;
  }

  Transfer receive_answer(Session& connection, std::string& unread, Answer& answer) {
    for (;;) {
      const Transfer outcome = connection.receive_some(unread, deadline_);
      if (outcome != Transfer::kDone) return outcome;
      if (auto redirect = relay_ ? take_redirect(unread) : std::nullopt) {
        const bool is_elsewhere = !redirect->address.empty();
        answer.redirect = std::move(redirect);
        if (is_elsewhere) return outcome;
      }
      if (auto peer_infos = decode_reply(unread, hello_.size)) {
        peer_infos_ = std::move(*peer_infos);
        answer.reply = take_reply(unread);
        return outcome;
      }
    }
  }

  // Returns the reply.
  std::string follow(const Redirect& redirect) {
    Transfer outcome = Transfer::kHungUp;
    for (int calls = 0; outcome == Transfer::kHungUp && calls < kMaxCalls; calls++) {
      auto [endpoint, connection, error] =
          Relay::call(redirect.address, key_, deadline_after(hello_.timeout / 2));
      if (!connection && calls > 0) break;
      if (!connection) {
        fail(Cause::kSystem,
             "{pe} {} on {} cannot reach {} at {}: {}. If that has not ended: {}, and let TCP "
             "through any firewall between them",
             hello_.rank, here_.name(), redirect.name, endpoint.text(),
             std::generic_category().message(error), kChooseInterface, noun());
      }
      std::string unread;
      Answer answer;
      outcome = receive_answer(connection, unread, answer);
      if (outcome == Transfer::kDone) return answer.reply;
    }
    fail(Cause::kPeer, "{} ended or stopped during start-up; look for an earlier message from it",
         redirect.name);
  }

  std::string fixed_place() const {
    return fmt::format("at {} ({})", fields_.endpoint.text(), fields_.maker_name());
  }

  std::string place() const {
    return fmt::format("on {} at {} (interface {})", fields_.maker_name(), fields_.endpoint.text(),
                       fields_.interface_name());
  }

  [[noreturn]] void fail_unanswered() const {
    if (fields_.is_from(here_)) {
      fail(Cause::kPeer,
           "nobody is listening at @{}: the process that made the unique id has ended or has given "
           "up, or the id has been used already. {}",
           fields_.address.socket_name(), one_use_);
    }
    fail(Cause::kUsage,
         "{pe} {} on {} cannot reach {} on {}: that is another host, another user or another "
         "network "
         "namespace, and it opened no network port. Either its launcher announced one node, or it "
         "has no interface that is up; SUNDOG_VERBOSE=on makes it report the latter",
         hello_.rank, here_.name(), maker_, fields_.maker_name(), noun());
  }

  [[noreturn]] void fail_unreachable(const Dialled& dialled) const {
    std::string caller = fmt::format("{pe} {} on {}", hello_.rank, here_.name(), noun());
    const std::vector<Interface> interfaces = list_interfaces();
    const auto used = std::ranges::find(interfaces, dialled.source, &Interface::address);
    if (used != interfaces.end()) caller += fmt::format(" (interface {})", used->name);
    const std::string failure = fmt::format("{} cannot reach {} {}: {}", caller, maker_, place(),
                                            std::generic_category().message(dialled.error));
    if (dialled.error == ECONNREFUSED || dialled.error == ECONNRESET) {
      fail(Cause::kPeer,
           "{}. It has ended or has given up, the id has been used already, or a firewall is in "
           "the way. {}",
           failure, one_use_);
    }
    fail(Cause::kSystem, "{}. {}, and let TCP through any firewall between them", failure,
         kChooseInterface);
  }

  const UniqueIdFields& fields_;
  const std::string key_;
  Hello hello_;
  const char* noun_;
  const std::string maker_ =
      fmt::format("the process that made the unique id ({} 0 under a launcher)", noun_);
  const std::string one_use_ = fmt::format(
      "Each id serves one start-up, and its maker must live until all {}s have joined", noun_);
  const Node here_ = this_node();
  const Deadline deadline_ = deadline_after(hello_.timeout) + kGrace;
  std::optional<Relay> relay_;
  StartupMonitor monitor_;
  std::vector<std::string> peer_infos_;
};

}  // namespace

FirstAllgather run_client(const UniqueIdFields& fields, Hello hello, const char* noun,
                          std::string_view users_key) {
  return Client(fields, std::move(hello), noun, users_key).run();
}

}  // namespace sundog::bootstrap
