#include "cuda/status_page.h"

#include <bit>
#include <cstring>
#include <utility>

#include "monitor/waits.h"

namespace sundog::cuda {

// There is room for about a thousand. Any more are left empty.
const char* StatusPage::name_of_call() {
  const char* const name = CallScope::current().name;
  const std::lock_guard lock(mutex_);
  const char*& copy = copies_[name];
  if (copy != nullptr) return copy;
  const std::size_t bytes = std::strlen(name) + 1;
  if (names_used_ + bytes >= page_->names.size()) return copy = &page_->names.back();
  copy = static_cast<char*>(std::memcpy(&page_->names[names_used_], name, bytes));
  names_used_ += bytes;
  return copy;
}

// Teams that share a place only hide each other's waits.
std::uint64_t* StatusPage::new_place_for_marks() {
  const std::lock_guard lock(mutex_);
  return &page_->barrier_marks[places_given_++ % page_->barrier_marks.size()];
}

std::uint64_t StatusPage::mark_for(int pe, std::uint32_t passage) {
  Mark mark{};
  mark.name = name_of_call() - page_->names.data();
  mark.pe = pe;
  mark.passage = passage;
  mark.is_set = 1;
  return std::bit_cast<std::uint64_t>(mark);
}

std::vector<GpuMonitor::Waiting> StatusPage::take_waits() {
  using arch::DeviceStatus;
  constexpr auto kScope = arch::Scope::kSystem;
  const Clock::time_point now = Clock::now();
  std::vector<GpuMonitor::Waiting> waits;

  // A record was filled soon after it was last emptied.
  const Clock::time_point filled = std::exchange(last_take_, now);
  for (DeviceStatus::Wait& wait : page_->device_status.waits) {
    if (arch::load_acquire(&wait.state, kScope) != DeviceStatus::kRaised) continue;
    const std::chrono::nanoseconds age(std::int64_t{wait.milliseconds} << 20);
    waits.push_back({Waiter::kKernel, wait.call, wait.pe, filled - age, filled});
    arch::store_release<std::uint32_t>(&wait.state, DeviceStatus::kQuiet, kScope);
  }

  for (std::size_t place = 0; place < sightings_.size(); place++) {
    const std::uint64_t word = arch::load_relaxed(&page_->barrier_marks[place], kScope);
    Sighting& sighting = sightings_[place];
    if (word != sighting.mark) sighting = {word, now};
    if (word == 0 || sighting.first == now) continue;
    const auto mark = std::bit_cast<Mark>(word);
    const std::lock_guard lock(mutex_);
    waits.push_back({Waiter::kStream, &page_->names[mark.name], static_cast<int>(mark.pe),
                     sighting.first, now});
  }
  return waits;
}

}  // namespace sundog::cuda
