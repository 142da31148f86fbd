package dev.weir.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one rank of a job does in its process groups. These events are matched with those of the
 * other ranks, and add no order to the rank's own streams. All ranks in them are global ranks.
 */
public sealed interface RankEvent extends TraceEvent {
  /**
   * This process is {@code rank}, a member of a group. The group's identity is its {@code world},
   * {@code group} and {@code members}.
   *
   * @param group the group's id, which is the same on all its members
   * @param world equal for the processes of one job, and different between jobs and restarts
   * @param members in the group's order
   * @param name what people call the group, such as {@code default}
   * @param first the first {@code seq} of the group that this trace knows, which is usually 1
   */
  record GroupJoin(
      String group,
      @Nullable String world,
      int rank,
      List<Integer> members,
      @Nullable String backend,
      @Nullable String name,
      long first,
      Origin origin)
      implements RankEvent {
    /** Copies the list, and rejects one that lacks the rank or repeats a member. */
    public GroupJoin {
      members = List.copyOf(members);
      if (!members.contains(rank)) {
        throw new IllegalArgumentException("`members` must include `rank`, which is " + rank);
      }
      if (members.stream().distinct().count() < members.size()) {
        throw new IllegalArgumentException("`members` must list each rank once");
      }
      if (first < 1) {
        throw new IllegalArgumentException("`first` must be at least 1, but is " + first);
      }
    }
  }

  /**
   * This rank is about to call a collective, a send or a receive.
   *
   * @param call its number among the process's calls, from 1
   * @param seq its number among the group's collectives, from 1. It is 0 for a send, a receive and
   *     the creation of a group
   * @param name the function that the program called
   * @param module the module whose parameters it gathers
   * @param reduce the reduction, such as {@code sum}
   * @param peer the root, or the other end. It is null in a receive from any source
   * @param inputs empty if there are none, or if they are not known. So are the other lists
   * @param sends in an uneven all-to-all, the number of elements for each member
   * @param receives in an uneven all-to-all, the number of elements from each member
   * @param after earlier calls that must complete before this one can start
   */
  record CollectiveEnter(
      long call,
      String group,
      long seq,
      CollectiveEnter.Kind kind,
      @Nullable String name,
      @Nullable String module,
      @Nullable String reduce,
      @Nullable Integer peer,
      long tag,
      List<Operand> inputs,
      List<Operand> outputs,
      List<Long> sends,
      List<Long> receives,
      List<Long> after,
      Origin origin)
      implements RankEvent {
    /** Copies the lists, and rejects a collective with no number or a send with no destination. */
    public CollectiveEnter {
      inputs = List.copyOf(inputs);
      outputs = List.copyOf(outputs);
      sends = List.copyOf(sends);
      receives = List.copyOf(receives);
      after = List.copyOf(after);
      if (seq < 1 && !kind.isPointToPoint() && kind != Kind.CREATE_GROUP) {
        throw new IllegalArgumentException("kind `" + kind + "` needs a `seq` of at least 1");
      }
      if (kind == Kind.SEND && peer == null) {
        throw new IllegalArgumentException("a send needs its destination in `peer`");
      }
    }

    /** The operation. */
    public enum Kind {
      ALL_REDUCE,
      ALL_GATHER,
      REDUCE_SCATTER,
      ALL_TO_ALL,
      BROADCAST,
      REDUCE,
      GATHER,
      SCATTER,
      SEND,
      RECEIVE,
      BARRIER,
      OTHER,
      CREATE_GROUP;

      /** Whether it is a send or a receive. */
      public boolean isPointToPoint() {
        return this == SEND || this == RECEIVE;
      }

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /**
   * A tensor that a collective reads or writes.
   *
   * @param dtype the elements' type, such as {@code float32}, or null if it is not known
   * @param shape empty for a single value, and null if it is not known
   */
  record Operand(@Nullable String dtype, @Nullable List<Long> shape) {
    /** Copies the shape. */
    public Operand {
      shape = shape == null ? null : List.copyOf(shape);
    }
  }

  /** A receive from any source has learnt its source. */
  record CollectivePeer(long call, int peer, Origin origin) implements RankEvent {}

  /**
   * A call, or the wait for it, raised an error.
   *
   * @param rejected whether it was refused before it reached any peer, so that the group's next
   *     collective has the same {@code seq}
   */
  record CollectiveFail(long call, String message, boolean rejected, Origin origin)
      implements RankEvent {}

  /** A thread is in a long wait. This holds until the next {@code Stall} or {@link Resume}. */
  record Stall(List<ThreadState> threads, Origin origin) implements RankEvent {
    /** Copies the list. */
    public Stall {
      threads = List.copyOf(threads);
    }
  }

  /**
   * One thread of a stalled process.
   *
   * @param site its call stack, innermost frame first
   * @param waits the calls that must all complete before it goes on; empty if it is in no such wait
   * @param timed whether the wait has a timeout of its own, after which the program may carry on
   * @param idle whether it makes no collective until another thread of the process gives it work
   */
  record ThreadState(
      @Nullable String thread, List<String> site, List<Long> waits, boolean timed, boolean idle) {
    /** Copies the lists. */
    public ThreadState {
      site = List.copyOf(site);
      waits = List.copyOf(waits);
    }
  }

  /** The last {@link Stall} no longer holds. */
  record Resume(Origin origin) implements RankEvent {}

  /** The trace has no more calls on the group. */
  record GroupLeave(String group, GroupLeave.Kind kind, Origin origin) implements RankEvent {
    /** Why it leaves. */
    public enum Kind {
      /** The program destroyed the group. */
      DESTROYED,
      /** The program ended. */
      EXIT,
      /** The program ended with an uncaught exception. */
      ERROR,
      /** The producer may have missed calls on the group, and writes no more of them. */
      LOST;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }
}
