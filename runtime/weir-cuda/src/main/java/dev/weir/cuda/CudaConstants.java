package dev.weir.cuda;

/** Constants from {@code cuda.h}. A test has the C++ compiler check them against that header. */
final class CudaConstants {
  static final int CUDA_ERROR_INVALID_VALUE = 1;
  static final int CUDA_ERROR_NOT_FOUND = 500;
  static final int CUDA_ERROR_NOT_READY = 600;

  static final int CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;
  static final int CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X = 2;
  static final int CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y = 3;
  static final int CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z = 4;
  static final int CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5;
  static final int CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6;
  static final int CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7;
  static final int CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING = 41;
  static final int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
  static final int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
  static final int CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97;

  static final int CU_STREAM_DEFAULT = 0;
  static final int CU_STREAM_NON_BLOCKING = 1;
  static final int CU_STREAM_PER_THREAD = 2;
  static final int CU_STREAM_WAIT_VALUE_GEQ = 0;
  static final int CU_STREAM_CAPTURE_MODE_RELAXED = 2;
  static final int CU_EVENT_DEFAULT = 0;
  static final int CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY = 8;

  static final int CU_MEMORYTYPE_UNIFIED = 4;
  static final int CU_MEMHOSTALLOC_PORTABLE = 1;
  static final int CU_MEMHOSTALLOC_DEVICEMAP = 2;
  static final int CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9;
  static final int CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11;
  static final int CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12;

  static final int CU_JIT_ERROR_LOG_BUFFER = 5;
  static final int CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6;
  static final int CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
  static final int CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
  static final int CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;

  private CudaConstants() {}
}
