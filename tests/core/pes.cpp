#include "pes.h"

#include <gtest/gtest.h>

#include "runtime/start.h"
#include "sundog/coll/lane.h"

namespace sundog::test {

void in_parallel(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  for (int index = 1; index < count; index++) threads.emplace_back(std::cref(body), index);
  body(0);
}

std::unique_ptr<World> join_world(const boot::Ticket& ticket, int pe, int pes,
                                  coll::Algorithm algorithm) {
  World::Options options{.ticket = ticket, .pe = pe, .size = pes};
  options.settings.algorithm = algorithm;
  return runtime::make_world(std::move(options));
}

void run_pes(int pes, const std::function<void(World&)>& body, coll::Algorithm algorithm) {
  const boot::Ticket ticket = pes > 1 ? boot::open_rendezvous() : boot::Ticket();
  in_parallel(pes, [&](int pe) {
    const std::unique_ptr<World> world = join_world(ticket, pe, pes, algorithm);
    try {
      body(*world);
    } catch (const std::exception& error) {
      if (world->health().declare({.message = error.what()})) {
        ADD_FAILURE() << "PE " << pe << " of " << pes << ": " << error.what();
      }
    }
  });
}

void fall_behind() { std::this_thread::sleep_for(std::chrono::microseconds(500)); }

void skip_to_flag(const coll::TeamView& team, std::uint32_t flag) {
  auto& clock = *reinterpret_cast<coll::Clock*>(team.scratch + coll::scratch::kClocks);
  const std::uint32_t epochs = flag - coll::Lane<arch::Cpu>::kFirstFlag;
  if ((epochs - clock.epochs) % 2 != 0) throw std::logic_error("a skip must keep the mailbox");
  clock.epochs = epochs;
}

}  // namespace sundog::test
