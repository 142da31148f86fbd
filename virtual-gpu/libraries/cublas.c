// cuBLAS and cuBLASLt. They accept what PyTorch asks of them, and compute nothing.
#include <string.h>

#include "../operators/workspace.h"
#include "handles.h"

#ifdef VIRTUAL_GPU_REAL_HEADERS
#pragma GCC visibility push(default)
#include <cublasLt.h>
#include <cublas_v2.h>
#pragma GCC visibility pop
#else
typedef unsigned cublasStatus_t, cublasMath_t, cublasPointerMode_t, cublasOperation_t;
typedef void cuComplex, cuDoubleComplex;
typedef void *cublasHandle_t, *cublasLtHandle_t, *cublasLtMatmulDesc_t, *cublasLtMatrixLayout_t,
    *cublasLtMatmulPreference_t;
typedef struct {
  char bytes[96];
} cublasLtMatmulHeuristicResult_t;
#endif

_Static_assert(sizeof(cublasLtMatmulHeuristicResult_t) == 96, "a heuristic's result");
CONSTANT(CUBLAS_STATUS_SUCCESS, 0);
CONSTANT(CUBLAS_DEFAULT_MATH, 0);
CONSTANT(CUBLAS_POINTER_MODE_HOST, 0);

#define CUBLAS EXPORT cublasStatus_t

CUBLAS cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode) {
  (void)handle;
  *mode = CUBLAS_DEFAULT_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

CUBLAS cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t *mode) {
  (void)handle;
  *mode = CUBLAS_POINTER_MODE_HOST;
  return CUBLAS_STATUS_SUCCESS;
}

// PyTorch sets a handle's stream and then its workspace, before each call that it makes.
static __thread cudaStream_t latest_stream;

CUBLAS cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  (void)handle;
  latest_stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

CUBLAS cublasSetWorkspace_v2(cublasHandle_t handle, void *workspace, size_t bytes) {
  (void)handle;
  use_workspace(workspace, bytes, latest_stream);
  return CUBLAS_STATUS_SUCCESS;
}

// Finds one algorithm, which needs no workspace.
CUBLAS cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                      cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                      cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                      cublasLtMatmulPreference_t preference, int requested,
                                      cublasLtMatmulHeuristicResult_t results[], int *found) {
  (void)handle, (void)operation, (void)a, (void)b, (void)c, (void)d, (void)preference;
  *found = requested > 0;
  memset(results, 0, (size_t)*found * sizeof *results);
  return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t accept_arguments(const char *routine, int *bad_argument) {
  skip_named_kernel(routine);
  *bad_argument = 0;
  return CUBLAS_STATUS_SUCCESS;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

// The routines that tell the host, through `info`, whether their arguments are valid.
#define CHECKING_ROUTINES(letter, Element)                                                       \
  CUBLAS cublas##letter##geqrfBatched(cublasHandle_t handle, int m, int n, Element *const a[],   \
                                      int lda, Element *const tau[], int *info, int batches) {   \
    return accept_arguments(__func__, info);                                                     \
  }                                                                                              \
  CUBLAS cublas##letter##gelsBatched(cublasHandle_t handle, cublasOperation_t operation, int m,  \
                                     int n, int columns, Element *const a[], int lda,            \
                                     Element *const c[], int ldc, int *info, int *device_infos,  \
                                     int batches) {                                              \
    return accept_arguments(__func__, info);                                                     \
  }                                                                                              \
  CUBLAS cublas##letter##getrsBatched(cublasHandle_t handle, cublasOperation_t operation, int n, \
                                      int columns, const Element *const a[], int lda,            \
                                      const int *pivots, Element *const b[], int ldb, int *info, \
                                      int batches) {                                             \
    return accept_arguments(__func__, info);                                                     \
  }

CHECKING_ROUTINES(S, float)
CHECKING_ROUTINES(D, double)
CHECKING_ROUTINES(C, cuComplex)
CHECKING_ROUTINES(Z, cuDoubleComplex)

HANDLE_FUNCTIONS(cublasCreate_v2, cublasDestroy_v2)
HANDLE_FUNCTIONS(cublasLtCreate, cublasLtDestroy)
HANDLE_FUNCTIONS(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy)
HANDLE_FUNCTIONS(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy)
HANDLE_FUNCTIONS(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy)

NO_EFFECT(cublasSetAtomicsMode)
NO_EFFECT(cublasSetMathMode)
NO_EFFECT(cublasSetPointerMode_v2)
NO_EFFECT(cublasLtMatmulDescSetAttribute)
NO_EFFECT(cublasLtMatmulPreferenceSetAttribute)
NO_EFFECT(cublasLtMatrixLayoutSetAttribute)

// A routine for float, double, and their two complex types.
#define NO_WORK_IN_EACH_TYPE(routine) \
  NO_WORK(cublasS##routine)           \
  NO_WORK(cublasD##routine) NO_WORK(cublasC##routine) NO_WORK(cublasZ##routine)

NO_WORK_IN_EACH_TYPE(gemm_v2)
NO_WORK_IN_EACH_TYPE(gemmBatched)
NO_WORK_IN_EACH_TYPE(gemmStridedBatched)
NO_WORK_IN_EACH_TYPE(gemv_v2)
NO_WORK_IN_EACH_TYPE(getrfBatched)
NO_WORK_IN_EACH_TYPE(trsm_v2)
NO_WORK_IN_EACH_TYPE(trsmBatched)
NO_WORK(cublasSdot_v2)
NO_WORK(cublasDdot_v2)
NO_WORK(cublasCdotc_v2)
NO_WORK(cublasCdotu_v2)
NO_WORK(cublasZdotc_v2)
NO_WORK(cublasZdotu_v2)
NO_WORK(cublasDotEx)
NO_WORK(cublasHgemm)
NO_WORK(cublasSgemmEx)
NO_WORK(cublasGemmEx)
NO_WORK(cublasGemmBatchedEx)
NO_WORK(cublasGemmStridedBatchedEx)
NO_WORK(cublasLtMatmul)
