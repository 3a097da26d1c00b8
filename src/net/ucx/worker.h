// UCX's own objects: the context, the worker and its endpoints.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "net/ucx/header.h"
#include "net/ucx/library.h"

namespace sundog::ucx {

// The data of a message that has arrived.
struct Payload {
  char* data = nullptr;
  std::size_t bytes = 0;
  bool is_remote = false;  // it is still with the sender, and `data` is only a handle to it
};

// A UCX worker and its connections, for one thread at a time.
class Worker {
 public:
  // Something that UCX is sending or fetching. It stays put until on_done().
  struct Task {
    Worker* worker = nullptr;
    int pe = 0;
    ucp_dt_iov_t list{};  // of one buffer, which UCX may read until then
  };

  class Listener {
   public:
    // A remote payload must be fetched or declined, after this has returned. It may be refused by
    // returning false.
    virtual bool on_message(std::string_view header, Payload payload) noexcept = 0;
    virtual void on_done(Task& task, bool succeeded) noexcept = 0;
    virtual void on_broken(int pe, const std::string& reason) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  struct Connection : Task {
    ucp_ep_h endpoint = nullptr;
  };

  Worker(const Network::Options& options, Listener& listener);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  const Context& context() const { return context_; }
  std::string address() const;

  // Neither waits, nor may be called from the listener. Closing ends the connection's tasks.
  void connect(Connection& connection, const std::string& address);
  void close(Connection& connection);
  // Has is_closing() cover the connections that peers have begun to open, too.
  void flush();
  bool is_closing() const { return !closings_.empty(); }

  // These may call on_done() before they return.
  void send(const Connection& connection, const Header& header, const void* data, std::size_t bytes,
            bool is_on_gpu, Task& task);
  void fetch(const Payload& remote, void* dest, bool is_on_gpu, Task& task);
  void decline(const Payload& remote);

  // Returns whether there was work.
  bool progress();
  // After a progress() that found none: whether descriptor() will now tell of the next.
  bool arm() { return ucp_.worker_arm(worker_) == UCS_OK; }
  int descriptor() const { return descriptor_; }

 private:
  void finish(Task& task, ucs_status_t status);

  const Library& ucp_ = Library::get();
  const Context& context_;
  Listener& listener_;
  ucp_worker_h worker_ = nullptr;
  int descriptor_ = -1;
  std::vector<void*> closings_;
};

}  // namespace sundog::ucx
