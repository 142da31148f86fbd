// cuDNN's legacy API, which PyTorch uses under TORCH_CUDNN_V8_API_DISABLED=1. It accepts what
// PyTorch asks of it, needs no workspace, and computes nothing. The real library still gives its
// own version and error texts.
#include "cudnn.h"

// Most parameters only select among results that are all the same here.
#pragma GCC diagnostic ignored "-Wunused-parameter"

CONSTANT(CUDNN_DETERMINISTIC, 1);
CONSTANT(CUDNN_STATUS_NOT_SUPPORTED, 3000);

typedef struct AlgorithmChoice {
  unsigned algo, status;
  float time;
  size_t memory;
  unsigned determinism, mathType;
  int reserved[3];
} AlgorithmChoice;

SAME_FIELD(AlgorithmChoice, cudnnConvolutionFwdAlgoPerf_t, determinism);
SAME_FIELD(AlgorithmChoice, cudnnConvolutionFwdAlgoPerf_t, reserved);
SAME_FIELD(AlgorithmChoice, cudnnConvolutionBwdDataAlgoPerf_t, reserved);
SAME_FIELD(AlgorithmChoice, cudnnConvolutionBwdFilterAlgoPerf_t, reserved);

typedef cudnnTensorDescriptor_t Tensor;
typedef cudnnFilterDescriptor_t Filter;
typedef cudnnConvolutionDescriptor_t Convolution;

static cudnnStatus_t choose_algorithm(int *found, void *choices) {
  *found = 1;
  *(AlgorithmChoice *)choices = (AlgorithmChoice){.determinism = CUDNN_DETERMINISTIC};
  return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t no_workspace(size_t *bytes) {
  *bytes = 0;
  return CUDNN_STATUS_SUCCESS;
}

// The three calls that plan one direction of a convolution, from the types of its three operands.
#define PLANNING_FUNCTIONS(Direction, Short, First, Second, Result)                             \
  CUDNN cudnnGetConvolution##Direction##Algorithm_v7(                                           \
      cudnnHandle_t handle, First first, Second second, Convolution convolution, Result result, \
      int requested, int *found, cudnnConvolution##Short##AlgoPerf_t *choices) {                \
    return choose_algorithm(found, choices);                                                    \
  }                                                                                             \
  CUDNN cudnnFindConvolution##Direction##AlgorithmEx(                                           \
      cudnnHandle_t handle, First first, const void *first_data, Second second,                 \
      const void *second_data, Convolution convolution, Result result, void *result_data,       \
      int requested, int *found, cudnnConvolution##Short##AlgoPerf_t *choices, void *workspace, \
      size_t workspace_bytes) {                                                                 \
    return choose_algorithm(found, choices);                                                    \
  }                                                                                             \
  CUDNN cudnnGetConvolution##Direction##WorkspaceSize(                                          \
      cudnnHandle_t handle, First first, Second second, Convolution convolution, Result result, \
      cudnnConvolution##Short##Algo_t algorithm, size_t *bytes) {                               \
    return no_workspace(bytes);                                                                 \
  }

PLANNING_FUNCTIONS(Forward, Fwd, Tensor, Filter, Tensor)
PLANNING_FUNCTIONS(BackwardData, BwdData, Filter, Tensor, Tensor)
PLANNING_FUNCTIONS(BackwardFilter, BwdFilter, Tensor, Tensor, Filter)

CUDNN cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, Tensor x,
    Tensor z, Tensor y, Tensor statistics, cudnnActivationDescriptor_t activation, size_t *bytes) {
  return no_workspace(bytes);
}

CUDNN cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations, Tensor x,
    Tensor y, Tensor y_gradient, Tensor z_gradient, Tensor x_gradient, Tensor statistics,
    cudnnActivationDescriptor_t activation, size_t *bytes) {
  return no_workspace(bytes);
}

CUDNN cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t handle,
                                                           cudnnBatchNormMode_t mode,
                                                           cudnnBatchNormOps_t operations,
                                                           cudnnActivationDescriptor_t activation,
                                                           Tensor x, size_t *bytes) {
  return no_workspace(bytes);
}

CUDNN cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, Tensor probabilities, Tensor gradients,
                                   const int *labels, const int *label_lengths,
                                   const int *input_lengths, cudnnCTCLossAlgo_t algorithm,
                                   cudnnCTCLossDescriptor_t loss, size_t *bytes) {
  return no_workspace(bytes);
}

CUDNN cudnnGetCTCLossWorkspaceSize_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algorithm,
                                      cudnnCTCLossDescriptor_t loss, Tensor probabilities,
                                      Tensor gradients, size_t *bytes) {
  return no_workspace(bytes);
}

#define DESCRIPTOR_FUNCTIONS(Kind) \
  HANDLE_FUNCTIONS(cudnnCreate##Kind##Descriptor, cudnnDestroy##Kind##Descriptor)

HANDLE_FUNCTIONS(cudnnCreate, cudnnDestroy)
DESCRIPTOR_FUNCTIONS(Activation)
DESCRIPTOR_FUNCTIONS(CTCLoss)
DESCRIPTOR_FUNCTIONS(Convolution)
DESCRIPTOR_FUNCTIONS(Dropout)
DESCRIPTOR_FUNCTIONS(Filter)
DESCRIPTOR_FUNCTIONS(Pooling)
DESCRIPTOR_FUNCTIONS(RNN)
DESCRIPTOR_FUNCTIONS(RNNData)
DESCRIPTOR_FUNCTIONS(SpatialTransformer)
DESCRIPTOR_FUNCTIONS(Tensor)

NO_EFFECT(cudnnRestoreDropoutDescriptor)
NO_EFFECT(cudnnSetActivationDescriptor)
NO_EFFECT(cudnnSetCTCLossDescriptorEx)
NO_EFFECT(cudnnSetCTCLossDescriptor_v9)
NO_EFFECT(cudnnSetConvolutionGroupCount)
NO_EFFECT(cudnnSetConvolutionMathType)
NO_EFFECT(cudnnSetConvolutionNdDescriptor)
NO_EFFECT(cudnnSetFilterNdDescriptor)
NO_EFFECT(cudnnSetPooling2dDescriptor)
NO_EFFECT(cudnnSetRNNDataDescriptor)
NO_EFFECT(cudnnSetSpatialTransformerNdDescriptor)
NO_EFFECT(cudnnSetStream)
NO_EFFECT(cudnnSetTensorNdDescriptor)

NO_WORK(cudnnBatchNormalizationBackwardEx)
NO_WORK(cudnnBatchNormalizationForwardInference)
NO_WORK(cudnnBatchNormalizationForwardTrainingEx)
NO_WORK(cudnnCTCLoss)
NO_WORK(cudnnCTCLoss_v8)
NO_WORK(cudnnConvolutionBackwardData)
NO_WORK(cudnnConvolutionBackwardFilter)
NO_WORK(cudnnConvolutionBiasActivationForward)
NO_WORK(cudnnConvolutionForward)
NO_WORK(cudnnPoolingForward)
NO_WORK(cudnnRNNBackwardData_v8)
NO_WORK(cudnnRNNBackwardWeights_v8)
NO_WORK(cudnnRNNForward)
NO_WORK(cudnnSpatialTfGridGeneratorBackward)
NO_WORK(cudnnSpatialTfGridGeneratorForward)
NO_WORK(cudnnSpatialTfSamplerBackward)
NO_WORK(cudnnSpatialTfSamplerForward)

// The graph API's results cannot be made up, so it is refused at its first call.
IGNORING_ARGUMENTS(cudnnBackendCreateDescriptor,
                   (refuse("cudnnBackendCreateDescriptor"), CUDNN_STATUS_NOT_SUPPORTED))
