// The file through which the kill test tells a job when to strike, and learns when it did.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace stress {

using Clock = std::chrono::steady_clock;

// kLaunch lasts until the PE's main function.
enum Stage { kLaunch, kInit, kWork, kFinalize, kExit, kStages };
enum Victim { kPe, kLauncher, kJobKeeper, kMpsKeeper, kVictims };

// The strike comes `delay` after PE `pe` has entered `stage`.
struct Strike {
  Victim victim = kPe;
  int pe = 0;
  Stage stage = kLaunch;
  Clock::duration delay{};
};

struct Board {
  Strike strike;

  // Where that PE is, and since when.
  std::atomic<Stage> stage = kLaunch;
  std::array<Clock::time_point, kStages> entered{};

  // No PE exits until there is a hit, so no process id goes stale.
  std::atomic<Stage> hit = kStages;
  Clock::time_point hit_time;

  std::atomic<bool> has_id = false;
  std::array<char, 128> id{};  // NCCL's

  void note_hit() {
    hit_time = Clock::now();
    hit = stage.load();
  }

  static Board* map(const char* path) {
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void* const memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED || ftruncate(file, sizeof(Board)) != 0) {
      std::perror(path);
      std::abort();
    }
    close(file);
    return static_cast<Board*>(memory);
  }
};

}  // namespace stress
