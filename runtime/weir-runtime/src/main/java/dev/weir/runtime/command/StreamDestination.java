package dev.weir.runtime.command;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.StreamKind;
import java.util.List;

/** A stream as the destination of the command that one call is enqueueing. */
public record StreamDestination(StreamState stream, TraceEmitter trace)
    implements CommandInterceptor.CommandDestination {
  @Override
  public StreamTimeline timeline() {
    return stream.timeline();
  }

  @Override
  public void prepareEnqueue() {
    stream.prepareEnqueue();
  }

  @Override
  public StreamPosition position() {
    return stream.position();
  }

  @Override
  public List<String> callStack() {
    return trace.isOn() ? trace.callStack() : CallSites.capture();
  }

  /**
   * A dump is traced only on an independent stream. On the default stream, a traced command would
   * order the blocking streams with each other. On an unordered stream, it would not happen after
   * the work whose result it reads.
   */
  @Override
  public TraceEmitter dumpTrace() {
    return stream.kind() == StreamKind.INDEPENDENT ? trace : trace.off();
  }
}
