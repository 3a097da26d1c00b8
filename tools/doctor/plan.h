#pragma once

#include "doctor/doctor.h"
#include "doctor/setup.h"

namespace sundog::tools::doctor {

// The set-up that the files and options describe, if there are any. Options outrank files.
std::optional<Setup> planned_setup(const DoctorOptions& options);

}  // namespace sundog::tools::doctor
