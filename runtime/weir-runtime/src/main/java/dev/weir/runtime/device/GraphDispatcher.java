package dev.weir.runtime.device;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.graph.GraphCapture;
import dev.weir.runtime.graph.GraphFactory;
import dev.weir.runtime.graph.GraphState;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;

/** Carries out the calls that capture and close graphs. Any thread may call it. */
public final class GraphDispatcher {
  private final ApiCallRunner calls;
  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final CaptureRegistry captures;
  private final GraphFactory factory;

  /** Ends a capture in a try-with-resources statement, which keeps the body's exception first. */
  private interface CaptureScope extends AutoCloseable {
    @Override
    void close();
  }

  GraphDispatcher(
      ApiCallRunner calls,
      DeviceLock lock,
      DeviceTracer tracer,
      CaptureRegistry captures,
      GraphFactory factory) {
    this.calls = calls;
    this.lock = lock;
    this.tracer = tracer;
    this.captures = captures;
    this.factory = factory;
  }

  /** Captures the work that {@code body} enqueues. The body runs without the lock. */
  public GraphState capture(ResourceSet owner, String name, StreamState stream, Runnable body) {
    owner.status().device().requireSame(stream.device(), stream);
    String callSite = CallSites.callerLine();
    GraphCapture capture =
        calls.create(
            owner,
            _ -> factory.beginCapture(owner.status(), owner.memory(), name, callSite, stream));
    TraceEmitter trace = tracer.beginCall();
    try (CaptureScope _ = () -> lock.run(() -> captures.end(capture, trace))) {
      body.run();
      return lock.call(() -> factory.finishCapture(capture, owner.graphs(), trace));
    }
  }

  public void close(GraphState graph) {
    calls.run(
        trace -> {
          captures.requireThreadNotCapturing("close", graph);
          graph.close(trace);
        });
  }
}
