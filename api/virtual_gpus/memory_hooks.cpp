// Allocations: each is charged to its device's share, and remembered for those who ask where it is.
#include <span>
#include <vector>

#include "api/virtual_gpus/allocations.h"
#include "api/virtual_gpus/hooks.h"
#include "api/virtual_gpus/pools.h"
#include "base/log.h"
#include "base/text.h"

namespace sundog::virtual_gpus {
namespace {

// `make(bytes)` is the real call.
template <class Make>
SharedMemory without_charge(int ordinal, std::size_t bytes, Make make) {
  require(make(bytes));
  return std::make_shared<Memory>(ordinal);
}

// What does not fit asks for more than any GPU has, so that the error is CUDA's own in every
// respect, such as that cudaGetLastError has it.
template <class Make>
SharedMemory charge(int ordinal, std::size_t bytes, Make make) {
  constexpr std::size_t kTooMuch = std::size_t{1} << 46;
  if (!job().table.is_asked_for) return without_charge(ordinal, bytes, make);
  auto memory = std::make_shared<Memory>(ordinal);
  if (!memory->charge.emplace(ordinal, bytes).fits()) {
    make(kTooMuch);
    throw Failure{kOutOfMemory};
  }
  const int status = make(bytes);
  if (status == kOutOfMemory) {
    warn_once(
        fmt::format("device {} is within its share, but the real GPU is full; each context takes "
                    "some hundred MiB besides, so use fewer devices or a smaller --gpu-memory",
                    ordinal));
  }
  require(status);
  memory->charge->note_peak();
  return memory;
}

template <class Make>
int allocate_on(int ordinal, const Address* address, std::size_t bytes, Make make) {
  if (bytes == 0) return make(0);
  SharedMemory memory = charge(ordinal, bytes, make);
  add_mapping(*address, {std::move(memory), bytes, current_context()});
  return kSuccess;
}

// A graph has its memory only while it runs, so that is not charged. A pool's outlives a reset.
template <class Make>
int allocate_in_order(const Pool& pool, Stream stream, const Address* address, std::size_t bytes,
                      Make make) {
  int capture_status = 0;
  real<"cuStreamIsCapturing">(stream, &capture_status);
  if (bytes == 0 || capture_status != 0) return make(bytes);
  const int ordinal = pool.ordinal ? *pool.ordinal : ordinal_of(stream);
  SharedMemory memory =
      pool.is_charged ? charge(ordinal, bytes, make) : without_charge(ordinal, bytes, make);
  add_mapping(*address, {std::move(memory), bytes, nullptr});
  return kSuccess;
}

// The driver wants a context to be current already.
int device_for(const Real& call) {
  return call.is_of_runtime() ? bind_current_device() : ordinal_of(current_context());
}

// The driver takes each GPU once.
std::vector<Access> real_accesses(const Access* accesses, std::size_t count) {
  std::vector<Access> merged;
  for (const Access& access : std::span(accesses, accesses != nullptr ? count : 0)) {
    const Location location = real_location_of(access.location);
    const auto same = std::ranges::find_if(merged, [&](const Access& other) {
      return other.location.type == location.type && other.location.id == location.id;
    });
    (same != merged.end() ? *same : merged.emplace_back(Access{location, 0})).flags |= access.flags;
  }
  return merged;
}

// `add(on_gpu)` is the real call, which fills in the address.
template <class Add>
int with_real_locations(AllocationNode& node, Add add) {
  const std::vector<Access> merged = real_accesses(node.accesses, node.access_count);
  AllocationNode on_gpu{node.pool, merged.data(), merged.size(), node.bytes, 0};
  on_gpu.pool.location = real_location_of(on_gpu.pool.location);
  require(add(on_gpu));
  node.address = on_gpu.address;
  return kSuccess;
}

// Of memory that no hook has seen, as cuBLAS's own, the context tells.
int ordinal_at(Address address, int real_ordinal) {
  if (const SharedMemory memory = memory_at(address)) return memory->ordinal;
  Context context = nullptr;
  real<"cuPointerGetAttribute">(&context, kContextOfPointer, address);
  if (context != nullptr) return ordinal_of(context);
  const int current = ordinal_of(current_context());
  return real_ordinal_of(current) == real_ordinal ? current : first_on(real_ordinal);
}

}  // namespace

int allocate(const Real& next, Address* address, std::size_t bytes) {
  return allocate_on(device_for(next), address, bytes,
                     [&](std::size_t asked) { return next(address, asked); });
}

int allocate_rows(const Real& next, Address* address, std::size_t* pitch, std::size_t width,
                  std::size_t height, unsigned element_bytes) {
  constexpr std::size_t kPitchStep = 512;
  const std::size_t row = (width + kPitchStep - 1) / kPitchStep * kPitchStep;
  return allocate_on(device_for(next), address, row * height, [&](std::size_t asked) {
    return next(address, pitch, width, row != 0 ? asked / row : height, element_bytes);
  });
}

// It may be larger than a GPU, and so is not charged.
int allocate_managed(const Real& next, Address* address, std::size_t bytes, unsigned flags) {
  SharedMemory memory = without_charge(
      device_for(next), bytes, [&](std::size_t asked) { return next(address, asked, flags); });
  add_mapping(*address, {std::move(memory), bytes, current_context()});
  return kSuccess;
}

int allocate_on_stream(const Real& next, Address* address, std::size_t bytes, Stream stream) {
  device_for(next);
  return allocate_in_order({}, stream, address, bytes,
                           [&](std::size_t asked) { return next(address, asked, stream); });
}

int allocate_from_pool(const Real& next, Address* address, std::size_t bytes, void* pool,
                       Stream stream) {
  device_for(next);
  return allocate_in_order(pool_of(pool), stream, address, bytes,
                           [&](std::size_t asked) { return next(address, asked, pool, stream); });
}

// The mapping goes first, as another thread may get the address at once.
int free_memory(const Real& next, Address address, Stream stream) {
  remove_mappings(address, 1);
  return next(address, stream);
}

// Programs free a null pointer in order to make their context.
int free_on_current_device(const Real& next, Address address) {
  if (address == 0) bind_current_device();
  return free_memory(next, address, nullptr);
}

int create_memory(const Real& next, Handle* handle, std::size_t bytes,
                  const AllocationProperties* properties, std::uint64_t flags) {
  if (properties == nullptr || properties->location.type != Location::kDevice) {
    return next(handle, bytes, properties, flags);
  }
  AllocationProperties on_gpu = *properties;
  on_gpu.location = real_location_of(on_gpu.location);
  SharedMemory memory = charge(properties->location.id, bytes, [&](std::size_t asked) {
    return next(handle, asked, &on_gpu, flags);
  });
  add_handle(*handle, std::move(memory));
  return kSuccess;
}

// Its owner's device is not known here.
int import_memory(const Real& next, Handle* handle, void* shared, int type) {
  require(next(handle, shared, type));
  add_handle(*handle, std::make_shared<Memory>(ordinal_of(current_context())));
  return kSuccess;
}

int retain_memory(const Real& next, Handle* handle, Address address) {
  require(next(handle, address));
  if (SharedMemory memory = memory_at(address)) add_handle(*handle, std::move(memory));
  return kSuccess;
}

int release_memory(const Real& next, Handle handle) {
  release_handle(handle);
  return next(handle);
}

int map_memory(const Real& next, Address address, std::size_t bytes, std::size_t offset,
               Handle handle, std::uint64_t flags) {
  require(next(address, bytes, offset, handle, flags));
  if (SharedMemory memory = memory_of(handle)) {
    add_mapping(address, {std::move(memory), bytes, nullptr});
  }
  return kSuccess;
}

int unmap_memory(const Real& next, Address address, std::size_t bytes) {
  remove_mappings(address, bytes);
  return next(address, bytes);
}

// The driver knows one access for each GPU, so a call for a peer must not take away the owner's.
int set_access(const Real& next, Address address, std::size_t bytes, const Access* accesses,
               std::size_t count) {
  std::vector<Access> merged = real_accesses(accesses, count);
  const SharedMemory memory = memory_at(address);
  const auto is_for = [](int id) {
    return [=](const Access& each) {
      return each.location.type == Location::kDevice && each.location.id == id;
    };
  };
  if (memory && !merged.empty() &&
      std::none_of(accesses, accesses + count, is_for(memory->ordinal))) {
    const auto shared = std::ranges::find_if(merged, is_for(real_ordinal_of(memory->ordinal)));
    std::uint64_t flags = 0;
    if (shared != merged.end() &&
        real<"cuMemGetAccess">(&flags, &shared->location, address) == kSuccess) {
      shared->flags |= static_cast<int>(flags);
    }
  }
  return next(address, bytes, merged.data(), merged.size());
}

int get_allocation_properties(const Real& next, AllocationProperties* properties, Handle handle) {
  require(next(properties, handle));
  Location& location = properties->location;
  const SharedMemory memory = memory_of(handle);
  if (location.type == Location::kDevice) {
    location.id = memory != nullptr ? memory->ordinal : first_on(location.id);
  }
  return kSuccess;
}

// A GPU always has access to its own pools, and the driver refuses to change that.
int set_access_to_pool(const Real& next, void* pool, const Access* accesses, std::size_t count) {
  constexpr int kReadAndWrite = 3;
  std::vector<Access> merged = real_accesses(accesses, count);
  std::erase_if(merged, [&](const Access& access) {
    int flags = 0;
    return real<"cuMemPoolGetAccess">(&flags, pool, &access.location) == kSuccess &&
           flags == kReadAndWrite;
  });
  return merged.empty() ? kSuccess : next(pool, merged.data(), merged.size());
}

int add_allocation_node(const Real& next, void* node, void* graph, const void* dependencies,
                        std::size_t count, AllocationNode* parameters) {
  if (parameters == nullptr) return kInvalidValue;
  return with_real_locations(*parameters, [&](AllocationNode& on_gpu) {
    return next(node, graph, dependencies, count, &on_gpu);
  });
}

// The later version has one more argument, and in CUDA 13's runtime the earlier one's name.
int add_node(const Real& next, Arguments words) {
  const bool is_later = std::string_view(next.name()).ends_with("_v2") ||
                        (next.is_of_runtime() && next.major_version() >= 13);
  Word& parameters = words[is_later ? 5 : 4];
  AnyNode* const node = from_word<AnyNode*>(parameters);
  if (node == nullptr || node->type != AnyNode::kAllocates) {
    if (next.is_of_runtime()) return next.call(words);  // which comes back as the driver's call
    return is_later ? with_any_node<5>(next, words) : with_any_node<4>(next, words);
  }
  return with_real_locations(node->allocation, [&](AllocationNode& on_gpu) {
    AnyNode copy = *node;
    copy.allocation = on_gpu;
    parameters = to_word(&copy);
    const int status = next.call(words);
    on_gpu = copy.allocation;
    return status;
  });
}

int prefetch_batch(const Real& next, Arguments words) {
  constexpr int kLocations = 3;
  constexpr int kCount = 5;
  const auto* const given = from_word<const Location*>(words[kLocations]);
  std::vector<Location> locations(given, given + (given != nullptr ? words[kCount] : 0));
  std::ranges::transform(locations, locations.begin(), real_location_of);
  words[kLocations] = to_word(locations.data());
  return next.call(words);
}

int get_pointer_attributes(const Real& next, PointerAttributes* attributes, Address address) {
  require(next(attributes, address));
  if (attributes->ordinal >= 0) attributes->ordinal = ordinal_at(address, attributes->ordinal);
  return kSuccess;
}

int get_one_pointer_attribute(const Real& next, void* value, int attribute, Address address) {
  require(next(value, attribute, address));
  int* const ordinal = static_cast<int*>(value);
  if (attribute == kOrdinalOfPointer) *ordinal = ordinal_at(address, *ordinal);
  return kSuccess;
}

int get_some_pointer_attributes(const Real& next, unsigned count, const int* attributes,
                                void** values, Address address) {
  require(next(count, attributes, values, address));
  for (unsigned i = 0; i < count; i++) {
    int* const ordinal = static_cast<int*>(values[i]);
    if (attributes[i] == kOrdinalOfPointer && *ordinal >= 0)
      *ordinal = ordinal_at(address, *ordinal);
  }
  return kSuccess;
}

}  // namespace sundog::virtual_gpus
