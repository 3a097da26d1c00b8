/* The functions that the library exports. */
#pragma once

#include "sundog/nvshmem/types.h"

#ifdef __cplusplus
extern "C" {
#endif

void nvshmem_init(void);
int nvshmem_init_thread(int requested, int* provided);
void nvshmem_query_thread(int* provided);
void nvshmem_finalize(void);
int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t* attr);
int nvshmemx_hostlib_init_attr(unsigned flags, nvshmemx_init_attr_t* attr);
void nvshmemx_hostlib_finalize(void);
int nvshmemx_init_status(void);
int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t* id);
int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const nvshmemx_uniqueid_t* id,
                                    nvshmemx_init_attr_t* attr);
int nvshmemx_set_attr_mpi_comm_args(void* mpi_comm, nvshmemx_init_attr_t* attr);

int nvshmemx_cumodule_init(struct CUmod_st* module);
int nvshmemx_cumodule_finalize(struct CUmod_st* module);
int nvshmemx_culibrary_init(struct CUlib_st* library);
int nvshmemx_culibrary_finalize(struct CUlib_st* library);

void* nvshmem_malloc(size_t size);
void* nvshmem_calloc(size_t count, size_t size);
void* nvshmem_align(size_t alignment, size_t size);
void nvshmem_free(void* ptr);

int nvshmemx_buffer_register(void* buffer, size_t size);
int nvshmemx_buffer_unregister(void* buffer);
void nvshmemx_buffer_unregister_all(void);
void* nvshmemx_buffer_register_symmetric(void* buffer, size_t size, int flags);
void* nvshmemx_buffer_register_symmetric_at_preferred_address(void* buffer, size_t size,
                                                              void* preferred, int flags);
int nvshmemx_buffer_unregister_symmetric(void* ptr, size_t size);

int nvshmem_team_split_strided(nvshmem_team_t parent, int start, int stride, int size,
                               const nvshmem_team_config_t* config, long mask,
                               nvshmem_team_t* team);
int nvshmem_team_split_2d(nvshmem_team_t parent, int xrange, const nvshmem_team_config_t* x_config,
                          long x_mask, nvshmem_team_t* x_team,
                          const nvshmem_team_config_t* y_config, long y_mask,
                          nvshmem_team_t* y_team);
int nvshmemx_team_get_uniqueid(nvshmemx_team_uniqueid_t* id);
int nvshmemx_team_init(nvshmem_team_t* team, nvshmem_team_config_t* config, long mask, int npes,
                       int my_index);
void nvshmem_team_get_config(nvshmem_team_t team, nvshmem_team_config_t* config);
void nvshmem_team_destroy(nvshmem_team_t team);

/* For the inline code of these headers, and not for programs. */
typedef int (*sundog_nvshmem_uploader)(const void* state, void** any_kernel);
void sundog_nvshmem_add_unit(int abi, const char* version, sundog_nvshmem_uploader upload);
void sundog_nvshmem_remove_unit(sundog_nvshmem_uploader upload);
void sundog_nvshmem_list_extents(void);
void sundog_nvshmem_device_chosen(int device);
void sundog_nvshmem_prepare_launch(const char* call);
int sundog_nvshmem_gpu_sharers(const char* call);
int sundog_nvshmem_spare_multiprocessors(const char* call);
void sundog_nvshmem_report(const char* call, const char* message);

/* In CUDA code the names that kernels share are device.h's, which call these from the host. */
#define SUNDOG_DECLARE(result, symbol, parameters, ...) result symbol parameters;
#define SUNDOG_OMIT(...)

#define SUNDOG_THREAD_CALL SUNDOG_OMIT
#define SUNDOG_GROUP_CALL SUNDOG_OMIT
#define SUNDOG_STREAM_CALL SUNDOG_DECLARE
#include "sundog/nvshmem/calls.inc"

#ifdef __CUDACC__
namespace sundog_nvshmem_host {
#endif
#define SUNDOG_THREAD_CALL SUNDOG_DECLARE
#define SUNDOG_GROUP_CALL SUNDOG_OMIT
#define SUNDOG_STREAM_CALL SUNDOG_OMIT
#include "sundog/nvshmem/calls.inc"
#ifdef __CUDACC__
}  // namespace sundog_nvshmem_host
#endif

#ifdef __cplusplus
}
#endif
