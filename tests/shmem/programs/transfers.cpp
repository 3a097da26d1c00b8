// Every put and get, on shapes drawn at random.
#include <array>
#include <cstring>
#include <string>

#include "harness.h"

namespace checks {
namespace {

// Transfers begin in the middle of this, so that they may run either way and show an overrun.
using Window = std::array<unsigned char, 4096>;
constexpr std::size_t kMiddle = sizeof(Window) / 2;

Window pattern(std::uint64_t seed, int rank) {
  Window window;
  for (std::size_t i = 0; i < window.size(); i += 8) {
    const std::uint64_t word = mix(seed + rank, i);
    std::memcpy(&window[i], &word, 8);
  }
  return window;
}

// In elements.
struct Shape {
  std::ptrdiff_t dest_stride;
  std::ptrdiff_t source_stride;
  std::size_t block;
  std::size_t count;
};

Shape contiguous() { return {1, 1, 1, draw(100)}; }

Shape strided(std::size_t block) {
  const auto stride = [&] {
    return static_cast<std::ptrdiff_t>(block + draw(4)) * (draw(4) ? 1 : -1);
  };
  return {stride(), stride(), block, draw(14)};
}

// One transfer by every PE with its neighbour. Making it fills the buffers.
class Transfer {
 public:
  Transfer(const Route& route, std::size_t width)
      : route_(route), width_(static_cast<std::ptrdiff_t>(width)) {
    std::memcpy(buffer(side_), pattern(0, 0).data(), sizeof(Window));
    std::memcpy(buffer(side_ + 1), pattern(seed_, route.rank()).data(), sizeof(Window));
    shmem_barrier_all();
  }

  void* dest() const { return buffer(side_) + kMiddle; }
  const void* source() const { return buffer(side_ + 1) + kMiddle; }

  void expect(const Shape& shape, int sender) const {
    Window expected = pattern(0, 0);
    const Window sent = pattern(seed_, sender);
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(shape.count); i++) {
      std::memcpy(&expected[kMiddle + i * shape.dest_stride * width_],
                  &sent[kMiddle + i * shape.source_stride * width_], shape.block * width_);
    }
    REQUIRE(std::memcmp(buffer(side_), expected.data(), expected.size()) == 0);
  }

  void finish(const Shape& shape, bool is_put) const {
    if (route_.context != SHMEM_CTX_INVALID) shmem_ctx_quiet(route_.context);
    shmem_barrier_all();
    expect(shape, is_put ? route_.previous() : route_.next());
  }

 private:
  const Route& route_;
  std::ptrdiff_t width_;
  std::size_t side_ = draw(2);
  std::uint64_t seed_ = 1 + draw(1 << 30);
};

void check_contiguous(const Route& route, const std::string& unit, std::size_t width) {
  static std::uint64_t signal;
  for (const char* more : {"", "_nbi"}) {
    for (const bool is_put : {true, false}) {
      const Transfer trial(route, width);
      const Shape shape = contiguous();
      route.call(((is_put ? "_put" : "_get") + unit).c_str(), more, trial.dest(), trial.source(),
                 shape.count, route.next());
      trial.finish(shape, is_put);
    }

    // No barrier follows: the signal alone must deliver the data.
    signal = 1000;
    const Transfer trial(route, width);
    const Shape shape = contiguous();
    const bool adds = draw(2);
    route.call(("_put" + unit + "_signal").c_str(), more, trial.dest(), trial.source(), shape.count,
               &signal, std::uint64_t{7}, adds ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET, route.next());
    REQUIRE(CALL(shmem_signal_wait_until)(&signal, SHMEM_CMP_NE, 1000) == (adds ? 1007 : 7));
    trial.expect(shape, route.previous());
    shmem_sync_all();
  }
}

void check_strided(const Route& route, const char* unit, std::size_t width) {
  for (const bool is_put : {true, false}) {
    const Transfer single(route, width);
    Shape shape = strided(1);
    route.call(is_put ? "_iput" : "_iget", unit, single.dest(), single.source(), shape.dest_stride,
               shape.source_stride, shape.count, route.next());
    single.finish(shape, is_put);

    const Transfer blocks(route, width);
    shape = strided(2 + draw(4));
    route.call(is_put ? "_ibput" : "_ibget", unit, blocks.dest(), blocks.source(),
               shape.dest_stride, shape.source_stride, shape.block, shape.count, route.next());
    blocks.finish(shape, is_put);
  }
}

template <class T>
void check_typed(const Route& route) {
  check_contiguous(route, "", sizeof(T));
  check_strided(route, "", sizeof(T));

  static T cells[3];
  const auto value_of = [](int rank) { return static_cast<T>(-100 + rank) / 3; };
  cells[0] = cells[1] = cells[2] = 1;
  shmem_barrier_all();
  route.call("_p", "", &cells[1], static_cast<T>(value_of(route.rank())), route.next());
  shmem_barrier_all();
  REQUIRE(cells[0] == 1 && cells[1] == value_of(route.previous()) && cells[2] == 1);
  REQUIRE(route.call<T>("_g", "", &cells[1], route.next()) == value_of(route.rank()));
  shmem_barrier_all();
}

void check_sized(const Route& route) {
  check_contiguous(route, "mem", 1);
  for (const std::size_t bits : {8, 16, 32, 64, 128}) {
    check_contiguous(route, std::to_string(bits), bits / 8);
    check_strided(route, std::to_string(bits).c_str(), bits / 8);
  }
}

CASE(transfers) {
#define CHECK_ROUTES(name, T, check) on_each_route(#name, check<T>);
  SUNDOG_SHMEM_RMA_TYPES(CHECK_ROUTES, CHECK_ROUTES, check_typed)
  on_each_route("", check_sized);
}

// Each fence must keep a round's data ahead of its flag, and each flag is awaited before reuse.
CASE(ordering) {
  static long data[301];
  static long flags[2];
  const int next = (me() + 1) % pes();
  const int previous = (me() + pes() - 1) % pes();
  const std::array<void (*)(), 11> orders{[] {
                                            CALL(shmem_fence)
                                            ();
                                          },
                                          [] {
                                            CALL(shmem_quiet)
                                            ();
                                          },
                                          [] {
                                            CALL(shmem_ctx_fence)
                                            (SHMEM_CTX_DEFAULT);
                                          },
                                          [] {
                                            CALL(shmem_ctx_quiet)
                                            (SHMEM_CTX_DEFAULT);
                                          },
                                          [] {
                                            CALL(shmem_barrier_all)
                                            ();
                                          },
                                          [] {
                                            CALL(shmem_set_cache_inv)
                                            (), shmem_fence();
                                          },
                                          [] {
                                            CALL(shmem_clear_cache_inv)
                                            (), shmem_fence();
                                          },
                                          [] {
                                            CALL(shmem_udcflush)
                                            (), shmem_fence();
                                          },
                                          [] {
                                            CALL(shmem_set_cache_line_inv)
                                            (data), shmem_fence();
                                          },
                                          [] {
                                            CALL(shmem_clear_cache_line_inv)
                                            (data), shmem_fence();
                                          },
                                          [] {
                                            CALL(shmem_udcflush_line)
                                            (data), shmem_fence();
                                          }};
  for (long round = 1; round <= 110; round++) {
    for (long& cell : data) shmem_long_p(&cell, round * pes() + me(), next);
    orders[round % orders.size()]();
    shmem_long_atomic_set(&flags[0], round, next);
    shmem_long_wait_until(&flags[0], SHMEM_CMP_EQ, round);
    for (const long cell : data) REQUIRE(cell == round * pes() + previous);
    shmem_long_atomic_set(&flags[1], round, previous);
    shmem_long_wait_until(&flags[1], SHMEM_CMP_GE, round);
  }
}

}  // namespace
}  // namespace checks
