package dev.weir.trace.collective;

import dev.weir.trace.AccessList;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.TraceEvent.Collective;
import dev.weir.trace.TraceEvent.WorkCall;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites each {@code collective} and {@code work_call} of one trace as the launches, waits and
 * syncs that it amounts to. It applies the "Collectives" section of {@code
 * docs/reference/formats/trace.md}.
 *
 * <p>It adds streams and events of its own: a few for each process group and for each stream, and
 * one for each staged collective whose event is alive.
 */
public final class CollectiveLowering {
  /** The device of the host's collectives, so that no real device's sync completes them. */
  private static final int NO_DEVICE = 1 << 30;

  /** Stands for a collective whose call waits for it. */
  private static final String SYNCHRONOUS = "synchronous collective";

  /** Where a collective runs, which decides what each kind of wait shows. */
  private enum Placement {
    /** On a thread of the library, with data on the host. */
    HOST,
    /** On such a thread, with a copy from the device before it and a copy back after it. */
    STAGED,
    /** On a stream. */
    DEVICE
  }

  /**
   * A collective that has been started.
   *
   * @param stagingStreams the streams of the staged collectives that are complete when it is
   * @param inputsCopied the event at which it has read its inputs, if it is staged and outlasts its
   *     call. Its stream may serve a later collective before anything waits for this one
   */
  private record Work(
      Placement placement,
      Backend backend,
      boolean barrier,
      List<String> stagingStreams,
      @Nullable String inputsCopied) {
    Work(Placement placement, Backend backend, boolean barrier, List<String> stagingStreams) {
      this(placement, backend, barrier, stagingStreams, null);
    }
  }

  private static final class Group {
    final int number;
    final Set<String> stagingStreams = new LinkedHashSet<>();
    boolean hasRunOnDevice;

    Group(int number) {
      this.number = number;
    }
  }

  private final Map<String, Group> groups = new HashMap<>();
  private final Map<String, Work> works = new HashMap<>();
  private final Map<String, Integer> devices = new HashMap<>();
  private final Map<Integer, String> defaultStreams = new HashMap<>();
  private final Set<String> addedStreams = new LinkedHashSet<>();
  private final Deque<String> spareEvents = new ArrayDeque<>();
  private long addedEvents;

  private List<TraceEvent> lowered = new ArrayList<>();
  private Origin origin = Origin.NONE;

  /** Takes note of the streams and events that the trace creates and destroys. */
  public void observe(TraceEvent event) {
    if (event instanceof TraceEvent.EventDestroy destroy) {
      recycleEvent(works.remove(destroy.event()));
    } else if (event instanceof TraceEvent.StreamCreate create) {
      devices.put(create.stream(), create.device());
      if (create.kind() == StreamKind.DEFAULT) {
        defaultStreams.put(create.device(), create.stream());
      }
    } else if (event instanceof TraceEvent.StreamDestroy destroy) {
      Integer device = devices.remove(destroy.stream());
      defaultStreams.remove(device, destroy.stream());
    }
  }

  /** The events that a collective amounts to. */
  public List<TraceEvent> lower(Collective call) {
    begin(call.origin());
    Group group =
        groups.computeIfAbsent(
            Objects.requireNonNullElse(call.group(), ""), _ -> new Group(groups.size()));
    String done = Objects.requireNonNullElse(call.signals(), SYNCHRONOUS);
    String caller = call.caller();
    Work work =
        caller == null ? startOnHost(call, group, done) : startOnDevice(call, group, caller, done);
    if (call.signals() != null) {
      recycleEvent(works.put(done, work));
    } else {
      await(work, done, WorkCall.Kind.WAIT, caller);
    }
    return lowered;
  }

  /** The waits and syncs that a call on a collective's handle amounts to. */
  public List<TraceEvent> lower(WorkCall call) {
    begin(call.origin());
    Work work = works.get(call.event());
    await(
        work != null ? work : new Work(Placement.DEVICE, Backend.OTHER, false, List.of()),
        call.event(),
        call.kind(),
        call.stream());
    return lowered;
  }

  /** Whether a wait for its future orders any stream that waits, and not only the default one. */
  public static boolean futureOrdersWaiter(Collective call) {
    return !isStaged(call);
  }

  /** Destroys the streams that were added, which would otherwise look like the program's leaks. */
  public List<TraceEvent> close() {
    begin(Origin.NONE);
    addedStreams.forEach(stream -> lowered.add(new TraceEvent.StreamDestroy(stream, origin)));
    addedStreams.clear();
    return lowered;
  }

  private void begin(Origin next) {
    lowered = new ArrayList<>();
    origin = next;
  }

  /** A barrier waits for its group's collectives, but not for sends and receives. */
  private Work startOnHost(Collective call, Group group, String done) {
    String name =
        isPointToPoint(call) ? "host_transfers" : numbered("host_collectives", group.number);
    String stream = addStream(name, NO_DEVICE, StreamKind.UNORDERED);
    CollectiveAccesses accesses = CollectiveAccesses.of(call);
    lowered.add(
        new TraceEvent.Launch(
            stream, call.name(), accesses.reads(), accesses.writes(), List.of(), done, origin));
    if (call.kind() != Collective.Kind.BARRIER) {
      return new Work(Placement.HOST, Backend.of(call), false, List.of());
    }
    record(done, stream);
    return new Work(Placement.HOST, Backend.of(call), true, List.copyOf(group.stagingStreams));
  }

  private Work startOnDevice(Collective call, Group group, String caller, String done) {
    String stream = call.stream() != null ? call.stream() : forkUnseenStream(caller);
    CollectiveAccesses accesses = CollectiveAccesses.of(call);
    Backend backend = Backend.of(call);
    boolean barrier = call.kind() == Collective.Kind.BARRIER;
    if (!stream.equals(caller)) {
      // A library keeps the allocator from reusing what its own stream still uses.
      Stream.of(accesses.reads(), accesses.writes())
          .flatMap(list -> AccessList.compact(list).stream())
          .map(StridedAccess::buffer)
          .distinct()
          .forEach(buffer -> lowered.add(new TraceEvent.RecordStream(buffer, stream, origin)));
    }
    if (isStaged(call)) {
      String inputsCopied = call.signals() == null ? null : takeEvent();
      launchStaged(call, stream, accesses, inputsCopied);
      record(done, stream);
      group.stagingStreams.add(stream);
      return new Work(Placement.STAGED, backend, barrier, List.of(stream), inputsCopied);
    }
    // NCCL runs a communicator's collectives in the order of their calls, whatever their streams.
    // A send or a receive may have a communicator of its own.
    boolean serialized = backend == Backend.NCCL && !isPointToPoint(call);
    String previous = "last collective of group " + group.number;
    List<String> waits = serialized && group.hasRunOnDevice ? List.of(previous) : List.of();
    lowered.add(
        new TraceEvent.Launch(
            stream, call.name(), accesses.reads(), accesses.writes(), waits, done, origin));
    if (serialized) {
      record(previous, stream);
      group.hasRunOnDevice = true;
    }
    return new Work(Placement.DEVICE, backend, barrier, List.of());
  }

  private String forkUnseenStream(String caller) {
    int device = devices.getOrDefault(caller, 0);
    String stream = addStream(numbered("collectives", device), device, StreamKind.INDEPENDENT);
    String start = "start of " + stream;
    record(start, caller);
    streamWait(start, stream);
    return stream;
  }

  private void launchStaged(
      Collective call, String stream, CollectiveAccesses accesses, @Nullable String inputsCopied) {
    if (!accesses.reads().isEmpty()) {
      lowered.add(
          new TraceEvent.Launch(
              stream, call.name(), accesses.reads(), List.of(), List.of(), null, origin));
    }
    record(copiedToHost(stream), stream);
    if (inputsCopied != null) {
      record(inputsCopied, stream);
    }
    if (!accesses.writes().isEmpty()) {
      lowered.add(
          new TraceEvent.Launch(
              stream, call.name(), List.of(), accesses.writes(), List.of(), null, origin));
    }
    record(copiedBack(stream), stream);
  }

  private void await(Work work, String done, WorkCall.Kind call, @Nullable String stream) {
    switch (call) {
      case GET_FUTURE -> {}
      case STREAM_WAIT -> streamWait(done, stream);
      case POLL -> complete(work, done);
      case FUTURE_WAIT -> {
        // NCCL's future is complete from the start. It waits through events, which the trace shows.
        if (work.placement != Placement.DEVICE) {
          complete(work, done);
        } else if (work.backend != Backend.NCCL) {
          streamWait(done, stream);
        }
      }
      case WAIT, BLOCKING_WAIT -> {
        if (work.placement != Placement.HOST) {
          streamWait(done, stream);
        }
        if (work.placement != Placement.DEVICE || call == WorkCall.Kind.BLOCKING_WAIT) {
          complete(work, done);
        } else if (work.barrier && stream != null) {
          lowered.add(new TraceEvent.StreamSync(stream, origin));
        }
      }
    }
  }

  /**
   * The host has seen the library report the work complete. Gloo does so once it has enqueued the
   * copy back to the device, and has made the default stream wait for that copy.
   */
  private void complete(Work work, String done) {
    if (work.placement != Placement.STAGED) {
      lowered.add(new TraceEvent.EventSync(done, origin));
    }
    for (String stream : work.stagingStreams) {
      String copied = Objects.requireNonNullElse(work.inputsCopied, copiedToHost(stream));
      lowered.add(new TraceEvent.EventSync(copied, origin));
      streamWait(
          work.placement == Placement.STAGED ? done : copiedBack(stream),
          defaultStreams.get(devices.getOrDefault(stream, 0)));
    }
  }

  private String takeEvent() {
    return spareEvents.isEmpty() ? "copy to the host " + ++addedEvents : spareEvents.pop();
  }

  private void recycleEvent(@Nullable Work ended) {
    if (ended != null && ended.inputsCopied != null) {
      spareEvents.push(ended.inputsCopied);
    }
  }

  private void record(String event, String stream) {
    lowered.add(new TraceEvent.EventRecord(event, stream, origin));
  }

  private void streamWait(String event, @Nullable String stream) {
    if (stream != null) {
      lowered.add(new TraceEvent.EventWait(event, stream, origin));
    }
  }

  private String addStream(String stream, int device, StreamKind kind) {
    if (addedStreams.add(stream)) {
      devices.put(stream, device);
      lowered.add(new TraceEvent.StreamCreate(stream, device, kind, null, origin));
    }
    return stream;
  }

  private static boolean isStaged(Collective call) {
    return Backend.of(call) == Backend.GLOO
        && call.caller() != null
        && !call.caller().equals(call.stream());
  }

  private static boolean isPointToPoint(Collective call) {
    return call.kind() == Collective.Kind.SEND || call.kind() == Collective.Kind.RECEIVE;
  }

  private static String numbered(String name, int number) {
    return number == 0 ? name : name + "_" + number;
  }

  private static String copiedToHost(String stream) {
    return "copy to the host on " + stream;
  }

  private static String copiedBack(String stream) {
    return "copy from the host on " + stream;
  }
}
