package dev.weir.runtime.tracing;

import dev.weir.trace.Access;
import dev.weir.trace.Fault;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.TraceEvent.StreamOwner;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Builds and emits the trace events of one call. No other class of the runtime builds one.
 *
 * <p>An emitter comes from {@link DeviceTracer#beginCall}, and carries the call's stack, thread and
 * time. If nobody was listening then, the emitter is <em>off</em>: its methods do nothing and
 * allocate nothing. Callers therefore ask {@link #isOn} only to skip work of their own. It is
 * immutable, so a command may keep it and use it later on a driver's thread.
 *
 * <p>Streams and events are named by their ids. A <em>synthetic</em> stream or event exists only in
 * the trace, to express an order for which the trace format has no event.
 */
public final class TraceEmitter {
  private final TraceChannel channel;
  private final @Nullable Origin origin;

  TraceEmitter(TraceChannel channel, @Nullable Origin origin) {
    this.channel = channel;
    this.origin = origin;
  }

  static TraceEmitter now(TraceChannel channel, List<String> callStack) {
    return new TraceEmitter(channel, originNow(callStack));
  }

  public boolean isOn() {
    return origin != null;
  }

  /** The call's stack, innermost frame first, or an empty list when off. */
  public List<String> callStack() {
    return origin == null ? List.of() : origin.site();
  }

  /** The innermost frame of the call's stack, or null if there is none. */
  public @Nullable String callSite() {
    return origin == null || origin.site().isEmpty() ? null : origin.site().getFirst();
  }

  /** The line of the device's latest command in the stored trace, or 0. */
  public long lastLaunchLine() {
    return channel.lastLaunchLine();
  }

  /** An emitter for the same device that is off. */
  public TraceEmitter off() {
    return origin == null ? this : new TraceEmitter(channel, null);
  }

  /** An emitter with another call stack, on the current thread and at the current time. */
  public TraceEmitter at(List<String> callStack) {
    return origin == null ? this : now(channel, callStack);
  }

  /** An emitter for a captured call that this call replays, as if this call had made it. */
  public TraceEmitter replaying(List<String> capturedStack) {
    if (origin == null) {
      return this;
    }
    var stack = new ArrayList<>(capturedStack.subList(0, Math.min(1, capturedStack.size())));
    stack.addAll(origin.site());
    return new TraceEmitter(channel, new Origin(stack, origin.thread(), origin.timeNanos()));
  }

  /** The id for a new synthetic stream or event, or an empty string when off. */
  public String newSyntheticId() {
    return origin == null ? "" : channel.ids.newAnonymousId();
  }

  // Models and streams.

  public void modelCreate(String model) {
    if (origin != null) {
      channel.send(new TraceEvent.ModelCreate(model, origin));
    }
  }

  public void modelDestroy(String model) {
    if (origin != null) {
      channel.send(new TraceEvent.ModelDestroy(model, origin));
    }
  }

  public void streamCreate(String stream, StreamKind kind, @Nullable String model) {
    if (origin != null) {
      channel.send(new TraceEvent.StreamCreate(stream, channel.device, kind, model, origin));
    }
  }

  public void streamDestroy(String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.StreamDestroy(stream, origin));
    }
  }

  /** A stream's next commands are a branch of a graph that is replayed on {@code caller}. */
  public void branchStart(String stream, String caller) {
    if (origin != null) {
      channel.send(new TraceEvent.StreamOwner(stream, StreamOwner.Kind.GRAPH, caller, Origin.NONE));
    }
  }

  /** The stream's next commands are the program's again. */
  public void branchEnd(String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.StreamOwner(stream, StreamOwner.Kind.PROGRAM, null, Origin.NONE));
    }
  }

  // Events and synchronization.

  public void eventCreate(String event, @Nullable String model) {
    if (origin != null) {
      channel.send(new TraceEvent.EventCreate(event, model, origin));
    }
  }

  public void eventRecord(String event, String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.EventRecord(event, stream, origin));
    }
  }

  public void eventWait(String event, String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.EventWait(event, stream, origin));
    }
  }

  public void eventSync(String event) {
    if (origin != null) {
      channel.send(new TraceEvent.EventSync(event, origin));
    }
  }

  public void eventDestroy(String event) {
    if (origin != null) {
      channel.send(new TraceEvent.EventDestroy(event, origin));
    }
  }

  public void streamSync(String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.StreamSync(stream, origin));
    }
  }

  public void deviceSync() {
    if (origin != null) {
      channel.send(new TraceEvent.DeviceSync(channel.device, origin));
    }
  }

  /** Records a new synthetic event on a stream, and returns its id. */
  public String recordSyntheticEvent(String stream) {
    String event = newSyntheticId();
    eventRecord(event, stream);
    return event;
  }

  /** Returns a new synthetic event that keeps the meaning which an event has at this moment. */
  public String copyEvent(String event) {
    return joinEvents(channel.device, stream -> eventWait(event, stream));
  }

  /** Replaces a device's events with one synthetic event that happens after them all. */
  String mergeEvents(int device, List<String> events) {
    return joinEvents(
        device,
        stream -> {
          for (String event : events) {
            eventWait(event, stream);
            eventDestroy(event);
          }
        });
  }

  /** The trace format cannot join events, but a synthetic stream can wait and then be recorded. */
  private String joinEvents(int device, Consumer<String> emitWaits) {
    String stream = newSyntheticId();
    if (origin != null) {
      channel.send(
          new TraceEvent.StreamCreate(stream, device, StreamKind.INDEPENDENT, null, origin));
    }
    emitWaits.accept(stream);
    String joined = recordSyntheticEvent(stream);
    streamDestroy(stream);
    return joined;
  }

  // Memory.

  /** With a stream, the buffer is valid only from this point of that stream. */
  public void alloc(TracedBuffer buffer, @Nullable String stream) {
    if (origin != null) {
      channel.send(
          new TraceEvent.Alloc(
              buffer.id(),
              buffer.bytes(),
              stream,
              buffer.address(),
              channel.addressSpace(buffer.space()),
              channel.device,
              buffer.model(),
              origin));
    }
  }

  /** The buffer holds no data, and every write to it will be traced. */
  public void uninitialized(TracedBuffer buffer) {
    if (origin != null
        && buffer.bytes() > 0
        && buffer.initialization() != InitializationState.EXPOSED) {
      buffer.setInitialization(InitializationState.CHECKED);
      channel.send(new TraceEvent.Uninitialized(buffer.id(), Origin.NONE));
    }
  }

  /**
   * The program can now write the buffer unseen. This takes effect even when the emitter is off.
   */
  public void exposed(TracedBuffer buffer) {
    // The event comes first, so that a thread which sees the new state need not emit it.
    if (buffer.isChecked()) {
      channel.send(new TraceEvent.Initialized(buffer.id(), Origin.NONE));
    }
    buffer.setInitialization(InitializationState.EXPOSED);
  }

  /** With no stream, the free happens after all uses of the buffer. */
  public void free(TracedBuffer buffer, @Nullable String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.Free(buffer.id(), stream, stream == null, false, origin));
    }
  }

  /** Adds a stream to those that a buffer's free waits for, or removes it. */
  public void recordStream(TracedBuffer buffer, String stream, boolean recorded) {
    if (origin != null) {
      channel.send(
          recorded
              ? new TraceEvent.RecordStream(buffer.id(), stream, origin)
              : new TraceEvent.EraseStream(buffer.id(), stream, origin));
    }
  }

  /** The pool has seen all work on a freed block finish. */
  public void reclaim(long address, long bytes, Space space) {
    if (origin != null) {
      channel.send(
          new TraceEvent.Reclaim(
              address, bytes, channel.addressSpace(space), channel.device, origin));
    }
  }

  public void hostAccess(TracedAccess access) {
    if (origin != null) {
      List<TracedAccess> only = List.of(access);
      announceReads(only);
      channel.send(
          new TraceEvent.HostAccess(null, select(only, false), select(only, true), origin));
    }
  }

  // Commands.

  public void launch(String stream, String name, List<? extends TracedAccess> accesses) {
    launch(stream, name, accesses, null);
  }

  /** A command whose completion, if {@code signals} is not null, that event stands for. */
  public void launch(
      String stream, String name, List<? extends TracedAccess> accesses, @Nullable String signals) {
    if (origin != null) {
      announceReads(accesses);
      channel.sendLaunch(
          new TraceEvent.Launch(
              stream,
              name,
              select(accesses, false),
              select(accesses, true),
              List.of(),
              signals,
              origin));
    }
  }

  /** A command that exists only in the trace, and writes a whole buffer. */
  public void syntheticWrite(String stream, String name, TracedBuffer buffer) {
    if (origin != null) {
      channel.send(
          new TraceEvent.Launch(
              stream, name, List.of(), List.of(Access.of(buffer.id())), List.of(), null, origin));
    }
  }

  /** The kernel that this call launched is starting on the current thread. */
  public void kernelStart(String kernel, String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.KernelStart(kernel, stream, originNow(origin.site())));
    }
  }

  public void kernelFinish(String kernel, String stream) {
    if (origin != null) {
      channel.send(new TraceEvent.KernelFinish(kernel, stream, originNow(List.of())));
    }
  }

  /** Reports a fault of the command that this call enqueued. */
  public void report(Fault fault, String message, @Nullable String buffer) {
    if (origin != null) {
      channel.send(
          new TraceEvent.Report(fault, Severity.ERROR, message, buffer, originNow(origin.site())));
    }
  }

  /** Warns that something about the command that this call enqueued was not checked. */
  public void notModelled(String message) {
    if (origin != null) {
      channel.send(
          new TraceEvent.Report(
              Fault.NOT_MODELLED, Severity.WARNING, message, null, originNow(origin.site())));
    }
  }

  public void nonFinite(TraceEvent.NonFinite.Use use, NonFiniteCause cause) {
    if (origin != null) {
      channel.send(
          new TraceEvent.NonFinite(use, null, List.of(cause), 1, null, originNow(origin.site())));
    }
  }

  public void checkedNumerics(long launches) {
    if (origin != null) {
      channel.send(
          new TraceEvent.Checked(TraceEvent.Checked.Kind.NUMERICS, launches, originNow(List.of())));
    }
  }

  // What the trace shows complete. See DeferredCallbackSyncs.

  /** Notes that a sync which this call emitted covers a tick of a stream. */
  public void noteSync(TracedCompletion stream, long tick) {
    if (origin != null) {
      stream.advanceTo(tick);
    }
  }

  /** Notes that this call made a stream wait, at a tick, for a tick of another stream. */
  public void noteWait(TracedCompletion stream, long tick, TracedCompletion other, long otherTick) {
    if (origin != null) {
      stream.addWait(tick, other, otherTick);
    }
  }

  /**
   * Notes that the callback which this call enqueued has shown an event to be complete.
   *
   * @param stream the in-order stream whose work up to {@code tick} the event covers, if any
   */
  public void deferCallbackSync(String event, @Nullable TracedCompletion stream, long tick) {
    if (origin != null) {
      channel.callbackSyncs.defer(
          new DeferredCallbackSyncs.DeferredSync(event, channel.device, stream, tick, callStack()),
          this);
    }
  }

  /** Says, with no order, that the callback which this call enqueued has seen an event complete. */
  public void callbackReached(String event, String stream, String name, boolean wakes) {
    if (origin != null) {
      channel.send(
          new TraceEvent.CallbackReached(event, stream, name, wakes, originNow(origin.site())));
    }
  }

  /** Emits the deferred syncs that a host access needs, given the last uses of its buffer. */
  public void emitCallbackSyncsFor(Map<TracedCompletion, Long> lastUses) {
    if (origin != null) {
      channel.callbackSyncs.emitFor(lastUses, this);
    }
  }

  /**
   * Emits the reads that the event of a command or a host access cannot express. Most buffers are
   * soon written whole, and need no such events from then on.
   */
  private void announceReads(List<? extends TracedAccess> accesses) {
    for (TracedAccess access : accesses) {
      ReadExtent implied = access.writes() ? ReadExtent.NONE : ReadExtent.SOME;
      if (access.readExtent() != implied && access.allocation().isChecked()) {
        List<Access> range = select(List.of(access), access.writes());
        channel.send(
            new TraceEvent.WillRead(range, access.readExtent() == ReadExtent.SOME, Origin.NONE));
      }
    }
    for (TracedAccess access : accesses) {
      if (access.allocation().isChecked() && access.writesWholeBuffer()) {
        access.allocation().setInitialization(InitializationState.UNCHECKED);
      }
    }
  }

  private static Origin originNow(List<String> callStack) {
    Thread thread = Thread.currentThread();
    return new Origin(
        callStack,
        thread.getName().isEmpty() ? "#" + thread.threadId() : thread.getName(),
        System.nanoTime());
  }

  private static List<Access> select(List<? extends TracedAccess> accesses, boolean writes) {
    var selected = new ArrayList<Access>(accesses.size());
    for (TracedAccess access : accesses) {
      if (access.rows() != null) {
        return StridedAccesses.select(accesses, writes);
      }
      if (access.writes() == writes) {
        selected.add(Access.of(access.bufferId(), access.byteOffset(), access.bytes()));
      }
    }
    return selected;
  }
}
