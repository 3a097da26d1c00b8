// Worlds whose PEs are threads of the test.
#pragma once

#include <functional>
#include <memory>

#include "core/world.h"

namespace sundog::test {

// Runs body(0) to body(count - 1) at once, and waits for them.
void in_parallel(int count, const std::function<void(int)>& body);

std::unique_ptr<World> join_world(const bootstrap::UniqueId& unique_id, int pe, int pes,
                                  coll::Algorithm algorithm = coll::Algorithm::kAuto);

// Runs `body` on each PE of a new world. An exception fails the test, and releases the other PEs.
void run_pes(int pes, const std::function<void(World&)>& body,
             coll::Algorithm algorithm = coll::Algorithm::kAuto);

// Long enough for the other PEs to get as far ahead as they can.
void fall_behind();

// Moves on the epochs of this PE's channel 0, as if the team had shaken hands until its last flag
// was `flag`. Every member does so, at the same point in its calls.
void skip_to_flag(const coll::TeamView& team, std::uint32_t flag);

}  // namespace sundog::test
