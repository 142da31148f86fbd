// The runtime API's graphs. They come only from captures, and their nodes have no handles.
#include "cudart.h"

static Status get_capture_info(Stream *stream, CaptureStatus *status, unsigned long long *id,
                               cudaGraph_t *graph, const cudaGraphNode_t **dependencies,
                               const cudaGraphEdgeData **edges, size_t *count) {
  TRY(get_capture_status(stream, status));
  if (id) *id = stream->capture ? stream->capture->id : 0;
  if (graph) *graph = (cudaGraph_t)stream->capture;
  if (dependencies) *dependencies = NULL;
  if (edges) *edges = NULL;
  if (count) *count = 0;
  return OK;
}

static Status count_nodes(Graph *graph, size_t *count) {
  TRY(check_handle(graph, GRAPH));
  *count = 0;
  for (int i = 0; i < graph->count; i++) {
    const Command *node = &graph->nodes[i];
    *count += node->external || (node->type != RECORD && node->type != WAIT);
  }
  return OK;
}

RUNTIME cudaStreamBeginCapture(cudaStream_t stream, CaptureMode mode) {
  (void)mode;
  RUNTIME_API(NEEDS_CONTEXT, begin_capture(stream_of(stream)));
}

RUNTIME cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  RUNTIME_API(NEEDS_CONTEXT, end_capture(stream_of(stream), graph));
}

// The mode is only remembered: every capture is as tolerant of other calls as a relaxed one.
RUNTIME cudaThreadExchangeStreamCaptureMode(CaptureMode *mode) {
  static __thread CaptureMode current = cudaStreamCaptureModeGlobal;
  CaptureMode previous = current;
  current = *mode;
  *mode = previous;
  return cudaSuccess;
}

RUNTIME cudaStreamIsCapturing(cudaStream_t stream, CaptureStatus *status) {
  RUNTIME_API(NEEDS_CONTEXT, get_capture_status(stream_of(stream), status));
}

#if DECLARED_IN_CUDA(12)
RUNTIME cudaStreamGetCaptureInfo_v2(cudaStream_t stream, CaptureStatus *status,
                                    unsigned long long *id, cudaGraph_t *graph,
                                    const cudaGraphNode_t **dependencies, size_t *count) {
  RUNTIME_API(NEEDS_CONTEXT,
              get_capture_info(stream_of(stream), status, id, graph, dependencies, NULL, count));
}

RUNTIME cudaStreamGetCaptureInfo_v3(cudaStream_t stream, CaptureStatus *status,
                                    unsigned long long *id, cudaGraph_t *graph,
                                    const cudaGraphNode_t **dependencies,
                                    const cudaGraphEdgeData **edges, size_t *count) {
  RUNTIME_API(NEEDS_CONTEXT,
              get_capture_info(stream_of(stream), status, id, graph, dependencies, edges, count));
}
#endif

#if DECLARED_IN_CUDA(13)
RUNTIME cudaStreamGetCaptureInfo(cudaStream_t stream, CaptureStatus *status, unsigned long long *id,
                                 cudaGraph_t *graph, const cudaGraphNode_t **dependencies,
                                 const cudaGraphEdgeData **edges, size_t *count) {
  RUNTIME_API(NEEDS_CONTEXT,
              get_capture_info(stream_of(stream), status, id, graph, dependencies, edges, count));
}
#endif

RUNTIME cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  if (nodes) return set_last_error((cudaError_t)refuse(__func__));
  RUNTIME_API(0, count_nodes((Graph *)graph, count));
}

RUNTIME cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                      unsigned long long flags) {
  (void)flags;
  RUNTIME_API(NEEDS_CONTEXT, copy_graph((Graph *)graph, executable));
}

RUNTIME cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                             unsigned long long flags) {
  return cudaGraphInstantiateWithFlags(executable, graph, flags);
}

RUNTIME cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  RUNTIME_API(NEEDS_CONTEXT, replay((Graph *)executable, stream_of(stream)));
}

RUNTIME cudaGraphDestroy(cudaGraph_t graph) { RUNTIME_API(0, destroy_graph((Graph *)graph)); }

RUNTIME cudaGraphExecDestroy(cudaGraphExec_t executable) {
  RUNTIME_API(0, destroy_graph((Graph *)executable));
}

NO_EFFECT(cudaGraphUpload)
