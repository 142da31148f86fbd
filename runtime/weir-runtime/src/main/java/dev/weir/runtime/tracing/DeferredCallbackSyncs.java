package dev.weir.runtime.tracing;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Implements the callback rule, which decides when a callback that has run counts as a
 * synchronization of the host with the work before it.
 *
 * <p>A callback may tell the program that this work is complete, but the runtime cannot see whether
 * it does. If every callback were traced as a sync, one that only logs would hide a missing wait
 * between two streams. If none were, a program that waits on its own latch and then reads its
 * result would get a false alarm. So the sync is deferred. It is emitted only when the host
 * accesses a buffer whose last use no other sync has covered.
 *
 * <p>All devices that share a tracer share one instance. Any thread may call it.
 */
final class DeferredCallbackSyncs {
  /** Beyond this many, each device's syncs are merged into one. Merging adds no order. */
  private static final int MAX_DEFERRED = 1_024;

  /**
   * A sync on an event that a callback has shown to be complete.
   *
   * @param stream the in-order stream whose work up to {@code tick} the event covers, if any
   * @param callStack where the callback was enqueued
   */
  record DeferredSync(
      String event,
      int device,
      @Nullable TracedCompletion stream,
      long tick,
      List<String> callStack) {
    /** On an in-order stream, a later sync covers an earlier one, and so replaces it. */
    private Object key() {
      return stream == null ? event : stream;
    }
  }

  private final Map<Object, DeferredSync> deferred = new LinkedHashMap<>();

  synchronized void defer(DeferredSync sync, TraceEmitter trace) {
    DeferredSync replaced = deferred.put(sync.key(), sync);
    if (replaced != null) {
      trace.at(List.of()).eventDestroy(replaced.event);
    }
    if (deferred.size() > MAX_DEFERRED) {
      mergeByDevice(trace);
    }
  }

  /**
   * The host is about to access a buffer that was last used at these ticks. If callbacks on those
   * same streams cover the uses, only their syncs are emitted. Otherwise all deferred syncs are.
   */
  synchronized void emitFor(Map<TracedCompletion, Long> lastUses, TraceEmitter trace) {
    lastUses.forEach(
        (stream, tick) -> {
          DeferredSync sync = deferred.get(stream);
          if (sync != null && tick <= sync.tick && !stream.isComplete(tick)) {
            emit(sync, trace);
          }
        });
    if (lastUses.entrySet().stream().anyMatch(use -> !use.getKey().isComplete(use.getValue()))) {
      List.copyOf(deferred.values()).forEach(sync -> emit(sync, trace));
    }
  }

  private void emit(DeferredSync sync, TraceEmitter trace) {
    deferred.remove(sync.key());
    TraceEmitter atCallback = trace.at(sync.callStack);
    atCallback.eventSync(sync.event);
    atCallback.eventDestroy(sync.event);
    if (sync.stream != null) {
      sync.stream.advanceTo(sync.tick);
    }
  }

  /** Each merge stays on its callbacks' device, since a device sync covers what it waited for. */
  private void mergeByDevice(TraceEmitter trace) {
    Map<Integer, List<DeferredSync>> byDevice =
        deferred.values().stream()
            .collect(
                Collectors.groupingBy(DeferredSync::device, TreeMap::new, Collectors.toList()));
    deferred.clear();
    byDevice.forEach(
        (device, syncs) -> {
          List<String> events = syncs.stream().map(DeferredSync::event).toList();
          String event = trace.at(List.of()).mergeEvents(device, events);
          deferred.put(event, new DeferredSync(event, device, null, 0, syncs.getLast().callStack));
        });
  }
}
