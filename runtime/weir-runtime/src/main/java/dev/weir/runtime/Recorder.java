package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.shake.InProcessScheduler;
import dev.weir.runtime.timeline.TracedCompletion;
import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.ProcessTrace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One device's pen on the trace. A call takes its {@link #origin} before any lock, since walking
 * the stack is slow; a null origin means that nobody listens, and then the call builds no event.
 */
final class Recorder {
  private record Shared(Names names, Hearsay hearsay) {}

  private static final Map<Tracer, Shared> BY_TRACER =
      Collections.synchronizedMap(new WeakHashMap<>());

  final Names names;

  /** The device's number in the trace. */
  final int device;

  /** Where the latest command lies in the stored trace, or 0. Guarded by the gate. */
  long lastLaunchLine;

  private final Tracer tracer;
  private final @Nullable InProcessScheduler shaker;
  private final Hearsay hearsay;

  Recorder(Tracer tracer, int index, @Nullable InProcessScheduler shaker) {
    this.shaker = shaker;
    this.tracer = tracer;
    Shared shared = BY_TRACER.computeIfAbsent(tracer, _ -> new Shared(new Names(), new Hearsay()));
    names = shared.names;
    hearsay = shared.hearsay;
    device = names.takeDevice(index);
  }

  @Nullable Origin origin() {
    return tracer.isActive() ? now(CallSites.capture()) : null;
  }

  static Origin now(List<String> site) {
    Thread thread = Thread.currentThread();
    return new Origin(
        site,
        thread.getName().isEmpty() ? "#" + thread.threadId() : thread.getName(),
        System.nanoTime());
  }

  void emit(TraceEvent event) {
    var _ = send(event);
  }

  boolean isActive() {
    return tracer.isActive();
  }

  boolean isInListener() {
    return tracer.isInListener();
  }

  void launch(String stream, String name, List<Use> uses, @Nullable String signals, Origin origin) {
    long number =
        send(
            new TraceEvent.Launch(
                stream,
                name,
                accesses(uses, false),
                accesses(uses, true),
                List.of(),
                signals,
                origin));
    lastLaunchLine = ProcessTrace.lineOf(tracer, number);
  }

  void recordStream(String buffer, String stream, boolean record, Origin origin) {
    emit(
        record
            ? new TraceEvent.RecordStream(buffer, stream, origin)
            : new TraceEvent.EraseStream(buffer, stream, origin));
  }

  void hear(Hearsay.News news) {
    hearsay.hear(news, names, tracer);
  }

  void believeCallbacks(Map<TracedCompletion, Long> uses) {
    hearsay.believeFor(uses, tracer);
  }

  void hostAccess(Use use, Origin origin) {
    emit(
        new TraceEvent.HostAccess(
            null, accesses(List.of(use), false), accesses(List.of(use), true), origin));
  }

  private long send(TraceEvent event) {
    if (shaker != null) {
      shaker.onTraceEvent(event);
    }
    return tracer.emit(event);
  }

  private static List<Access> accesses(List<Use> uses, boolean writes) {
    var accesses = new ArrayList<Access>(uses.size());
    for (Use use : uses) {
      if (use.writes() == writes) {
        accesses.add(
            Access.of(use.buffer().name(), use.buffer().byteOffset(), use.buffer().bytes()));
      }
    }
    return accesses;
  }
}
