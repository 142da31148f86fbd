package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.TraceEvent.Collective;
import dev.weir.trace.TraceEvent.StreamOwner;
import dev.weir.trace.collective.CollectiveLowering;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Remembers which commands ran on a stream that the program cannot name, so that a fix can say what
 * to wait for instead.
 *
 * <p>That is a property of a command and not of its stream: a framework takes its streams from a
 * small pool, so one stream may serve the program, a collective and a callback in turn.
 */
public final class InternalCommands {
  private static final int MAX_CALL_SITES = 65_536;

  /** What the program can wait for, in place of an internal command's stream. */
  enum Awaitable {
    WORK,
    FUTURE,
    TENSOR,
    /** The stream of a synchronous collective's caller, which has waited for it. */
    CALLER,
    /** The stream on which a graph is replayed, which waits for the graph's branches. */
    REPLAY,
    /** Only the whole device. */
    DEVICE
  }

  /** How the program is connected to an internal command. */
  static final class Connection {
    Awaitable awaitable;

    /** The program's stream whose work the command follows, if there is one. */
    final @Nullable String caller;

    /** Whether it is enqueued by a callback, in which the program can get the current stream. */
    final boolean inCallback;

    final boolean onHost;

    Connection(Awaitable awaitable, @Nullable String caller, boolean inCallback, boolean onHost) {
      this.awaitable = awaitable;
      this.caller = caller;
      this.inCallback = inCallback;
      this.onHost = onHost;
    }
  }

  private record Started(Connection connection, List<String> site, boolean futureSuffices) {}

  private record CallSite(@Nullable String stream, @Nullable String name, List<String> site) {}

  private final Connection callback = new Connection(Awaitable.FUTURE, null, true, false);
  private final Connection library = new Connection(Awaitable.DEVICE, null, false, false);

  private final Map<String, Connection> ownedStreams = new HashMap<>();

  /** The streams whose latest command was internal. */
  private final Set<String> internalStreams = new HashSet<>();

  private final Map<String, Started> byEvent = new HashMap<>();
  private final LinkedHashMap<CallSite, Connection> byCallSite = new LinkedHashMap<>();
  private boolean hasCollectiveEvents;

  /** Notes who chooses a stream's work from now on. */
  public void setOwner(StreamOwner change) {
    switch (change.owner()) {
      case PROGRAM -> ownedStreams.remove(change.stream());
      case CALLBACK -> ownedStreams.put(change.stream(), callback);
      case LIBRARY -> ownedStreams.put(change.stream(), library);
      case GRAPH ->
          ownedStreams.put(
              change.stream(), new Connection(Awaitable.REPLAY, change.caller(), false, false));
    }
  }

  /** Notes a launch that the trace has as such. */
  public void add(TraceEvent.Launch launch) {
    if (ownedStreams.isEmpty() && internalStreams.isEmpty()) {
      return;
    }
    Connection owner = ownedStreams.get(launch.stream());
    if (owner == null) {
      internalStreams.remove(launch.stream());
    } else {
      add(launch, owner);
    }
  }

  /** Notes a launch that a collective amounts to. */
  public void add(TraceEvent.Launch launch, Collective call) {
    hasCollectiveEvents = true;
    if (launch.stream().equals(call.caller())) {
      add(launch);
      return;
    }
    Connection owner = call.caller() == null ? null : ownedStreams.get(call.caller());
    var connection =
        new Connection(
            awaitableOf(call, owner),
            owner == null ? call.caller() : owner.caller,
            owner != null && owner.inCallback,
            call.caller() == null);
    add(launch, connection);
    if (call.signals() != null) {
      byEvent.put(
          call.signals(),
          new Started(
              connection, call.origin().site(), CollectiveLowering.futureOrdersWaiter(call)));
    }
  }

  private static Awaitable awaitableOf(Collective call, @Nullable Connection owner) {
    if (owner != null && (!owner.inCallback || call.handle() == Collective.Handle.NONE)) {
      return owner.awaitable;
    }
    return switch (call.handle()) {
      case WORK -> Awaitable.WORK;
      case TENSOR -> Awaitable.TENSOR;
      case NONE ->
          call.signals() == null && call.caller() != null ? Awaitable.CALLER : Awaitable.DEVICE;
    };
  }

  private void add(TraceEvent.Launch launch, Connection connection) {
    if (launch.stream().equals(connection.caller)) {
      // A graph's first branch is on a stream that the program can name.
      internalStreams.remove(launch.stream());
    } else {
      internalStreams.add(launch.stream());
    }
    byCallSite.putLast(
        new CallSite(launch.stream(), launch.name(), launch.origin().site()), connection);
    if (byCallSite.size() > MAX_CALL_SITES) {
      byCallSite.pollFirstEntry();
    }
  }

  /** Notes what a call on a collective's handle shows about what the program holds. */
  public void add(TraceEvent.WorkCall call) {
    Started started = byEvent.get(call.event());
    if (started == null || started.connection.awaitable != Awaitable.WORK) {
      return;
    }
    Connection connection = started.connection;
    if (call.kind() == TraceEvent.WorkCall.Kind.GET_FUTURE && started.futureSuffices) {
      connection.awaitable = Awaitable.FUTURE;
    } else if (call.kind() == TraceEvent.WorkCall.Kind.WAIT
        && connection.caller != null
        && !started.site.isEmpty()
        && started.site.equals(call.origin().site())) {
      // One line both started and awaited it, as a blocking receive does, and so kept no work.
      connection.awaitable = Awaitable.CALLER;
    }
  }

  /** Drops what is kept for a destroyed event. */
  public void forgetEvent(String event) {
    byEvent.remove(event);
  }

  /** Drops what is kept for a destroyed stream. */
  public void forgetStream(String stream) {
    ownedStreams.remove(stream);
    internalStreams.remove(stream);
  }

  /** Whether the trace has had a {@code collective} event. */
  boolean hasCollectiveEvents() {
    return hasCollectiveEvents;
  }

  /**
   * Whether two calls that race are in one replay of a graph. A replay follows the earlier work of
   * its stream and precedes the later work, so its branches can race with nothing else there.
   */
  boolean areInOneReplay(Call first, Call second) {
    String firstReplay = replayStream(first);
    String secondReplay = replayStream(second);
    return firstReplay != null
        ? firstReplay.equals(secondReplay != null ? secondReplay : second.stream())
        : secondReplay != null && secondReplay.equals(first.stream());
  }

  /** The stream of the replay that a call is part of, or null if it is part of none. */
  @Nullable String replayStream(Call call) {
    Connection connection = find(call);
    return connection != null && connection.awaitable == Awaitable.REPLAY
        ? connection.caller
        : null;
  }

  /** How the program is connected to a call, or null if it can name the call's stream. */
  @Nullable Connection find(Call call) {
    Connection owner = ownedStreams.get(call.stream());
    boolean inReplay = owner != null && owner.awaitable == Awaitable.REPLAY;
    if (inReplay && (call.action().equals("free") || call.action().equals("alloc"))) {
      return owner;
    }
    if (call.action().equals("free")) {
      // A free is on the stream that allocated the buffer, whichever stream is current.
      return owner != null || internalStreams.contains(call.stream()) ? library : null;
    }
    return byCallSite.get(new CallSite(call.stream(), call.name(), call.site()));
  }
}
