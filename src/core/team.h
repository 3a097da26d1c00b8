// Some PEs of a world, in order, with scratch memory of their own: so teams never wait for each
// other. One thread at a time makes a team's collective calls.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "core/gpu.h"
#include "core/host_scratch_pool.h"
#include "core/memory.h"
#include "net/domains.h"
#include "sundog/coll/select.h"

namespace sundog {

class HierarchicalCollective;
class Network;
class World;

// Mixes a value into a name that several PEs derive without talking.
std::uint64_t hash_combine(std::uint64_t name, std::uint64_t value);

class Team {
 public:
  // The odd line keeps the members' headers from competing for one set of the cache.
  static constexpr std::size_t kHostScratchBytes = coll::scratch::kMembers + coll::scratch::kLine;
  using Holds = std::vector<HostScratchPool::Hold>;

  // Collective over `pes`, which all pass the same unique `id`. Without `scratch` it makes its own.
  Team(World& world, std::span<const int> pes, std::uint64_t id, Holds scratch = {});
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // The same for all PEs of the world, but with no GPU part.
  static std::unique_ptr<Team> without_gpu(World& world, std::uint64_t id);

  World& world() const { return world_; }
  int rank() const { return view_.rank; }
  int size() const { return view_.size; }
  int pe_of(int rank) const { return members_[rank].pe; }
  const coll::TeamView& view() const { return view_; }

  // The same on all its members, and unlike that of any other team of the world.
  std::uint64_t id() const { return id_; }
  bool is_world() const { return id_ == 0; }
  bool spans_nodes() const { return node_ != nullptr; }

  // The members whose host memory this PE can map, and those whose GPU memory it can. Either is
  // this team if that is all of them. They serve Sundog's own needs, and have no GPU part.
  Team& node() { return node_ ? *node_ : *this; }
  Team& p2p_team() { return p2p_team_ ? *p2p_team_ : node(); }

  // Null until the world has a GPU.
  GpuTeam* gpu() const { return gpu_.get(); }

  // Collective. `ranks` are the members of this PE's new team, or none if it joins no team.
  std::unique_ptr<Team> split(std::span<const int> ranks);

  // A collective call of the program's, for its CallScope. This gives it the next number.
  CallInfo next_collective(const char* name, int handle, const coll::Call& call,
                           CallSite site = {}) const {
    const bool has_data = call.moves_data();
    return {.name = name,
            .peers = &peers_,
            .team_id = id_,
            .number = ++collectives_,
            .bytes = has_data ? call.part_bytes() : 0,
            .site = site,
            .team = handle,
            .type = has_data ? std::optional(call.reduction.type) : std::nullopt};
  }

  // A collective on this CPU thread.
  coll::Plan run(const coll::Call& call) const;

  // Collective. Readies the team for messages, and for large collectives on private buffers.
  // A call on a GPU then has at most `max_blocks` that wait. It returns `extra_bytes` of symmetric
  // zeros for the caller's own use, on the GPU if there is one.
  rma::SegmentView open_staging(unsigned max_blocks = ~0U, std::size_t extra_bytes = 0);
  // Completes the messages on this CPU thread.
  void exchange(std::span<const coll::Message> messages) const;

  // Only checks that every member makes this call. A host call that the GPU will carry out opens
  // so, or it would never notice a peer that is in a host barrier by mistake.
  void compare(const coll::Call& call) const;

  // A barrier that also checks that every PE passed the same arguments.
  void barrier(coll::Control control = {}, std::uint64_t argument = 0,
               int small_argument = 0) const {
    run({.count = argument, .root = small_argument, .control = control});
  }

  // These four are for Sundog's own needs, and do not count as calls of the program.
  template <class T>
  std::vector<T> allgather(const T& mine) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(size());
    allgather_bytes(all.data(), &mine, sizeof(T));
    return all;
  }
  std::vector<std::string> allgather_text(std::string mine) const;
  bool all(bool mine) const;
  void synchronize() const { all(true); }

  // Collective. A tag for descriptors that no other call of any team uses.
  std::uint64_t next_tag() { return hash_combine(id_, ++tags_); }

  // Collective over the members on this node, which all pass the same unique `id`.
  std::unique_ptr<HierarchicalCollective> make_hierarchical(std::uint64_t id, Network* network);

  // Collective, for a team on one node. Gives every member a copy of rank 0's descriptor.
  Descriptor share(Descriptor descriptor);
  // The same, between all pairs: each member sends another what `give` returns for that rank.
  void exchange_descriptors(const std::function<const Descriptor&(int to)>& give,
                            const std::function<void(int from, Descriptor)>& take);

 private:
  friend class World;

  struct Bare {};
  Team(World& world, std::span<const int> pes, std::uint64_t id, Holds scratch, Bare /*tag*/);
  // The members in this PE's domain, unless that is all of them.
  std::unique_ptr<Team> part_in(const Domains& domains, Holds scratch = {});
  void adopt_gpu(Gpu& gpu);
  void allgather_bytes(void* all, const void* mine, std::size_t bytes) const;

  World& world_;
  const PeerTable& peers_;  // the world's, whose type is incomplete in this header
  std::uint64_t id_;
  std::uint64_t tags_ = 0;
  mutable std::uint64_t collectives_ = 0;
  std::vector<coll::Member> members_;
  coll::TeamView view_;
  Holds lent_scratch_;
  std::unique_ptr<Segment> own_scratch_;
  coll::Staging staging_;
  std::unique_ptr<Segment> staging_memory_;
  std::unique_ptr<Team> node_;
  std::unique_ptr<Team> p2p_team_;
  std::unique_ptr<HierarchicalCollective>
      hierarchical_;  // in place of scratch, if there is a `node_`
  std::unique_ptr<GpuTeam> gpu_;
  bool is_enrolled_ = false;
};

// Collective. Gives `staging`, whose channels are set, its memory: at least `slot_bytes` on each
// member. After those it places `extra`, whose size is set.
std::unique_ptr<Segment> allocate_staging(Team& team, Memory& memory, coll::Staging& staging,
                                          std::size_t slot_bytes, rma::SegmentView& extra);

}  // namespace sundog
