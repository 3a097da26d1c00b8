#include "cuda/status_page.h"

#include <cstring>
#include <utility>

#include "monitor/waits.h"

namespace sundog::cuda {

std::pair<const char*, std::uint32_t> StatusPage::note_launch() {
  const CallInfo& call = CallScope::current();
  const std::lock_guard lock(mutex_);
  if (calls_.size() < kRememberedLaunches) calls_.emplace_back();
  calls_[launches_ % kRememberedLaunches] = call;
  return {copy_of(call.name), ++launches_};
}

CallInfo StatusPage::call_of(std::uint32_t launch) {
  const std::lock_guard lock(mutex_);
  const bool is_known = launch != 0 && launches_ - launch < calls_.size();
  return is_known ? calls_[(launch - 1) % kRememberedLaunches] : CallInfo();
}

// There is room for about a thousand. Any more are left empty.
const char* StatusPage::copy_of(const char* name) {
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
    waits.push_back({Waiter::kKernel, wait.call, wait.pe, filled - age, filled,
                     call_of(wait.launch), wait.awaited});
    if (wait.launch == 0) {
      waits.back().block = fmt::format("({}, {}, {})", wait.block[0], wait.block[1], wait.block[2]);
      waits.back().kernel = wait.kernel;
    }
    arch::store_release<std::uint32_t>(&wait.state, DeviceStatus::kQuiet, kScope);
  }
  return waits;
}

}  // namespace sundog::cuda
