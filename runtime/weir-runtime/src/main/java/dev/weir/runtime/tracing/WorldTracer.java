package dev.weir.runtime.tracing;

import dev.weir.base.process.CallSites;
import dev.weir.base.process.ExitHook;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.ProcessTrace;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Describes a process's calls on its {@code World}, so that they can be matched with the other
 * ranks'. Calls are made one at a time, but the JVM may shut down during one.
 */
public final class WorldTracer {
  private static final String GROUP = "world";

  private final Tracer tracer;
  private final int rank;
  private final int size;
  private boolean joined;
  private boolean left;
  private boolean stalled;
  private long calls;
  private Origin origin = Origin.NONE;

  /** Describes the calls of one of {@code size} ranks. */
  public WorldTracer(Tracer tracer, int rank, int size) {
    this.tracer = tracer;
    this.rank = rank;
    this.size = size;
  }

  /**
   * Joins the world, unless it has already.
   *
   * @param turn which of its rank's processes this is, from 1. It meets those with the same number
   */
  public synchronized void join(int turn) {
    if (!joined && tracer.isActive() && !ExitHook.isShuttingDown()) {
      emitJoin(turn);
    }
  }

  /**
   * Notes that the current thread enters a call.
   *
   * @param dtype the type of what it gathers, or null for a barrier. Ranks may send any amount
   */
  public synchronized void enter(String name, @Nullable String dtype) {
    // A shutdown hook's call could come after the rank has left, on some ranks but not on others.
    if (ExitHook.isShuttingDown()) {
      leave(GroupLeave.Kind.LOST);
    }
    if (isMember()) {
      calls++;
      origin = new Origin(CallSites.capture(), Thread.currentThread().getName(), Origin.NO_TIME);
      tracer.emit(
          new CollectiveEnter(
              calls,
              GROUP,
              calls,
              dtype == null ? CollectiveEnter.Kind.BARRIER : CollectiveEnter.Kind.ALL_GATHER,
              name,
              null,
              null,
              null,
              0,
              dtype == null ? List.of() : List.of(new RankEvent.Operand(dtype, null)),
              List.of(),
              List.of(),
              List.of(),
              List.of(),
              origin));
    }
  }

  /** Notes a long wait in the current call, which is {@code timed} if the program limited it. */
  public synchronized void stall(boolean timed) {
    if (isMember()) {
      stalled = true;
      var thread =
          new RankEvent.ThreadState(origin.thread(), origin.site(), List.of(calls), timed, false);
      tracer.emit(new RankEvent.Stall(List.of(thread), origin));
    }
  }

  /** Notes that the current call's wait is over. */
  public synchronized void resume() {
    if (stalled) {
      stalled = false;
      tracer.emit(new RankEvent.Resume(Origin.NONE));
    }
  }

  /** Notes that the current call failed because of what another rank did. */
  public synchronized void fail(String message) {
    if (isMember()) {
      tracer.emit(new RankEvent.CollectiveFail(calls, message, false, origin));
    }
  }

  /**
   * Notes that this rank gave up on the current call, as at its deadline. The others may only be
   * slow, and the program may expect that, so neither side can be blamed from here on.
   */
  public synchronized void withdraw(String message) {
    if (isMember()) {
      tracer.emit(new RankEvent.CollectiveFail(calls, message, true, origin));
      leave(GroupLeave.Kind.LOST);
    }
  }

  /**
   * Notes the end of the process.
   *
   * @param isWholeRank whether no other process of the rank can make its calls later. It then joins
   *     if it has made no call, so that a rank which waits for it can name it
   */
  public synchronized void exit(GroupLeave.Kind kind, boolean isWholeRank) {
    if (!joined && isWholeRank && tracer.isActive()) {
      emitJoin(1);
    }
    leave(kind);
  }

  private void emitJoin(int turn) {
    joined = true;
    String world = System.getenv().getOrDefault(ProcessTrace.JOB_VARIABLE, "java") + "-" + turn;
    List<Integer> members = IntStream.range(0, size).boxed().toList();
    tracer.emit(new RankEvent.GroupJoin(GROUP, world, rank, members, null, GROUP, 1, Origin.NONE));
  }

  private void leave(GroupLeave.Kind kind) {
    if (isMember()) {
      left = true;
      tracer.emit(new GroupLeave(GROUP, kind, Origin.NONE));
    }
  }

  private boolean isMember() {
    return joined && !left;
  }
}
