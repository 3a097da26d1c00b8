#include "cuda/sharing/handle_closer.h"

#include "base/detached.h"
#include "base/threads.h"

namespace sundog::cuda {

void HandleCloser::close(CUdeviceptr mapping) noexcept try {
  const std::lock_guard lock(mutex_);
  open_.push_back(mapping);
  if (!has_thread_) start_detached([this] { run(); });
  has_thread_ = true;
} catch (const std::exception&) {
  // The next close tries again to start the thread.
}

void HandleCloser::await_briefly() {
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, std::chrono::milliseconds(3), [&] { return open_.empty(); });
}

void HandleCloser::let_finish() {
  if (!has_thread_ || !calls_.are_complete()) return;
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, std::chrono::milliseconds(100), [&] { return open_.empty(); });
}

void HandleCloser::run() {
  const OwnThread mark("closer");
  const ContextScope scope(context_);
  const RelaxedCapture relaxed;
  std::unique_lock lock(mutex_);
  for (; !open_.empty(); open_.pop_front()) {
    const CUdeviceptr mapping = open_.front();
    lock.unlock();
    while (!calls_.are_complete()) std::this_thread::sleep_for(std::chrono::microseconds(200));
    driver().close_ipc_handle(mapping);
    lock.lock();
  }
  has_thread_ = false;
  emptied_.notify_all();
}

}  // namespace sundog::cuda
