#include "bootstrap/server_threads.h"

#include <sys/eventfd.h>

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "base/detached.h"
#include "base/error.h"
#include "base/log.h"
#include "base/per_process.h"
#include "base/threads.h"

namespace sundog::bootstrap {
namespace {

class ServerThreads {
 public:
  void add(Listener listener, ServerOptions options) {
    const std::lock_guard lock(mutex_);
    if (!wakeup_) {
      Descriptor wakeup(check_errno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an event"));
      const OwnThreadsStarted mark("meeting");
      start_detached([this] { listen(); });
      wakeup_ = std::move(wakeup);
    }
    stop_reasons_.emplace(listener.address().place, "");
    unused_.push_back({std::move(listener), options});
    eventfd_write(wakeup_.get(), 1);
  }

  bool has(const Address& address) {
    const std::lock_guard lock(mutex_);
    return stop_reasons_.contains(address.place);
  }

  void stop(const Address& address, const std::string& reason) {
    std::unique_lock lock(mutex_);
    const auto served = stop_reasons_.find(address.place);
    if (served == stop_reasons_.end()) return;
    served->second = reason;
    if (wakeup_) eventfd_write(wakeup_.get(), 1);
    ended_.wait(lock, [&] { return !stop_reasons_.contains(address.place); });
  }

 private:
  struct Rendezvous {
    Listener listener;
    ServerOptions options;
  };

  // The thread ends with the last unused rendezvous, which it serves itself.
  void listen() {
    for (;;) {
      Rendezvous next = await_use();
      std::unique_lock lock(mutex_);
      if (unused_.empty()) {
        wakeup_ = {};
        lock.unlock();
        return hold(std::move(next));
      }
      lock.unlock();
      const Address address = next.listener.address();
      try {
        start_detached([this](Rendezvous own) { hold(std::move(own)); }, std::move(next));
      } catch (const Error& error) {
        say(error.what());  // its PEs see their connections close
        forget(address);
      }
    }
  }

  // Takes out a rendezvous that has a caller or is to stop. No other thread removes any.
  Rendezvous await_use() {
    std::unique_lock lock(mutex_);
    for (;;) {
      std::vector<pollfd> sockets{{wakeup_.get(), POLLIN, 0}};
      std::vector<std::list<Rendezvous>::iterator> owners{unused_.end()};
      for (auto each = unused_.begin(); each != unused_.end(); ++each) {
        if (!stop_reasons_[each->listener.address().place].empty()) return take(each);
        for (const pollfd& socket : each->listener.sockets()) sockets.push_back(socket);
        owners.resize(sockets.size(), each);
      }
      lock.unlock();
      poll(sockets.data(), sockets.size(), -1);
      lock.lock();
      eventfd_t count = 0;
      eventfd_read(wakeup_.get(), &count);
      for (std::size_t i = 1; i < sockets.size(); i++) {
        if (sockets[i].revents != 0) return take(owners[i]);
      }
    }
  }

  Rendezvous take(std::list<Rendezvous>::iterator place) {
    Rendezvous taken = std::move(*place);
    unused_.erase(place);
    return taken;
  }

  void hold(Rendezvous rendezvous) {
    const Address address = rendezvous.listener.address();
    run_server(std::move(rendezvous.listener), rendezvous.options, [&] {
      const std::lock_guard lock(mutex_);
      return stop_reasons_[address.place];
    });
    forget(address);
  }

  void forget(const Address& address) {
    const std::lock_guard lock(mutex_);
    stop_reasons_.erase(address.place);
    ended_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  // An entry for each open rendezvous, which is empty until that is to stop.
  std::map<decltype(Address::place), std::string> stop_reasons_;
  std::list<Rendezvous> unused_;
  Descriptor wakeup_;  // of the thread that listens, for as long as there is one
};

}  // namespace

void serve(Listener listener, ServerOptions options) {
  per_process<ServerThreads>().add(std::move(listener), options);
}

bool is_served_here(const Address& address) { return per_process<ServerThreads>().has(address); }

void stop_serving(const Address& address, const std::string& reason) {
  per_process<ServerThreads>().stop(address, reason);
}

}  // namespace sundog::bootstrap
