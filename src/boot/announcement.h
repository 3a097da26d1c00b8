#pragma once

#include <optional>
#include <string_view>

// What launchers say in the environment, whether or not they offer a protocol.
namespace sundog::boot {

struct Announcement {
  std::string_view launcher;
  const char* variable;
  int size;
  std::string_view remedy;          // for when no protocol answers
  std::optional<bool> spans_nodes;  // if it says
};

// The value of a variable that a launcher sets to a rank or a count. Throws if it is neither.
std::optional<int> announced_number(const char* variable);

std::optional<Announcement> torchrun_announcement();
std::optional<Announcement> pmi_announcement();

// Nested launchers each leave their variables. This picks the one most likely to be innermost.
std::optional<Announcement> announcement();

// Whether PMI_FD leads to Slurm, and not to a Hydra that runs inside one of its steps.
bool srun_serves_pmi();

// Refuses to be a job of one where more ranks were announced.
void require_alone(const std::optional<Announcement>& announced);

// Whether a launcher started several processes, all on this node. A lone one says nothing about a
// world that starts from a unique id, as each of its PEs may have a launcher of its own.
bool announces_one_node();

}  // namespace sundog::boot
