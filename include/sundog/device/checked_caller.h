// A kernel's call under the race checker. Only programs built with --check see this.
#pragma once

#include "sundog/check/watched.h"
#include "sundog/device/caller.h"

namespace sundog::device {

template <class Group>
class GroupCaller : public DeviceCaller<Group> {
 public:
  GroupCaller(const KernelState& state, const check::Origin& origin)
      : DeviceCaller<Group>(state, origin.call),
        origin_(origin),
        has_heap_(state.device_status != nullptr) {}

 protected:
  const check::Origin& origin() const { return origin_; }

  template <class Work>
  static void in_turn(Work work) {
    Group::sync();
    if (Group::rank() == 0) work();
    Group::sync();
  }

  static bool is_queued() { return false; }
  static void catch_up() {}
  bool is_usable() const { return has_heap_; }

 private:
  check::Origin origin_;
  bool has_heap_;
};

template <class Group>
using CheckedDeviceCaller = check::Watched<GroupCaller<Group>>;

}  // namespace sundog::device
