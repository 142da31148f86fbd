// Functions that programs link against, and that the virtual device refuses.
#include "../cuda/errors.h"
#include "preload.h"

CUresult refuse(const char *function) {
  notify_weir("unsupported", function);
  return CUDA_ERROR_NOT_SUPPORTED;
}

// Sharing memory and events with another process.
UNSUPPORTED_FUNCTION(cudaIpcGetMemHandle)
UNSUPPORTED_FUNCTION(cudaIpcOpenMemHandle)
UNSUPPORTED_FUNCTION(cudaIpcCloseMemHandle)
UNSUPPORTED_FUNCTION(cudaIpcGetEventHandle)
UNSUPPORTED_FUNCTION(cudaIpcOpenEventHandle)
UNSUPPORTED_FUNCTION(cuMemExportToShareableHandle)
UNSUPPORTED_FUNCTION(cuMemImportFromShareableHandle)
UNSUPPORTED_FUNCTION(cuMulticastAddDevice)
UNSUPPORTED_FUNCTION(cuMulticastBindMem)
UNSUPPORTED_FUNCTION(cuMulticastCreate)
UNSUPPORTED_FUNCTION(cuMulticastUnbind)

// Contexts that have a part of a device.
UNSUPPORTED_FUNCTION(cuCtxFromGreenCtx)
UNSUPPORTED_FUNCTION(cuGreenCtxCreate)
UNSUPPORTED_FUNCTION(cuGreenCtxDestroy)
UNSUPPORTED_FUNCTION(cuGreenCtxStreamCreate)
UNSUPPORTED_FUNCTION(cuDevResourceGenerateDesc)
UNSUPPORTED_FUNCTION(cuDevSmResourceSplitByCount)
UNSUPPORTED_FUNCTION(cuDeviceGetDevResource)

// Inspecting a graph, or building one without a capture.
UNSUPPORTED_FUNCTION(cudaGraphCreate)
UNSUPPORTED_FUNCTION(cudaGraphDebugDotPrint)
UNSUPPORTED_FUNCTION(cudaGraphNodeGetDependencies)
UNSUPPORTED_FUNCTION(cudaGraphConditionalHandleCreate)

// Linking device code.
UNSUPPORTED_FUNCTION(cuLinkCreate_v2)
UNSUPPORTED_FUNCTION(cuLinkAddData_v2)
UNSUPPORTED_FUNCTION(cuLinkComplete)
