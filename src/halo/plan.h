// A team's halo exchange: its memory, the tables that its threads walk, and the host's calls.
#pragma once

#include <set>

#include "halo/schedule.h"
#include "shmem/job.h"

namespace sundog::halo {

// Collective. If `body` throws on any PE, this throws a Refusal on all, so that they stay in step.
void refuse_together(const Team& team, const std::function<void()>& body);

// One thread at a time makes calls on it.
class Plan {
 public:
  // Collective over the team. Throws a Refusal on every PE unless all describe one valid grid.
  Plan(shmem::Job& job, Team& team, const Grid& grid, bool is_on_gpu);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  const Decomposition& decomposition() const { return decomposition_; }
  // In GPU memory, for a program's own kernels. Null for a plan on the host.
  const View* view_on_gpu() const { return reinterpret_cast<const View*>(tables_on_gpu_.get()); }

  // Without a stream, an end returns when the exchange is complete. It takes no fields.
  void run(Part part, void* const* fields, Stream stream);

  // Collective over the team. Afterwards no PE uses the plan's memory.
  void finish(const Team& team) const;

 private:
  // What a PE tells its team, once it has its memory.
  struct Address {
    RemoteAddress memory;
    int wait_word;
  };

  void make_tables(Team& team, const Schedule& schedule, const std::vector<Address>& addresses);
  void map_heaps();
  void copy_tables_to_gpu();
  void check_order(Part part) const;
  void check_field(int index, const void* field, Stream stream);
  void check_cuda_memory(int index, const void* field, Stream stream) const;
  void run_on_host(Part part) const;

  shmem::Job& job_;
  Gpu* const gpu_;  // null for a plan on the host
  const Decomposition decomposition_;
  const std::uint64_t id_;  // the same on all its PEs
  std::unique_ptr<Segment> segment_;
  RemoteAddress place_;
  std::unique_ptr<Launcher> launcher_;

  std::vector<Box> boxes_;
  std::vector<Tile> tiles_;
  std::vector<Neighbour> neighbours_;
  GpuBuffer tables_on_gpu_;
  View view_{};

  std::uint64_t exchanges_ = 0;  // by the host
  bool has_begun_ = false;
  Fields fields_{};
  std::set<const void*> checked_fields_;
};

}  // namespace sundog::halo
