// The device functions that cannot run here.
#pragma once
#pragma GCC system_header

#include "refusal.h"

// It takes any arguments, and returns the type that is asked for, or else `Usual`.
#define SUNDOG_REFUSE(name, Usual, feature)     \
  template <class Result = Usual, class... Any> \
  SUNDOG_CANNOT_RUN(feature)                    \
  Result name(Any...);

// clang-format off
#define SUNDOG_NO(name) SUNDOG_REFUSE(name, float4, "textures")
SUNDOG_NO(tex1D) SUNDOG_NO(tex1Dfetch) SUNDOG_NO(tex1DLod) SUNDOG_NO(tex1DGrad) SUNDOG_NO(tex1DLayered)
SUNDOG_NO(tex2D) SUNDOG_NO(tex2Dgather) SUNDOG_NO(tex2DLod) SUNDOG_NO(tex2DGrad) SUNDOG_NO(tex2DLayered)
SUNDOG_NO(tex3D) SUNDOG_NO(tex3DLod) SUNDOG_NO(tex3DGrad) SUNDOG_NO(texCubemap) SUNDOG_NO(texCubemapLayered)
#undef SUNDOG_NO

#define SUNDOG_NO(shape) \
  SUNDOG_REFUSE(surf##shape##read, float4, "surfaces") SUNDOG_REFUSE(surf##shape##write, void, "surfaces")
SUNDOG_NO(1D) SUNDOG_NO(2D) SUNDOG_NO(3D) SUNDOG_NO(1DLayered) SUNDOG_NO(2DLayered) SUNDOG_NO(Cubemap)
#undef SUNDOG_NO

#define SUNDOG_NO(space, Space)                                            \
  SUNDOG_REFUSE(__is##Space, unsigned, "address spaces")                   \
  SUNDOG_REFUSE(__cvta_generic_to_##space, size_t, "address spaces")       \
  SUNDOG_REFUSE(__cvta_##space##_to_generic, void*, "address spaces")
SUNDOG_NO(global, Global) SUNDOG_NO(shared, Shared) SUNDOG_NO(constant, Constant) SUNDOG_NO(local, Local)
SUNDOG_NO(grid_constant, GridConstant)
#undef SUNDOG_NO

#define SUNDOG_NO(name, Usual) SUNDOG_REFUSE(name, Usual, "clusters of blocks")
SUNDOG_NO(__clusterDim, dim3) SUNDOG_NO(__clusterIdx, dim3) SUNDOG_NO(__clusterGridDimInClusters, dim3)
SUNDOG_NO(__clusterRelativeBlockIdx, dim3) SUNDOG_NO(__clusterRelativeBlockRank, unsigned)
SUNDOG_NO(__clusterDimIsSpecified, unsigned) SUNDOG_NO(__clusterSizeInBlocks, unsigned)
SUNDOG_NO(__cluster_barrier_arrive, void) SUNDOG_NO(__cluster_barrier_arrive_relaxed, void)
SUNDOG_NO(__cluster_barrier_wait, void) SUNDOG_NO(__threadfence_cluster, void)
SUNDOG_NO(__cluster_map_shared_rank, void*) SUNDOG_NO(__cluster_map_shared_multicast, void*)
SUNDOG_NO(__cluster_query_shared_rank, unsigned) SUNDOG_NO(__isClusterShared, unsigned)
SUNDOG_NO(__isCtaShared, unsigned)
#undef SUNDOG_NO

SUNDOG_REFUSE(__barrier_sync, void, "named barriers")
SUNDOG_REFUSE(__barrier_sync_count, void, "named barriers")
    // clang-format on
