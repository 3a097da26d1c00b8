#pragma once

#include "sundog/check/calls.h"

namespace sundog::check {

// The holders of one of OpenSHMEM's locks follow each other.
void note_locked(const void* lock);
void note_unlocking(const void* lock);

}  // namespace sundog::check
