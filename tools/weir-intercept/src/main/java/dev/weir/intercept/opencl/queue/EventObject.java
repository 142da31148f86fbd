package dev.weir.intercept.opencl.queue;

import dev.weir.intercept.translate.RefCounted;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import org.jspecify.annotations.Nullable;

/** A {@code cl_event}, or a synthetic event, which only the trace needs. */
public final class EventObject extends RefCounted {
  private final TraceBuilder trace;
  private final String id;
  private final boolean userEvent;
  private boolean emitted;
  private boolean failed;
  private boolean observed;
  private @Nullable RefCounted queue;

  private EventObject(TraceBuilder trace, String kind, boolean userEvent) {
    this.trace = trace;
    this.userEvent = userEvent;
    id = trace.newId(kind);
  }

  /** A synthetic event, with one internal reference. */
  public static EventObject newSynthetic(TraceBuilder trace) {
    var event = new EventObject(trace, "mark", false);
    event.retainInternal();
    return event;
  }

  /** An event that the program receives and can leak, with one internal reference. */
  public static EventObject create(TraceBuilder trace, boolean userEvent, Origin origin) {
    var event = new EventObject(trace, "event", userEvent);
    event.retainInternal();
    trace.emit(new TraceEvent.EventCreate(event.id, null, origin));
    return event;
  }

  public String id() {
    return id;
  }

  /**
   * Whether the host sets it. It then stands for what the host has seen complete, and every command
   * that is emitted later happens after that anyway.
   */
  public boolean isUserEvent() {
    return userEvent;
  }

  /** Whether its command is in the trace, or the host has set it. */
  public boolean isEmitted() {
    return emitted;
  }

  /** Whether it was set to an error, or waits for one that was, so that its command never runs. */
  public boolean hasFailed() {
    return failed;
  }

  /** Its command is now in the trace, or the host has set it. */
  public void markEmitted(boolean hasFailed) {
    emitted = true;
    failed = hasFailed;
  }

  /** The program can ask an event for its queue, and so keep using one that it has released. */
  public void keepAlive(RefCounted ownQueue) {
    queue = ownQueue;
    ownQueue.retainInternal();
  }

  /** The host has learned that it is complete. */
  public void observeComplete(Origin origin) {
    if (emitted && !userEvent && (!observed || isDestroyed())) {
      observed = true;
      trace.emit(new TraceEvent.EventSync(id, origin));
    }
  }

  @Override
  protected void onDestroy(Origin origin) {
    trace.emit(new TraceEvent.EventDestroy(id, origin));
    if (queue != null) {
      queue.releaseInternal();
    }
  }

  @Override
  protected void onExtraRelease(Origin origin) {
    trace.emit(new TraceEvent.EventDestroy(id, origin));
  }
}
