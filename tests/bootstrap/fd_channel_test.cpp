#include "bootstrap/fd_channel.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <future>
#include <thread>

#include "bootstrap/support.h"
#include "bootstrap/wire.h"

namespace sundog::bootstrap {
namespace {

using namespace std::chrono_literals;

// A file is told from others by its length.
Descriptor file_of(off_t length) {
  Descriptor file(check_errno(memfd_create("parcel", MFD_CLOEXEC), "create a memory file"));
  check_errno(ftruncate(file.get(), length), "size a memory file");
  return file;
}

off_t length_of(const Descriptor& file) { return lseek(file.get(), 0, SEEK_END); }

void send_file(const std::string& address, std::uint64_t tag, off_t length) {
  FdChannel::send(address, tag, file_of(length).get());
}

Address address_of(const FdChannel& fd_channel) {
  Address address{};
  wire::from_hex(fd_channel.address(), std::as_writable_bytes(std::span(&address, 1)));
  return address;
}

TEST(FdChannel, DeliversByTagAfterTheSenderHasGone) {
  FdChannel fd_channel;
  ASSERT_TRUE(Child([&] {
                send_file(fd_channel.address(), 1, 10);
                send_file(fd_channel.address(), ~std::uint64_t{0}, 20);
                return true;
              }).succeeds());
  EXPECT_EQ(length_of(fd_channel.receive(~std::uint64_t{0}, 0ms)), 20);
  const Descriptor first = fd_channel.receive(1, 0ms);
  EXPECT_EQ(length_of(first), 10);
  EXPECT_EQ(fcntl(first.get(), F_GETFD), FD_CLOEXEC);
  EXPECT_FALSE(fd_channel.receive(1, 5ms));
}

TEST(FdChannel, KeepsEveryDescriptorOfARepeatedTag) {
  FdChannel fd_channel;
  for (const off_t length : {1, 2, 3}) send_file(fd_channel.address(), 7, length);
  ASSERT_FALSE(fd_channel.receive(8, 0ms));
  for (const off_t length : {1, 2, 3}) EXPECT_EQ(length_of(fd_channel.receive(7, 0ms)), length);
}

TEST(FdChannel, NamesADestinationThatIsGoneOrMalformed) {
  const std::string gone = FdChannel().address();
  EXPECT_THAT([&] { send_file(gone, 1, 1); }, FailsWith(Cause::kPeer, "has ended"));
  EXPECT_THAT([&] { send_file("", 1, 1); }, FailsWith(Cause::kArgument, "address"));
}

// With patience for ever, a thread that missed its wake-up would hang.
TEST(FdChannel, WakesEachThreadWhoeverTakesInItsDescriptor) {
  constexpr int kThreads = 8;
  constexpr int kRounds = 200;
  FdChannel fd_channel;
  std::vector<std::jthread> ring;
  ring.reserve(kThreads);
  for (int thread = 0; thread < kThreads; thread++) {
    ring.emplace_back([&, thread] {
      for (int round = 0; round < kRounds; round++) {
        EXPECT_EQ(length_of(fd_channel.receive(thread, std::chrono::milliseconds::max())), round);
        send_file(fd_channel.address(), (thread + 1) % kThreads, round + (thread + 1) / kThreads);
      }
    });
  }
  send_file(fd_channel.address(), 0, 0);
}

TEST(FdChannel, WaitsThroughSignals) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGUSR1, &action, nullptr);
  FdChannel fd_channel;
  const std::jthread sender([&, receiver = pthread_self()] {
    for (int i = 0; i < 20; i++, std::this_thread::sleep_for(1ms)) pthread_kill(receiver, SIGUSR1);
    send_file(fd_channel.address(), 1, 10);
  });
  EXPECT_EQ(length_of(fd_channel.receive(1, kAmple)), 10);
}

TEST(FdChannel, IsNotHeldUpBySilenceOrGarbage) {
  FdChannel fd_channel;
  std::vector<Descriptor> strangers;
  for (const char* bytes : {"", "x", "a good deal more than the length of a secret"}) {
    for (int i = 0; i < 40; i++) strangers.push_back(connect_raw(address_of(fd_channel), bytes));
  }
  send_file(fd_channel.address(), 1, 10);
  EXPECT_EQ(length_of(fd_channel.receive(1, kAmple)), 10);
}

TEST(FdChannel, DropsAWrongSecret) {
  FdChannel fd_channel;
  std::string forged = fd_channel.address();
  forged.back() = forged.back() == '0' ? '1' : '0';
  const int descriptors = count_own("fd");
  send_file(forged, 1, 10);
  EXPECT_FALSE(fd_channel.receive(1, 0ms));
  EXPECT_EQ(count_own("fd"), descriptors);
}

// More than any backlog holds, and far more than this user may have in flight.
TEST(FdChannel, WaitsForRoomWhenTheReceiverLags) {
  constexpr int kParcels = 5000;
  for (const bool few_files : {false, true}) {
    EXPECT_TRUE(Child([&] {
                  if (few_files) limit_open_files(100, 100);
                  if (few_files && geteuid() == 0) become_nobody();  // root has no such limit
                  FdChannel fd_channel;
                  auto sender = std::async(std::launch::async, [&] {
                    for (int i = 0; i < kParcels; i++) send_file(fd_channel.address(), i, i);
                  });
                  sender.wait_for(300ms);
                  int right = 0;
                  while (right < kParcels &&
                         length_of(fd_channel.receive(right, kAmple)) == right) {
                    right++;
                  }
                  return right == kParcels;
                }).succeeds())
        << "few files: " << few_files;
  }
}

TEST(FdChannel, DealsWithNoOtherUser) {
  if (geteuid() != 0) GTEST_SKIP() << "changing user takes root";
  FdChannel fd_channel;
  EXPECT_TRUE(Child([&] {
                become_nobody();
                // Past the sender's own check, and with the right secret.
                const Address address = address_of(fd_channel);
                std::string request(reinterpret_cast<const char*>(&address.secret), 16);
                wire::put_text(request, std::string(wire::kNumberBytes, '\0'));
                std::string_view unsent = request;
                send_all(connect_raw(address).get(), unsent, Deadline::max(), file_of(1).get());
                return unsent.empty() &&
                       testing::Value([&] { send_file(fd_channel.address(), 0, 1); },
                                      FailsWith(Cause::kPeer, "another user"));
              }).succeeds());
  EXPECT_FALSE(fd_channel.receive(0, 0ms));
}

}  // namespace
}  // namespace sundog::bootstrap
