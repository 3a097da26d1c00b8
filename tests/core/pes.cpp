#include "pes.h"

#include <gtest/gtest.h>

#include "host/make_world.h"
#include "sundog/coll/channel.h"

namespace sundog::test {

void in_parallel(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  for (int index = 1; index < count; index++) threads.emplace_back(std::cref(body), index);
  body(0);
}

std::unique_ptr<World> join_world(const bootstrap::UniqueId& unique_id, int pe, int pes,
                                  coll::Algorithm algorithm) {
  World::Options options{.unique_id = unique_id, .pe = pe, .size = pes};
  options.settings.algorithm = algorithm;
  return host::make_world(std::move(options));
}

void run_pes(int pes, const std::function<void(World&)>& body, coll::Algorithm algorithm) {
  const bootstrap::UniqueId unique_id =
      pes > 1 ? bootstrap::open_rendezvous() : bootstrap::UniqueId();
  in_parallel(pes, [&](int pe) {
    const std::unique_ptr<World> world = join_world(unique_id, pe, pes, algorithm);
    try {
      body(*world);
    } catch (const std::exception& error) {
      if (world->monitor().status_table().declare({.message = error.what()})) {
        ADD_FAILURE() << "PE " << pe << " of " << pes << ": " << error.what();
      }
    }
  });
}

void fall_behind() { std::this_thread::sleep_for(std::chrono::microseconds(500)); }

void skip_to_flag(const coll::TeamView& team, std::uint32_t flag) {
  auto& clock = *reinterpret_cast<coll::Epochs*>(team.scratch + coll::scratch::kEpochs);
  const std::uint32_t epochs = flag - coll::Channel<arch::Cpu>::kFirstFlag;
  if ((epochs - clock.handshakes) % 2 != 0) throw std::logic_error("a skip must keep the mailbox");
  clock.handshakes = epochs;
}

}  // namespace sundog::test
