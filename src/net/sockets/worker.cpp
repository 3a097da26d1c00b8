#include "net/sockets/worker.h"

#include <sys/epoll.h>

#include <array>
#include <map>
#include <system_error>

#include "base/bytes.h"
#include "base/log.h"
#include "bootstrap/interface.h"
#include "bootstrap/listener.h"
#include "net/sockets/frames.h"

namespace sundog::sockets {
namespace {

using am::Worker;
using bootstrap::Deadline;
using bootstrap::Transfer;

// A system call takes as long as a hundred small puts. So once a PE has had this many in a row, the
// next ones wait for each other: until a progress(), another kind of message, or a full batch.
constexpr int kPutsSentAtOnce = 4;
constexpr std::size_t kBatchBytes = 32 << 10;

constexpr std::uint64_t kCallersEvent = ~std::uint64_t{0};

struct Socket {
  explicit Socket(bootstrap::Session session) : stream(std::move(session)) {}

  Stream stream;
  Inbox inbox;
  std::optional<std::string> greeting;  // what has yet to go of it, until all has
  std::uint32_t events = 0;             // for which it is watched
};

struct Peer {
  enum Way { kDialled, kAccepted };

  int pe = 0;
  std::string address;  // once the listener has asked for the connection
  int dials = 0;
  std::array<std::optional<Socket>, 2> sockets;  // by way
  std::optional<Way> way;                        // of the one that was accepted, by either side
  std::optional<std::string> end;                // why there will be none again

  Outbox outbox;
  int puts_in_a_row = 0;
  bool is_listed = false;  // for the next progress()
};

class SocketWorker final : public Worker {
 public:
  SocketWorker(const Network::Options& options, Listener& listener)
      : options_(options),
        listener_(listener),
        epoll_(check_errno(epoll_create1(EPOLL_CLOEXEC), "watch sockets")) {
    if (!options.within_node) {
      const bootstrap::Tls loads_openssl(bootstrap::Tls::Role::kServer, options.key);
      callers_.open_to_network(options.key,
                               {bootstrap::choose_interface({'=' + options.interface}).address});
    }
    watch_callers();
  }

  std::string address() const override {
    return options_.within_node ? encode(callers_.address()) : encode(callers_.endpoint());
  }

  void connect(Connection& connection, const std::string& address) override {
    Peer& peer = peer_of(connection.pe);
    connection.endpoint = &peer;
    peer.address = address;
    if (peer.end) return listener_.on_broken(peer.pe, *peer.end);
    if (!peer.way) dial(peer);
  }

  void close(Connection& connection) override {
    if (auto* peer = static_cast<Peer*>(std::exchange(connection.endpoint, nullptr))) {
      end(*peer, "the connection was closed here");
    }
  }

  bool is_host_up(const Connection& connection) const override {
    const auto* peer = static_cast<const Peer*>(connection.endpoint);
    if (peer == nullptr) return false;
    const std::optional<Socket>& socket = peer->sockets[peer->way.value_or(Peer::kDialled)];
    return socket && socket->stream.is_acknowledged();
  }

  void send(const Connection& connection, const am::Header& header, const void* data,
            std::size_t bytes, bool /*is_on_gpu*/, Task& task) override {
    auto* const peer = static_cast<Peer*>(connection.endpoint);
    if (peer == nullptr || peer->end) return listener_.on_done(task, false);
    peer->outbox.push(header, data, bytes, task);
    if (!std::exchange(peer->is_listed, true)) listed_.push_back(peer);
    const bool is_plain_put = header.kind == am::Kind::kPut && header.flags == 0;
    peer->puts_in_a_row = is_plain_put ? peer->puts_in_a_row + 1 : 0;
    // The answers to what one read has brought go together too.
    const bool may_wait = is_reading_ || peer->puts_in_a_row > kPutsSentAtOnce;
    if (!may_wait || peer->outbox.bytes() >= kBatchBytes) write(*peer);
  }

  bool progress() override {
    write_listed();
    std::array<epoll_event, 32> events;
    const int count = std::max(epoll_wait(epoll_.get(), events.data(), events.size(), 0), 0);
    for (const epoll_event& event : std::span(events).first(count)) {
      const std::uint64_t name = event.data.u64;
      name == kCallersEvent
          ? admit_callers()
          : serve(peer_of(static_cast<int>(name / 2)), Peer::Way(name % 2), event.events);
    }
    write_listed();
    return count != 0;
  }

  bool arm() override {
    write_listed();
    return true;
  }
  int descriptor() const override { return epoll_.get(); }

 private:
  Peer& peer_of(int pe) {
    Peer& peer = peers_[pe];
    peer.pe = pe;
    return peer;
  }

  void control(int operation, int socket, std::uint32_t events, std::uint64_t name) const {
    epoll_event event{events, {.u64 = name}};
    epoll_ctl(epoll_.get(), operation, socket, &event);
  }

  // The set changes with each call of next(). A socket that it closes leaves the epoll by itself.
  void watch_callers() const {
    for (const pollfd& socket : callers_.sockets()) {
      control(EPOLL_CTL_ADD, socket.fd, EPOLLIN, kCallersEvent);
    }
  }

  void watch(Peer& peer, Peer::Way way) const {
    Socket& socket = *peer.sockets[way];
    const bool has_output =
        socket.stream.has_output() || (peer.way == way && peer.outbox.bytes() != 0);
    const std::uint32_t events = has_output ? EPOLLIN | EPOLLOUT : EPOLLIN;
    const std::uint32_t before = std::exchange(socket.events, events);
    if (before == events) return;
    control(before == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, socket.stream.descriptor(), events,
            2ULL * peer.pe + way);
  }

  void drop(std::optional<Socket>& socket) const {
    if (socket) control(EPOLL_CTL_DEL, socket->stream.descriptor(), 0, 0);
    socket.reset();
  }

  void end(Peer& peer, std::string reason) {
    if (!peer.end) peer.end = std::move(reason);
    peer.way.reset();
    for (std::optional<Socket>& socket : peer.sockets) drop(socket);
    peer.outbox.discard(listener_);
  }

  void lose(Peer& peer, std::string reason) {
    end(peer, std::move(reason));
    if (!peer.address.empty()) listener_.on_broken(peer.pe, *peer.end);
  }

  void dial(Peer& peer) try {
    drop(peer.sockets[Peer::kDialled]);
    if (++peer.dials > bootstrap::kMaxCalls) fail(Cause::kPeer, "it hangs up, or has another key");
    std::string_view address = peer.address;
    const std::string greeting = encode(options_.pe);
    if (options_.within_node) {
      constexpr std::chrono::seconds kPatience(1);  // for a full backlog
      auto [outcome, connection] =
          bootstrap::call(take<bootstrap::Address>(address).value_or(bootstrap::Address{}),
                          greeting, bootstrap::deadline_after(kPatience));
      if (outcome != Transfer::kDone) fail(Cause::kPeer, "its socket is closed");
      peer.sockets[Peer::kDialled].emplace(bootstrap::Session{std::move(connection)});
    } else {
      auto [connection, error, source] =
          bootstrap::begin_dial(take<bootstrap::Endpoint>(address).value_or(bootstrap::Endpoint{}));
      if (!connection) fail(Cause::kPeer, "{}", std::generic_category().message(error));
      peer.sockets[Peer::kDialled]
          .emplace(bootstrap::Session::to_server(std::move(connection), options_.key))
          .greeting = bootstrap::encode_request(greeting);
    }
    peer.sockets[Peer::kDialled]->stream.set_probing(true);
    watch(peer, Peer::kDialled);
  } catch (const Error& error) {
    lose(peer, error.what());
  }

  // Takes the handshake and the greeting as far as they go.
  void greet(Peer& peer, Socket& socket) try {
    int error = 0;
    socklen_t length = sizeof error;
    getsockopt(socket.stream.descriptor(), SOL_SOCKET, SO_ERROR, &error, &length);
    if (error != 0 && error != ECONNRESET && error != EPIPE)
      fail(Cause::kPeer, "{}", std::generic_category().message(error));
    std::string_view unsent = *socket.greeting;
    const Transfer outcome = socket.stream.session().send_all(unsent, Deadline());
    if (outcome == Transfer::kHungUp) return dial(peer);
    socket.greeting = std::string(unsent);
    if (outcome == Transfer::kDone) {
      socket.greeting.reset();
      if (!options_.encrypts) socket.stream.session().tls.reset();
    }
    watch(peer, Peer::kDialled);
  } catch (const Error& error) {
    lose(peer, error.what());
  }

  void admit_callers() {
    try {
      while (std::optional<bootstrap::Request> request = callers_.next())
        admit(std::move(*request));
    } catch (const Error& error) {
      warn_once(error.what());  // as for want of descriptors; the callers wait meanwhile
    }
    watch_callers();
  }

  void admit(bootstrap::Request request) {
    control(EPOLL_CTL_DEL, request.connection.socket.get(), 0, 0);
    std::string_view greeting = request.body;
    const int pe = take<int>(greeting).value_or(-1);
    if (pe < 0 || pe >= options_.size || !greeting.empty()) return;
    Peer& peer = peer_of(pe);
    if (peer.end || peer.way) return;
    if (!options_.encrypts) request.connection.tls.reset();
    drop(peer.sockets[Peer::kAccepted]);
    Socket& socket = peer.sockets[Peer::kAccepted].emplace(std::move(request.connection));
    watch(peer, Peer::kAccepted);
    if (pe == options_.pe) {
      const Lengths empty{};  // both ends are here, and this one only receives
      const iovec frame{const_cast<Lengths*>(&empty), sizeof empty};
      socket.stream.write({&frame, 1});
    } else if (pe < options_.pe || !peer.sockets[Peer::kDialled]) {
      drop(peer.sockets[Peer::kDialled]);
      peer.way = Peer::kAccepted;
      peer.outbox.put_empty_frame_first();
      write(peer);
    }
  }

  void serve(Peer& peer, Peer::Way way, std::uint32_t events) {
    std::optional<Socket>& socket = peer.sockets[way];
    if (!socket) return;
    if (socket->greeting) return greet(peer, *socket);
    if (events != EPOLLOUT) {
      is_reading_ = true;
      const bool makes_sense = socket->inbox.read_from(socket->stream, listener_);
      is_reading_ = false;
      if (!makes_sense) return lose(peer, "it sent a message that makes no sense");
    }
    if (way == Peer::kDialled && !peer.way && socket->inbox.has_had_frame()) {
      peer.way = way;
      socket->stream.set_probing(false);
    }
    if (!socket->stream.end()) return write(peer);
    if (peer.way == way) return lose(peer, *socket->stream.end());
    way == Peer::kDialled ? dial(peer) : drop(socket);
  }

  void write(Peer& peer) {
    if (!peer.way) return;
    peer.outbox.write_to(peer.sockets[*peer.way]->stream, listener_);
    watch(peer, *peer.way);
  }

  // One that is watched for room is written to when it has some.
  void write_listed() {
    for (Peer* peer : listed_) {
      peer->is_listed = false;
      peer->puts_in_a_row = 0;
      if (peer->way && (peer->sockets[*peer->way]->events & EPOLLOUT) == 0) write(*peer);
    }
    listed_.clear();
  }

  const Network::Options options_;
  Listener& listener_;
  const Descriptor epoll_;
  bootstrap::Listener callers_;
  std::map<int, Peer> peers_;
  std::vector<Peer*> listed_;
  bool is_reading_ = false;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Network::Options& options, Worker::Listener& listener) {
  return std::make_unique<SocketWorker>(options, listener);
}

}  // namespace sundog::sockets
