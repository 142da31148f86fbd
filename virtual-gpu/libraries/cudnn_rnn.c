// What PyTorch must learn from cuDNN to run a recurrent network: where each weight lies in the flat
// weight buffer, and the sizes of the other buffers.
#include <stdint.h>

#include "cudnn.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

CONSTANT(CUDNN_STATUS_BAD_PARAM, 2000);
CONSTANT(CUDNN_DATA_FLOAT, 0);
CONSTANT(CUDNN_DATA_DOUBLE, 1);
CONSTANT(CUDNN_LSTM, 2);
CONSTANT(CUDNN_GRU, 3);
CONSTANT(CUDNN_BIDIRECTIONAL, 1);

// weir_torch keeps one seed in the dropout state, and one in the reserve space.
enum { SEED_BYTES = sizeof(int64_t) };

// A pseudo-layer is one direction of one layer. Its linear maps are numbered: one for each gate on
// the input, one for each gate on the hidden state, and then the projection, which has no bias.
// The weight buffer holds all matrices in that order, and then all biases.
typedef struct {
  cudnnDataType_t type;
  int gates, directions, pseudo_layers;
  size_t input_size, hidden_size, output_size;
} Network;

typedef struct {
  cudnnDataType_t type;
  size_t rows, columns;
} Matrix;

static size_t element_bytes(const Network *network) {
  return network->type == CUDNN_DATA_DOUBLE ? 8 : network->type == CUDNN_DATA_FLOAT ? 4 : 2;
}

static int biased_maps(const Network *network) { return 2 * network->gates; }

static int linear_maps(const Network *network) {
  return biased_maps(network) + (network->output_size != network->hidden_size);
}

static Matrix matrix_of(const Network *network, int pseudo_layer, int map) {
  if (map == biased_maps(network))
    return (Matrix){network->type, network->output_size, network->hidden_size};
  size_t columns = map >= network->gates ? network->output_size
                   : pseudo_layer < network->directions
                       ? network->input_size
                       : network->directions * network->output_size;
  return (Matrix){network->type, network->hidden_size, columns};
}

static size_t matrix_offset(const Network *network, int pseudo_layer, int map) {
  size_t elements = 0;
  int maps = linear_maps(network);
  for (int earlier = 0; earlier < pseudo_layer * maps + map; earlier++) {
    Matrix matrix = matrix_of(network, earlier / maps, earlier % maps);
    elements += matrix.rows * matrix.columns;
  }
  return elements * element_bytes(network);
}

static size_t bias_offset(const Network *network, int pseudo_layer, int map) {
  size_t elements = (size_t)(pseudo_layer * biased_maps(network) + map) * network->hidden_size;
  return matrix_offset(network, network->pseudo_layers, 0) + elements * element_bytes(network);
}

CUDNN cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t descriptor, cudnnRNNAlgo_t algorithm,
                               cudnnRNNMode_t cell, cudnnRNNBiasMode_t biases,
                               cudnnDirectionMode_t direction, cudnnRNNInputMode_t input_mode,
                               cudnnDataType_t type, cudnnDataType_t math_precision,
                               cudnnMathType_t math_type, int32_t input_size, int32_t hidden_size,
                               int32_t projection_size, int32_t layers,
                               cudnnDropoutDescriptor_t dropout, uint32_t flags) {
  if (input_size <= 0 || hidden_size <= 0 || projection_size <= 0 || layers <= 0)
    return CUDNN_STATUS_BAD_PARAM;
  int directions = direction == CUDNN_BIDIRECTIONAL ? 2 : 1;
  *(Network *)descriptor = (Network){
      .type = type,
      .gates = cell == CUDNN_LSTM  ? 4
               : cell == CUDNN_GRU ? 3
                                   : 1,
      .directions = directions,
      .pseudo_layers = directions * layers,
      .input_size = (size_t)input_size,
      .hidden_size = (size_t)hidden_size,
      .output_size = (size_t)projection_size,
  };
  return CUDNN_STATUS_SUCCESS;
}

CUDNN cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                 size_t *bytes) {
  const Network *network = (const Network *)descriptor;
  *bytes = bias_offset(network, network->pseudo_layers, 0);
  return CUDNN_STATUS_SUCCESS;
}

CUDNN cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                              int32_t pseudo_layer, size_t bytes, const void *weights, int32_t map,
                              cudnnTensorDescriptor_t matrix, void **matrix_address,
                              cudnnTensorDescriptor_t bias, void **bias_address) {
  const Network *network = (const Network *)descriptor;
  if (pseudo_layer < 0 || pseudo_layer >= network->pseudo_layers || map < 0 ||
      map >= linear_maps(network))
    return CUDNN_STATUS_BAD_PARAM;
  bool biased = map < biased_maps(network);
  if (matrix) *(Matrix *)matrix = matrix_of(network, pseudo_layer, map);
  if (matrix_address) *matrix_address = (char *)weights + matrix_offset(network, pseudo_layer, map);
  if (bias) *(Matrix *)bias = (Matrix){network->type, biased ? network->hidden_size : 0, 1};
  if (bias_address)
    *bias_address = biased ? (char *)weights + bias_offset(network, pseudo_layer, map) : NULL;
  return CUDNN_STATUS_SUCCESS;
}

// Only the descriptors that cudnnGetRNNWeightParams has filled hold anything.
CUDNN cudnnGetTensorNdDescriptor(const cudnnTensorDescriptor_t descriptor, int capacity,
                                 cudnnDataType_t *type, int *dimensions, int sizes[],
                                 int strides[]) {
  const Matrix *matrix = (const Matrix *)descriptor;
  int rows = (int)matrix->rows, columns = (int)matrix->columns;
  const int all_sizes[] = {1, rows, columns}, all_strides[] = {rows * columns, columns, 1};
  *type = matrix->type;
  *dimensions = rows ? 3 : 0;
  for (int i = 0; i < *dimensions && i < capacity; i++) {
    sizes[i] = all_sizes[i];
    strides[i] = all_strides[i];
  }
  return CUDNN_STATUS_SUCCESS;
}

CUDNN cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor,
                                cudnnForwardMode_t mode, cudnnRNNDataDescriptor_t input,
                                size_t *workspace_bytes, size_t *reserve_bytes) {
  if (workspace_bytes) *workspace_bytes = 0;
  if (reserve_bytes) *reserve_bytes = SEED_BYTES;
  return CUDNN_STATUS_SUCCESS;
}

CUDNN cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t *bytes) {
  *bytes = SEED_BYTES;
  return CUDNN_STATUS_SUCCESS;
}

CUDNN cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t descriptor, cudnnHandle_t handle,
                                float probability, void *state, size_t bytes,
                                unsigned long long seed) {
  if (state) skip_named_kernel(__func__);
  return CUDNN_STATUS_SUCCESS;
}
