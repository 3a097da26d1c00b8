// One peer's allocations, as this rank maps them. The context must be current.
#pragma once

#include <map>
#include <memory>

#include "cuda/sharing/peer_link.h"
#include "cuda/virtual_memory.h"

namespace sundog::cuda {

class Imports {
 public:
  explicit Imports(Context context) : context_(context) {}

  // Returns the allocation's address here, or 0 if it is not mapped after this.
  std::uint64_t serve(const MappingMessage& request, const Descriptor& enclosed);

 private:
  using Mapping = std::shared_ptr<char>;  // which unmaps as it goes
  static Mapping open_handle(const MappingMessage& request);
  Mapping import(const MappingMessage& request, const Descriptor& memory);

  Context context_;
  // A buffer may lie across several imports, so they keep their places in the peer's reservation.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::weak_ptr<AddressRange>> reservations_;
  std::map<std::uint64_t, Mapping> mappings_;  // by id
};

}  // namespace sundog::cuda
