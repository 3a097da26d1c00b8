// What carries the messages of header.h: sockets, or UCX for RDMA.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "net/am/header.h"

namespace sundog::am {

// The data of a message that has arrived.
struct Payload {
  char* data = nullptr;
  std::size_t bytes = 0;
  bool is_remote = false;  // it is still with the sender, and `data` is only a handle to it
};

// A PE's connections, for one thread at a time.
class Worker {
 public:
  // Something that is being sent or fetched. It stays put until on_done().
  struct Task {
    Worker* worker = nullptr;
    int pe = 0;
  };
  struct Connection : Task {
    void* endpoint = nullptr;  // the worker's own, while it is open
  };

  class Listener {
   public:
    // A remote payload must be fetched or declined, after this has returned. It may be refused by
    // returning false.
    virtual bool on_message(std::string_view header, Payload payload) noexcept = 0;
    virtual void on_done(Task& task, bool succeeded) noexcept = 0;
    // Only for a peer to which connect() was called.
    virtual void on_broken(int pe, const std::string& reason) noexcept = 0;

   protected:
    ~Listener() = default;
  };
  using Factory = std::function<std::unique_ptr<Worker>(Listener&)>;

  // A worker that leaves large payloads with their senders, until they can go straight into place.
  class Rendezvous {
   public:
    virtual bool reaches_gpu() const = 0;
    // This may call on_done() before it returns.
    virtual void fetch(const Payload& remote, void* dest, bool is_on_gpu, Task& task) = 0;
    virtual void decline(const Payload& remote) = 0;

   protected:
    ~Rendezvous() = default;
  };

  virtual ~Worker() = default;

  virtual Rendezvous* rendezvous() { return nullptr; }
  virtual std::string address() const = 0;

  // Neither waits, nor may be called from the listener. Closing ends the connection's tasks.
  virtual void connect(Connection& connection, const std::string& address) = 0;
  virtual void close(Connection& connection) = 0;
  // Has is_closing() cover the connections that peers have begun to open, too.
  virtual void flush() {}
  virtual bool is_closing() const { return false; }
  // Whether the peer's kernel acknowledges what is sent, as it does for a stopped process.
  virtual bool is_host_up(const Connection& /*connection*/) const { return false; }

  // This may call on_done() before it returns. The header stays put until then.
  virtual void send(const Connection& connection, const Header& header, const void* data,
                    std::size_t bytes, bool is_on_gpu, Task& task) = 0;

  // Returns whether there was work.
  virtual bool progress() = 0;
  // After a progress() that found none: whether descriptor() will now tell of the next.
  virtual bool arm() = 0;
  virtual int descriptor() const = 0;
};

}  // namespace sundog::am
