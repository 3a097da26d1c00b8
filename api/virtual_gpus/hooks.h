// What stands in for the calls of calls.inc. Each gets the real call as `next`, and then either
// that call's parameters or all of its arguments as words. It may throw a Failure.
#pragma once

#include "api/virtual_gpus/contexts.h"
#include "api/virtual_gpus/devices.h"
#include "api/virtual_gpus/real.h"

namespace sundog::virtual_gpus {

// identity_hooks.cpp
int get_count(const Real& next, int* count);
int get_handle(const Real& next, int* handle, int ordinal);
int get_properties(const Real& next, char* properties, int ordinal);
int get_attribute(const Real& next, int* value, int attribute, int ordinal);
int get_uuid(const Real& next, Uuid* uuid, int ordinal);
int get_bus_id(const Real& next, char* text, int length, int ordinal);
int get_by_bus_id(const Real& next, int* ordinal, const char* text);
int get_total_memory(const Real& next, std::size_t* bytes, int ordinal);
int get_memory_info(const Real& next, std::size_t* free, std::size_t* total);
int choose_device(const Real& next, int* ordinal, const void* wishes);

// context_hooks.cpp
int set_device(const Real& next, int ordinal);
int get_device(const Real& next, int* ordinal);
int init_device(const Real& next, int ordinal);
int refuse(const Real& next);
int reset_current_device(const Real& next);
int retain_context(const Real& next, Context* context, int ordinal);
int release_context(const Real& next, int ordinal);
int reset_device(const Real& next, int ordinal);
int destroy_context(const Real& next, Context context);
int convert_green_context(const Real& next, Context* context, Context green);
int get_context_state(const Real& next, int ordinal, unsigned* flags, int* is_active);
int get_device_of_current(const Real& next, int* ordinal);
int get_device_of_context(const Real& next, int* ordinal, Context context);
int get_device_of_stream(const Real& next, Stream stream, int* ordinal);
int on_current_device(const Real& next, Arguments words);

// peer_hooks.cpp
void disable_peers_of(int ordinal);
int can_access_peer(const Real& next, int* can, int ordinal, int peer);
int get_peer_attribute(const Real& next, int* value, int attribute, int ordinal, int peer);
int get_peer_atomics(const Real& next, unsigned* capabilities, const int* operations,
                     unsigned count, int ordinal, int peer);
int enable_peer(const Real& next, int peer, unsigned flags);
int disable_peer(const Real& next, int peer);
int enable_peer_context(const Real& next, Context peer, unsigned flags);
int disable_peer_context(const Real& next, Context peer);
int copy_to_peer(const Real& next, Address dest, int dest_ordinal, Address source,
                 int source_ordinal, std::size_t bytes);
int copy_to_peer_on_stream(const Real& next, Address dest, int dest_ordinal, Address source,
                           int source_ordinal, std::size_t bytes, Stream stream);
int copy_box_to_peer(const Real& next, const PeerCopy* copy, Stream stream);

// memory_hooks.cpp
int allocate(const Real& next, Address* address, std::size_t bytes);
int allocate_rows(const Real& next, Address* address, std::size_t* pitch, std::size_t width,
                  std::size_t height, unsigned element_bytes);
int allocate_managed(const Real& next, Address* address, std::size_t bytes, unsigned flags);
int allocate_on_stream(const Real& next, Address* address, std::size_t bytes, Stream stream);
int allocate_from_pool(const Real& next, Address* address, std::size_t bytes, void* pool,
                       Stream stream);
int free_memory(const Real& next, Address address, Stream stream);
int free_on_current_device(const Real& next, Address address);
int create_memory(const Real& next, Handle* handle, std::size_t bytes,
                  const AllocationProperties* properties, std::uint64_t flags);
int import_memory(const Real& next, Handle* handle, void* shared, int type);
int retain_memory(const Real& next, Handle* handle, Address address);
int release_memory(const Real& next, Handle handle);
int map_memory(const Real& next, Address address, std::size_t bytes, std::size_t offset,
               Handle handle, std::uint64_t flags);
int unmap_memory(const Real& next, Address address, std::size_t bytes);
int set_access(const Real& next, Address address, std::size_t bytes, const Access* accesses,
               std::size_t count);
int get_allocation_properties(const Real& next, AllocationProperties* properties, Handle handle);
int set_access_to_pool(const Real& next, void* pool, const Access* accesses, std::size_t count);
int add_allocation_node(const Real& next, void* node, void* graph, const void* dependencies,
                        std::size_t count, AllocationNode* parameters);
int add_node(const Real& next, Arguments words);
int prefetch_batch(const Real& next, Arguments words);
int get_pointer_attributes(const Real& next, PointerAttributes* attributes, Address address);
int get_one_pointer_attribute(const Real& next, void* value, int attribute, Address address);
int get_some_pointer_attributes(const Real& next, unsigned count, const int* attributes,
                                void** values, Address address);

// pools.cpp
int create_pool(const Real& next, Arguments words);
int get_pool_of_device(const Real& next, Arguments words);
int get_pool_at(const Real& next, Arguments words);

// grids/launch_hooks.cpp
int launch_configured(const Real& next, const LaunchConfig* config, Kernel kernel, void** arguments,
                      void** extra);
int launch_plainly(const Real& next, Kernel kernel, const LaunchConfig& config, void** arguments,
                   void** extra);
// One of the words points to `node`, which is a copy of the caller's.
int pass_kernel_node(const Real& next, const Arguments& words, KernelNode& node);
int instantiate_graph(const Real& next, Arguments words);

// grids/images.cpp
int load_image(const Real& next, Arguments words);
int load_image_from_file(const Real& next, Arguments words);
int unload_image(const Real& next, void* handle);

// grids/preloaded_kernels.cpp
int get_function(const Real& next, Arguments words);

// grids/affinity_contexts.cpp
int create_texture_or_surface(const Real& next, Arguments words);

// runtime_hooks.cpp
// The hook that a runtime gets for one of the driver's functions, or else that function.
void* runtimes_hook_for(std::string_view base_name, void* function);
// The reverse, for the hooks that only a runtime gets.
void* without_runtimes_hook(void* function);

// lookup.cpp
int get_entry_point(const Real& next, Arguments words);

// The hook of that name, or null. It is in table.cpp.
void* hook_named(std::string_view name);
// The same for a detour, whose argument is a StaticRuntime.
void* static_hook_named(std::string_view name);
// The hook for one of the driver's functions, or else that function.
void* hook_for(std::string_view base_name, void* function);

template <std::size_t Index>
int with_ordinal(const Real& next, Arguments words) {
  words[Index] = to_word(real_ordinal_of(from_word<int>(words[Index])));
  return next.call(words);
}

template <std::size_t Index>
int with_location(const Real& next, Arguments words) {
  words[Index] = to_word(real_location_of(from_word<Location>(words[Index])));
  return next.call(words);
}

// CUDA 13 has given the name of the first to the second.
template <std::size_t Index>
int with_ordinal_or_location(const Real& next, Arguments words) {
  return next.major_version() < 13 ? with_ordinal<Index>(next, words)
                                   : with_location<Index>(next, words);
}

// For a Location, or properties that hold one.
template <class T, std::size_t Index>
int with_pointer_to(const Real& next, Arguments words) {
  if (words[Index] == 0) return next.call(words);
  T copy = *from_word<const T*>(words[Index]);
  if constexpr (std::is_same_v<T, Location>) {
    copy = real_location_of(copy);
  } else {
    copy.location = real_location_of(copy.location);
  }
  words[Index] = to_word(&copy);
  return next.call(words);
}

template <std::size_t Index>
int with_kernel_node(const Real& next, Arguments words) {
  if (words[Index] == 0) return next.call(words);
  KernelNode copy = *from_word<const KernelNode*>(words[Index]);
  words[Index] = to_word(&copy);
  return pass_kernel_node(next, words, copy);
}

template <std::size_t Index>
int with_any_node(const Real& next, Arguments words) {
  const auto* const node = from_word<const AnyNode*>(words[Index]);
  if (node == nullptr || node->type != AnyNode::kLaunches) return next.call(words);
  AnyNode copy = *node;
  words[Index] = to_word(&copy);
  return pass_kernel_node(next, words, copy.launch);
}

template <std::size_t Index>
int create_context(const Real& next, Arguments words) {
  require(with_ordinal<Index>(next, words));
  note_context(*from_word<Context*>(words[0]), from_word<int>(words[Index]));
  return kSuccess;
}

}  // namespace sundog::virtual_gpus
