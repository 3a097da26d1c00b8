#include "run/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "process/family.h"
#include "process/program.h"

namespace sundog::tools {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostHeld = std::size_t{64} << 10;  // of one source's unfinished line
constexpr std::size_t kStdioBlock = 4096;
constexpr auto kPromptDelay = 100ms;
constexpr auto kFloorTime = 1s;

// A line is held until it ends. A prompt or a very long line cannot be: its source then has the
// floor, and the others wait for the line's end, though only briefly, for it may depend on them.
class Relay {
 public:
  explicit Relay(std::vector<Source> sources) : buffer_(kMostHeld, '\0') {
    for (Source& source : sources) streams_.push_back({std::move(source)});
  }

  RelayResult run() {
    std::vector<pollfd> events(streams_.size());
    for (std::size_t open = streams_.size(); open > 0 && error_ == 0;) {
      std::optional<Clock::time_point> wake;
      for (std::size_t i = 0; i < streams_.size(); i++) {
        const Stream& stream = streams_[i];
        const bool waits = must_wait(stream);
        events[i] = {waits ? -1 : stream.source.reader.get(), POLLIN, 0};
        const auto due = waits ? floor_end_ : stream.prompt_time;
        if (due && (!wake || due < wake)) wake = due;
      }
      poll(events.data(), events.size(), milliseconds_until(wake));
      for (std::size_t i = 0; i < streams_.size(); i++) {
        Stream& stream = streams_[i];
        if (must_wait(stream)) continue;
        if (events[i].revents != 0 && !receive(stream)) open--;
        if (milliseconds_until(stream.prompt_time) == 0) show(stream, stream.held.size());
      }
    }
    return {error_, mid_line_ != nullptr};
  }

 private:
  struct Stream {
    Source source;
    std::string held = {};
    std::optional<Clock::time_point> prompt_time = {};
  };

  bool must_wait(const Stream& stream) const {
    return mid_line_ != nullptr && mid_line_ != &stream && mid_line_->source.reader &&
           Clock::now() < floor_end_;
  }

  // Returns false at the end of the stream.
  bool receive(Stream& stream) {
    const ssize_t size = read(stream.source.reader.get(), buffer_.data(), buffer_.size());
    if (size <= 0) {
      show(stream, stream.held.size());
      stream.source.reader = {};
      return false;
    }
    stream.held.append(buffer_.data(), size);
    show(stream, stream.held.rfind('\n') + 1);  // npos + 1 is 0
    if (stream.held.size() >= kMostHeld) show(stream, stream.held.size());
    // A whole block is stdio emptying a full buffer in mid-line, and no prompt.
    if (stream.source.may_prompt && !stream.held.empty() && !stream.prompt_time &&
        size % kStdioBlock != 0) {
      stream.prompt_time = Clock::now() + kPromptDelay;
    }
    return true;
  }

  // Passes on the first `size` bytes that are held.
  void show(Stream& stream, std::size_t size) {
    if (size == 0) return;
    const std::string_view text(stream.held.data(), size);
    if (mid_line_ != nullptr && mid_line_ != &stream) send(stream.source.destination, "\n");
    send(stream.source.destination, text);
    if (mid_line_ != &stream) floor_end_ = Clock::now() + kFloorTime;
    mid_line_ = text.ends_with('\n') ? nullptr : &stream;
    stream.held.erase(0, size);
    stream.prompt_time.reset();
  }

  void send(int destination, std::string_view text) {
    while (!text.empty() && error_ == 0) {
      const ssize_t size = write(destination, text.data(), text.size());
      if (size >= 0) {
        text.remove_prefix(size);
      } else if (errno == EAGAIN) {  // whoever shares the file has made it non-blocking
        pollfd room{destination, POLLOUT, 0};
        poll(&room, 1, -1);
      } else if (errno != EINTR) {
        error_ = errno;
      }
    }
  }

  std::vector<Stream> streams_;
  std::string buffer_;
  const Stream* mid_line_ = nullptr;  // whose unfinished line the destination ends with
  std::optional<Clock::time_point> floor_end_;
  int error_ = 0;
};

Descriptor open_terminal(Source& source) {
  constexpr int kOpenFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  source.reader = Descriptor(posix_openpt(kOpenFlags));
  if (!source.reader || unlockpt(source.reader.get()) != 0) return {};
  const char* name = ptsname(source.reader.get());
  Descriptor writer(name == nullptr ? -1 : open(name, kOpenFlags));
  termios modes{};
  if (!writer || tcgetattr(writer.get(), &modes) != 0) return {};
  cfmakeraw(&modes);  // the real terminal will translate newlines
  tcsetattr(writer.get(), TCSANOW, &modes);
  if (winsize size{}; ioctl(source.destination, TIOCGWINSZ, &size) == 0) {
    ioctl(writer.get(), TIOCSWINSZ, &size);
  }
  return writer;
}

}  // namespace

Descriptor open_source(Source& source, bool as_terminal) {
  if (as_terminal) {
    if (Descriptor writer = open_terminal(source)) return writer;
  }
  Pipe pipe;
  source.reader = std::move(pipe.reader);
  return std::move(pipe.writer);
}

std::future<RelayResult> relay_lines(std::vector<Source> sources) {
  std::packaged_task<RelayResult()> task(
      [all = std::move(sources)]() mutable { return Relay(std::move(all)).run(); });
  std::future<RelayResult> result = task.get_future();
  // Detached, because a write to a reader that never reads cannot be called off.
  std::thread(std::move(task)).detach();
  return result;
}

}  // namespace sundog::tools
