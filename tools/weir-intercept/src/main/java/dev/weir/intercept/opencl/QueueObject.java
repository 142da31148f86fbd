package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A command queue. {@link CausalEmitter} keeps its lists. */
final class QueueObject extends RefCounted {
  final String id;
  final boolean inOrder;

  /** Its device can use any host address as SVM. */
  final boolean systemSvm;

  /** Blocking calls that have been entered, whose commands are not yet submitted. */
  final List<EnqueuedCommand> entered = new ArrayList<>();

  /** Events that together follow all of its commands that are submitted and not yet written. */
  final Set<EventObject> unwritten = new LinkedHashSet<>();

  /**
   * What its next command must follow: the last barrier, or in order, the last unwritten command.
   */
  @Nullable EventObject fence;

  /** Why its blocking writes may go on after their calls, or empty if they cannot. */
  String whyWritesAreIncomplete = "";

  private final TraceBuilder out;

  /** How many memory objects, on which a destructor callback may yet be set, it has used. */
  private int used;

  /** Stands for all its work once it has ended, while it has used any such object. */
  private @Nullable EventObject lastMark;

  QueueObject(TraceBuilder out, boolean inOrder, boolean systemSvm, Origin origin) {
    this.out = out;
    this.inOrder = inOrder;
    this.systemSvm = systemSvm;
    id = out.newId("queue");
    out.write(
        new TraceEvent.StreamCreate(
            id, 0, inOrder ? StreamKind.INDEPENDENT : StreamKind.UNORDERED, null, origin));
  }

  void setFence(@Nullable EventObject event) {
    if (event != null) {
      event.hold();
    }
    if (fence != null) {
      fence.drop();
    }
    fence = event;
  }

  /** An event, held once, for all that the trace has of this queue so far. */
  EventObject record() {
    if (lastMark != null) {
      lastMark.hold();
      return lastMark;
    }
    EventObject mark = EventObject.mark(out);
    mark.written = true;
    out.write(new TraceEvent.EventRecord(mark.id, id, Origin.NONE));
    return mark;
  }

  void addUsedObject() {
    used++;
  }

  void removeUsedObject() {
    if (--used == 0 && lastMark != null) {
      lastMark.drop();
      lastMark = null;
    }
  }

  @Override
  void end(Origin origin) {
    setFence(null);
    lastMark = used > 0 ? record() : null;
    out.write(new TraceEvent.StreamDestroy(id, origin));
  }

  @Override
  void releasedAgain(Origin origin) {
    out.write(new TraceEvent.StreamDestroy(id, origin));
  }
}
