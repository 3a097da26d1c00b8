#include <gtest/gtest.h>
#include <sys/select.h>

#include <algorithm>
#include <barrier>
#include <future>

#include "bootstrap/socket.h"
#include "bootstrap/support.h"

namespace sundog::bootstrap {
namespace {

std::vector<Descriptor> open_sockets(int count) {
  std::vector<Descriptor> sockets(count);
  for (Descriptor& socket : sockets) socket = unix_socket(SOCK_STREAM);
  return sockets;
}

Descriptor open_a_file() { return Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)); }

TEST(FileLimit, LeavesTheProgramNumbersBelowItsOwnLimit) {
  for (const int limit : {32, 64, 129, FD_SETSIZE}) {
    const auto files_get_low_numbers = [&] {
      limit_open_files(limit, 2048);
      const std::vector<Descriptor> sockets = open_sockets(1500);
      std::array<Descriptor, 8> files;
      std::ranges::generate(files, open_a_file);
      return std::ranges::all_of(files, [&](auto& file) { return file && file.get() < limit; });
    };
    EXPECT_TRUE(Child(files_get_low_numbers).succeeds()) << limit;
  }
}

TEST(FileLimit, GivesSocketsEveryNumberBelowTheHardLimit) {
  EXPECT_TRUE(Child([] {
                limit_open_files(100, 300);
                std::vector<Descriptor> sockets;
                while (Descriptor socket = open_socket(AF_UNIX, SOCK_STREAM)) {
                  sockets.push_back(std::move(socket));
                }
                return errno == EMFILE && !open_a_file() && sockets.size() > 250;
              }).succeeds());
}

TEST(FileLimit, FailsNoThreadWhileOthersRaiseIt) {
  constexpr int kThreads = 4;
  const auto every_open_succeeds = [] {
    limit_open_files(64, 2048);
    std::barrier start(kThreads + 1);
    std::array<std::future<std::vector<Descriptor>>, kThreads> sockets;
    for (auto& each : sockets) {
      each = std::async(std::launch::async, [&] {
        start.arrive_and_wait();
        return open_sockets(150);
      });
    }
    start.arrive_and_wait();
    for (auto& each : sockets) {
      while (each.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        check_errno(open_a_file().get(), "open a file");
      }
    }
    return std::ranges::all_of(sockets, [](auto& each) { return each.get().size() == 150; });
  };
  for (int round = 0; round < 20; round++) ASSERT_TRUE(Child(every_open_succeeds).succeeds());
}

}  // namespace
}  // namespace sundog::bootstrap
