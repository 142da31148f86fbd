package dev.weir.runtime.command;

import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.List;

/**
 * Receives a stream's commands in place of the driver. A graph capture records them and runs none.
 * The dumper enqueues them with dumps around them. Guarded by the device's lock.
 */
public interface CommandInterceptor {
  /** Where an intercepted command was going: a stream, or a branch of a graph that is replayed. */
  interface CommandDestination {
    StreamTimeline timeline();

    /** Call this before counting commands on the timeline. */
    void prepareEnqueue();

    /** The position of the command that the timeline counted last. */
    StreamPosition position();

    /** The stack of the call that enqueued the command, whether or not it is traced. */
    List<String> callStack();

    /** The emitter for a dump that the program requested here. */
    TraceEmitter dumpTrace();
  }

  /** Takes a command. Running {@code enqueue} sends it to the driver as usual. */
  void intercept(StreamCommand command, CommandDestination destination, Runnable enqueue);

  /** Takes a request for a dump. With no interceptor, such a request does nothing. */
  void interceptDump(DumpRequest request, CommandDestination destination);
}
