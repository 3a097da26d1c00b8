// What comparing signatures costs an allreduce on CPUs. It calls the core, below the faces.
// usage: cmake --build build --target check_cost && sundog run -n 2 build/bench/check_cost
#include "check_cost.h"

#include <cstdlib>

#include "core/heap.h"
#include "host/make_world.h"
#include "shmem/job.h"
#include "sundog/coll/run.h"

using namespace sundog;

int main() try {
  constexpr std::size_t kMaxCount = 1 << 20;
  const auto world =
      host::make_world(shmem::join(*bootstrap::find_launcher(), Settings::from_environment()));
  Heap heap(world->team(), world->host_memory(), {});
  auto* source = static_cast<float*>(heap.allocate(2 * kMaxCount * sizeof(float)));
  float* dest = source + kMaxCount;
  std::fill_n(source, kMaxCount, 1);

  for (const std::size_t count : {std::size_t{2}, std::size_t{1024}, kMaxCount}) {
    const coll::Call call{coll::Kind::kAllreduce,
                          count,
                          {arch::Type::kFloat, arch::Op::kSum},
                          coll::Buffer::symmetric(heap.view(), world->team().view().slot, dest),
                          coll::Buffer::symmetric(heap.view(), world->team().view().slot, source)};
    const int calls = count == kMaxCount ? 40 : 20'000;
    const auto batch = [&](auto group) {
      return [&, group] {
        dest[count - 1] = 0;
        for (int i = 0; i < calls; i++) {
          // As in a program, the compiler must not know that each call is like the last.
          const coll::Call* volatile next = &call;
          const coll::TeamView& team = world->team().view();
          coll::select(*next, team, group.kPacketTraffic).algorithm == coll::Algorithm::kPackets
              ? coll::run_packets(group, team, *next, next->reduction)
              : coll::run_direct(group, team, *next, next->reduction, {});
        }
        if (dest[count - 1] != static_cast<float>(world->size())) std::abort();
      };
    };
    compare("host_allreduce", count * sizeof(float), calls, world->pe() == 0, batch(world->cpu()),
            batch(Unchecked<arch::Cpu>{world->cpu()}));
  }
  world->team().synchronize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
