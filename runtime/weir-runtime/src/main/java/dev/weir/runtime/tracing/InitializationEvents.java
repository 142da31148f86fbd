package dev.weir.runtime.tracing;

import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.List;

/**
 * Emits, for {@link TraceEmitter}, the events with which the sanitizer finds reads of unwritten
 * memory. No finding quotes them, so they have no call stack.
 */
final class InitializationEvents {
  private InitializationEvents() {}

  static void uninitialized(TraceChannel channel, TracedBuffer buffer) {
    if (buffer.initialization() != InitializationState.EXPOSED && buffer.bytes() > 0) {
      buffer.setInitialization(InitializationState.CHECKED);
      channel.send(new TraceEvent.Uninitialized(buffer.id(), Origin.NONE));
    }
  }

  /** The event comes first, so that a thread which sees the new state need not emit it. */
  static void exposed(TraceChannel channel, TracedBuffer buffer) {
    if (buffer.initialization() == InitializationState.CHECKED) {
      channel.send(new TraceEvent.Initialized(buffer.id(), Origin.NONE));
    }
    buffer.setInitialization(InitializationState.EXPOSED);
  }

  /**
   * Announces the reads that the event of a command or a host access cannot express. Most buffers
   * are soon written whole, and need no such events from then on.
   */
  static void beforeAccesses(TraceChannel channel, List<? extends TracedAccess> accesses) {
    for (TracedAccess access : accesses) {
      ReadExtent implied = access.writes() ? ReadExtent.NONE : ReadExtent.SOME;
      if (access.readExtent() != implied && isChecked(access)) {
        channel.send(
            new TraceEvent.WillRead(
                TraceEmitter.select(List.of(access), access.writes()),
                access.readExtent() == ReadExtent.SOME,
                Origin.NONE));
      }
    }
    for (TracedAccess access : accesses) {
      if (access.writes()
          && isChecked(access)
          && access.rows() == null
          && access.bytes() == access.allocation().bytes()) {
        access.allocation().setInitialization(InitializationState.UNCHECKED);
      }
    }
  }

  private static boolean isChecked(TracedAccess access) {
    return access.allocation().initialization() == InitializationState.CHECKED;
  }
}
