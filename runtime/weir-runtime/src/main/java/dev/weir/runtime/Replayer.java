package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.QueueLease;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The life of a {@link Graph}. Guarded by the gate.
 *
 * <p>A replay's first branch is the replaying stream. Each other branch is a logical stream of the
 * graph's own, so that it is ordered only as it was captured and not with whatever else the
 * captured stream is given. Where the driver has no graphs, it runs on that stream's physical one.
 */
final class Replayer {
  private static final int END = -1;

  final Core core;
  final String id;

  private final Holdings owner;
  private final Script script;
  private final GraphMemory memory;
  private final Set<String> driverFlags;
  private final @Nullable Executable executable;

  // For each branch but the first: its id in the trace, and with no executable, its lease.
  private final List<String> sideIds = new ArrayList<>();
  private final List<QueueLease> sideLeases = new ArrayList<>();

  /**
   * The trace's event for each mark, by its step, and for the {@link #END} of the latest replay.
   */
  private final Map<Integer, String> events = new LinkedHashMap<>();

  private @Nullable StreamTimeline lastStream;
  private long lastTick;
  private boolean traced;
  private boolean closing;
  private boolean released;

  Replayer(
      Holdings owner,
      String id,
      List<Lane> branches,
      Script script,
      GraphMemory memory,
      @Nullable Origin origin) {
    this.owner = owner;
    this.id = id;
    this.script = script;
    this.memory = memory;
    core = owner.core;
    driverFlags = branches.getFirst().options.driverFlags();

    executable =
        script.isForDriver()
            ? core.context
                .compile(
                    branches.stream().map(lane -> lane.progress.queue()).toList(),
                    List.copyOf(script.nodes))
                .orElse(null)
            : null;
    for (Lane side : branches.subList(1, branches.size())) {
      sideIds.add(core.recorder.names.streams.id(side.name));
      if (executable == null) {
        sideLeases.add(side.lease.branch());
      }
      if (origin != null) {
        core.recorder.emit(
            new TraceEvent.StreamCreate(
                sideIds.getLast(),
                core.recorder.device,
                StreamKind.INDEPENDENT,
                owner.model,
                origin));
      }
    }
    owner.graphs.add(this);
  }

  void replay(Lane lane, @Nullable Origin origin) {
    admit(lane, origin);
    StreamTimeline stream = lane.progress;
    // The steps are in an order that one stream can keep too, which is better than waiting for
    // others' work.
    List<StreamTimeline> sides =
        sideLeases.stream()
            .map(QueueLease::timeline)
            .map(side -> side.isUncontended() ? side : stream)
            .toList();
    lane.prepare();
    followLastReplay(lane, origin);
    var replay = new Replay(id, script, this::eventOf, sideIds, lane, origin);
    boolean whole = false;
    try {
      if (executable == null) {
        replay.giveStepByStep(sides);
      } else if (core.dumps.isActive()) {
        // The driver's graph has no place for dumps.
        replay.giveStepByStep(Collections.nCopies(sideIds.size(), stream));
      } else {
        replay.give(executable);
      }
      whole = true;
    } finally {
      for (Script.Need need : script.needs) {
        Allocation allocation = need.use().buffer().allocation;
        allocation.usedBy(stream);
        if (!whole) {
          sides.forEach(allocation::usedBy);
        }
      }
      lastStream = stream;
      lastTick = stream.lastTick();
      if (origin != null) {
        core.waits.beforeChangeOfEvent(eventOf(END));
        core.recorder.emit(new TraceEvent.EventRecord(eventOf(END), lane.id, origin));
        traced = true;
      }
    }
    // Fenced now, so that whoever waits for this replay does not wait for later work too.
    stream.mark().release();
  }

  /** Refuses further replays, and waits for those that it has had. */
  void drain(@Nullable Origin origin) {
    closing = true;
    var work = new PendingWork();
    if (lastStream != null) {
      work.add(lastStream, lastTick);
    }
    sideLeases.forEach(lease -> work.add(lease.timeline(), lease.timeline().lastTick()));
    try {
      core.waits.settle(work);
    } finally {
      if (origin != null && traced && !released) {
        core.recorder.emit(new TraceEvent.EventSync(eventOf(END), origin));
      }
    }
  }

  /** Every thread that closes it waits; the first one back releases it. */
  void close(@Nullable Origin origin) {
    var failures = new FailureCollector();
    failures.attempt(() -> drain(origin));
    if (!released) {
      released = true;
      owner.graphs.remove(this);
      if (origin != null) {
        traceEnd(origin);
      }
      if (executable != null) {
        failures.attempt(executable::close);
      }
      failures.attemptEach(sideLeases, core.leases::release);
      failures.attempt(() -> memory.release(origin));
    }
    failures.throwIfAny();
  }

  private void admit(Lane lane, @Nullable Origin origin) {
    core.requireNoCapture("replay", "graph " + id);
    var _ = lane.capturing();
    if (closing) {
      throw new IllegalStateException(
          "graph " + id + (owner.closer == null ? " is closed" : " was closed with " + owner));
    }
    owner.requireOpen();
    if (!lane.progress.isInOrder()) {
      throw new IllegalArgumentException(
          "graph " + id + " cannot be replayed on " + lane + ", which is unordered");
    }
    if (!lane.options.driverFlags().equals(driverFlags)) {
      throw new IllegalArgumentException(
          "graph %s was captured on a stream with the flags %s, and %s has %s"
              .formatted(
                  id, new TreeSet<>(driverFlags), lane, new TreeSet<>(lane.options.driverFlags())));
    }
    for (Script.Need need : script.needs) {
      Allocation allocation = need.use().buffer().allocation;
      if (allocation.isClosed()) {
        if (origin != null) {
          // Traced before it is refused, so that it becomes a finding.
          core.recorder.launch(
              lane.id,
              need.command(),
              List.of(need.use()),
              null,
              Replay.originOf(need.step(), origin));
        }
        throw new IllegalStateException(
            "graph %s cannot be replayed: `%s`%s uses buffer %s, which was %s; keep the buffer open, or capture the graph again"
                .formatted(
                    id,
                    need.command(),
                    Replay.capturedAt(need.step()),
                    allocation.id(),
                    allocation.closure()));
      }
    }
  }

  private void followLastReplay(Lane lane, @Nullable Origin origin) {
    if (lastStream == null || lastStream == lane.progress) {
      return;
    }
    lane.progress.orderAfter(lastStream, lastTick);
    if (origin != null && traced) {
      core.recorder.emit(new TraceEvent.EventWait(eventOf(END), lane.id, origin));
    }
  }

  /**
   * An id is taken at its first use, so that ids enter the trace in order and cost a sanitizer
   * little to remember.
   */
  private String eventOf(int step) {
    return events.computeIfAbsent(step, _ -> core.recorder.names.anonymous());
  }

  private void traceEnd(Origin origin) {
    events
        .values()
        .forEach(event -> core.recorder.emit(new TraceEvent.EventDestroy(event, origin)));
    sideIds.forEach(side -> core.recorder.emit(new TraceEvent.StreamDestroy(side, origin)));
  }
}
