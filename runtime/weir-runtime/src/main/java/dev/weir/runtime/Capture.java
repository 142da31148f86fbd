package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A graph while one thread records it. The driver hears nothing of it until it is whole, so the
 * same rules hold on every device. Guarded by the gate.
 */
final class Capture {
  /**
   * An event's recording in a capture, by its index among the steps, with all that it stands for.
   */
  record Mark(Capture capture, int step, Map<Integer, Integer> follows) {}

  /** Ends a capture, and gives up what it holds unless it was finished. */
  interface Scope extends AutoCloseable {
    @Override
    void close();
  }

  final String graph;

  private final Holdings owner;
  private final Core core;
  private final String site;
  private final Thread thread = Thread.currentThread();
  private final List<Lane> branches = new ArrayList<>();
  private final List<Step> steps = new ArrayList<>();
  private final GraphMemory memory;
  private final CapturedOrder order = new CapturedOrder();
  private boolean finished;
  private volatile boolean failed;

  Capture(Holdings owner, String name, String site, Lane first) {
    this.owner = owner;
    this.site = site;
    core = owner.core;
    core.requireNoCapture("capture", "graph " + name);
    graph = core.recorder.names.graphs.id(name);
    join(first);
    memory = new GraphMemory(owner, graph, site, order);
    core.captures.put(thread, this);
  }

  boolean hasFailed() {
    return failed;
  }

  IllegalStateException refusal(String verb, Object what) {
    return new IllegalStateException(
        "cannot %s %s while graph %s is being captured, at %s; captured work does not run until it is replayed, so make this call after the capture"
            .formatted(verb, what, graph, site));
  }

  IllegalStateException busy(Lane lane) {
    return new IllegalStateException(
        "%s is being captured into graph %s by another thread, at %s, and takes no other work until that ends"
            .formatted(lane, graph, site));
  }

  static IllegalStateException outsider(@Nullable Capture capture, Lane lane) {
    Lane first = Objects.requireNonNull(capture).branches.getFirst();
    return new IllegalStateException(
        "%s is not part of the capture of graph %s, so its work would run once now and never be replayed; first make it wait for an event recorded in the capture: %s.waitFor(%s.record())"
            .formatted(lane, capture.graph, lane.name, first.name));
  }

  void add(Lane lane, Job job) {
    int branch = branches.indexOf(lane);
    order.give(branch);
    job.uses().forEach(use -> memory.usedOn(branch, use.buffer().allocation));
    step(lane, new Step.Run(job));
  }

  void dump(Lane lane, Dumps.Request request) {
    int branch = branches.indexOf(lane);
    order.give(branch);
    request.parts().forEach(part -> memory.usedOn(branch, part.allocation));
    step(lane, new Step.Dump(request));
  }

  Mark mark(Lane lane) {
    step(lane, new Step.Mark());
    return new Mark(this, steps.size() - 1, order.position(branches.indexOf(lane)));
  }

  /** A stream that is not yet part of the capture joins it. */
  void await(Lane lane, @Nullable Mark mark, Marker event) {
    if (mark == null || mark.capture != this) {
      throw new IllegalStateException(
          "%s was not recorded in the capture of graph %s, so a replay could not wait for it; wait for it before the replay"
              .formatted(event, graph));
    }
    if (lane.capture != this) {
      join(lane);
    }
    order.await(branches.indexOf(lane), mark.follows);
    step(lane, new Step.Wait(mark.step));
  }

  Allocation allocate(Lane lane, String name, long bytes) {
    Allocation allocation = memory.allocate(branches.indexOf(lane), name, bytes);
    allocation.capture = this;
    step(lane, new Step.Allocate(allocation, memory.isSecondHand(allocation)));
    return allocation;
  }

  void free(Lane lane, Allocation allocation) {
    if (allocation.capture != this) {
      throw new IllegalStateException(
          "buffer %s was not allocated in the capture of graph %s, so a second replay would free it again; free it after the last replay"
              .formatted(allocation.id(), graph));
    }
    memory.free(branches.indexOf(lane), allocation);
    step(lane, new Step.Free(allocation, true));
  }

  void close(Allocation allocation) {
    memory.close(allocation);
    step(branches.getFirst(), new Step.Free(allocation, false));
  }

  void recordStream(Lane lane, Allocation allocation, boolean record) {
    if (lane.capturing() != this) {
      allocation.requireNoCapture();
    }
    memory.record(branches.indexOf(lane), allocation, record);
    step(lane, new Step.RecordStream(allocation, record));
  }

  Replayer finish(@Nullable Origin origin) {
    branches.forEach(Lane::requireOpen);
    requireJoined();
    var replayer = new Replayer(owner, graph, branches, new Script(steps), memory, origin);
    finished = true;
    // What was not freed lives on, and is valid from now on and not only in a replay's order.
    for (Step step : steps) {
      if (step.action() instanceof Step.Allocate(Allocation allocation, _)) {
        allocation.capture = null;
        if (origin != null && !allocation.isClosed()) {
          allocation.traceBirth(null, Recorder.now(step.site()));
        }
      }
    }
    return replayer;
  }

  Scope asScope(@Nullable Origin origin) {
    return () ->
        core.gate.run(
            () -> {
              core.captures.remove(thread);
              branches.forEach(lane -> lane.capture = null);
              failed = !finished;
              // An event that was recorded here keeps this alive, and need not keep the graph.
              try {
                if (failed) {
                  memory.release(origin);
                }
              } finally {
                steps.clear();
              }
            });
  }

  private void join(Lane lane) {
    lane.requireOpen();
    if (lane.capture != null) {
      throw lane.capture.busy(lane);
    }
    if (lane.owner != owner) {
      throw new IllegalArgumentException(
          "%s belongs to %s, and graph %s can capture only streams of %s"
              .formatted(lane, lane.owner, graph, owner));
    }
    if (lane.kind == StreamKind.DEFAULT || lane.kind == StreamKind.UNORDERED) {
      throw new IllegalArgumentException(
          "%s is of kind %s, and only independent and blocking streams can be captured"
              .formatted(lane, lane.kind));
    }
    lane.capture = this;
    branches.add(lane);
  }

  private void step(Lane lane, Step.Action action) {
    steps.add(new Step(branches.indexOf(lane), CallSites.capture(), action));
  }

  /** Walks back from the end, to find for each branch the last step that the first one follows. */
  private void requireJoined() {
    int[] followed = new int[branches.size()];
    Arrays.fill(followed, -1);
    followed[0] = steps.size();
    for (int i = steps.size() - 1; i >= 0; i--) {
      Step step = steps.get(i);
      boolean isWork =
          step.action() instanceof Step.Run
              || step.action() instanceof Step.Dump
              || step.action() instanceof Step.Wait;
      if (isWork && i > followed[step.branch()]) {
        Lane lane = branches.get(step.branch());
        Lane first = branches.getFirst();
        throw new IllegalStateException(
            "%s never joins back into graph %s: nothing makes %s wait for what it was given at %s; end the capture with %s.waitFor(%s.record())"
                .formatted(
                    lane,
                    graph,
                    first,
                    step.site().isEmpty() ? site : step.site().getFirst(),
                    first.name,
                    lane.name));
      }
      if (step.action() instanceof Step.Wait(int mark)) {
        int other = steps.get(mark).branch();
        followed[other] = Math.max(followed[other], mark);
      }
    }
  }
}
