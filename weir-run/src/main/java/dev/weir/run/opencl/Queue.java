package dev.weir.run.opencl;

import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A command queue. {@link Order} keeps its lists. */
final class Queue extends Counted {
  final String id;
  final boolean inOrder;

  /** Its device can use any host address as SVM. */
  final boolean systemSvm;

  /** Blocking calls that have been entered, whose commands are not yet submitted. */
  final List<Command> entered = new ArrayList<>();

  /** Events that together follow all of its commands that are submitted and not yet written. */
  final Set<Event> unwritten = new LinkedHashSet<>();

  /**
   * What its next command must follow: the last barrier, or in order, the last unwritten command.
   */
  @Nullable Event fence;

  private final Output out;

  Queue(Output out, boolean inOrder, boolean systemSvm, Origin origin) {
    this.out = out;
    this.inOrder = inOrder;
    this.systemSvm = systemSvm;
    id = out.newId("queue");
    out.write(
        new TraceEvent.StreamCreate(
            id, 0, inOrder ? StreamKind.INDEPENDENT : StreamKind.UNORDERED, null, origin));
  }

  void setFence(@Nullable Event event) {
    if (event != null) {
      event.hold();
    }
    if (fence != null) {
      fence.drop();
    }
    fence = event;
  }

  /** An event, held once, for all that the trace has of this queue so far. */
  Event record() {
    Event mark = Event.mark(out);
    mark.written = true;
    out.write(new TraceEvent.EventRecord(mark.id, id, Origin.NONE));
    return mark;
  }

  @Override
  void end(Origin origin) {
    setFence(null);
    out.write(new TraceEvent.StreamDestroy(id, origin));
  }

  @Override
  void releasedAgain(Origin origin) {
    out.write(new TraceEvent.StreamDestroy(id, origin));
  }
}
