#include <algorithm>
#include <functional>

#include "../../nvshmem/programs/harness.h"
#include "teams.h"
#include "traffic.h"

namespace stress {
namespace {

alignas(16) char global_buffer[kShmemBytes];

constexpr int kUntouched = 99;
constexpr std::size_t kWidestStride = 3;

// A team that is also an active set meets as one, now and then.
void synchronize(const Team& team, Dice& dice) {
  static long work[SHMEM_SYNC_SIZE];
  const int stride = team.size() > 1 ? team.members[1] - team.members[0] : 1;
  if (dice.one_in(2) && (stride == 1 || stride == 2)) {
    shmem_barrier(team.members[0], stride - 1, team.size(), work);
    return;
  }
  shmem_quiet();
  shmem_team_sync(team.shmem);
}

// What one call must do, in any type: the values are small and whole, so no order of sums rounds.
class Expectation {
 public:
  Expectation(const Team& team, Dice& dice) : team_(team), seed_(dice.bits()) {}

  int source(int rank, std::size_t i) const {
    return static_cast<int>(checks::mix(seed_ + rank, i) % 16);
  }

  // As far as the call writes.
  const std::vector<int>& dest() const { return dest_; }

  void append(int rank, std::size_t count, std::size_t start = 0, std::size_t dest_stride = 1,
              std::size_t source_stride = 1) {
    for (std::size_t i = start; i < start + count; i++) {
      dest_.push_back(source(rank, i * source_stride));
      dest_.insert(dest_.end(), dest_stride - 1, kUntouched);
    }
  }

  // Over the first `ranks` ranks, or all of them.
  void reduce(std::size_t count, int (*combine)(int, int), int ranks = -1) {
    dest_.assign(count, 0);
    for (int rank = 0; rank < (ranks < 0 ? team_.size() : ranks); rank++) {
      for (std::size_t i = 0; i < count; i++) dest_[i] = combine(dest_[i], source(rank, i));
    }
  }

 private:
  const Team& team_;
  std::uint64_t seed_;
  std::vector<int> dest_;
};

int sum_of(int a, int b) { return a + b; }
int max_of(int a, int b) { return std::max(a, b); }

template <class T>
class Trial {
 public:
  Trial(const Team& team, void* heap, Dice& dice)
      : team_(team),
        dice_(dice),
        want_(team, dice),
        dest_(place(heap, 0)),
        source_(place(heap, kShmemBytes / 2)) {}

  void run() {
    constexpr void (Trial::*kCalls[])() = {&Trial::broadcast, &Trial::collect, &Trial::alltoall,
                                           &Trial::reduce,    &Trial::reduce,  &Trial::transfer};
    (this->*kCalls[dice_.below(std::size(kCalls))])();
  }

 private:
  T* place(void* heap, std::size_t offset) {
    char* const buffer = dice_.one_in(2) ? global_buffer : static_cast<char*>(heap);
    return reinterpret_cast<T*>(buffer + offset) + dice_.below(4);
  }

  std::size_t draw_count(std::size_t parts) { return dice_.count(kMaxBytes / sizeof(T) / parts); }

  // One more element than the call may write shows an overrun.
  void check(const char* name, std::size_t source_count, const std::function<void()>& call) {
    const std::vector<int>& want = want_.dest();
    const int rank = team_.rank();
    std::fill_n(dest_, want.size() + 1, kUntouched);
    for (std::size_t i = 0; i < source_count; i++) source_[i] = want_.source(rank, i);
    dice_.maybe_delay(rank, team_.size());
    call();
    for (std::size_t i = 0; i <= want.size(); i++) {
      const int wanted = i < want.size() ? want[i] : kUntouched;
      if (dest_[i] == static_cast<T>(wanted)) continue;
      checks::fail(checks::text(name, " of width ", sizeof(T), ": element ", i, " of ", want.size(),
                                " is ", +dest_[i], ", not ", wanted));
    }
  }

  void broadcast() {
    const std::size_t count = draw_count(1);
    const int root = dice_.below(team_.size());
    if (dice_.one_in(3)) source_ = dest_;
    want_.append(root, count);
    check("broadcast", count, [&] { shmem_broadcast(team_.shmem, dest_, source_, count, root); });
  }

  void collect() {
    const bool is_fixed = dice_.one_in(2);
    std::vector<std::size_t> counts(team_.size(), draw_count(team_.size()));
    for (int rank = 0; rank < team_.size(); rank++) {
      if (!is_fixed) counts[rank] = dice_.below(counts[rank] + 1);
      want_.append(rank, counts[rank]);
    }
    const std::size_t count = counts[team_.rank()];
    check(is_fixed ? "fcollect" : "collect", count, [&] {
      is_fixed ? shmem_fcollect(team_.shmem, dest_, source_, count)
               : shmem_collect(team_.shmem, dest_, source_, count);
    });
  }

  void alltoall() {
    const bool is_strided = dice_.one_in(2);
    const int dst = is_strided ? 1 + dice_.below(kWidestStride) : 1;
    const int sst = is_strided ? 1 + dice_.below(kWidestStride) : 1;
    const std::size_t count = draw_count(kWidestStride * team_.size());
    for (int rank = 0; rank < team_.size(); rank++) {
      want_.append(rank, count, team_.rank() * count, dst, sst);
    }
    check(is_strided ? "alltoalls" : "alltoall", count * team_.size() * sst, [&] {
      is_strided ? shmem_alltoalls(team_.shmem, dest_, source_, dst, sst, count)
                 : shmem_alltoall(team_.shmem, dest_, source_, count);
    });
  }

  void reduce() {
    const std::size_t count = draw_count(1);
    const int kind = dice_.below(4);
    if (dice_.one_in(3)) source_ = dest_;
    want_.reduce(count, kind == 0 ? max_of : sum_of, kind < 2 ? -1 : team_.rank() + kind - 2);
    constexpr const char* kNames[] = {"max_reduce", "sum_reduce", "sum_exscan", "sum_inscan"};
    check(kNames[kind], count, [&] {
      if (kind == 0) shmem_max_reduce(team_.shmem, dest_, source_, count);
      if (kind == 1) shmem_sum_reduce(team_.shmem, dest_, source_, count);
      if (kind == 2) shmem_sum_exscan(team_.shmem, dest_, source_, count);
      if (kind == 3) shmem_sum_inscan(team_.shmem, dest_, source_, count);
    });
  }

  // Data moves some way round the team, on a context that counts in the team's ranks.
  void transfer() {
    const int kind = dice_.below(6);
    const int dst = kind >= 4 ? 1 + dice_.below(kWidestStride) : 1;
    const int sst = kind >= 4 ? 1 + dice_.below(kWidestStride) : 1;
    const std::size_t count = draw_count(std::max(dst, sst));
    const int distance = dice_.below(team_.size());
    const int to = (team_.rank() + distance) % team_.size();
    const int from = (team_.rank() + team_.size() - distance) % team_.size();
    want_.append(from, count, 0, dst, sst);
    constexpr const char* kNames[] = {"put", "get", "put_nbi", "get_nbi", "iput", "iget"};
    check(kNames[kind], count * sst, [&] {
      shmem_ctx_t context = SHMEM_CTX_INVALID;
      REQUIRE_EQ(shmem_team_create_ctx(team_.shmem, 0, &context), 0);
      synchronize(team_, dice_);
      if (kind == 0) shmem_put(context, dest_, source_, count, to);
      if (kind == 1) shmem_get(context, dest_, source_, count, from);
      if (kind == 2) shmem_put_nbi(context, dest_, source_, count, to);
      if (kind == 3) shmem_get_nbi(context, dest_, source_, count, from);
      if (kind == 4) shmem_iput(context, dest_, source_, dst, sst, count, to);
      if (kind == 5) shmem_iget(context, dest_, source_, dst, sst, count, from);
      shmem_ctx_destroy(context);  // which completes them
      synchronize(team_, dice_);
    });
  }

  const Team& team_;
  Dice& dice_;
  Expectation want_;
  T* dest_;
  T* source_;
};

}  // namespace

void shmem_traffic(const Team& team, void* heap, Dice& dice) {
  const int type = dice.below(4);
  if (type == 0) Trial<unsigned char>(team, heap, dice).run();
  if (type == 1) Trial<short>(team, heap, dice).run();
  if (type == 2) Trial<float>(team, heap, dice).run();
  if (type == 3) Trial<double>(team, heap, dice).run();
}

}  // namespace stress
