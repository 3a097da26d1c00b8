// The interface of a transport. net/am implements it.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sundog/arch/cpu.h"
#include "sundog/arch/wait.h"
#include "sundog/rma/segment.h"
#include "sundog/rma/transfer.h"
#include "sundog/shmem/verbs.h"

namespace sundog {

using rma::RemoteAddress;

// How a PE reaches the peers whose memory it cannot map. Any number of threads may call at once,
// and a caller's buffer may be on its GPU.
//
// A call that needs a lost peer does not fail by itself. It waits, until the world's WaitHooks
// throws. When an exception leaves a call, the network has let go of that call's buffers, and has
// done a recall().
class Network {
 public:
  // Why a peer will answer no more.
  enum class Loss {
    kLeft,         // it destroyed its network, and all that it sent has arrived
    kDied,         // its connection broke
    kSilent,       // it was watched or awaited, and did not answer by the deadline
    kUnreachable,  // no connection could be made
  };

  // This PE's memory, as the network reaches it. The calls come on whichever thread polls, under
  // the network's lock, and may call nothing of it but poll(). What they throw goes to on_error().
  class LocalMemory {
   public:
    struct Location {
      char* address = nullptr;  // null unless all the bytes are in the segment
      bool is_on_gpu = false;
    };
    virtual Location locate(RemoteAddress place, std::size_t bytes, rma::Access access) = 0;
    virtual bool is_on_gpu(const void* address) = 0;
    // One side is on the GPU. The other is pageable host memory, packed and of any alignment. A
    // contiguous copy has a count of one. Both calls return when their work is complete.
    virtual void copy_with_gpu(void* dest, const void* source, const rma::Strides& strides) = 0;
    virtual std::uint64_t perform_on_gpu(const rma::Atomic& atomic) = 0;
    // A kernel that is running may not see what a network card has written to GPU memory until a
    // flush. A card can use GPU memory that it can register, unless such a flush is needed and
    // lacking.
    virtual bool is_open_to_rdma(const void* on_gpu) = 0;
    virtual void flush_rdma_writes() = 0;

   protected:
    ~LocalMemory() = default;
  };

  // Its calls come on whichever thread polls: one at a time, in the order of their causes, and with
  // no lock held. They may call notify() and watch(), and must not wait for a peer.
  class Listener {
   public:
    virtual void on_notice(int pe, std::string_view notice) noexcept = 0;
    // At most once for each peer.
    virtual void on_loss(int pe, Loss loss, std::string_view reason) noexcept = 0;
    // Work for or from `pe` failed here, as with an unknown place. The world must fail, since only
    // notices pass between the two from now on.
    virtual void on_error(int pe, const Error& error) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  struct Options {
    int pe = 0;
    int size = 1;
    std::uint64_t token = 0;   // the world's id: a message without it is dropped
    bool within_node = false;  // then it opens no port, and needs none of the next five
    std::vector<std::string> rdma_ports = {};  // as UCX names them; TCP if there are none
    std::string interface = {};                // for TCP
    std::string key = {};                      // that a peer must prove there
    bool encrypts = true;                      // what follows that proof
    bool gpu_direct = false;                   // RDMA may use GPU memory
    std::chrono::milliseconds silence = std::chrono::seconds(30);  // zero for no deadline
  };

  // The Cpu and the LocalMemory outlive the network.
  using Factory =
      std::function<std::unique_ptr<Network>(const Options&, const arch::Cpu&, LocalMemory&)>;

  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  // Delivers what was sent and says goodbye, but gives up after some seconds without progress.
  // After that, every peer is as good as lost. Destruction includes it.
  virtual void leave() noexcept = 0;

  const arch::Cpu& cpu() const { return cpu_; }

  // Some dozens of bytes, not text.
  virtual std::string address() const = 0;
  // Takes every PE's address and starts to answer. It connects to nobody, and precedes all below.
  // The listener outlives the network.
  virtual void introduce(std::vector<std::string> addresses, Listener& listener) = 0;

  // One-sided operations. Those to one PE take effect in the order of their issue. An Atomic's
  // `word` is ignored, as the place stands for it; the target's stores release, and its loads
  // acquire.
  virtual void put(int pe, RemoteAddress dest, const void* source, std::size_t bytes,
                   shmem::Completion when) = 0;
  virtual void get(int pe, void* dest, RemoteAddress source, std::size_t bytes,
                   shmem::Completion when) = 0;
  // The place is that of the first block.
  virtual void put(int pe, RemoteAddress dest, const void* source, const rma::Strides& strides,
                   shmem::Completion when) = 0;
  virtual void get(int pe, void* dest, RemoteAddress source, const rma::Strides& strides,
                   shmem::Completion when) = 0;
  virtual void put_signal(int pe, RemoteAddress dest, const void* source, std::size_t bytes,
                          RemoteAddress word, const rma::Atomic& signal,
                          shmem::Completion when) = 0;
  virtual void post(int pe, RemoteAddress word, const rma::Atomic& atomic) = 0;
  // As post(), but waits for the old value.
  virtual std::uint64_t fetch(int pe, RemoteAddress word, const rma::Atomic& atomic) = 0;
  // As post(), but the old value's `width` bytes are at `dest` after a quiet.
  virtual void fetch_into(int pe, void* dest, RemoteAddress word, const rma::Atomic& atomic) = 0;
  // Completes the one-sided operations that any thread has issued so far.
  virtual void quiet() = 0;
  // Lets go of the buffers of operations that await a quiet, which may then stay half done. It is
  // for an exception that leaves some other wait.
  virtual void recall() noexcept = 0;

  // A send or a receive, which must not outlive the network. To destroy it early cancels it: the
  // buffer is then free, and the peer's half may never complete.
  class Request {
   public:
    virtual ~Request() = default;
    virtual int pe() const = 0;
    virtual bool is_done() const = 0;
    // Once done, the size that the sender gave. A receive takes no more than it has room for.
    virtual std::size_t bytes_sent() const = 0;
  };
  enum class Where { kHost, kAnywhere };  // kHost saves asking the LocalMemory

  // Neither waits. Messages with the same peer and tag match in the order of these calls.
  virtual std::unique_ptr<Request> send(int pe, std::uint64_t tag, const void* source,
                                        std::size_t bytes, Where where) = 0;
  virtual std::unique_ptr<Request> receive(int pe, std::uint64_t tag, void* dest, std::size_t bytes,
                                           Where where) = 0;
  // Returns bytes_sent().
  std::size_t complete(const Request& request) {
    wait(request.pe(), [&] { return request.is_done(); });
    return request.bytes_sent();
  }

  // Never waits, so a notice is dropped if the peer is lost or far behind. A longer one is cut. It
  // may overtake operations and messages.
  static constexpr std::size_t kLongestNotice = 64 << 10;
  virtual void notify(int pe, std::string_view notice) noexcept = 0;

  // Connects to a peer and exchanges heartbeats, so that its loss is noticed with no call to it.
  virtual void watch(int pe) = 0;

  // Counts that only rise. Their sums over all PEs are equal exactly when no operation, message or
  // answer to one is in flight. Notices and heartbeats are left out.
  struct Traffic {
    std::uint64_t sent = 0;
    std::uint64_t finished = 0;
  };
  virtual Traffic traffic() = 0;

  // Does what work there is, unless another thread is at it. A thread that waits for anything that
  // a remote peer may bring about should call this each time it looks.
  virtual void poll() noexcept = 0;

  template <class Ready>
  void wait(int pe, Ready ready) {
    if (ready()) return;
    arch::wait(cpu_, pe, [&] {
      poll();
      return ready();
    });
  }

  // More work for the progress thread. It calls `prepare` once, as to make a CUDA context current,
  // and then `look` again and again, which says whether it found work. Either may be empty, and
  // both may call the network. If one throws, that goes to on_error() and the hook ends.
  struct ProgressHook {
    std::function<void()> prepare = {};
    std::function<bool()> look = {};
  };
  // Replaces the hook, and returns once the old one is no longer running.
  virtual void assign(ProgressHook hook) = 0;

 protected:
  explicit Network(const arch::Cpu& cpu) : cpu_(cpu) {}

 private:
  const arch::Cpu& cpu_;
};

// Carries bytes between the buffers of a call and host memory, from which the network takes them.
// This one serves buffers that are in host memory themselves.
class StagingCopier {
 public:
  virtual ~StagingCopier() = default;

  virtual bool is_direct() const { return true; }
  virtual void load(char* host, const char* buffer, std::size_t bytes) {
    std::memcpy(host, buffer, bytes);
  }
  virtual void store(char* buffer, const char* host, std::size_t bytes) {
    std::memcpy(buffer, host, bytes);
  }
};

}  // namespace sundog
