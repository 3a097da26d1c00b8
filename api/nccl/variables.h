#pragma once

#include <map>
#include <optional>
#include <string>

namespace sundog::nccl {

// NCCL's variables, from wherever NCCL finds them. The first of these to set one decides: the
// environment, then NCCL_CONF_FILE or else ~/.nccl.conf, then /etc/nccl.conf.
class Variables {
 public:
  // Reads the files.
  Variables();

  // Nothing if it is unset or empty.
  std::optional<std::string> find(const char* name) const;

 private:
  bool read(const std::string& path);

  std::map<std::string, std::string> from_files_;
};

}  // namespace sundog::nccl
