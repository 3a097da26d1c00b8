#include "runtime/host_caller.h"

#include "base/log.h"
#include "cuda/gpu.h"

namespace sundog::runtime {
namespace {

using rma::Access;
using shmem::Completion;

// Reads a variable that only the GPU can address.
struct GpuReader {
  Executor& gpu;

  std::uint64_t operator()(const void* variable, std::size_t width) const {
    return gpu.fetch({const_cast<void*>(variable), static_cast<std::uint8_t>(width), Access::kLoad},
                     {});
  }
};

}  // namespace

void HostCaller::fail_without_job() const {
  const std::string_view call = call_;
  const char* face = call.starts_with("nv") || call.starts_with("sundog") ? "nvshmem" : "shmem";
  fail(Cause::kUsage, "the library is not running; call this between {0}_init and {0}_finalize",
       face);
}

void HostCaller::explain(int team, const Refusal& refusal) const {
  if (job_->teams().rank_in(team) <= 0) warn(refusal.what());
}

void HostCaller::end_with(const std::exception& error) const noexcept {
  end_with_error(job_ != nullptr ? &job_->world() : nullptr, call_, error);
}

void HostCaller::warn(std::string_view reason) const {
  const std::string speaker = job_ != nullptr ? fmt::format("PE {}: ", job_->world().pe()) : "";
  say(fmt::format("{}{}: {}", speaker, call_, reason));
}

// Null if this thread does the work. Where CUDA is not in use, it stands in for the null stream.
inline Executor* HostCaller::gpu() const {
  Executor* executor = job_->world().executor();
  if (executor == nullptr && stream_ && (*stream_ != nullptr || cuda::has_context())) {
    fail(Cause::kUsage,
         "the symmetric heap is not on a GPU, so a stream cannot use it; call cudaSetDevice before "
         "the first nvshmem_malloc, and allocate before using a stream");
  }
  return executor;
}

inline char* HostCaller::remote(Access access, const void* address, std::size_t bytes,
                                int pe) const {
  rma::check_pe(job_->world().cpu(), pe, job_->world().size());
  return job_->segment_of(address, bytes, access).on(pe, address);
}

char* HostCaller::remote(Access access, const void* address, const rma::Strides& strides,
                         std::ptrdiff_t stride, int pe) const {
  const std::ptrdiff_t start = strides.start(stride);
  return remote(access, static_cast<const char*>(address) + start, strides.span(stride), pe) -
         start;
}

// This PE's end of a transfer may be anywhere, but in the heap it must stay within its block.
template <class T>
T* HostCaller::own(T* address, std::size_t bytes) const {
  job_->check_extent(address, bytes);
  return address;
}

template <class T>
T* HostCaller::own(T* address, const rma::Strides& strides, std::ptrdiff_t stride) const {
  own(static_cast<const char*>(address) + strides.start(stride), strides.span(stride));
  return address;
}

inline rma::Atomic HostCaller::remote(rma::Atomic atomic, int pe) const {
  char* const word = remote(atomic.access, atomic.word, atomic.width, pe);
  rma::check_alignment(job_->world().cpu(), atomic.word, atomic.width);
  atomic.word = word;
  return atomic;
}

inline void HostCaller::copy(void* dest, const void* source, std::size_t bytes,
                             Completion when) const {
  Executor* executor = gpu();
  if (executor == nullptr) return rma::transfer(job_->world().cpu(), dest, source, bytes);
  executor->copy(dest, source, bytes, stream_);
  if (!stream_ && when == shmem::kOnReturn) executor->quiet();
}

void HostCaller::copy(void* dest, const void* source, const rma::Strides& strides) const {
  Executor* executor = gpu();
  if (executor == nullptr) return rma::transfer_strided(job_->world().cpu(), dest, source, strides);
  executor->copy(dest, source, strides, stream_);
  if (!stream_) executor->quiet();
}

int HostCaller::split(int parent, std::initializer_list<int*> results,
                      const std::function<void(Teams&)>& make) const noexcept {
  return request(parent, 1, [&](Job& job) {
    for (int* result : results) {
      if (result == nullptr)
        fail(Cause::kArgument, "the new team's address is null; pass that of a handle");
      *result = shmem::kInvalidTeam;
    }
    if (parent == shmem::kInvalidTeam) return 1;
    make(job.teams());
    return 0;
  });
}

// An empty transfer does nothing, and its addresses may be anything.

void HostCaller::put(void* dest, const void* source, std::size_t bytes, int pe,
                     Completion when) const noexcept {
  quickly([&](Job& /*job*/) {
    if (bytes != 0) copy(remote(Access::kStore, dest, bytes, pe), own(source, bytes), bytes, when);
  });
}

void HostCaller::get(void* dest, const void* source, std::size_t bytes, int pe,
                     Completion when) const noexcept {
  quickly([&](Job& /*job*/) {
    if (bytes != 0) copy(own(dest, bytes), remote(Access::kLoad, source, bytes, pe), bytes, when);
  });
}

void HostCaller::put_strided(void* dest, const void* source, const rma::Strides& strides,
                             int pe) const noexcept {
  quickly([&](Job& /*job*/) {
    if (!strides.is_empty())
      copy(remote(Access::kStore, dest, strides, strides.dest, pe),
           own(source, strides, strides.source), strides);
  });
}

void HostCaller::get_strided(void* dest, const void* source, const rma::Strides& strides,
                             int pe) const noexcept {
  quickly([&](Job& /*job*/) {
    if (!strides.is_empty())
      copy(own(dest, strides, strides.dest),
           remote(Access::kLoad, source, strides, strides.source, pe), strides);
  });
}

void HostCaller::put_signal(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                            std::uint64_t value, int op, int pe, Completion when) const noexcept {
  quickly([&](Job& job) {
    const arch::Cpu& cpu = job.world().cpu();
    const rma::Atomic signal = remote(rma::signal_of(cpu, word, value, op), pe);
    if (bytes != 0) copy(remote(Access::kStore, dest, bytes, pe), own(source, bytes), bytes, when);
    Executor* executor = gpu();
    executor != nullptr ? executor->post(signal, stream_) : rma::release_signal(cpu, signal);
  });
}

void HostCaller::post_slowly(const rma::Atomic& atomic, int pe) const noexcept {
  quickly([&](Job& job) {
    if (Executor* executor = gpu()) return executor->post(remote(atomic, pe), stream_);
    rma::perform(job.world().cpu(), remote(atomic, pe));
  });
}

std::uint64_t HostCaller::fetch_slowly(const rma::Atomic& atomic, int pe) const noexcept {
  return quickly([&](Job& job) {
    if (Executor* executor = gpu()) return executor->fetch(remote(atomic, pe), stream_);
    return rma::perform(job.world().cpu(), remote(atomic, pe));
  });
}

// On a CPU a release costs next to nothing, so a bare signal has one too.
void HostCaller::signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const noexcept {
  put_signal(nullptr, nullptr, 0, word, value, op, pe, shmem::kOnQuiet);
}

std::uint64_t HostCaller::test(const rma::Condition& condition, rma::Quorum quorum,
                               std::size_t* indices) const noexcept {
  return quickly([&](Job& job) {
    const arch::Cpu& cpu = job.world().cpu();
    rma::check_comparison(cpu, condition.comparison);
    if (Executor* executor = gpu())
      return rma::test(cpu, GpuReader{*executor}, condition, quorum, indices);
    const std::size_t result =
        rma::test(cpu, rma::AcquiringReader{cpu.scope}, condition, quorum, indices);
    if (result == rma::nothing(quorum)) cpu.give_way();
    return result;
  });
}

std::uint64_t HostCaller::wait(const rma::Condition& condition, rma::Quorum quorum,
                               std::size_t* indices) const noexcept {
  return quickly([&](Job& job) -> std::uint64_t {
    const arch::Cpu& cpu = job.world().cpu();
    rma::check_comparison(cpu, condition.comparison);
    note({call_, 0, condition});
    Executor* executor = gpu();
    if (executor == nullptr)
      return rma::wait(cpu, rma::AcquiringReader{cpu.scope}, condition, quorum, indices);
    if (!stream_) return rma::wait(cpu, GpuReader{*executor}, condition, quorum, indices);
    executor->hold(condition, *stream_);
    return 0;
  });
}

// The GPU's work is in order already, as it is all in one stream.
void HostCaller::fence() const noexcept {
  quickly([](Job& /*job*/) { arch::fence_release(arch::Cpu::scope); });
}

// A stream's work is complete before the next begins, so there it has nothing to do.
void HostCaller::quiet() const noexcept {
  quickly([&](Job& /*job*/) {
    if (Executor* executor = gpu(); executor != nullptr && !stream_) executor->quiet();
    arch::fence_full(arch::Cpu::scope);
  });
}

void HostCaller::collective(int handle, coll::Call call) const noexcept {
  quickly([&](Job& job) {
    note({call_, handle});
    const Team& team = job.teams().at(handle);
    if (handle == shmem::kWorld) job.settle(false);
    coll::check_root(job.world().cpu(), team.view(), call);
    const void* const dest = call.dest.address;
    call.locate(team.view(), [&](const void* address, std::size_t bytes) {
      return job.segment_of(address, bytes, address == dest ? Access::kStore : Access::kLoad);
    });

    Executor* executor = gpu();
    if (executor == nullptr) {
      team.run(call);
      return;
    }
    if (!stream_) {
      executor->quiet();
      executor->await_default_stream();
      team.compare(call);
      if (!call.moves_data()) return;
    }
    team.gpu()->run(call, stream_);
  });
}

void* HostCaller::allocate(std::size_t bytes, std::size_t alignment) const noexcept {
  if (bytes == 0) return quickly([](Job& /*job*/) { return nullptr; });
  quiet();
  return request(shmem::kWorld, nullptr,
                 [&](Job& job) { return job.heap().allocate(bytes, alignment); });
}

void* HostCaller::allocate_zeroed(std::size_t count, std::size_t width) const noexcept {
  const std::size_t bytes = rma::bytes_of(count, width);
  if (bytes == 0) return allocate(0);
  quiet();
  return request(shmem::kWorld, nullptr,
                 [&](Job& job) { return job.heap().allocate_zeroed(bytes); });
}

void* HostCaller::reallocate(void* block, std::size_t bytes) const noexcept {
  if (block == nullptr) return allocate(bytes);
  if (bytes != 0) {
    return request(shmem::kWorld, nullptr,
                   [&](Job& job) { return job.heap().reallocate(block, bytes); });
  }
  release(block);
  return nullptr;
}

void HostCaller::release(void* block) const noexcept {
  if (block == nullptr) return;
  quiet();
  with_job([&](Job& job) { job.heap().release(block); });
}

void* HostCaller::pointer(const void* address, int pe) const noexcept {
  return quickly([&](Job& job) -> void* {
    const rma::SegmentView* segment = job.find_segment(address, 1);
    if (segment == nullptr || pe < 0 || pe >= job.world().size()) return nullptr;
    return pe == job.world().pe() ? const_cast<void*>(address) : segment->on(pe, address);
  });
}

int HostCaller::my_pe() const noexcept {
  return quickly([](Job& job) { return job.world().pe(); });
}

int HostCaller::n_pes() const noexcept {
  return quickly([](Job& job) { return job.world().size(); });
}

int HostCaller::team_my_pe(int team) const noexcept {
  return quickly([&](Job& job) { return job.teams().rank_in(team); });
}

int HostCaller::team_n_pes(int team) const noexcept {
  return quickly([&](Job& job) { return job.teams().size_of(team); });
}

int HostCaller::translate(int from, int rank, int to) const noexcept {
  return quickly([&](Job& job) { return job.teams().translate(from, rank, to); });
}

void HostCaller::global_exit(int status) const noexcept {
  end_job(quickly([](Job& job) -> World& { return job.world(); }), status);
}

}  // namespace sundog::runtime
