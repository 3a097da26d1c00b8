#include "cuda/sharing/imports.h"

#include "base/error.h"

namespace sundog::cuda {

std::uint64_t Imports::serve(const MappingMessage& request, const Descriptor& enclosed) {
  if (request.kind == MappingMessage::kUnmap) {
    if (mappings_.erase(request.id) != 0) closer_->await_briefly();
    std::erase_if(reservations_, [](const auto& entry) { return entry.second.expired(); });
    return 0;
  }
  try {
    const Mapping mapping =
        request.kind == MappingMessage::kImport ? import(request, enclosed) : open_handle(request);
    return device_pointer((mappings_[request.id] = mapping).get());
  } catch (const Error&) {
    return 0;  // and the peer stages what lies there
  }
}

Imports::Mapping Imports::open_handle(const MappingMessage& request) const {
  constexpr unsigned kEnablePeerAccess = 1;
  CUdeviceptr address = 0;
  check(driver().open_ipc_handle(&address, request.handle, kEnablePeerAccess), "map a buffer");
  return {host_pointer(address),
          [closer = closer_](char* start) { closer->close(device_pointer(start)); }};
}

Imports::Mapping Imports::import(const MappingMessage& request, const Descriptor& memory) {
  std::weak_ptr<AddressRange>& known =
      reservations_[{request.reservation, request.reservation_bytes}];
  std::shared_ptr<AddressRange> range = known.lock();
  if (!range) known = range = std::make_shared<AddressRange>(context_, request.reservation_bytes);
  const std::size_t offset = request.address - request.reservation;
  range->import(offset, request.bytes, memory, "a peer");
  return {range->start() + offset, [range, offset](char* /*start*/) { range->unmap(offset); }};
}

}  // namespace sundog::cuda
