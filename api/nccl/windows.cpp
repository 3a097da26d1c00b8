#include "api/nccl/windows.h"

#include <algorithm>
#include <climits>
#include <numeric>

#include "base/error.h"

namespace sundog::nccl {
namespace {

struct AllWindows {
  std::mutex mutex;
  std::map<ncclWindow_t, Windows::Entry> entries;
  std::uintptr_t last_handle = 0;  // where there is no GPU, and so no descriptor
};

AllWindows& all_windows() {
  static auto* const instance = new AllWindows;  // outlives exit handlers
  return *instance;
}

[[noreturn]] void refuse_handle(ncclWindow_t handle) {
  fail(Cause::kArgument,
       "{} is not a registration of this communicator; pass a window whose registration is "
       "complete, and end each once",
       static_cast<void*>(handle));
}

}  // namespace

ncclTeam lsa_team_of(const World& world) {
  const Domains& domains = world.mapping_domains();
  int size = world.size();
  for (int rank = 1; rank < world.size(); rank++) {
    if (domains.domain_of(rank) != domains.domain_of(rank - 1)) size = std::gcd(size, rank);
  }
  return {size, world.pe() % size, 1};
}

LsaMapping lsa_mapping_of(const World& world, const Window& window) {
  return {window.mapped(world.pe() - lsa_team_of(world).rank),
          static_cast<std::uint32_t>(window.segment()->stride() / Gpu::kWindowStride)};
}

Windows::~Windows() {
  std::vector<Entry> own;  // which are freed outside the lock
  const std::lock_guard lock(all_windows().mutex);
  std::erase_if(all_windows().entries, [&](const auto& pair) {
    if (pair.second.owner == this) own.push_back(pair.second);
    return pair.second.owner == this;
  });
}

char* Windows::allocate(std::size_t bytes) {
  if (memory_ == nullptr) {
    memory_ = cuda::allocate_shareable(context_, Segment::kGranule);
    allocator_.extend(Segment::kGranule, /*seam=*/false);
  }
  if (const auto offset = allocator_.allocate(bytes, Allocator::kGrain))
    return memory_.get() + *offset;
  fail(Cause::kUsage, "the communicator has too many windows; deregister some");
}

void Windows::write(void* on_gpu, const void* value, std::size_t bytes) const {
  Gpu& gpu = *communicator_.world().gpu();
  cuda::beside_captures(context_, [&] {
    gpu.copy(on_gpu, value, bytes, {});
    gpu.quiet();
  });
}

Windows::Reservation Windows::reserve() {
  const World& world = communicator_.world();
  const std::lock_guard own_lock(mutex_);
  release_unopened();
  char* const descriptor = context_ != nullptr
                               ? allocate(sizeof(ncclWindow_vidmem) + world.size() * sizeof(int))
                               : nullptr;
  const std::lock_guard lock(all_windows().mutex);
  auto* const handle = descriptor != nullptr
                           ? reinterpret_cast<ncclWindow_t>(descriptor)
                           : reinterpret_cast<ncclWindow_t>(++all_windows().last_handle);
  Reservation reservation(handle, [](ncclWindow_t /*left for release_unopened*/) {});
  all_windows().entries.emplace(handle, Entry{this, lsa_team_of(world), world.pe(), reservation});
  return reservation;
}

void Windows::release_unopened() {
  const std::lock_guard lock(all_windows().mutex);
  std::erase_if(all_windows().entries, [&](const auto& pair) {
    const auto& [handle, entry] = pair;
    if (entry.owner != this || entry.window != nullptr || !entry.reservation.expired())
      return false;
    if (context_ != nullptr) allocator_.release(reinterpret_cast<char*>(handle) - memory_.get());
    return true;
  });
}

void Windows::open(ncclWindow_t handle, void* buffer, std::size_t bytes, bool is_for_collectives) {
  const auto window = std::make_shared<const Window>(communicator_.world(), buffer, bytes);
  if (window->segment() != nullptr) describe(handle, *window);
  if (is_for_collectives) communicator_.use_in_collectives(window);
  const std::lock_guard lock(all_windows().mutex);
  all_windows().entries.at(handle).window = window;
}

void Windows::open_resources(ncclWindow_t handle, std::size_t bytes) {
  const std::size_t granules = arch::round_up(std::max<std::size_t>(bytes, 1), Segment::kGranule);
  const GpuBuffer memory = cuda::allocate_shareable(context_, granules);
  communicator_.world().gpu()->gpu_memory().zero(memory.get(), granules);
  open(handle, memory.get(), granules, /*is_for_collectives=*/false);
  const std::lock_guard lock(all_windows().mutex);
  all_windows().entries.at(handle).resources = memory;
}

void Windows::describe(ncclWindow_t handle, const Window& window) {
  const World& world = communicator_.world();
  const ncclTeam team = lsa_team_of(world);
  const int first = world.pe() - team.rank;
  const auto [base, stride] = lsa_mapping_of(world, window);
  std::vector<int> slots(world.size(), INT_MIN);
  for (int i = 0; i < team.nRanks; i++) slots[first + i] = static_cast<int>(i * stride);

  const ncclWindow_vidmem descriptor{
      nullptr, base, team.rank, world.pe(), stride, {}, reinterpret_cast<const int*>(handle + 1)};
  write(handle, &descriptor, sizeof descriptor);
  write(handle + 1, slots.data(), slots.size() * sizeof(int));
  const std::lock_guard lock(mutex_);
  list(nullptr, {arch::address_of(window.buffer()), window.bytes_on(world.pe()), handle});
}

// Kernels may be searching the tables, so an entry never moves.
void Windows::list(ncclWindow_t replaced, const ncclDevCommWindowEntry& entry) {
  const ncclDevCommWindowTable empty{};
  const std::size_t each = std::size(empty.entries);
  const std::size_t index = std::ranges::find(listed_, replaced) - listed_.begin();
  if (index == listed_.size()) {
    if (entry.window == nullptr) return;
    auto* const added = reinterpret_cast<ncclDevCommWindowTable*>(allocate(sizeof empty));
    write(added, &empty, sizeof empty);
    if (!tables_.empty()) write(&tables_.back()->next, &added, sizeof(void*));
    tables_.push_back(added);
    listed_.resize(listed_.size() + each);
  }
  write(&tables_[index / each]->entries[index % each], &entry, sizeof entry);
  listed_[index] = entry.window;
}

void Windows::close(ncclWindow_t handle) {
  find(handle);
  std::unique_lock lock(all_windows().mutex);
  const auto closed = all_windows().entries.extract(handle);
  lock.unlock();

  communicator_.stop_using(closed.mapped().window);
  if (context_ == nullptr) return;
  const std::lock_guard own_lock(mutex_);
  list(handle, {});
  allocator_.release(reinterpret_cast<char*>(handle) - memory_.get());
}

Windows::Entry Windows::find_any(ncclWindow_t handle) {
  const std::lock_guard lock(all_windows().mutex);
  const auto found = all_windows().entries.find(handle);
  if (found == all_windows().entries.end() || found->second.window == nullptr)
    refuse_handle(handle);
  return found->second;
}

std::shared_ptr<const Window> Windows::find(ncclWindow_t handle) const {
  const Entry entry = find_any(handle);
  if (entry.owner != this) refuse_handle(handle);
  return entry.window;
}

std::size_t Windows::resource_bytes() const {
  std::size_t bytes = 0;
  const std::lock_guard lock(all_windows().mutex);
  for (const auto& [handle, entry] : all_windows().entries) {
    if (entry.owner == this && entry.resources) bytes += entry.window->bytes_on(entry.rank);
  }
  return bytes;
}

}  // namespace sundog::nccl
