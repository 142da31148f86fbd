package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.memory.CommandInfo;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.StreamOrder;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Hands each event to the checks that it concerns, and keeps their memory bounded. */
public final class Checker {
  private final CheckState context;
  private final CurrentEvent cursor;
  private final HappensBefore order;
  private final StreamChecks streams;
  private final BufferChecks buffers;
  private final RunningKernels kernels = new RunningKernels();
  private final CausalPast host;
  private TraceEvent.@Nullable Header header;
  private TraceProducer producer = TraceProducer.UNKNOWN;
  private @Nullable Call exit;
  private long events;
  private long censusAt;

  /** Hands each finding that is not suppressed to {@code onFirstSight} when it is first seen. */
  public Checker(
      Suppressions suppressions, Consumer<Finding> onFirstSight, CompactionLimits budget) {
    context = CheckState.of(budget, suppressions, new Findings(suppressions, onFirstSight));
    cursor = context.cursor();
    order = context.order();
    streams = new StreamChecks(context);
    buffers = new BufferChecks(context, streams);
    host = new CausalPast(context.timeline());
    censusAt = budget.minGrowth();
  }

  /** Checks the event at a line, which must be past the line before. */
  public void check(TraceEvent event, long line) {
    events++;
    cursor.moveTo(event, line);
    // Most events are of three types, and a test for each is quicker than the switch's lookup.
    if (event instanceof TraceEvent.EventRecord record) {
      order.record(
          streams.recordedEvent(record.event()), streams.stream(record.stream(), "record"));
    } else if (event instanceof TraceEvent.EventWait wait) {
      order.await(
          streams.stream(wait.stream(), "wait"), streams.awaitedEvent(wait.event(), wait.stream()));
    } else if (event instanceof TraceEvent.Launch launch) {
      launch(launch);
      tidy();
    } else {
      checkOther(event);
      tidy();
    }
  }

  private void checkOther(TraceEvent event) {
    switch (event) {
      case TraceEvent.Alloc alloc -> buffers.alloc(alloc);
      case TraceEvent.Free free -> buffers.free(free);
      case TraceEvent.EventCreate create -> streams.create(create);
      case TraceEvent.EventDestroy destroy -> streams.destroyEvent(destroy.event());
      case TraceEvent.StreamSync sync -> order.sync(streams.stream(sync.stream(), "sync"));
      case TraceEvent.EventSync sync -> order.sync(streams.syncedEvent(sync.event()));
      case TraceEvent.DeviceSync sync -> order.syncDevice(sync.device());
      case TraceEvent.HostAccess access -> {
        buffers.access(access.writes(), true, host, null);
        buffers.access(access.reads(), false, host, null);
      }
      case TraceEvent.KernelStart _ -> kernels.start(cursor.call("start"));
      case TraceEvent.KernelFinish finish -> kernels.finish(finish.name(), finish.stream());
      case TraceEvent.RecordStream record ->
          buffers.recordStream(record.buffer(), record.stream(), true);
      case TraceEvent.EraseStream erase ->
          buffers.recordStream(erase.buffer(), erase.stream(), false);
      case TraceEvent.Reclaim reclaim -> buffers.reclaim(reclaim);
      case TraceEvent.StreamCreate create -> streams.create(create);
      case TraceEvent.StreamDestroy destroy -> streams.destroyStream(destroy.stream());
      case TraceEvent.ModelCreate create -> context.lifetimes().createModel(create.model());
      case TraceEvent.ModelDestroy destroy -> context.lifetimes().destroyModel(destroy.model());
      case TraceEvent.Report report -> passOn(report);
      case TraceEvent.Header first -> {
        header = first;
        producer = TraceProducer.of(first.source());
        context.fixes().setProducer(producer);
      }
      case TraceEvent.Exit _ -> exit = cursor.call("exit");
      case TraceEvent.EventRecord _, TraceEvent.EventWait _, TraceEvent.Launch _ ->
          throw new AssertionError("checked already: " + event);
    }
  }

  private void launch(TraceEvent.Launch launch) {
    StreamOrder stream = streams.stream(launch.stream(), "launch");
    CausalPast after = order.launch(stream, launch.waits().isEmpty() ? List.of() : awaited(launch));
    var command =
        new CommandInfo(
            cursor.line(),
            cursor.line(),
            launch.name(),
            launch.stream(),
            launch.origin().site(),
            stream.isInOrder());
    buffers.access(launch.writes(), true, after, command);
    buffers.access(launch.reads(), false, after, command);
    if (launch.signals() != null) {
      order.signal(streams.recordedEvent(launch.signals()), after);
    }
  }

  private List<CausalPast> awaited(TraceEvent.Launch launch) {
    var waits = new ArrayList<CausalPast>(launch.waits().size());
    for (String event : launch.waits()) {
      waits.add(streams.awaitedEvent(event, launch.stream()));
    }
    return waits;
  }

  private void passOn(TraceEvent.Report report) {
    TrackedBuffer buffer = report.buffer() == null ? null : buffers.find(report.buffer());
    Call call = cursor.call("report");
    context
        .findings()
        .add(
            new Occurrence(FindingKind.valueOf(report.kind().name()), call, report::message)
                .warningIf(report.severity() == Severity.WARNING)
                .in(report.buffer(), buffer == null ? null : buffer.allocation())
                .about(call.site().isEmpty() ? report.message() : "report"));
  }

  /**
   * Takes a census once enough has piled up to pay for it, so that its cost per event is constant.
   */
  private void tidy() {
    if (load() < censusAt) {
      return;
    }
    var census = new ClockCompactor(context.timeline());
    order.addTo(census);
    streams.addTo(census);
    buffers.addTo(census);
    census.settle();
    buffers.compact(census);
    CompactionLimits budget = context.budget();
    censusAt =
        load() + budget.minGrowth() + (load() + census.effort()) * budget.growthPercent() / 100;
  }

  /**
   * How many slots, accesses and recorded streams are kept: what grows with the trace if anything
   * does.
   */
  long load() {
    return order.load() + buffers.load();
  }

  /** Whether any event but the header has arrived. */
  public boolean sawWork() {
    return events > (header == null ? 0 : 1);
  }

  /** The trace was cut short in this line. */
  public void truncated(long line) {
    var call = new Call("end", line, line, null, null, List.of());
    context
        .findings()
        .add(
            new Occurrence(
                    FindingKind.TRUNCATED,
                    call,
                    () ->
                        "the trace is cut short at line " + line + "; what came before is checked")
                .warningIf(true));
  }

  /** Ends the trace. */
  public Verdict finish() {
    if (exit != null && producer.releasesBeforeExit()) {
      context.lifetimes().reportLeaksAt(exit);
    }
    return new Verdict(
        header,
        events,
        exit != null,
        context.findings().toList(),
        context.findings().suppressed(),
        exit == null ? kernels.toList() : List.of(),
        buffers.forgottenAccesses());
  }
}
