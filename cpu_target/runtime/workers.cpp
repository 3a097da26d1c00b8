#include "cpu_target/runtime/workers.h"

#include <pthread.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "cpu_target/runtime/handles.h"

namespace sundog::cpu_cuda {
namespace {

// Then an idle thread ends, and gives back its stacks.
constexpr std::chrono::seconds kIdleLimit(2);

struct Worker {
  std::function<void()> task;
  std::condition_variable woken;
};

struct Pool {
  std::mutex mutex;
  std::vector<Worker*> idle;  // the last has the warmest stacks
};

void serve(std::function<void()> task) {
  pthread_setname_np(pthread_self(), "cuda-on-cpu");
  Pool& pool = the<Pool>();
  Worker self;
  for (;;) {
    std::exchange(task, nullptr)();
    std::unique_lock lock(pool.mutex);
    pool.idle.push_back(&self);
    if (!self.woken.wait_for(lock, kIdleLimit, [&] { return self.task != nullptr; })) {
      std::erase(pool.idle, &self);
      return;
    }
    task.swap(self.task);
  }
}

}  // namespace

void start_worker(std::function<void()> task) {
  Pool& pool = the<Pool>();
  std::unique_lock lock(pool.mutex);
  if (pool.idle.empty()) {
    lock.unlock();
    return std::thread(serve, std::move(task)).detach();
  }
  Worker& worker = *pool.idle.back();
  pool.idle.pop_back();
  worker.task = std::move(task);
  worker.woken.notify_one();
}

}  // namespace sundog::cpu_cuda
