package dev.weir.sanitizer.check;

import dev.weir.sanitizer.finding.InternalCommands;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.collective.CollectiveLowering;
import java.util.function.Consumer;

/** Checks collectives as the launches and waits that they amount to. */
final class CollectiveChecks {
  private final CollectiveLowering lowering = new CollectiveLowering();
  private final InternalCommands internalCommands;
  private final Consumer<TraceEvent> checker;

  /** The {@code checker} checks an event at the current line. */
  CollectiveChecks(InternalCommands internalCommands, Consumer<TraceEvent> checker) {
    this.internalCommands = internalCommands;
    this.checker = checker;
  }

  /** Takes note of any event of the trace, before it is checked. */
  void observe(TraceEvent event) {
    if (event instanceof TraceEvent.Launch launch) {
      internalCommands.add(launch);
      return;
    }
    lowering.observe(event);
    if (event instanceof TraceEvent.EventDestroy destroy) {
      internalCommands.forgetEvent(destroy.event());
    } else if (event instanceof TraceEvent.StreamDestroy destroy) {
      internalCommands.forgetStream(destroy.stream());
    }
  }

  void check(TraceEvent.Collective call) {
    for (TraceEvent event : lowering.lower(call)) {
      if (event instanceof TraceEvent.Launch launch) {
        internalCommands.add(launch, call);
      }
      checker.accept(event);
    }
  }

  void check(TraceEvent.WorkCall call) {
    internalCommands.add(call);
    lowering.lower(call).forEach(checker);
  }

  /** Ends the trace, before its leaks are reported. */
  void finish() {
    lowering.close().forEach(checker);
  }
}
