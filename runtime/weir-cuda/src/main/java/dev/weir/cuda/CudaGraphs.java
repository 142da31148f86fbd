package dev.weir.cuda;

import dev.weir.base.failure.FailureCollector;
import dev.weir.vendor.VendorApi;
import java.lang.invoke.MethodHandle;

/** CUDA's graphs, of which only the executable form is kept. */
final class CudaGraphs implements VendorApi.Graphs {
  private static final MethodHandle LAUNCH = Cu.LAUNCH_GRAPH.function().link();

  @Override
  public boolean exist() {
    return true;
  }

  /** The other modes would refuse other threads' allocations meanwhile. */
  @Override
  public long capture(long stream, Runnable body) {
    Cu.BEGIN_CAPTURE.call(stream, Constants.CU_STREAM_CAPTURE_MODE_RELAXED);
    var failures = new FailureCollector();
    long[] made = new long[1];
    failures.attempt(body);
    failures.attempt(() -> made[0] = Cu.END_CAPTURE.ask(stream));
    try {
      failures.throwIfAny();
      return Cu.INSTANTIATE.make(made[0], Constants.CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);
    } finally {
      if (made[0] != 0) {
        // This fails only with the device, and throwing would lose the executable.
        var _ = Cu.DESTROY_GRAPH.status(made[0]);
      }
    }
  }

  @Override
  public boolean whenDestroyed(long graph, long function, long argument) {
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
