// One peer's allocations, as this rank maps them. The context must be current.
#pragma once

#include <map>
#include <memory>

#include "cuda/sharing/handle_closer.h"
#include "cuda/sharing/peer_link.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {

class Imports {
 public:
  Imports(Context context, HandleCloser& closer) : context_(context), closer_(&closer) {}

  // Returns the allocation's address here, or 0 if it is not mapped after this.
  std::uint64_t serve(const MappingMessage& request, const Descriptor& enclosed);

 private:
  using Mapping = std::shared_ptr<char>;  // which unmaps as it goes
  Mapping open_handle(const MappingMessage& request) const;
  Mapping import(const MappingMessage& request, const Descriptor& memory);

  Context context_;
  HandleCloser* closer_;
  // A buffer may lie across several imports, so they keep their places in the peer's reservation.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::weak_ptr<AddressRange>> reservations_;
  std::map<std::uint64_t, Mapping> mappings_;  // by id
};

}  // namespace sundog::cuda
