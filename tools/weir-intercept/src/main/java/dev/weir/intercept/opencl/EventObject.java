package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A {@code cl_event}, or a mark, which is an event that only the trace needs. */
final class EventObject extends RefCounted {
  final String id;

  /**
   * The host sets it. It then stands for what the host has seen complete, which every command that
   * is written later follows anyway.
   */
  final boolean user;

  /** The commands that cannot be written until it is. */
  final List<EnqueuedCommand> waiting = new ArrayList<>(0);

  /** Its command is in the trace, or the host has set it. */
  boolean written;

  /** It was set to an error, or waits for one that was, so its command never runs. */
  boolean failed;

  private final TraceBuilder out;
  private @Nullable QueueObject queue;
  private boolean seen;

  private EventObject(TraceBuilder out, String sort, boolean user) {
    this.out = out;
    this.user = user;
    id = out.newId(sort);
  }

  /** It is held once. */
  static EventObject mark(TraceBuilder out) {
    var mark = new EventObject(out, "mark", false);
    mark.hold();
    return mark;
  }

  /** One that the program has, and can leak. It is held once. */
  static EventObject create(TraceBuilder out, boolean user, Origin origin) {
    var event = new EventObject(out, "event", user);
    event.hold();
    out.write(new TraceEvent.EventCreate(event.id, null, origin));
    return event;
  }

  /** The program can ask an event for its queue, and so keep using one that it has released. */
  void keep(QueueObject owner) {
    queue = owner;
    owner.hold();
  }

  /** The host has learned that it is complete. */
  void see(Origin origin) {
    if (written && !user && (!seen || isEnded())) {
      seen = true;
      out.write(new TraceEvent.EventSync(id, origin));
    }
  }

  @Override
  void end(Origin origin) {
    out.write(new TraceEvent.EventDestroy(id, origin));
    if (queue != null) {
      queue.drop();
    }
  }

  @Override
  void releasedAgain(Origin origin) {
    out.write(new TraceEvent.EventDestroy(id, origin));
  }
}
