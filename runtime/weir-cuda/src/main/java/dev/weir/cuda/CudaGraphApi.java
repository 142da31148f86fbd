package dev.weir.cuda;

import dev.weir.base.failure.FailureCollector;
import dev.weir.vendor.api.GraphApi;
import java.lang.invoke.MethodHandle;

/** CUDA's graphs, of which only the executable form is kept. */
final class CudaGraphApi implements GraphApi {
  private static final MethodHandle LAUNCH = Cu.LAUNCH_GRAPH.function().link();

  @Override
  public boolean isSupported() {
    return true;
  }

  /**
   * Captures in relaxed mode, since the others would reject other threads' allocations meanwhile.
   */
  @Override
  public long capture(long stream, Runnable body) {
    Cu.BEGIN_CAPTURE.call(stream, CudaConstants.CU_STREAM_CAPTURE_MODE_RELAXED);
    var failures = new FailureCollector();
    long[] graph = new long[1];
    failures.attempt(body);
    failures.attempt(() -> graph[0] = Cu.END_CAPTURE.callOutLast(stream));
    try {
      failures.throwIfAny();
      return Cu.INSTANTIATE.callOutFirst(
          graph[0], CudaConstants.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    } finally {
      if (graph[0] != 0) {
        // This fails only if the device has, and throwing here would leak the executable graph.
        var _ = Cu.DESTROY_GRAPH.status(graph[0]);
      }
    }
  }

  @Override
  public boolean setDestroyCallback(long graph, long function, long argument) {
    return false;
  }

  @Override
  public void replay(long graph, long stream) {
    long status;
    try {
      status = (long) LAUNCH.invokeExact(graph, stream);
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
    Cu.LAUNCH_GRAPH.check((int) status);
  }

  @Override
  public void destroy(long graph) {
    Cu.DESTROY_EXECUTABLE.call(graph);
  }
}
