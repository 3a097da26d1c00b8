#include "cpu_target/runtime/stream.h"

#include <algorithm>
#include <set>

#include "cpu_target/runtime/handles.h"
#include "cpu_target/runtime/workers.h"

namespace sundog::cpu_cuda {

struct Capture {
  std::uint64_t id = 0;
  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  cudaGraph_t handle = nullptr;                // until it ends, once someone has asked
  std::vector<std::shared_ptr<Stream>> lanes;  // none once it has ended
  bool is_spoiled = false;

  [[noreturn]] void spoil(cudaError_t code) {
    is_spoiled = true;
    throw Failure{code};
  }
};

namespace {

// A GPU's queue is shorter, so a program that this stops would stop there too.
constexpr std::size_t kMostQueued = 4096;
// As many kernels as a GPU runs at once.
constexpr int kMostRunningOnADevice = 128;

struct Turns {
  int running = 0;
  std::deque<std::shared_ptr<Stream>> ready;
};

struct Schedule {
  std::map<const Device*, Turns> turns;
  std::mutex mutex;
  std::set<Stream*> busy;
  std::set<Stream*> capturing;
  std::uint64_t captures = 0;
};

using Lock = std::unique_lock<std::mutex>;

Lock lock_schedule() { return Lock(the<Schedule>().mutex); }

// Whether the end of lane 0 comes after all work.
bool is_joined(const Graph& graph, std::size_t lanes) {
  std::vector<std::size_t> covered(lanes);  // in each lane, the steps before this one
  covered[0] = graph.steps.size();
  for (std::size_t i = graph.steps.size(); i-- > 0;) {
    const Graph::Step& step = graph.steps[i];
    if (i >= covered[step.lane]) {
      if (step.work) return false;
      continue;
    }
    for (const std::size_t earlier : step.after) {
      std::size_t& limit = covered[graph.steps[earlier].lane];
      limit = std::max(limit, earlier + 1);
    }
  }
  return true;
}

}  // namespace

bool Point::is_reached() const {
  require(!capture, cudaErrorCapturedEvent);
  if (!stream) return true;
  const Lock lock = lock_schedule();
  stream->device_.check_health();
  if (stream->finished_ < count) return false;
  if (mark) observer()->await(mark);
  return true;
}

void Point::wait() const {
  require(!capture, cudaErrorCapturedEvent);
  if (!stream) return;
  Lock lock = lock_schedule();
  stream->advanced_.wait(lock, [&] { return stream->finished_ >= count; });
  stream->device_.check_health();
  if (mark) observer()->await(mark);
}

std::vector<Point> Stream::ends_on(const Device& device) {
  const Lock lock = lock_schedule();
  std::vector<Point> ends;
  for (Stream* stream : the<Schedule>().busy) {
    if (&stream->device_ == &device) ends.push_back(stream->last());
  }
  return ends;
}

void Stream::drain(const Device& device) {
  const std::vector<Point> ends = ends_on(device);
  Lock lock = lock_schedule();
  for (const Point& end : ends) {
    end.stream->advanced_.wait(lock, [&] { return end.stream->finished_ >= end.count; });
  }
  if (observer() != nullptr) observer()->await_device(device.ordinal());
}

void Stream::forbid_capture_on(const Device& device) {
  const Lock lock = lock_schedule();
  for (const Stream* stream : the<Schedule>().capturing) {
    if (&stream->device_ == &device) stream->capture_->spoil(cudaErrorStreamCaptureUnsupported);
  }
}

Point Stream::submit(Work work, std::vector<Point> after, bool is_in_graph) {
  device_.check_health();
  if (observer() != nullptr && work) work = observer()->attribute(std::move(work));
  Lock lock = lock_schedule();
  advanced_.wait(lock, [&] { return is_in_graph || !work || queue_.size() < kMostQueued; });
  if (capture_ ||
      std::ranges::any_of(after, [](const Point& point) { return point.capture != nullptr; })) {
    return capture(std::move(work), after);
  }
  add_implicit_order(after);
  if (observer() != nullptr) tell_observer(work, after);
  std::erase_if(after, [&](const Point& point) {
    return !point.stream || point.stream.get() == this || point.stream->finished_ >= point.count;
  });
  if (!work && after.empty()) return last();

  if (finished_ == submitted_) {
    start();
    the<Schedule>().busy.insert(this);
  }
  queue_.push_back({std::move(work), std::move(after)});
  submitted_++;
  return last();
}

void Stream::tell_observer(Work& work, const std::vector<Point>& after) {
  CudaObserver::Position place{
      device_.ordinal(), kind_ == Kind::kDefault, kind_ == Kind::kBlocking, {mark_}};
  for (const Point& point : after) place.after.push_back(point.mark);
  mark_ = observer()->queue(place, work);
}

void Stream::add_implicit_order(std::vector<Point>& after) const {
  if (kind_ == Kind::kBlocking) after.push_back(device_.default_stream()->last());
  if (kind_ != Kind::kDefault) return;
  const auto is_coupled = [&](const Stream* other) {
    return other->kind_ == Kind::kBlocking && &other->device_ == &device_;
  };
  for (const Stream* other : the<Schedule>().capturing) {
    if (is_coupled(other)) other->capture_->spoil(cudaErrorStreamCaptureImplicit);
  }
  for (Stream* other : the<Schedule>().busy) {
    if (is_coupled(other)) after.push_back(other->last());
  }
}

void Stream::start() {
  Turns& turns = the<Schedule>().turns[&device_];
  if (turns.running == kMostRunningOnADevice) return turns.ready.push_back(shared_from_this());
  start_worker([self = shared_from_this()] { serve(self); });
  turns.running++;
}

void Stream::serve(std::shared_ptr<Stream> stream) {
  Lock lock = lock_schedule();
  Turns& turns = the<Schedule>().turns[&stream->device_];
  for (stream->run_while_ready(lock); !turns.ready.empty(); stream->run_while_ready(lock)) {
    stream = std::move(turns.ready.front());
    turns.ready.pop_front();
  }
  turns.running--;
}

void Stream::run_while_ready(Lock& lock) {
  while (!queue_.empty()) {
    for (const Point& point : queue_.front().after) {
      if (point.stream->finished_ >= point.count) continue;
      point.stream->followers_.emplace(point.count, shared_from_this());
      return;
    }
    Entry entry = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    if (entry.work && !device_.has_failed()) entry.work();
    entry = {};  // which may unload an image
    lock.lock();
    finished_++;
    advanced_.notify_all();
    while (const auto follower = followers_.extract(finished_)) follower.mapped()->start();
  }
  the<Schedule>().busy.erase(this);
}

Point Stream::end() {
  if (kind_ == Kind::kDefault) return submit({});
  const Lock lock = lock_schedule();
  if (capture_) capture_->spoil(cudaErrorStreamCaptureUnsupported);
  return last();
}

void Stream::begin_capture() {
  const Lock lock = lock_schedule();
  require(kind_ != Kind::kDefault, cudaErrorStreamCaptureUnsupported);
  require(!capture_, cudaErrorIllegalState);
  capture_ = std::make_shared<Capture>();
  capture_->id = ++the<Schedule>().captures;
  capture_->lanes = {shared_from_this()};
  lane_ = 0;
  the<Schedule>().capturing.insert(this);
}

// A stream that waits for captured work joins that capture.
Point Stream::capture(Work work, const std::vector<Point>& after) {
  std::vector<std::size_t> earlier;
  for (const Point& point : after) {
    if (!point.capture) continue;
    require(!point.capture->lanes.empty(), cudaErrorCapturedEvent);
    if (kind_ == Kind::kDefault) point.capture->spoil(cudaErrorStreamCaptureImplicit);
    if (!capture_) {
      capture_ = point.capture;
      lane_ = capture_->lanes.size();
      capture_->lanes.push_back(shared_from_this());
      the<Schedule>().capturing.insert(this);
    }
    if (capture_ != point.capture) capture_->spoil(cudaErrorStreamCaptureMerge);
    earlier.push_back(point.count - 1);
  }
  for (const Point& point : after) {
    if (point.stream && point.stream->finished_ < point.count) {
      capture_->spoil(cudaErrorStreamCaptureIsolation);
    }
  }
  require(!capture_->is_spoiled, cudaErrorStreamCaptureInvalidated);
  auto& steps = capture_->graph->steps;
  steps.push_back({steps.size(), lane_, std::move(work), std::move(earlier)});
  return {nullptr, capture_, steps.size()};
}

Stream::Frontier Stream::capture_empty_step(std::shared_ptr<Event> awaited) {
  const Lock lock = lock_schedule();
  require(capture_ != nullptr, cudaErrorIllegalState);
  capture({}, {});
  Graph::Step& step = capture_->graph->steps.back();
  step.event = std::move(awaited);
  frontier_ = reinterpret_cast<cudaGraphNode_t>(&step);
  if (capture_->handle == nullptr) capture_->handle = graphs().add(capture_->graph);
  return {capture_->handle, &frontier_};
}

std::shared_ptr<Graph> Stream::end_capture() {
  std::shared_ptr<Graph>
      graph;  // destroyed, with its kernels' arguments, only after the lock is released
  const Lock lock = lock_schedule();
  require(capture_ != nullptr, cudaErrorIllegalState);
  require(lane_ == 0, cudaErrorStreamCaptureUnmatched);
  const std::shared_ptr<Capture> ended = capture_;
  const auto lanes = std::exchange(ended->lanes, {});
  for (const std::shared_ptr<Stream>& lane : lanes) {
    lane->capture_ = nullptr;
    the<Schedule>().capturing.erase(lane.get());
  }
  graph = std::move(ended->graph);
  if (ended->handle != nullptr) graphs().remove(ended->handle);
  require(!ended->is_spoiled, cudaErrorStreamCaptureInvalidated);
  require(is_joined(*graph, lanes.size()), cudaErrorStreamCaptureUnjoined);
  return graph;
}

std::uint64_t Stream::next_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

std::uint64_t Stream::capture_id() const {
  const Lock lock = lock_schedule();
  return capture_ ? capture_->id : 0;
}

cudaStreamCaptureStatus Stream::capture_status() const {
  const Lock lock = lock_schedule();
  if (!capture_) return cudaStreamCaptureStatusNone;
  return capture_->is_spoiled ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

}  // namespace sundog::cpu_cuda
