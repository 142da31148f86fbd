package dev.weir.runtime.tracing;

import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.DeviceObserver;
import dev.weir.trace.process.ProcessTrace;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;

/** Delivers one device's trace events to its tracer, and holds what those events have in common. */
final class TraceChannel {
  /** What all the devices of one tracer share. */
  private record PerTracer(TraceIds ids, DeferredCallbackSyncs callbackSyncs) {}

  private static final Map<Tracer, PerTracer> PER_TRACER =
      Collections.synchronizedMap(new WeakHashMap<>());

  final TraceIds ids;
  final DeferredCallbackSyncs callbackSyncs;

  /** The device's number in the trace. */
  final int device;

  private final Tracer tracer;
  private final DeviceObserver.Sink sink;
  private final ContextExtensions extensions;
  private final boolean usesHostAddresses;

  /** Guarded by the device's lock. */
  private long lastLaunchLine;

  TraceChannel(Tracer tracer, int index, ContextExtensions extensions, boolean usesHostAddresses) {
    this.tracer = tracer;
    this.extensions = extensions;
    this.usesHostAddresses = usesHostAddresses;
    PerTracer shared =
        PER_TRACER.computeIfAbsent(
            tracer, _ -> new PerTracer(new TraceIds(), new DeferredCallbackSyncs()));
    ids = shared.ids;
    callbackSyncs = shared.callbackSyncs;
    sink = ProcessTrace.sinkOfNewDevice(tracer, ids::forgetNames);
    device = ids.acquireDeviceNumber(index);
  }

  void send(TraceEvent event) {
    extensions.onTraceEvent(event);
    sink.emit(event);
  }

  void sendLaunch(TraceEvent.Launch launch) {
    extensions.onTraceEvent(launch);
    lastLaunchLine = ProcessTrace.lineOf(tracer, sink.emit(launch));
  }

  void close() {
    ids.releaseDeviceNumber(device);
    sink.close();
  }

  long lastLaunchLine() {
    return lastLaunchLine;
  }

  /** The address space that the trace uses for memory of this kind. */
  Space addressSpace(Space space) {
    return usesHostAddresses ? Space.HOST : space;
  }
}
