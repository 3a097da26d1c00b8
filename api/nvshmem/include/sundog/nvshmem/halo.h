/* A halo exchange in one to three dimensions; docs/halo.md is its manual. As in C, the last axis is
 * the one along which cells are adjacent in memory. */
#pragma once

#include "sundog/nvshmem/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where a plan's fields lie. The default is the GPU if the PE has chosen one. */
enum { SUNDOG_HALO_DEFAULT, SUNDOG_HALO_HOST, SUNDOG_HALO_GPU };

/* Start from zeros, and set `dims`, `cells`, `width` and `element_bytes`. */
typedef struct sundog_halo_config {
  int dims;
  int64_t cells[3]; /* of the whole grid */
  int width[3][2];  /* of the ghost cells below and above a block */
  size_t element_bytes;
  int periodic[3];
  int corners;              /* whether edges and corners travel too, and not only faces */
  int fields;               /* that travel together; 0 means 1 */
  int pes[3];               /* along each axis, or 0 to have them chosen */
  const int64_t* blocks[3]; /* the cells of each of those PEs, or null for an even share */
  int memory;
  int returns_errors; /* or else an error ends the job, as in any call of NVSHMEM */
} sundog_halo_config_t;

/* A plan, with this PE's part of the grid. It can be copied, and passed to kernels. An axis beyond
 * `dims` has one cell. */
typedef struct sundog_halo {
  int dims;
  int pes[3];
  int coordinates[3]; /* of this PE among those */
  int64_t first[3];   /* the place of its first cell in the whole grid */
  int64_t cells[3];   /* that it owns */
  int64_t shape[3];   /* of its fields: those and the ghost cells */
  size_t origin;      /* the index in a field of its first cell */
  size_t field_bytes;
  size_t max_field_bytes; /* of any PE, for nvshmem_malloc */

  /* Private. */
  uint64_t id;
  const void* view;
  int returns_errors;
} sundog_halo_t;

/* The index in a field of a cell, counted from the PE's first. Ghost cells are those below 0, and
 * from `cells` on. Pass 0 for an axis beyond `dims`. */
SUNDOG_HOST_AND_DEVICE size_t sundog_halo_index(const sundog_halo_t* halo, int64_t i, int64_t j,
                                                int64_t k) {
  return halo->origin + (size_t)((i * halo->shape[1] + j) * halo->shape[2] + k);
}

/* All of these return 0 on success. The first four are collective over the team. */
int sundog_halo_create(nvshmem_team_t team, const sundog_halo_config_t* config,
                       sundog_halo_t* halo);
int sundog_halo_destroy(const sundog_halo_t* halo);
int sundog_halo_sum(const sundog_halo_t* halo, double* value);
int sundog_halo_max(const sundog_halo_t* halo, double* value);

/* The rank in the team of the PE that lies `offset` blocks away on each axis, or -1 if none does.
 */
int sundog_halo_neighbour(const sundog_halo_t* halo, const int* offset, int* rank);

/* Fills the ghost cells of the plan's fields. Between a begin and its end, leave those alone, and
 * do not change the cells that neighbours get. */
int sundog_halo_exchange(const sundog_halo_t* halo, void* const* fields);
int sundog_halo_begin(const sundog_halo_t* halo, void* const* fields);
int sundog_halo_end(const sundog_halo_t* halo);

int sundog_halo_exchange_on_stream(const sundog_halo_t* halo, void* const* fields,
                                   cudaStream_t stream);
int sundog_halo_begin_on_stream(const sundog_halo_t* halo, void* const* fields,
                                cudaStream_t stream);
int sundog_halo_end_on_stream(const sundog_halo_t* halo, cudaStream_t stream);

/* Why the calling thread's latest call failed, if its plan returns errors. */
const char* sundog_halo_error(void);

#ifdef __cplusplus
}
#endif

#ifdef __CUDACC__
#include "sundog/nvshmem/halo_device.h"
#endif
