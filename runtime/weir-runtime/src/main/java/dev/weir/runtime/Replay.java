package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Gives one replay to the device, and traces it as the work that it is. A failure on any branch is
 * the replaying stream's, so the graph itself stays good. Guarded by the gate.
 */
final class Replay {
  private final String graph;
  private final Script script;
  private final IntFunction<String> markEvents;
  private final List<String> sideIds;
  private final Lane lane;
  private final @Nullable Origin origin;
  private final CommandQueue queue;
  private final Witness.Place place;

  /** Takes a tick of the stream's, so that a failure has one to stick from. */
  Replay(
      String graph,
      Script script,
      IntFunction<String> markEvents,
      List<String> sideIds,
      Lane lane,
      @Nullable Origin origin) {
    this.graph = graph;
    this.script = script;
    this.markEvents = markEvents;
    this.sideIds = sideIds;
    this.lane = lane;
    this.origin = origin;
    queue = lane.progress.nextCommand();
    place = lane.place();
  }

  /** The captured line, as if the replay had called it. */
  static Origin originOf(Step step, Origin replay) {
    var site = new ArrayList<>(step.site().subList(0, Math.min(1, step.site().size())));
    site.addAll(replay.site());
    return new Origin(site, replay.thread(), replay.timeNanos());
  }

  static String capturedAt(Step step) {
    return step.site().isEmpty() ? "" : ", captured at " + step.site().getFirst() + ",";
  }

  void give(Executable executable) {
    if (origin != null) {
      for (int i = 0; i < script.steps.size(); i++) {
        Step step = script.steps.get(i);
        if (step.action() instanceof Step.Run(Job job)) {
          job.trace(placeOf(step), originOf(step, origin));
        } else {
          trace(i, origin);
        }
      }
    }
    executable.replay(
        queue,
        Witness.of(place, "graph", graph, origin),
        node -> witness(script.stepOfNode.get(node)));
  }

  /** If the driver refuses a step, the stream fails, since part of a graph is of no use. */
  void giveStepByStep(List<StreamTimeline> sides) {
    Map<Integer, Timepoint> marks = new HashMap<>();
    var failures = new FailureCollector();
    boolean broken = false;
    for (int i = 0; i < script.steps.size(); i++) {
      if (!broken) {
        try {
          give(i, sides, marks);
        } catch (RuntimeException refusal) {
          broken = true;
          failures.add(refusal);
          place
              .fate()
              .fail(
                  place.stretch(),
                  new DeviceException(
                      "a replay of graph %s on %s was cut short: %s"
                          .formatted(graph, lane, refusal.getMessage()),
                      refusal));
        }
      }
      // The rest is still traced, so that the trace has the graph's join and its frees.
      if (origin != null) {
        trace(i, origin);
      }
    }
    failures.attemptEach(marks.values(), Timepoint::release);
    failures.throwIfAny();
  }

  private void give(int index, List<StreamTimeline> sides, Map<Integer, Timepoint> marks) {
    Step step = script.steps.get(index);
    StreamTimeline branch = step.branch() == 0 ? lane.progress : sides.get(step.branch() - 1);
    Origin at = origin == null ? null : originOf(step, origin);
    Dumps dumps = lane.core.dumps;
    if (step.action() instanceof Step.Run(Job job)) {
      if (dumps.isActive()) {
        dumps.around(
            job,
            outlet(branch, step),
            step.site(),
            () -> job.give(branch.nextCommand(), witness(step), at));
      } else {
        job.give(branch.nextCommand(), witness(step), at);
      }
    } else if (step.action() instanceof Step.Dump(Dumps.Request request)) {
      dumps.dump(request, outlet(branch, step), step.site(), at);
    } else if (step.action() instanceof Step.Mark) {
      marks.put(index, branch.mark());
    } else if (step.action() instanceof Step.Wait(int mark)) {
      branch.orderAfter(Objects.requireNonNull(marks.get(mark)));
    }
  }

  /** Traces any step but a job or a dump, which trace themselves. */
  private void trace(int index, Origin replay) {
    Step step = script.steps.get(index);
    Recorder recorder = place.recorder();
    String stream = placeOf(step).stream();
    Origin at = originOf(step, replay);
    switch (step.action()) {
      case Step.Run _, Step.Dump _ -> {}
      case Step.Mark _ ->
          recorder.emit(new TraceEvent.EventRecord(markEvents.apply(index), stream, at));
      case Step.Wait(int mark) ->
          recorder.emit(new TraceEvent.EventWait(markEvents.apply(mark), stream, at));
      case Step.Allocate(Allocation allocation, _) -> allocation.traceBirth(stream, at);
      case Step.TakeOver(Allocation allocation) -> {
        // The buffer outlives the replay, so this is traced as a write, which every use must
        // follow.
        if (!allocation.isClosed()) {
          recorder.emit(
              new TraceEvent.Launch(
                  stream,
                  "allocate",
                  List.of(),
                  List.of(Access.of(allocation.id())),
                  List.of(),
                  null,
                  at));
        }
      }
      case Step.Free(Allocation allocation, boolean inOrder) ->
          allocation.traceFree(inOrder ? stream : null, at);
      case Step.RecordStream(Allocation allocation, boolean record) ->
          recorder.recordStream(allocation.id(), stream, record, at);
    }
  }

  private Dumps.Outlet outlet(StreamTimeline branch, Step step) {
    return new Dumps.Outlet(branch, () -> placeOf(step));
  }

  /** Any thread may call it. */
  private Witness witness(Step step) {
    Job job = ((Step.Run) step.action()).job();
    return new Witness(
        placeOf(step),
        job.sort(),
        job.name(),
        origin == null ? null : originOf(step, origin),
        () -> " of graph " + graph + capturedAt(step));
  }

  private Witness.Place placeOf(Step step) {
    return step.branch() == 0 ? place : place.on(sideIds.get(step.branch() - 1));
  }
}
