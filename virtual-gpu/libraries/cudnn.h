// The types of cuDNN 9. ../cuda/declarations.h says how they are checked.
#pragma once

#include "handles.h"

#ifdef VIRTUAL_GPU_REAL_HEADERS
#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop
#else
typedef unsigned cudnnStatus_t, cudnnBatchNormMode_t, cudnnBatchNormOps_t,
    cudnnConvolutionFwdAlgo_t, cudnnConvolutionBwdDataAlgo_t, cudnnConvolutionBwdFilterAlgo_t,
    cudnnCTCLossAlgo_t, cudnnDataType_t, cudnnDirectionMode_t, cudnnForwardMode_t, cudnnMathType_t,
    cudnnRNNAlgo_t, cudnnRNNBiasMode_t, cudnnRNNInputMode_t, cudnnRNNMode_t;
typedef void *cudnnHandle_t, *cudnnTensorDescriptor_t, *cudnnFilterDescriptor_t,
    *cudnnConvolutionDescriptor_t, *cudnnActivationDescriptor_t, *cudnnCTCLossDescriptor_t,
    *cudnnDropoutDescriptor_t, *cudnnRNNDataDescriptor_t, *cudnnRNNDescriptor_t;
typedef struct AlgorithmChoice cudnnConvolutionFwdAlgoPerf_t, cudnnConvolutionBwdDataAlgoPerf_t,
    cudnnConvolutionBwdFilterAlgoPerf_t;
#endif

CONSTANT(CUDNN_STATUS_SUCCESS, 0);

#define CUDNN EXPORT cudnnStatus_t
