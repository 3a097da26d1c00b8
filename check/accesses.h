// Checks accesses against those on record, and adds them.
#pragma once

#include "check/actor.h"

namespace sundog::check {

// An access to any range of this process's memory. It follows what its actor knows, or else what
// is `carried`. Returns whether the range is symmetric.
bool record(Actor& actor, const void* start, std::size_t bytes, Access access,
            const HappensBefore* carried = nullptr);

// The same for one that a call, or the program's own code, makes right now.
void record_now(Actor& actor, const void* start, std::size_t bytes, bool writes,
                const void* return_address, const char* call);

// And for one that a non-blocking call makes, at some time before it is complete.
void record_deferred(Actor& actor, const void* start, std::size_t bytes, Access access);

// For the program's own accesses.
void warn_if_unportable(const Actor& actor, const void* start, Access access);

}  // namespace sundog::check
