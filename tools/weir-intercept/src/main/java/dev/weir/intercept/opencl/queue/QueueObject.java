package dev.weir.intercept.opencl.queue;

import dev.weir.intercept.translate.RefCounted;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A {@code cl_command_queue}, which is a stream in the trace. */
public final class QueueObject extends RefCounted {
  private final TraceBuilder trace;
  private final String id;
  private final boolean inOrder;
  private final boolean systemSvm;
  private final String whyWritesAreIncomplete;
  private final Set<EventObject> deferred = new LinkedHashSet<>();
  private @Nullable EventObject implicitDependency;

  /** How many memory objects it has used on which a destructor callback may yet be set. */
  private int usedObjects;

  /** Stands for all its work once it is destroyed, while any such object is left. */
  private @Nullable EventObject finalMark;

  /** Emits its creation. */
  public QueueObject(
      TraceBuilder trace,
      boolean inOrder,
      boolean systemSvm,
      String whyWritesAreIncomplete,
      Origin origin) {
    this.trace = trace;
    this.inOrder = inOrder;
    this.systemSvm = systemSvm;
    this.whyWritesAreIncomplete = whyWritesAreIncomplete;
    id = trace.newId("queue");
    trace.emit(
        new TraceEvent.StreamCreate(
            id, 0, inOrder ? StreamKind.INDEPENDENT : StreamKind.UNORDERED, null, origin));
  }

  public String id() {
    return id;
  }

  public boolean isInOrder() {
    return inOrder;
  }

  /** Whether its device can use any host address as SVM. */
  public boolean hasSystemSvm() {
    return systemSvm;
  }

  /** Why its blocking writes may continue after their calls return, or empty if they cannot. */
  public String whyWritesAreIncomplete() {
    return whyWritesAreIncomplete;
  }

  /**
   * Events that together happen after all its commands that are submitted and not yet emitted. The
   * emitter changes this set.
   */
  public Set<EventObject> deferred() {
    return deferred;
  }

  /**
   * What its next command must wait for: the last barrier, or on an in-order queue the last command
   * that is not yet emitted.
   */
  public @Nullable EventObject implicitDependency() {
    return implicitDependency;
  }

  /** Keeps the event alive for as long as later commands depend on it. */
  public void setImplicitDependency(@Nullable EventObject event) {
    if (event != null) {
      event.retainInternal();
    }
    if (implicitDependency != null) {
      implicitDependency.releaseInternal();
    }
    implicitDependency = event;
  }

  /**
   * A synthetic event, with one internal reference, after all that the trace has of this queue so
   * far.
   */
  public EventObject recordMark() {
    if (finalMark != null) {
      finalMark.retainInternal();
      return finalMark;
    }
    EventObject event = EventObject.newSynthetic(trace);
    event.markEmitted(false);
    trace.emit(new TraceEvent.EventRecord(event.id(), id, Origin.NONE));
    return event;
  }

  /** A memory object may call {@link #recordMark} even after the queue is destroyed. */
  public void addUsedObject() {
    usedObjects++;
  }

  /** Undoes {@link #addUsedObject}. */
  public void removeUsedObject() {
    if (--usedObjects == 0 && finalMark != null) {
      finalMark.releaseInternal();
      finalMark = null;
    }
  }

  @Override
  protected void onDestroy(Origin origin) {
    setImplicitDependency(null);
    finalMark = usedObjects > 0 ? recordMark() : null;
    trace.emit(new TraceEvent.StreamDestroy(id, origin));
  }

  @Override
  protected void onExtraRelease(Origin origin) {
    trace.emit(new TraceEvent.StreamDestroy(id, origin));
  }
}
