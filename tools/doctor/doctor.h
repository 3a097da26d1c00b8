#pragma once

#include <optional>
#include <string>

#include "common/shell.h"

namespace sundog::tools {

// As they were typed.
struct DoctorOptions {
  // With any of these, a planned set-up is judged, and this machine is not looked at.
  std::optional<std::string> driver;
  std::optional<std::string> cuda;
  std::optional<std::string> gcc;
  std::optional<std::string> nccl;
  Words architectures;
  Words files;

  Words only;
  std::string timeout = "10";
  bool json = false;
};

// `sundog doctor`. Returns 1 if a check failed, and otherwise 0.
int run_doctor(const DoctorOptions& options);

}  // namespace sundog::tools
