#include "cuda/status_page.h"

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

std::string StatusPage::name_at(std::uintptr_t on_gpu) {
  const std::size_t offset = on_gpu - arch::address_of(this->on_gpu(page_->names.data()));
  const std::lock_guard lock(mutex_);
  return offset < names_used_ ? &page_->names[offset] : "";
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
  return waits;
}

}  // namespace sundog::cuda
