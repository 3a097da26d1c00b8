#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "bootstrap/rendezvous.h"

namespace sundog::bootstrap {

// Whatever started this process. All that Sundog asks of it is a rank, and one unique id passed
// round.
class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual std::string_view name() const = 0;
  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Collective. Whether the ranks are on several nodes. By default, whether the environment says
  // so.
  virtual bool spans_nodes(std::chrono::milliseconds timeout);

  // Collective. Returns rank 0's unique id on every rank, and may be called again for another
  // world.
  virtual UniqueId broadcast(const UniqueId& unique_id, std::chrono::milliseconds timeout) = 0;
};

// The launcher that the environment announces: the program's MPI if it is initialised, else PMI-1,
// else PMIx. A process that nothing launched is a job of one. The connection belongs to the
// process, and is closed properly when that exits.
std::shared_ptr<Launcher> find_launcher();

// The ranks of one communicator of the program's MPI. `communicator` is the address of an MPI_Comm,
// or null for MPI_COMM_WORLD.
std::shared_ptr<Launcher> mpi_launcher(const void* communicator);

// Collective. Opens a rendezvous on rank 0, with a network port only if the job spans nodes, and
// returns its unique id on every rank.
UniqueId share_rendezvous(Launcher& launcher, const Settings& settings);

// Opens a rendezvous for a world whose PEs are not known yet. It has a network port unless the
// environment shows that a launcher has put them all on this node.
UniqueId open_unique_id(const Settings& settings);

}  // namespace sundog::bootstrap
