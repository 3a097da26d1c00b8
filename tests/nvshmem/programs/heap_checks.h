#pragma once

#include <cstddef>

namespace checks {

// Growth, reuse, zeroing, alignment and empty requests.
void check_heap();

// Requests of `too_much` bytes and beyond give NULL, and the heap still works afterwards.
void check_exhaustion(std::size_t too_much);

// Fills a heap that SUNDOG_HEAP_SIZE limits to `limit` bytes.
void check_heap_limit(std::size_t limit);

}  // namespace checks
