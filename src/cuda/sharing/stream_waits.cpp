#include "cuda/sharing/stream_waits.h"

#include <sys/mman.h>

#include <set>

#include "base/per_process.h"

namespace sundog::cuda {
namespace {

constexpr int kWordsInAPage = 512;
constexpr std::size_t kPageBytes = kWordsInAPage * sizeof(WaitWord);
constexpr auto kScope = arch::Scope::kSystem;

// As the host and the GPU address it.
using MappedPage = std::pair<WaitWord*, WaitWord*>;

MappedPage map_page(const Descriptor& file) {
  void* start = mmap(nullptr, kPageBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) fail_errno("map shared memory");
  CUdeviceptr on_gpu = 0;
  check(driver().cuMemHostRegister(start, kPageBytes, CU_MEMHOSTREGISTER_DEVICEMAP),
        "map host memory for the GPU");
  check(driver().cuMemHostGetDevicePointer(&on_gpu, start, 0), "map host memory for the GPU");
  return {static_cast<WaitWord*>(start), reinterpret_cast<WaitWord*>(host_pointer(on_gpu))};
}

Descriptor make_page() {
  Descriptor file(check_errno(memfd_create("sundog-waits", MFD_CLOEXEC), "create shared memory"));
  check_errno(ftruncate(file.get(), kPageBytes), "create shared memory");
  return file;
}

}  // namespace

// To unpin host memory waits for every kernel. So a PhysicalGpu has one page of words for all its
// worlds, and keeps each peer's once it has mapped it.
struct StreamWaits::Pages {
  static Pages& of(const PhysicalGpu& gpu) {
    struct All {
      std::mutex mutex;
      std::map<const PhysicalGpu*, Pages> by_gpu;
    };
    const std::lock_guard lock(per_process<All>().mutex);
    return per_process<All>().by_gpu[&gpu];
  }

  const Descriptor file = make_page();
  const MappedPage own = map_page(file);
  std::mutex mutex;
  std::map<std::uint64_t, WaitWord*> on_gpu;  // by PhysicalGpu::id()
  std::set<int> taken;
};

StreamWaits::StreamWaits(const Device& device, Team& team)
    : device_(device),
      pages_(Pages::of(device.physical())),
      pages_by_slot_(team.size(), pages_.own.second) {
  const std::vector<std::uint64_t> ids = team.allgather(device.physical().id());
  team.exchange_descriptors([&](int /*to*/) -> const Descriptor& { return pages_.file; },
                            [&](int from, const Descriptor& file) {
                              if (ids[from] == ids[team.rank()]) return;
                              const std::lock_guard lock(pages_.mutex);
                              WaitWord*& page = pages_.on_gpu[ids[from]];
                              if (page == nullptr) page = map_page(file).second;
                              pages_by_slot_[from] = page;
                            });
  const std::size_t bytes = std::span(pages_by_slot_).size_bytes();
  pages_on_gpu_ = device.physical().allocate(bytes);
  check(driver().cuMemcpyAsync(device_pointer(pages_on_gpu_.get()),
                               device_pointer(pages_by_slot_.data()), bytes, device.stream().get()),
        "copy a team to the GPU");
  device.stream().synchronize();
}

WaitWord& StreamWaits::word_at(int index) const { return pages_.own.first[index]; }

std::shared_ptr<const int> StreamWaits::take_word() {
  const std::scoped_lock lock(mutex_, pages_.mutex);
  int index = 0;
  while (!pages_.taken.insert(index).second) index++;
  if (index == kWordsInAPage) {
    pages_.taken.erase(index);
    return nullptr;
  }
  arch::store_relaxed(&word_at(index).ticket, 0U, kScope);
  arch::store_relaxed(&word_at(index).is_suspended, 0U, kScope);
  return {&words_.try_emplace(index).first->first, [this, index](const int* /*word*/) {
            const std::scoped_lock return_lock(mutex_, pages_.mutex);
            words_.erase(index);
            pages_.taken.erase(index);
          }};
}

void StreamWaits::enqueue_wait(int word, CUstream stream) const {
  CUstreamBatchMemOpParams step{};
  step.waitValue.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32;
  step.waitValue.address = device_pointer(&pages_.own.second[word].ticket);
  step.waitValue.value = 0;
  step.waitValue.flags = CU_STREAM_WAIT_VALUE_EQ;
  check(driver().cuStreamBatchMemOp(stream, 1, &step, 0), "queue a wait on the stream");
}

void StreamWaits::sample(std::vector<GpuMonitor::Waiting>& waits) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  for (auto& [index, sighting] : words_) {
    WaitWord& word = word_at(index);
    arch::store_relaxed<std::uint32_t>(&word.is_suspended, now < suspended_until_, kScope);
    const std::uint32_t ticket = arch::load_relaxed(&word.ticket, kScope);
    if (ticket != sighting.ticket) sighting = {ticket, now};
    if (ticket == 0 || sighting.first == now) continue;
    waits.push_back({Waiter::kStream,
                     device_.status_page().name_at(arch::load_relaxed(&word.call, kScope)),
                     static_cast<int>(arch::load_relaxed(&word.pe, kScope)), sighting.first, now,
                     device_.status_page().call_of(arch::load_relaxed(&word.launch, kScope))});
  }
}

// A program whose streams keep blocking each other is better off with waiting threads. A peer may
// also just have been slow, so the streams get another try, each time after twice as long.
void StreamWaits::release_all(bool may_block_peers) noexcept {
  constexpr int kExcused = 2;
  const std::lock_guard lock(mutex_);
  for (const auto& [index, sighting] : words_) {
    arch::store_relaxed(&word_at(index).ticket, 0U, kScope);
  }
  if (may_block_peers && ++suspicions_ > kExcused) {
    suspended_until_ = Clock::now() + std::chrono::seconds(1 << std::min(suspicions_, 7));
  }
}

}  // namespace sundog::cuda
