#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "cpu_target/runtime/device.h"
#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/observer.h"

namespace sundog::cpu_cuda {

using Work = std::function<void()>;

class Event;

// Captured work. Each stream that took part is a lane, and the one that began is lane 0.
struct Graph {
  // Its address is its handle as a node.
  struct Step {
    std::size_t index;
    std::size_t lane;
    Work work;
    std::vector<std::size_t> after;     // other steps, besides the earlier ones of its own lane
    std::shared_ptr<Event> event = {};  // whose latest record it waits for, at each launch
  };

  std::deque<Step> steps;
  // These record their events, and are in no lane. No step follows them.
  std::deque<Step> records;
};

inline auto& graphs() { return the<Handles<cudaGraph_t, Graph>>(); }

struct Capture;

// The place after some work: in a stream, in a capture, or with neither, after none.
struct Point {
  std::shared_ptr<Stream> stream;
  std::shared_ptr<Capture> capture;
  std::uint64_t count = 0;
  CudaObserver::Mark mark = {};

  bool is_reached() const;

  // Throws if the work's device has failed.
  void wait() const;
};

// A queue of work. It borrows an OS thread for as long as it has any that can run.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  // The default stream and the blocking ones of its device wait for each other's earlier work.
  enum class Kind { kDefault, kBlocking, kNonBlocking };

  static std::shared_ptr<Stream> of(cudaStream_t handle);

  // Waits for the work that the device has now.
  static void drain(const Device& device);

  // The places after that work.
  static std::vector<Point> ends_on(const Device& device);

  // For a call that would have to wait for a capturing stream: spoils the capture and throws.
  static void forbid_capture_on(const Device& device);

  Stream(Device& device, Kind kind) : device_(device), kind_(kind) {}

  Device& device() const { return device_; }
  Kind kind() const { return kind_; }

  // Queues or captures `work`, which may be empty, to follow the stream's own and `after`. As on a
  // GPU, the caller first waits while the queue is full, and a graph counts as one launch.
  Point submit(Work work, std::vector<Point> after = {}, bool is_in_graph = false);

  // The place after all that a synchronization must wait for.
  Point end();

  std::uint64_t id() const { return id_; }

  void begin_capture();
  std::shared_ptr<Graph> end_capture();
  cudaStreamCaptureStatus capture_status() const;
  std::uint64_t capture_id() const;  // 0 outside a capture

  // Captures a step that only waits for the event, if there is one. All that the stream captures
  // later follows that step.
  struct Frontier {
    cudaGraph_t graph;
    const cudaGraphNode_t* step;  // valid until the next call
  };
  Frontier capture_empty_step(std::shared_ptr<Event> awaited = nullptr);

 private:
  friend Point;

  struct Entry {
    Work work;
    std::vector<Point> after;
  };

  static std::uint64_t next_id();
  Point capture(Work work, const std::vector<Point>& after);
  void add_implicit_order(std::vector<Point>& after) const;
  Point last() { return {shared_from_this(), nullptr, submitted_, mark_}; }
  void tell_observer(Work& work, const std::vector<Point>& after);
  void start();
  static void serve(std::shared_ptr<Stream> stream);
  void run_while_ready(std::unique_lock<std::mutex>& lock);

  Device& device_;
  const Kind kind_;
  const std::uint64_t id_ = next_id();

  // One mutex guards these for all streams.
  std::deque<Entry> queue_;
  std::uint64_t submitted_ = 0;
  std::uint64_t finished_ = 0;
  std::condition_variable advanced_;
  // Those whose next work waits until this one has finished so much.
  std::multimap<std::uint64_t, std::shared_ptr<Stream>> followers_;
  std::shared_ptr<Capture> capture_;
  std::size_t lane_ = 0;
  cudaGraphNode_t frontier_ = nullptr;
  CudaObserver::Mark mark_;
};

}  // namespace sundog::cpu_cuda
