// The rendezvous by TCP, on loopback.

#include <gtest/gtest.h>

#include <list>

#include "bootstrap/loopback.h"
#include "bootstrap/relay.h"

namespace sundog::bootstrap {
namespace {

Endpoint port_of(const UniqueId& unique_id) {
  return std::bit_cast<UniqueIdFields>(unique_id).endpoint;
}

Descriptor connect_by_tcp(const UniqueId& unique_id, std::string_view bytes = {}) {
  Dialled dialled = dial(port_of(unique_id), deadline_after(kAmple));
  if (!dialled.connection) fail(Cause::kSystem, "cannot connect: error {}", dialled.error);
  send_all(dialled.connection.get(), bytes, deadline_after(kAmple));
  return std::move(dialled.connection);
}

// Rank 0 is on the maker's node, and the others are not.
bool nodes_meet(const UniqueId& unique_id, int size, std::size_t peer_info_bytes = 3) {
  std::vector<std::future<bool>> pes(size);
  for (int rank = 0; rank < size; rank++) {
    pes[rank] = std::async(std::launch::async, meets, rank == 0 ? unique_id : from_afar(unique_id),
                           rank, size, peer_info_bytes);
  }
  return std::ranges::all_of(pes, [](auto& pe) { return pe.get(); });
}

std::string key_for(const UniqueId& unique_id) { return key_of(unique_id, {}); }

// A caller with the secret.
Session send_by_tls(const UniqueId& unique_id, std::string_view bytes) {
  Session session = Session::to_server(connect_by_tcp(unique_id), key_for(unique_id));
  session.send_all(bytes, deadline_after(kAmple));
  return session;
}

std::string read_reply(Session& connection) {
  std::string reply;
  while (connection.receive_some(reply, deadline_after(kAmple)) == Transfer::kDone) {
  }
  return reply;
}

// A port of ours in the place of a rendezvous.
class StandIn {
 public:
  StandIn() {
    const UniqueId real = open_on_loopback();
    meets(real, 0, 1);
    fields_ = std::bit_cast<UniqueIdFields>(from_afar(real));
    socket_ = listen_at({fields_.endpoint.address});
    fields_.endpoint = endpoint_of(socket_);
  }

  UniqueId unique_id() const { return std::bit_cast<UniqueId>(fields_); }

  // Hears the next caller out, says `reply` and hangs up.
  void answer(std::string_view reply, bool speaks_tls = true) const {
    pollfd address{socket_.get(), POLLIN, 0};
    await_any({&address, 1}, deadline_after(kAmple));
    Session caller{accept_next(socket_)};
    if (speaks_tls) caller.tls.emplace(Tls::Role::kServer, key_for(unique_id()));
    std::string request;
    caller.receive_some(request, deadline_after(kAmple));
    caller.send_all(reply, deadline_after(kAmple));
  }

 private:
  UniqueIdFields fields_;
  Descriptor socket_;
};

TEST(Nodes, DifferInPretendNumberAndUserButNotInProcess) {
  const Node here = this_node();
  EXPECT_TRUE(Child([&] { return this_node() == here; }).succeeds());
  EXPECT_TRUE(Child([&] {
                setenv("SUNDOG_PRETEND_NODE", "0", 1);
                return this_node() != here && this_node().name() == here.name() + "/node 0";
              }).succeeds());
  if (geteuid() != 0) GTEST_SKIP() << "changing user takes root";
  EXPECT_TRUE(Child([&] {
                become_nobody();
                return this_node() != here;
              }).succeeds());
}

TEST(Tcp, NearAndFarPesGetEveryCard) {
  for (const int size : {2, 7, 100}) EXPECT_TRUE(nodes_meet(open_on_loopback(), size)) << size;
  EXPECT_TRUE(nodes_meet(open_on_loopback(), 4, 900'000));
}

// A PE of the pretend node that has its rank's number. It comes to `rounds` rounds.
Child pe_on_own_node(const SharedId& unique_id, int rank, int size, int rounds) {
  return Child([&] {
    setenv("SUNDOG_PRETEND_NODE", std::to_string(rank).c_str(), 1);
    for (int round = 0; round < rounds; round++) {
      if (!meets(unique_id.get(), rank, size, 5 + round)) return false;
    }
    return true;
  });
}

// The sizes lie on both sides of each level of the tree.
TEST(Tcp, RelaysPassEveryCardOn) {
  for (const int size : {9, 10, 17, 18, 73, 74, 83}) {
    EXPECT_TRUE(nodes_meet(open_on_loopback(), size, 5000)) << size;
  }
}

TEST(Tcp, ARelayThatIsGoneIsNamed) {
  const StandIn maker;
  const std::string address = Relay(port_of(maker.unique_id()).address, "").address();
  const std::jthread answering([&] {
    maker.answer(encode_redirect({0, address, "PE 3 on gpu7"}));
  });
  EXPECT_THAT([&] { allgather(maker.unique_id(), 11, 12, "card", kAmple); },
              FailsWith(Cause::kSystem, "cannot reach PE 3 on gpu7 at 127.0.0.1:"));
}

TEST(Tcp, SeveralNodesMeetTwiceAndNoMore) {
  SharedId unique_id;
  const Child server = opener(
      unique_id, [] {}, Reach::kNetwork);
  Child second = pe_on_own_node(unique_id, 1, 3, 2);
  Child third = pe_on_own_node(unique_id, 2, 3, 2);
  EXPECT_TRUE(meets(unique_id.get(), 0, 3, 5));
  EXPECT_TRUE(meets(unique_id.get(), 0, 3, 6));
  EXPECT_TRUE(second.succeeds() && third.succeeds());
  EXPECT_THAT([&] { meets(unique_id.get(), 0, 3); },
              FailsWith(Cause::kPeer, "nobody is listening"));
}

TEST(Tcp, OneNodeMeetsOnceWhereverTheMakerIs) {
  const UniqueId unique_id = from_afar(open_on_loopback());
  EXPECT_TRUE(threads_meet(unique_id, 2));
  EXPECT_THAT([&] { meets(unique_id, 0, 2); }, FailsWith(Cause::kPeer, "Connection refused"));
}

TEST(Tcp, APeThatMissesTheSecondRoundIsNamed) {
  SharedId unique_id;
  const Child server = opener(
      unique_id, [] {}, Reach::kNetwork);
  const Child leaver = pe_on_own_node(unique_id, 1, 2, 1);
  EXPECT_TRUE(meets(unique_id.get(), 0, 2, 5));
  EXPECT_THAT([&] { allgather(unique_id.get(), 0, 2, "", std::chrono::milliseconds(50)); },
              FailsWith(Cause::kPeer, "PE 1 did not arrive"));
}

TEST(Tcp, ListensOnlyAtTheChosenAddress) {
  const UniqueId unique_id = open_on_loopback();
  Endpoint beside = port_of(unique_id);
  EXPECT_EQ(beside.address.text(), "127.0.0.1");
  beside.address.bytes.back() = 2;
  EXPECT_EQ(dial(beside, deadline_after(kAmple)).error, ECONNREFUSED);
  EXPECT_TRUE(nodes_meet(unique_id, 2));
}

TEST(Tcp, LeavesNoDescriptor) {
  const int descriptors = count_own("fd");
  for (int round = 0; round < 20; round++) ASSERT_TRUE(nodes_meet(open_on_loopback(), 3));
  EXPECT_TRUE(eventually([&] { return count_own("fd") <= descriptors; }));
}

TEST(Tcp, AClosedPortIsNamedWithRankAndInterface) {
  const UniqueId used = open_on_loopback();
  ASSERT_TRUE(meets(used, 0, 1));
  const std::string host = this_node().name();
  EXPECT_THAT([&] { meets(from_afar(used), 3, 4); },
              testing::AllOf(FailsWith(Cause::kPeer, "PE 3 on " + host + " (interface lo) cannot"),
                             FailsWith(Cause::kPeer, " at " + port_of(used).text() +
                                                         " (interface lo): Connection refused")));
}

TEST(Tcp, AnotherReleaseIsNamedWithBothHosts) {
  const UniqueId unique_id = open_on_loopback();
  const std::string hello = encode_hello({"0.0.9", 1, 2, kAmple, "", 77, "far"});
  Session other = send_by_tls(unique_id, encode_request(hello));
  const auto refused =
      FailsWith(Cause::kUsage,
                "PE 1 (process 77 on far) runs Sundog 0.0.9, but the process that began the "
                "start-up, on " +
                    this_node().name() + ", runs " + own_version());
  EXPECT_THAT([&] { decode_reply(read_reply(other), 2); }, refused);
  EXPECT_THAT([&] { meets(unique_id, 0, 2); }, refused);
}

TEST(Tcp, AFarPeThatDiedIsNamedWithItsHost) {
  const UniqueId unique_id = open_on_loopback();
  const Peer survivor(unique_id, 0, 3);
  send_by_tls(unique_id,
              encode_request(encode_hello({own_version(), 2, 3, kAmple, "", 77, "far"})));
  EXPECT_THAT(std::cref(survivor), FailsWith(Cause::kPeer, "PE 2 (process 77 on far) died"));
}

TEST(Tcp, DropsAWrongSecret) {
  const UniqueId unique_id = open_on_loopback();
  auto forged = std::bit_cast<UniqueIdFields>(from_afar(unique_id));
  forged.address.secret.back() ^= std::byte{1};
  EXPECT_THAT([&] { meets(std::bit_cast<UniqueId>(forged), 0, 1); },
              FailsWith(Cause::kPeer, "hung up"));
  EXPECT_TRUE(nodes_meet(unique_id, 2));
}

TEST(Tcp, NeedsTheUsersKeyToo) {
  Settings settings;
  settings.interface.pattern = "=lo";
  settings.key = "one key";
  const UniqueId unique_id = from_afar(open_rendezvous(Reach::kNetwork, settings));
  for (const char* key : {"", "another key"}) {
    EXPECT_THAT([&] { allgather(unique_id, 0, 1, "a", kAmple, "PE", key); },
                FailsWith(Cause::kPeer, "the same key if any (SUNDOG_KEY_FILE"));
  }
  EXPECT_EQ(allgather(unique_id, 0, 1, "a", kAmple, "PE", settings.key),
            std::vector<std::string>{"a"});
}

// The recording is of a real handshake with this rendezvous, and of a hello that would fail it.
TEST(Tcp, ActsOnNoReplayAndNoSecretInTheClear) {
  const UniqueId unique_id = open_on_loopback();
  const std::string hello = encode_hello({"0.0.9", 1, 2, kAmple, ""});
  std::string recording;
  {
    const Descriptor socket = connect_by_tcp(unique_id);
    Tls tls(Tls::Role::kClient, key_for(unique_id));
    std::string_view first = tls.output();
    send_all(socket.get(), first, deadline_after(kAmple));
    for (std::array<char, 16> plain{}; !tls.is_established();) {
      std::string received;
      ASSERT_EQ(receive_some(socket.get(), received, deadline_after(kAmple)), Transfer::kDone);
      std::string_view input = received;
      ASSERT_TRUE(tls.decrypt(input, plain));
    }
    tls.encrypt(encode_request(hello));
    recording = tls.output();
  }
  Session replay{connect_by_tcp(unique_id, recording)};
  read_reply(replay);  // until it is dropped
  Session in_the_clear{connect_by_tcp(unique_id, request_for(unique_id, hello))};
  EXPECT_EQ(read_reply(in_the_clear), "");
  EXPECT_TRUE(nodes_meet(unique_id, 2));
}

TEST(Tcp, IsNotCrowdedOutByIdleOrSlowConnections) {
  SharedId shared;
  const Child server = opener(
      shared, [] { limit_open_files(200, 200); }, Reach::kNetwork);
  const UniqueId unique_id = shared.get();
  std::vector<Descriptor> loiterers(500);
  for (std::size_t i = 0; i < loiterers.size(); i++) {
    loiterers[i] = connect_by_tcp(unique_id, std::string(i % sizeof(Address::secret), 'x'));
  }
  EXPECT_TRUE(nodes_meet(unique_id, 4));
}

TEST(Tcp, HearsAPeThatSendsAByteAtATime) {
  const UniqueId unique_id = open_on_loopback();
  Session slow = send_by_tls(unique_id, {});
  for (const char byte : encode_request(encode_hello({own_version(), 0, 1, kAmple, "a"}))) {
    std::string_view piece(&byte, 1);
    slow.send_all(piece, deadline_after(kAmple));
    nap(Deadline::max());
  }
  std::string reply;
  while (!decode_reply(reply, 1))
    ASSERT_EQ(slow.receive_some(reply, deadline_after(kAmple)), Transfer::kDone);
  EXPECT_EQ(decode_reply(reply, 1), std::vector<std::string>{"a"});
}

TEST(Tcp, APeThatIsDroppedCallsAgain) {
  const StandIn server;
  auto pe = std::async(std::launch::async, meets, server.unique_id(), 0, 1, 3);
  server.answer("");
  const std::string peer_info = peer_info_of(0, 3);
  server.answer(encode_peer_infos(std::vector<std::string_view>{peer_info}));
  EXPECT_TRUE(pe.get());
}

TEST(Tcp, AnotherServiceAtThePortIsNoMeeting) {
  const StandIn server;
  for (const std::string& reply :
       {std::string("HTTP/1.1 400 Bad Request\r\n"), std::string(16, 0)}) {
    auto pe = std::async(std::launch::async, meets, server.unique_id(), 0, 2, 3);
    server.answer(reply, /*speaks_tls=*/false);
    EXPECT_THAT([&] { pe.get(); }, FailsWith(Cause::kSystem, "something other than Sundog"));
  }
}

TEST(Tcp, ServesItsPesWhateverElseIsThrownAtIt) {
  setenv("RC_PARAMS", "seed=20260101 max_success=300", /*overwrite=*/0);
  UniqueId unique_id = open_on_loopback();
  EXPECT_TRUE(rc::check([&] {
    std::vector<Descriptor> left_open;
    for (int count = *rc::gen::inRange(1, 6); count > 0; count--) {
      Descriptor connection = connect_by_tcp(unique_id, garbage_for(unique_id));
      const int ending = *rc::gen::inRange(0, 3);
      const linger reset{.l_onoff = 1, .l_linger = 0};
      if (ending == 1) setsockopt(connection.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      if (ending == 0) left_open.push_back(std::move(connection));
    }
    RC_ASSERT(nodes_meet(std::exchange(unique_id, open_on_loopback()), 2));
  }));
}

TEST(Tcp, ADamagedReplyNeverYieldsTheWrongNumberOfCards) {
  setenv("RC_PARAMS", "seed=20260101 max_success=300", /*overwrite=*/0);
  EXPECT_TRUE(rc::check([](const std::string& peer_info, const std::string& noise) {
    std::string reply = encode_peer_infos(std::vector<std::string_view>(3, peer_info));
    reply.replace(*rc::gen::inRange<std::size_t>(0, reply.size()), noise.size(), noise);
    try {
      const auto peer_infos = decode_reply(reply, 3);
      RC_ASSERT(!peer_infos || peer_infos->size() == 3U);
    } catch (const Error&) {
      RC_ASSERT(!noise.empty());
    }
  }));
}

}  // namespace
}  // namespace sundog::bootstrap
