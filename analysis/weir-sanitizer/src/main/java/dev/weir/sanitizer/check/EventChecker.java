package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.memory.CommandInfo;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.numerics.MeasurementChecks;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.StreamOrder;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Dispatches each trace event to the checks that it concerns, and compacts their state to keep
 * memory bounded.
 */
public final class EventChecker {
  private final CheckState state;
  private final CurrentEvent currentEvent;
  private final HappensBefore happensBefore;
  private final StreamChecks streams;
  private final BufferChecks buffers;
  private final AccessChecks accesses;
  private final InitializationChecks initialization;
  private final CollectiveChecks collectives;
  private final MeasurementChecks measurements;
  private final RunningKernels kernels = new RunningKernels();
  private final CausalPast hostPast;
  private TraceEvent.@Nullable Header header;
  private TraceProducer producer = TraceProducer.UNKNOWN;
  private @Nullable Call exit;
  private long events;
  private long nextCompactionAt;
  private long compactionSteps;

  /** Passes each finding that is not suppressed to {@code onFirstSight} when it first occurs. */
  public EventChecker(
      Suppressions suppressions, Consumer<Finding> onFirstSight, CompactionLimits limits) {
    state = CheckState.of(limits, new Findings(suppressions, onFirstSight));
    currentEvent = state.currentEvent();
    happensBefore = state.happensBefore();
    streams = new StreamChecks(state);
    initialization = new InitializationChecks(state);
    buffers = new BufferChecks(state, streams, initialization);
    accesses = buffers.accesses();
    collectives =
        new CollectiveChecks(state.internalCommands(), event -> apply(event, currentEvent.line()));
    measurements = new MeasurementChecks(state.findings());
    hostPast = new CausalPast(state.epochTable());
    nextCompactionAt = limits.minGrowth();
  }

  /** Checks the event at a line. Lines must increase from one call to the next. */
  public void check(TraceEvent event, long line) {
    events++;
    collectives.observe(event);
    apply(event, line);
  }

  private void apply(TraceEvent event, long line) {
    currentEvent.moveTo(event, line);
    // Most events are of three types, and a test for each is quicker than the switch's lookup.
    if (event instanceof TraceEvent.EventRecord record) {
      happensBefore.record(
          streams.recordedEvent(record.event()), streams.stream(record.stream(), "record"));
    } else if (event instanceof TraceEvent.EventWait wait) {
      happensBefore.await(
          streams.stream(wait.stream(), "wait"), streams.awaitedEvent(wait.event(), wait.stream()));
    } else if (event instanceof TraceEvent.Launch launch) {
      launch(launch);
      compactIfDue();
    } else {
      checkInfrequentEvent(event);
      compactIfDue();
    }
  }

  private void checkInfrequentEvent(TraceEvent event) {
    switch (event) {
      case TraceEvent.Alloc alloc -> buffers.alloc(alloc);
      case TraceEvent.Free free -> buffers.free(free);
      case TraceEvent.EventCreate create -> streams.create(create);
      case TraceEvent.EventDestroy destroy -> streams.destroyEvent(destroy.event());
      case TraceEvent.StreamSync sync -> happensBefore.sync(streams.stream(sync.stream(), "sync"));
      case TraceEvent.EventSync sync -> happensBefore.sync(streams.syncedEvent(sync.event()));
      case TraceEvent.DeviceSync sync -> happensBefore.syncDevice(sync.device());
      case TraceEvent.HostAccess access -> {
        accesses.check(access.writes(), true, hostPast, null);
        accesses.check(access.reads(), false, hostPast, null);
        initialization.access(access.reads(), access.writes());
      }
      case TraceEvent.CallbackReached reached ->
          state.callbacks().add(reached, streams.syncedEvent(reached.event()), currentEvent.line());
      case TraceEvent.Collective call -> collectives.check(call);
      case TraceEvent.WorkCall call -> collectives.check(call);
      case TraceEvent.StreamOwner change -> state.internalCommands().setOwner(change);
      case TraceEvent.Label label -> buffers.label(label);
      case TraceEvent.KernelStart _ -> kernels.start(currentEvent.call("start"));
      case TraceEvent.KernelFinish finish -> kernels.finish(finish.name(), finish.stream());
      case TraceEvent.RecordStream record ->
          buffers.recordStream(record.buffer(), record.stream(), true);
      case TraceEvent.EraseStream erase ->
          buffers.recordStream(erase.buffer(), erase.stream(), false);
      // A framework that passes a buffer between its own streams also records them on it.
      case TraceEvent.Handover handover ->
          buffers.recordStream(handover.buffer(), handover.stream(), true);
      case TraceEvent.Pool pool -> buffers.assignPool(pool);
      case TraceEvent.UnseenAlloc unseen -> buffers.markUnseen(unseen);
      case TraceEvent.Uninitialized fresh -> buffers.markUninitialized(fresh.buffer());
      case TraceEvent.Initialized known -> initialization.stop(known.buffer());
      case TraceEvent.WillRead reads -> initialization.announce(reads);
      case TraceEvent.Capture capture -> buffers.capture(capture);
      case TraceEvent.GraphDestroy destroy -> buffers.destroyGraph(destroy.graph());
      case TraceEvent.OrderLost _ -> buffers.loseOrder();
      case TraceEvent.Reclaim reclaim -> buffers.reclaim(reclaim);
      case TraceEvent.StreamCreate create -> streams.create(create);
      case TraceEvent.StreamDestroy destroy -> streams.destroyStream(destroy.stream());
      case TraceEvent.ModelCreate create -> state.lifetimes().createModel(create.model());
      case TraceEvent.ModelDestroy destroy -> state.lifetimes().destroyModel(destroy.model());
      case TraceEvent.Report report -> forwardReport(report);
      case TraceEvent.Measurement measured -> measurements.check(measured, currentEvent.line());
      case RankEvent _ -> {} // Only the other ranks' traces can show these to be wrong.
      case TraceEvent.Header first -> {
        header = first;
        producer = TraceProducer.of(first.source());
        state.fixes().setProducer(producer);
      }
      case TraceEvent.CurrentTest test -> state.findings().enterTest(test);
      case TraceEvent.Exit _ -> exit = currentEvent.call("exit");
      case TraceEvent.EventRecord _, TraceEvent.EventWait _, TraceEvent.Launch _ ->
          throw new AssertionError("checked already: " + event);
    }
  }

  private void launch(TraceEvent.Launch launch) {
    StreamOrder stream = streams.stream(launch.stream(), "launch");
    CausalPast after =
        happensBefore.launch(stream, launch.waits().isEmpty() ? List.of() : awaited(launch));
    var command =
        new CommandInfo(
            currentEvent.line(),
            currentEvent.line(),
            launch.name(),
            launch.stream(),
            launch.origin().site(),
            stream.isInOrder());
    accesses.check(launch.writes(), true, after, command);
    accesses.check(launch.reads(), false, after, command);
    initialization.access(launch.reads(), launch.writes());
    if (launch.signals() != null) {
      happensBefore.signal(streams.recordedEvent(launch.signals()), after);
    }
  }

  private List<CausalPast> awaited(TraceEvent.Launch launch) {
    var waits = new ArrayList<CausalPast>(launch.waits().size());
    for (String event : launch.waits()) {
      waits.add(streams.awaitedEvent(event, launch.stream()));
    }
    return waits;
  }

  private void forwardReport(TraceEvent.Report report) {
    TrackedBuffer buffer = report.buffer() == null ? null : buffers.find(report.buffer());
    Call call = currentEvent.call("report");
    state
        .findings()
        .add(
            new Occurrence(FindingKind.valueOf(report.kind().name()), call, report::message)
                .warningIf(report.severity() == Severity.WARNING)
                .withBuffer(report.buffer(), buffer == null ? null : buffer.allocation())
                .withLabel(buffer == null ? null : buffer.label)
                .withTopic(call.site().isEmpty() ? report.message() : "report"));
  }

  /**
   * Compacts once the state has grown in proportion to the last compaction's cost, so that the
   * amortized cost for each event is constant.
   */
  private void compactIfDue() {
    if (footprint() < nextCompactionAt) {
      return;
    }
    compactionSteps += footprint();
    var compactor = new ClockCompactor(state.epochTable());
    happensBefore.addRoots(compactor);
    streams.addRoots(compactor);
    buffers.addRoots(compactor);
    state.callbacks().addRoots(compactor);
    compactor.chooseRepresentatives();
    buffers.compact(compactor);
    compactionSteps += compactor.effort();
    CompactionLimits limits = state.limits();
    nextCompactionAt =
        footprint()
            + limits.minGrowth()
            + (footprint() + compactor.effort()) * limits.growthPercent() / 100;
  }

  /**
   * How many slots, lazy joins, access records and recorded streams are stored. These are what
   * could grow with the trace.
   */
  long footprint() {
    return happensBefore.footprint() + buffers.footprint();
  }

  /** How many steps the searches, joins and compactions have taken: what could be quadratic. */
  long steps() {
    return state.epochTable().steps() + compactionSteps;
  }

  /** Whether any event but the header has arrived. */
  public boolean hasEventsBeyondHeader() {
    return events > (header == null ? 0 : 1);
  }

  /** Reports that the trace was cut short in this line. */
  public void truncated(long line) {
    var call = new Call("end", line, line, null, null, List.of());
    state
        .findings()
        .add(
            new Occurrence(
                    FindingKind.TRUNCATED,
                    call,
                    () ->
                        "the trace is cut short at line " + line + "; what came before is checked")
                .warningIf(true));
  }

  /** What the trace has said of its operators' values. */
  public OperatorChecks operatorChecks() {
    return measurements.summary();
  }

  /** Removes the findings of a test that has ended, and returns them. */
  public List<Finding> takeTest(String name) {
    measurements.finishTest(new TraceEvent.CurrentTest(name, List.of(), Origin.NONE));
    return state.findings().takeTest(name);
  }

  /** See {@link Verdict#forgottenAccesses}. */
  public long forgottenAccesses() {
    return buffers.forgottenAccesses();
  }

  /** Reports leaks, and returns the verdict. */
  public Verdict finish() {
    state.findings().enterTest(Findings.NO_TEST);
    collectives.finish();
    measurements.finish();
    if (exit != null && producer.releasesBeforeExit()) {
      state.lifetimes().reportLeaksAt(exit);
    }
    return new Verdict(
        header,
        events,
        exit != null,
        state.findings().toList(),
        state.findings().suppressed(),
        exit == null ? kernels.toList() : List.of(),
        buffers.forgottenAccesses());
  }
}
