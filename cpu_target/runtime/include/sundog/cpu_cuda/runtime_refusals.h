/* The calls of the runtime API that cannot run here, and the types that programs fill in for them.
 */
#pragma once
#pragma GCC system_header

#include "refusal.h"

typedef const struct cudaArray* cudaArray_const_t;
typedef struct cudaMipmappedArray* cudaMipmappedArray_t;
typedef struct cudaGraphicsResource* cudaGraphicsResource_t;
typedef struct CUuserObject_st* cudaUserObject_t;
typedef struct CUlib_st* cudaLibrary_t;
typedef struct CUkern_st* cudaKernel_t;
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

typedef struct cudaIpcMemHandle_st {
  char reserved[CUDA_IPC_HANDLE_SIZE];
} cudaIpcMemHandle_t;

typedef struct cudaIpcEventHandle_st {
  char reserved[CUDA_IPC_HANDLE_SIZE];
} cudaIpcEventHandle_t;

struct cudaChannelFormatDesc {
  int x, y, z, w;
  enum cudaChannelFormatKind f;
};

struct cudaResourceDesc {
  enum cudaResourceType resType;
  union {
    struct {
      cudaArray_t array;
    } array;
    struct {
      void* devPtr;
      struct cudaChannelFormatDesc desc;
      size_t sizeInBytes, width, height, pitchInBytes;
    } linear, pitch2D;
  } res;
};

struct cudaTextureDesc {
  enum cudaTextureAddressMode addressMode[3];
  enum cudaTextureFilterMode filterMode;
  enum cudaTextureReadMode readMode;
  int sRGB, normalizedCoords;
  float borderColor[4];
};

struct cudaKernelNodeParams {
  void* func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void** kernelParams;
  void** extra;
};

struct cudaMemsetParams {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
};

struct cudaHostNodeParams {
  cudaHostFn_t fn;
  void* userData;
};

typedef struct cudaGraphExecUpdateResultInfo_st {
  enum cudaGraphExecUpdateResult result;
  cudaGraphNode_t errorNode, errorFromNode;
} cudaGraphExecUpdateResultInfo;

#ifdef __cplusplus
template <class... Element, class... Any>
SUNDOG_CANNOT_RUN("textures")
cudaChannelFormatDesc cudaCreateChannelDesc(Any...);
#endif

/* clang-format off */
#define SUNDOG_NO(name) SUNDOG_REFUSED_CALL(cudaError_t, name, SUNDOG_FEATURE)

#define SUNDOG_FEATURE "graphics and other external resources"
SUNDOG_NO(cudaDestroyExternalMemory) SUNDOG_NO(cudaDestroyExternalSemaphore)
SUNDOG_NO(cudaDeviceGetNvSciSyncAttributes) SUNDOG_NO(cudaExternalMemoryGetMappedBuffer)
SUNDOG_NO(cudaExternalMemoryGetMappedMipmappedArray)
SUNDOG_NO(cudaGraphAddExternalSemaphoresSignalNode)
SUNDOG_NO(cudaGraphAddExternalSemaphoresWaitNode)
SUNDOG_NO(cudaGraphExecExternalSemaphoresSignalNodeSetParams)
SUNDOG_NO(cudaGraphExecExternalSemaphoresWaitNodeSetParams)
SUNDOG_NO(cudaGraphExternalSemaphoresSignalNodeGetParams)
SUNDOG_NO(cudaGraphExternalSemaphoresSignalNodeSetParams)
SUNDOG_NO(cudaGraphExternalSemaphoresWaitNodeGetParams)
SUNDOG_NO(cudaGraphExternalSemaphoresWaitNodeSetParams) SUNDOG_NO(cudaGraphicsMapResources)
SUNDOG_NO(cudaGraphicsResourceGetMappedMipmappedArray)
SUNDOG_NO(cudaGraphicsResourceGetMappedPointer) SUNDOG_NO(cudaGraphicsResourceSetMapFlags)
SUNDOG_NO(cudaGraphicsSubResourceGetMappedArray) SUNDOG_NO(cudaGraphicsUnmapResources)
SUNDOG_NO(cudaGraphicsUnregisterResource) SUNDOG_NO(cudaImportExternalMemory)
SUNDOG_NO(cudaImportExternalSemaphore) SUNDOG_NO(cudaSignalExternalSemaphoresAsync)
SUNDOG_NO(cudaWaitExternalSemaphoresAsync)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "textures, surfaces or CUDA arrays"
SUNDOG_NO(cudaMemcpyArrayToArray) SUNDOG_NO(cudaMemcpyFromArray) SUNDOG_NO(cudaMemcpyFromArrayAsync)
SUNDOG_NO(cudaMemcpyToArray) SUNDOG_NO(cudaMemcpyToArrayAsync)
SUNDOG_NO(cudaArrayGetInfo) SUNDOG_NO(cudaArrayGetMemoryRequirements) SUNDOG_NO(cudaArrayGetPlane)
SUNDOG_NO(cudaArrayGetSparseProperties) 
SUNDOG_NO(cudaCreateSurfaceObject) SUNDOG_NO(cudaCreateTextureObject)
SUNDOG_NO(cudaDestroySurfaceObject) SUNDOG_NO(cudaDestroyTextureObject)
SUNDOG_NO(cudaDeviceGetTexture1DLinearMaxWidth) SUNDOG_NO(cudaFreeArray)
SUNDOG_NO(cudaFreeMipmappedArray) SUNDOG_NO(cudaGetChannelDesc)
SUNDOG_NO(cudaGetMipmappedArrayLevel) SUNDOG_NO(cudaGetSurfaceObjectResourceDesc)
SUNDOG_NO(cudaGetTextureObjectResourceDesc) SUNDOG_NO(cudaGetTextureObjectResourceViewDesc)
SUNDOG_NO(cudaGetTextureObjectTextureDesc) SUNDOG_NO(cudaMalloc3DArray) SUNDOG_NO(cudaMallocArray)
SUNDOG_NO(cudaMallocMipmappedArray) SUNDOG_NO(cudaMemcpy2DArrayToArray)
SUNDOG_NO(cudaMemcpy2DFromArray) SUNDOG_NO(cudaMemcpy2DFromArrayAsync)
SUNDOG_NO(cudaMemcpy2DToArray) SUNDOG_NO(cudaMemcpy2DToArrayAsync)
SUNDOG_NO(cudaMipmappedArrayGetMemoryRequirements) SUNDOG_NO(cudaMipmappedArrayGetSparseProperties)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "graphs that were not captured, or changes to one"
SUNDOG_NO(cudaDeviceGetGraphMemAttribute) SUNDOG_NO(cudaDeviceGraphMemTrim)
SUNDOG_NO(cudaDeviceSetGraphMemAttribute) SUNDOG_NO(cudaGraphAddChildGraphNode)
SUNDOG_NO(cudaGraphAddDependencies) SUNDOG_NO(cudaGraphAddEmptyNode)
SUNDOG_NO(cudaGraphAddEventRecordNode) SUNDOG_NO(cudaGraphAddEventWaitNode)
SUNDOG_NO(cudaGraphAddHostNode) SUNDOG_NO(cudaGraphAddKernelNode)
SUNDOG_NO(cudaGraphAddMemAllocNode) SUNDOG_NO(cudaGraphAddMemFreeNode)
SUNDOG_NO(cudaGraphAddMemcpyNode) SUNDOG_NO(cudaGraphAddMemcpyNode1D)
SUNDOG_NO(cudaGraphAddMemcpyNodeFromSymbol) SUNDOG_NO(cudaGraphAddMemcpyNodeToSymbol)
SUNDOG_NO(cudaGraphAddMemsetNode) SUNDOG_NO(cudaGraphAddNode)
SUNDOG_NO(cudaGraphChildGraphNodeGetGraph) SUNDOG_NO(cudaGraphClone)
SUNDOG_NO(cudaGraphConditionalHandleCreate) SUNDOG_NO(cudaGraphCreate)
SUNDOG_NO(cudaGraphDebugDotPrint) SUNDOG_NO(cudaGraphDestroyNode)
SUNDOG_NO(cudaGraphEventRecordNodeGetEvent) SUNDOG_NO(cudaGraphEventRecordNodeSetEvent)
SUNDOG_NO(cudaGraphEventWaitNodeGetEvent) SUNDOG_NO(cudaGraphEventWaitNodeSetEvent)
SUNDOG_NO(cudaGraphExecChildGraphNodeSetParams) SUNDOG_NO(cudaGraphExecEventRecordNodeSetEvent)
SUNDOG_NO(cudaGraphExecEventWaitNodeSetEvent) SUNDOG_NO(cudaGraphExecGetFlags)
SUNDOG_NO(cudaGraphExecHostNodeSetParams) SUNDOG_NO(cudaGraphExecKernelNodeSetParams)
SUNDOG_NO(cudaGraphExecMemcpyNodeSetParams) SUNDOG_NO(cudaGraphExecMemcpyNodeSetParams1D)
SUNDOG_NO(cudaGraphExecMemcpyNodeSetParamsFromSymbol)
SUNDOG_NO(cudaGraphExecMemcpyNodeSetParamsToSymbol) SUNDOG_NO(cudaGraphExecMemsetNodeSetParams)
SUNDOG_NO(cudaGraphExecNodeSetParams) SUNDOG_NO(cudaGraphExecUpdate) SUNDOG_NO(cudaGraphGetEdges)
SUNDOG_NO(cudaGraphGetNodes) SUNDOG_NO(cudaGraphGetRootNodes) SUNDOG_NO(cudaGraphHostNodeGetParams)
SUNDOG_NO(cudaGraphHostNodeSetParams) SUNDOG_NO(cudaGraphInstantiateWithParams)
SUNDOG_NO(cudaGraphKernelNodeCopyAttributes) SUNDOG_NO(cudaGraphKernelNodeGetAttribute)
SUNDOG_NO(cudaGraphKernelNodeGetParams) SUNDOG_NO(cudaGraphKernelNodeSetAttribute)
SUNDOG_NO(cudaGraphKernelNodeSetParams) SUNDOG_NO(cudaGraphMemAllocNodeGetParams)
SUNDOG_NO(cudaGraphMemFreeNodeGetParams) SUNDOG_NO(cudaGraphMemcpyNodeGetParams)
SUNDOG_NO(cudaGraphMemcpyNodeSetParams) SUNDOG_NO(cudaGraphMemcpyNodeSetParams1D)
SUNDOG_NO(cudaGraphMemcpyNodeSetParamsFromSymbol) SUNDOG_NO(cudaGraphMemcpyNodeSetParamsToSymbol)
SUNDOG_NO(cudaGraphMemsetNodeGetParams) SUNDOG_NO(cudaGraphMemsetNodeSetParams)
SUNDOG_NO(cudaGraphNodeFindInClone) SUNDOG_NO(cudaGraphNodeGetDependencies)
SUNDOG_NO(cudaGraphNodeGetDependentNodes) SUNDOG_NO(cudaGraphNodeGetEnabled)
SUNDOG_NO(cudaGraphNodeGetType) SUNDOG_NO(cudaGraphNodeSetEnabled) SUNDOG_NO(cudaGraphNodeSetParams)
SUNDOG_NO(cudaGraphReleaseUserObject) SUNDOG_NO(cudaGraphRemoveDependencies)
SUNDOG_NO(cudaGraphRetainUserObject) SUNDOG_NO(cudaStreamBeginCaptureToGraph)
SUNDOG_NO(cudaStreamUpdateCaptureDependencies) SUNDOG_NO(cudaUserObjectCreate)
SUNDOG_NO(cudaUserObjectRelease) SUNDOG_NO(cudaUserObjectRetain)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "CUDA IPC"
SUNDOG_NO(cudaGetExportTable) SUNDOG_NO(cudaIpcCloseMemHandle) SUNDOG_NO(cudaIpcGetEventHandle)
SUNDOG_NO(cudaIpcGetMemHandle) SUNDOG_NO(cudaIpcOpenEventHandle) SUNDOG_NO(cudaIpcOpenMemHandle)
SUNDOG_NO(cudaMemPoolExportPointer) SUNDOG_NO(cudaMemPoolExportToShareableHandle)
SUNDOG_NO(cudaMemPoolImportFromShareableHandle) SUNDOG_NO(cudaMemPoolImportPointer)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "code that is not compiled by its nvcc"
SUNDOG_NO(cudaGetKernel) SUNDOG_NO(cudaKernelSetAttributeForDevice)
SUNDOG_NO(cudaLibraryEnumerateKernels) SUNDOG_NO(cudaLibraryGetGlobal)
SUNDOG_NO(cudaLibraryGetKernel) SUNDOG_NO(cudaLibraryGetKernelCount)
SUNDOG_NO(cudaLibraryGetManaged) SUNDOG_NO(cudaLibraryGetUnifiedFunction)
SUNDOG_NO(cudaLibraryLoadData) SUNDOG_NO(cudaLibraryLoadFromFile) SUNDOG_NO(cudaLibraryUnload)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "clusters of blocks"
SUNDOG_NO(cudaOccupancyMaxActiveClusters) SUNDOG_NO(cudaOccupancyMaxPotentialClusterSize)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "this call"
SUNDOG_NO(cudaDeviceGetSharedMemConfig) SUNDOG_NO(cudaFuncSetSharedMemConfig)
SUNDOG_NO(cudaDeviceFlushGPUDirectRDMAWrites) SUNDOG_NO(cudaDeviceGetHostAtomicCapabilities)
SUNDOG_NO(cudaDeviceGetP2PAtomicCapabilities) SUNDOG_NO(cudaDeviceRegisterAsyncNotification)
SUNDOG_NO(cudaDeviceUnregisterAsyncNotification) SUNDOG_NO(cudaFuncGetParamInfo)
SUNDOG_NO(cudaGetDriverEntryPointByVersion) SUNDOG_NO(cudaLogsCurrent) SUNDOG_NO(cudaLogsDumpToFile)
SUNDOG_NO(cudaLogsDumpToMemory) SUNDOG_NO(cudaLogsRegisterCallback)
SUNDOG_NO(cudaLogsUnregisterCallback) SUNDOG_NO(cudaMemDiscardAndPrefetchBatchAsync)
SUNDOG_NO(cudaMemDiscardBatchAsync) SUNDOG_NO(cudaMemGetDefaultMemPool) SUNDOG_NO(cudaMemGetMemPool)
SUNDOG_NO(cudaMemPoolGetAccess) SUNDOG_NO(cudaMemPrefetchBatchAsync)
SUNDOG_NO(cudaMemRangeGetAttribute) SUNDOG_NO(cudaMemRangeGetAttributes)
SUNDOG_NO(cudaMemSetMemPool) SUNDOG_NO(cudaMemcpy3DBatchAsync) SUNDOG_NO(cudaMemcpyBatchAsync)
SUNDOG_NO(cudaOccupancyAvailableDynamicSMemPerBlock) SUNDOG_NO(cudaSetValidDevices)
SUNDOG_NO(cudaStreamCopyAttributes) SUNDOG_NO(cudaStreamGetAttribute)
#undef SUNDOG_FEATURE

#undef SUNDOG_NO
    /* clang-format on */
