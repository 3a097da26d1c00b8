/* The calls of the driver API that cannot run here, and the handles that programs hold for them. */
#pragma once
#pragma GCC system_header

#include "refusal.h"

typedef struct CUgraphExec_st* CUgraphExec;
typedef struct CUmemPoolHandle_st* CUmemoryPool;
typedef struct CUlinkState_st* CUlinkState;
typedef struct CUgreenCtx_st* CUgreenCtx;

typedef struct CUipcMemHandle_st {
  char reserved[CU_IPC_HANDLE_SIZE];
} CUipcMemHandle;

typedef struct CUmemFabricHandle_st {
  unsigned char data[CU_IPC_HANDLE_SIZE];
} CUmemFabricHandle;

typedef struct CUmulticastObjectProp_st {
  unsigned numDevices;
  size_t size;
  unsigned long long handleTypes, flags;
} CUmulticastObjectProp;

typedef struct CUtensorMap_st {
  cuuint64_t opaque[CU_TENSOR_MAP_NUM_QWORDS];
} CUtensorMap;

/* clang-format off */
#define SUNDOG_NO(name) SUNDOG_REFUSED_CALL(CUresult, name, SUNDOG_FEATURE)

#define SUNDOG_FEATURE "graphics and other external resources"
SUNDOG_NO(cuDestroyExternalMemory) SUNDOG_NO(cuDestroyExternalSemaphore)
SUNDOG_NO(cuDeviceGetNvSciSyncAttributes) SUNDOG_NO(cuExternalMemoryGetMappedBuffer)
SUNDOG_NO(cuExternalMemoryGetMappedMipmappedArray) SUNDOG_NO(cuGraphAddExternalSemaphoresSignalNode)
SUNDOG_NO(cuGraphAddExternalSemaphoresWaitNode)
SUNDOG_NO(cuGraphExecExternalSemaphoresSignalNodeSetParams)
SUNDOG_NO(cuGraphExecExternalSemaphoresWaitNodeSetParams)
SUNDOG_NO(cuGraphExternalSemaphoresSignalNodeGetParams)
SUNDOG_NO(cuGraphExternalSemaphoresSignalNodeSetParams)
SUNDOG_NO(cuGraphExternalSemaphoresWaitNodeGetParams)
SUNDOG_NO(cuGraphExternalSemaphoresWaitNodeSetParams) SUNDOG_NO(cuGraphicsMapResources)
SUNDOG_NO(cuGraphicsResourceGetMappedMipmappedArray) SUNDOG_NO(cuGraphicsResourceGetMappedPointer)
SUNDOG_NO(cuGraphicsResourceSetMapFlags) SUNDOG_NO(cuGraphicsSubResourceGetMappedArray)
SUNDOG_NO(cuGraphicsUnmapResources) SUNDOG_NO(cuGraphicsUnregisterResource)
SUNDOG_NO(cuImportExternalMemory) SUNDOG_NO(cuImportExternalSemaphore)
SUNDOG_NO(cuSignalExternalSemaphoresAsync) SUNDOG_NO(cuWaitExternalSemaphoresAsync)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "textures, surfaces or CUDA arrays"
SUNDOG_NO(cuArray3DCreate) SUNDOG_NO(cuArray3DGetDescriptor) SUNDOG_NO(cuArrayCreate)
SUNDOG_NO(cuArrayDestroy) SUNDOG_NO(cuArrayGetDescriptor) SUNDOG_NO(cuArrayGetMemoryRequirements)
SUNDOG_NO(cuArrayGetPlane) SUNDOG_NO(cuArrayGetSparseProperties)
SUNDOG_NO(cuDeviceGetTexture1DLinearMaxWidth) SUNDOG_NO(cuMemMapArrayAsync) SUNDOG_NO(cuMemcpyAtoA)
SUNDOG_NO(cuMemcpyAtoD) SUNDOG_NO(cuMemcpyAtoH) SUNDOG_NO(cuMemcpyAtoHAsync) SUNDOG_NO(cuMemcpyDtoA)
SUNDOG_NO(cuMemcpyHtoA) SUNDOG_NO(cuMemcpyHtoAAsync) SUNDOG_NO(cuMipmappedArrayCreate)
SUNDOG_NO(cuMipmappedArrayDestroy) SUNDOG_NO(cuMipmappedArrayGetLevel)
SUNDOG_NO(cuMipmappedArrayGetMemoryRequirements) SUNDOG_NO(cuMipmappedArrayGetSparseProperties)
SUNDOG_NO(cuModuleGetSurfRef) SUNDOG_NO(cuModuleGetTexRef) SUNDOG_NO(cuParamSetTexRef)
SUNDOG_NO(cuSurfObjectCreate) SUNDOG_NO(cuSurfObjectDestroy) SUNDOG_NO(cuSurfObjectGetResourceDesc)
SUNDOG_NO(cuSurfRefGetArray) SUNDOG_NO(cuSurfRefSetArray) SUNDOG_NO(cuTexObjectCreate)
SUNDOG_NO(cuTexObjectDestroy) SUNDOG_NO(cuTexObjectGetResourceDesc)
SUNDOG_NO(cuTexObjectGetResourceViewDesc) SUNDOG_NO(cuTexObjectGetTextureDesc)
SUNDOG_NO(cuTexRefCreate) SUNDOG_NO(cuTexRefDestroy) SUNDOG_NO(cuTexRefGetAddress)
SUNDOG_NO(cuTexRefGetAddressMode) SUNDOG_NO(cuTexRefGetArray) SUNDOG_NO(cuTexRefGetBorderColor)
SUNDOG_NO(cuTexRefGetFilterMode) SUNDOG_NO(cuTexRefGetFlags) SUNDOG_NO(cuTexRefGetFormat)
SUNDOG_NO(cuTexRefGetMaxAnisotropy) SUNDOG_NO(cuTexRefGetMipmapFilterMode)
SUNDOG_NO(cuTexRefGetMipmapLevelBias) SUNDOG_NO(cuTexRefGetMipmapLevelClamp)
SUNDOG_NO(cuTexRefGetMipmappedArray) SUNDOG_NO(cuTexRefSetAddress) SUNDOG_NO(cuTexRefSetAddress2D)
SUNDOG_NO(cuTexRefSetAddressMode) SUNDOG_NO(cuTexRefSetArray) SUNDOG_NO(cuTexRefSetBorderColor)
SUNDOG_NO(cuTexRefSetFilterMode) SUNDOG_NO(cuTexRefSetFlags) SUNDOG_NO(cuTexRefSetFormat)
SUNDOG_NO(cuTexRefSetMaxAnisotropy) SUNDOG_NO(cuTexRefSetMipmapFilterMode)
SUNDOG_NO(cuTexRefSetMipmapLevelBias) SUNDOG_NO(cuTexRefSetMipmapLevelClamp)
SUNDOG_NO(cuTexRefSetMipmappedArray)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "graphs that were not captured, or changes to one"
SUNDOG_NO(cuDeviceGetGraphMemAttribute) SUNDOG_NO(cuDeviceGraphMemTrim)
SUNDOG_NO(cuDeviceSetGraphMemAttribute) SUNDOG_NO(cuGraphAddBatchMemOpNode)
SUNDOG_NO(cuGraphAddChildGraphNode) SUNDOG_NO(cuGraphAddEmptyNode)
SUNDOG_NO(cuGraphAddEventWaitNode) SUNDOG_NO(cuGraphAddHostNode) SUNDOG_NO(cuGraphAddKernelNode)
SUNDOG_NO(cuGraphAddMemAllocNode) SUNDOG_NO(cuGraphAddMemFreeNode) SUNDOG_NO(cuGraphAddMemcpyNode)
SUNDOG_NO(cuGraphAddMemsetNode) SUNDOG_NO(cuGraphAddNode) SUNDOG_NO(cuGraphBatchMemOpNodeGetParams)
SUNDOG_NO(cuGraphBatchMemOpNodeSetParams) SUNDOG_NO(cuGraphChildGraphNodeGetGraph)
SUNDOG_NO(cuGraphClone) SUNDOG_NO(cuGraphConditionalHandleCreate) SUNDOG_NO(cuGraphCreate)
SUNDOG_NO(cuGraphDebugDotPrint) SUNDOG_NO(cuGraphDestroy) SUNDOG_NO(cuGraphDestroyNode)
SUNDOG_NO(cuGraphEventRecordNodeGetEvent) SUNDOG_NO(cuGraphEventRecordNodeSetEvent)
SUNDOG_NO(cuGraphEventWaitNodeGetEvent) SUNDOG_NO(cuGraphEventWaitNodeSetEvent)
SUNDOG_NO(cuGraphExecBatchMemOpNodeSetParams) SUNDOG_NO(cuGraphExecChildGraphNodeSetParams)
SUNDOG_NO(cuGraphExecDestroy) SUNDOG_NO(cuGraphExecEventRecordNodeSetEvent)
SUNDOG_NO(cuGraphExecEventWaitNodeSetEvent) SUNDOG_NO(cuGraphExecGetFlags)
SUNDOG_NO(cuGraphExecHostNodeSetParams) SUNDOG_NO(cuGraphExecKernelNodeSetParams)
SUNDOG_NO(cuGraphExecMemcpyNodeSetParams) SUNDOG_NO(cuGraphExecMemsetNodeSetParams)
SUNDOG_NO(cuGraphExecNodeSetParams) SUNDOG_NO(cuGraphExecUpdate) SUNDOG_NO(cuGraphGetEdges)
SUNDOG_NO(cuGraphGetNodes) SUNDOG_NO(cuGraphGetRootNodes) SUNDOG_NO(cuGraphHostNodeGetParams)
SUNDOG_NO(cuGraphHostNodeSetParams) SUNDOG_NO(cuGraphInstantiateWithFlags)
SUNDOG_NO(cuGraphInstantiateWithParams) SUNDOG_NO(cuGraphKernelNodeCopyAttributes)
SUNDOG_NO(cuGraphKernelNodeGetAttribute) SUNDOG_NO(cuGraphKernelNodeGetParams)
SUNDOG_NO(cuGraphKernelNodeSetAttribute) SUNDOG_NO(cuGraphKernelNodeSetParams)
SUNDOG_NO(cuGraphLaunch) SUNDOG_NO(cuGraphMemAllocNodeGetParams)
SUNDOG_NO(cuGraphMemFreeNodeGetParams) SUNDOG_NO(cuGraphMemcpyNodeGetParams)
SUNDOG_NO(cuGraphMemcpyNodeSetParams) SUNDOG_NO(cuGraphMemsetNodeGetParams)
SUNDOG_NO(cuGraphMemsetNodeSetParams) SUNDOG_NO(cuGraphNodeFindInClone)
SUNDOG_NO(cuGraphNodeGetDependencies) SUNDOG_NO(cuGraphNodeGetDependentNodes)
SUNDOG_NO(cuGraphNodeGetEnabled) SUNDOG_NO(cuGraphNodeGetType) SUNDOG_NO(cuGraphNodeSetEnabled)
SUNDOG_NO(cuGraphNodeSetParams) SUNDOG_NO(cuGraphReleaseUserObject)
SUNDOG_NO(cuGraphRetainUserObject) SUNDOG_NO(cuGraphUpload) SUNDOG_NO(cuStreamBeginCapture)
SUNDOG_NO(cuStreamBeginCaptureToGraph) SUNDOG_NO(cuStreamEndCapture)
SUNDOG_NO(cuStreamUpdateCaptureDependencies) SUNDOG_NO(cuUserObjectCreate)
SUNDOG_NO(cuUserObjectRelease) SUNDOG_NO(cuUserObjectRetain)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "CUDA IPC"
SUNDOG_NO(cuGetExportTable) SUNDOG_NO(cuIpcCloseMemHandle) SUNDOG_NO(cuIpcGetEventHandle)
SUNDOG_NO(cuIpcGetMemHandle) SUNDOG_NO(cuIpcOpenEventHandle) SUNDOG_NO(cuIpcOpenMemHandle)
SUNDOG_NO(cuMemPoolExportPointer) SUNDOG_NO(cuMemPoolExportToShareableHandle)
SUNDOG_NO(cuMemPoolImportFromShareableHandle) SUNDOG_NO(cuMemPoolImportPointer)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "code that is not compiled by its nvcc"
SUNDOG_NO(cuFuncGetModule) SUNDOG_NO(cuKernelGetAttribute) SUNDOG_NO(cuKernelGetFunction)
SUNDOG_NO(cuKernelGetLibrary) SUNDOG_NO(cuKernelGetName) SUNDOG_NO(cuKernelGetParamInfo)
SUNDOG_NO(cuKernelSetAttribute) SUNDOG_NO(cuKernelSetCacheConfig)
SUNDOG_NO(cuLaunchCooperativeKernel) SUNDOG_NO(cuLaunchCooperativeKernelMultiDevice)
SUNDOG_NO(cuLibraryEnumerateKernels) SUNDOG_NO(cuLibraryGetGlobal) SUNDOG_NO(cuLibraryGetKernel)
SUNDOG_NO(cuLibraryGetKernelCount) SUNDOG_NO(cuLibraryGetManaged) SUNDOG_NO(cuLibraryGetModule)
SUNDOG_NO(cuLibraryGetUnifiedFunction) SUNDOG_NO(cuLibraryLoadData) SUNDOG_NO(cuLibraryLoadFromFile)
SUNDOG_NO(cuLibraryUnload) SUNDOG_NO(cuLinkAddData) SUNDOG_NO(cuLinkAddFile)
SUNDOG_NO(cuLinkComplete) SUNDOG_NO(cuLinkCreate) SUNDOG_NO(cuLinkDestroy)
SUNDOG_NO(cuModuleEnumerateFunctions) SUNDOG_NO(cuModuleGetFunctionCount)
SUNDOG_NO(cuModuleGetLoadingMode) SUNDOG_NO(cuModuleLoadDataEx) SUNDOG_NO(cuModuleLoadFatBinary)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "contexts other than the primary one"
SUNDOG_NO(cuCtxAttach) SUNDOG_NO(cuCtxCreate) SUNDOG_NO(cuCtxDestroy) SUNDOG_NO(cuCtxDetach)
SUNDOG_NO(cuCtxDisablePeerAccess) SUNDOG_NO(cuCtxEnablePeerAccess) SUNDOG_NO(cuCtxFromGreenCtx)
SUNDOG_NO(cuCtxGetApiVersion) SUNDOG_NO(cuCtxGetCacheConfig) SUNDOG_NO(cuCtxGetDevResource)
SUNDOG_NO(cuCtxGetExecAffinity) SUNDOG_NO(cuCtxGetFlags) SUNDOG_NO(cuCtxGetId)
SUNDOG_NO(cuCtxGetLimit) SUNDOG_NO(cuCtxGetSharedMemConfig) SUNDOG_NO(cuCtxGetStreamPriorityRange)
SUNDOG_NO(cuCtxResetPersistingL2Cache) SUNDOG_NO(cuCtxSetCacheConfig) SUNDOG_NO(cuCtxSetFlags)
SUNDOG_NO(cuCtxSetLimit) SUNDOG_NO(cuCtxSetSharedMemConfig) SUNDOG_NO(cuCtxWaitEvent)
SUNDOG_NO(cuDevResourceGenerateDesc) SUNDOG_NO(cuDevSmResourceSplitByCount)
SUNDOG_NO(cuDeviceGetDevResource) SUNDOG_NO(cuDevicePrimaryCtxReset)
SUNDOG_NO(cuDevicePrimaryCtxSetFlags) SUNDOG_NO(cuGreenCtxCreate) SUNDOG_NO(cuGreenCtxDestroy)
SUNDOG_NO(cuGreenCtxGetDevResource) SUNDOG_NO(cuGreenCtxGetId) SUNDOG_NO(cuGreenCtxRecordEvent)
SUNDOG_NO(cuGreenCtxStreamCreate) SUNDOG_NO(cuGreenCtxWaitEvent) SUNDOG_NO(cuStreamGetCtx)
SUNDOG_NO(cuStreamGetGreenCtx)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "clusters of blocks"
SUNDOG_NO(cuOccupancyMaxActiveClusters) SUNDOG_NO(cuOccupancyMaxPotentialClusterSize)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "multicast or tensor maps"
SUNDOG_NO(cuMulticastAddDevice) SUNDOG_NO(cuMulticastBindAddr) SUNDOG_NO(cuMulticastBindMem)
SUNDOG_NO(cuMulticastCreate) SUNDOG_NO(cuMulticastGetGranularity) SUNDOG_NO(cuMulticastUnbind)
SUNDOG_NO(cuTensorMapEncodeIm2col) SUNDOG_NO(cuTensorMapEncodeIm2colWide)
SUNDOG_NO(cuTensorMapEncodeTiled) SUNDOG_NO(cuTensorMapReplaceAddress)
#undef SUNDOG_FEATURE

#define SUNDOG_FEATURE "this call"
SUNDOG_NO(cuCheckpointProcessCheckpoint) SUNDOG_NO(cuCheckpointProcessGetRestoreThreadId)
SUNDOG_NO(cuCheckpointProcessGetState) SUNDOG_NO(cuCheckpointProcessLock)
SUNDOG_NO(cuCheckpointProcessRestore) SUNDOG_NO(cuCheckpointProcessUnlock)
SUNDOG_NO(cuCoredumpGetAttribute) SUNDOG_NO(cuCoredumpGetAttributeGlobal)
SUNDOG_NO(cuCoredumpSetAttribute) SUNDOG_NO(cuCoredumpSetAttributeGlobal)
SUNDOG_NO(cuDeviceComputeCapability) SUNDOG_NO(cuDeviceGetByPCIBusId)
SUNDOG_NO(cuDeviceGetDefaultMemPool) SUNDOG_NO(cuDeviceGetExecAffinitySupport)
SUNDOG_NO(cuDeviceGetHostAtomicCapabilities) SUNDOG_NO(cuDeviceGetLuid)
SUNDOG_NO(cuDeviceGetMemPool) SUNDOG_NO(cuDeviceGetP2PAtomicCapabilities)
SUNDOG_NO(cuDeviceGetProperties) SUNDOG_NO(cuDeviceRegisterAsyncNotification)
SUNDOG_NO(cuDeviceSetMemPool) SUNDOG_NO(cuDeviceUnregisterAsyncNotification)
SUNDOG_NO(cuEventRecordWithFlags) SUNDOG_NO(cuFlushGPUDirectRDMAWrites) SUNDOG_NO(cuFuncGetName)
SUNDOG_NO(cuFuncGetParamInfo) SUNDOG_NO(cuFuncIsLoaded) SUNDOG_NO(cuFuncLoad)
SUNDOG_NO(cuFuncSetAttribute) SUNDOG_NO(cuFuncSetBlockShape) SUNDOG_NO(cuFuncSetCacheConfig)
SUNDOG_NO(cuFuncSetSharedMemConfig) SUNDOG_NO(cuFuncSetSharedSize) SUNDOG_NO(cuGetProcAddress)
SUNDOG_NO(cuLaunch) SUNDOG_NO(cuLaunchGrid) SUNDOG_NO(cuLaunchGridAsync) SUNDOG_NO(cuLogsCurrent)
SUNDOG_NO(cuLogsDumpToFile) SUNDOG_NO(cuLogsDumpToMemory) SUNDOG_NO(cuLogsRegisterCallback)
SUNDOG_NO(cuLogsUnregisterCallback) SUNDOG_NO(cuMemAdvise) SUNDOG_NO(cuMemAllocAsync)
SUNDOG_NO(cuMemAllocFromPoolAsync) SUNDOG_NO(cuMemAllocPitch) SUNDOG_NO(cuMemBatchDecompressAsync)
SUNDOG_NO(cuMemDiscardAndPrefetchBatchAsync) SUNDOG_NO(cuMemDiscardBatchAsync)
SUNDOG_NO(cuMemFreeAsync) SUNDOG_NO(cuMemGetAccess)
SUNDOG_NO(cuMemGetAllocationPropertiesFromHandle) SUNDOG_NO(cuMemGetDefaultMemPool)
SUNDOG_NO(cuMemGetHandleForAddressRange) SUNDOG_NO(cuMemGetMemPool) SUNDOG_NO(cuMemPoolCreate)
SUNDOG_NO(cuMemPoolDestroy) SUNDOG_NO(cuMemPoolGetAccess) SUNDOG_NO(cuMemPoolGetAttribute)
SUNDOG_NO(cuMemPoolSetAccess) SUNDOG_NO(cuMemPoolSetAttribute) SUNDOG_NO(cuMemPoolTrimTo)
SUNDOG_NO(cuMemPrefetchAsync) SUNDOG_NO(cuMemPrefetchBatchAsync) SUNDOG_NO(cuMemRangeGetAttribute)
SUNDOG_NO(cuMemRangeGetAttributes) SUNDOG_NO(cuMemSetMemPool) SUNDOG_NO(cuMemcpy2D)
SUNDOG_NO(cuMemcpy2DUnaligned) SUNDOG_NO(cuMemcpy3D) SUNDOG_NO(cuMemcpy3DAsync)
SUNDOG_NO(cuMemcpy3DBatchAsync) SUNDOG_NO(cuMemcpy3DPeer) SUNDOG_NO(cuMemcpy3DPeerAsync)
SUNDOG_NO(cuMemcpyBatchAsync) SUNDOG_NO(cuMemcpyPeer) SUNDOG_NO(cuMemcpyPeerAsync)
SUNDOG_NO(cuMemsetD16) SUNDOG_NO(cuMemsetD16Async) SUNDOG_NO(cuMemsetD2D16)
SUNDOG_NO(cuMemsetD2D16Async) SUNDOG_NO(cuMemsetD2D32) SUNDOG_NO(cuMemsetD2D32Async)
SUNDOG_NO(cuMemsetD2D8) SUNDOG_NO(cuMemsetD2D8Async)
SUNDOG_NO(cuOccupancyAvailableDynamicSMemPerBlock)
SUNDOG_NO(cuOccupancyMaxActiveBlocksPerMultiprocessor)
SUNDOG_NO(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)
SUNDOG_NO(cuOccupancyMaxPotentialBlockSize) SUNDOG_NO(cuOccupancyMaxPotentialBlockSizeWithFlags)
SUNDOG_NO(cuParamSetSize) SUNDOG_NO(cuParamSetf) SUNDOG_NO(cuParamSeti) SUNDOG_NO(cuParamSetv)
SUNDOG_NO(cuPointerGetAttributes) SUNDOG_NO(cuPointerSetAttribute) SUNDOG_NO(cuStreamAddCallback)
SUNDOG_NO(cuStreamAttachMemAsync) SUNDOG_NO(cuStreamCopyAttributes) SUNDOG_NO(cuStreamGetAttribute)
SUNDOG_NO(cuStreamGetDevice) SUNDOG_NO(cuStreamGetFlags) SUNDOG_NO(cuStreamGetPriority)
SUNDOG_NO(cuStreamSetAttribute)
#undef SUNDOG_FEATURE

#undef SUNDOG_NO
    /* clang-format on */
