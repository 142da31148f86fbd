package dev.weir.trace;

import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * One accelerator call, as the host made it. {@code docs/reference/formats/trace.md} defines each
 * type.
 *
 * <p>Events are immutable, and only describe what happened: the sanitizer decides whether it is
 * wrong. Streams, events, buffers and models are named by ids, and each of the four has its own
 * namespace. Addresses are unsigned.
 */
public sealed interface TraceEvent
    permits TraceEvent.Header,
        TraceEvent.StreamCreate,
        TraceEvent.StreamDestroy,
        TraceEvent.EventCreate,
        TraceEvent.EventDestroy,
        TraceEvent.EventRecord,
        TraceEvent.EventWait,
        TraceEvent.Sync,
        TraceEvent.Alloc,
        TraceEvent.Free,
        TraceEvent.Reclaim,
        TraceEvent.RecordStream,
        TraceEvent.EraseStream,
        TraceEvent.Handover,
        TraceEvent.Pool,
        TraceEvent.UnseenAlloc,
        TraceEvent.Uninitialized,
        TraceEvent.Initialized,
        TraceEvent.WillRead,
        TraceEvent.Capture,
        TraceEvent.GraphDestroy,
        TraceEvent.OrderLost,
        TraceEvent.Launch,
        TraceEvent.CallbackReached,
        TraceEvent.HostAccess,
        TraceEvent.Collective,
        TraceEvent.WorkCall,
        TraceEvent.StreamOwner,
        TraceEvent.Label,
        TraceEvent.KernelStart,
        TraceEvent.KernelFinish,
        TraceEvent.Report,
        TraceEvent.Measurement,
        TraceEvent.ModelCreate,
        TraceEvent.ModelDestroy,
        TraceEvent.CurrentTest,
        TraceEvent.Exit,
        RankEvent {
  /** The version of the trace format that these types represent. */
  int VERSION = 1;

  /** Where, on which thread and when the call was made. */
  Origin origin();

  /** The optional first event, which names the trace's producer and process. */
  record Header(
      int version,
      @Nullable String source,
      @Nullable Integer rank,
      @Nullable Long pid,
      Origin origin)
      implements TraceEvent {}

  /** A stream was created. */
  record StreamCreate(
      String stream, int device, StreamKind kind, @Nullable String model, Origin origin)
      implements TraceEvent {}

  /** A stream was destroyed. This does not wait for its work. */
  record StreamDestroy(String stream, Origin origin) implements TraceEvent {}

  /** An event was created. */
  record EventCreate(String event, @Nullable String model, Origin origin) implements TraceEvent {}

  /** An event was destroyed. */
  record EventDestroy(String event, Origin origin) implements TraceEvent {}

  /** The event now stands for everything that has been enqueued on the stream. */
  record EventRecord(String event, String stream, Origin origin) implements TraceEvent {}

  /** The stream's later commands happen after the work that the event stands for now. */
  record EventWait(String event, String stream, Origin origin) implements TraceEvent {}

  /** The host has seen some work complete. */
  sealed interface Sync extends TraceEvent {}

  /** The host has seen everything enqueued on the stream complete. */
  record StreamSync(String stream, Origin origin) implements Sync {}

  /** The host has seen the work that the event stands for complete. */
  record EventSync(String event, Origin origin) implements Sync {}

  /** The host has seen one device's work complete, or every device's if {@code device} is null. */
  record DeviceSync(@Nullable Integer device, Origin origin) implements Sync {}

  /**
   * A buffer was allocated. With a stream, the allocation is stream-ordered: the memory is not
   * valid until that stream reaches this point.
   */
  record Alloc(
      String buffer,
      long bytes,
      @Nullable String stream,
      OptionalLong address,
      Space space,
      int device,
      @Nullable String model,
      Origin origin)
      implements TraceEvent {
    /** Rejects a size that is negative or runs past the end of the address space. */
    public Alloc {
      requireRange(address.orElse(0), bytes);
    }
  }

  /**
   * A buffer was freed: in stream order, or immediately if {@code stream} is null.
   *
   * @param deferred whether the driver waits for the commands that use the buffer
   * @param cached whether the memory stays valid until it is reused
   */
  record Free(
      String buffer, @Nullable String stream, boolean deferred, boolean cached, Origin origin)
      implements TraceEvent {}

  /** An allocator has seen the commands that used an address range finish. */
  record Reclaim(long address, long bytes, Space space, int device, Origin origin)
      implements TraceEvent {
    /** Rejects a size that is negative or runs past the end of the address space. */
    public Reclaim {
      requireRange(address, bytes);
    }
  }

  /** The allocator will wait for the stream before it reuses the buffer. */
  record RecordStream(String buffer, String stream, Origin origin) implements TraceEvent {}

  /** The allocator will no longer wait for the stream before it reuses the buffer. */
  record EraseStream(String buffer, String stream, Origin origin) implements TraceEvent {}

  /** The framework itself, and not the program, passed the buffer to another stream. */
  record Handover(String buffer, String stream, Origin origin) implements TraceEvent {}

  /**
   * The buffer that was just allocated is a block of a caching allocator's pool. Once it is freed,
   * only a buffer of the same pool can reuse its memory without a wait.
   */
  record Pool(String buffer, String pool, Origin origin) implements TraceEvent {}

  /** The buffer's {@link Alloc} marks only its first use: the allocation itself was not seen. */
  record UnseenAlloc(String buffer, Origin origin) implements TraceEvent {}

  /**
   * The buffer holds no data yet, and the trace will have every write to it. Only such a buffer is
   * checked for reads of bytes that nothing wrote.
   */
  record Uninitialized(String buffer, Origin origin) implements TraceEvent {}

  /** All of the buffer counts as written from here on, since the trace may miss a write to it. */
  record Initialized(String buffer, Origin origin) implements TraceEvent {}

  /**
   * The next command or host access that uses each of these buffers needs the present contents of
   * these ranges. This says what its own accesses cannot: that a copy reads every byte, or that a
   * write is a read-modify-write.
   *
   * @param partial whether it may read only a part of each range
   */
  record WillRead(List<Access> reads, boolean partial, Origin origin) implements TraceEvent {
    /** Copies the list. */
    public WillRead {
      reads = AccessList.copyOf(reads);
    }
  }

  /**
   * A graph captured a use of the buffer, and repeats it at each replay, even after a free.
   *
   * @param retained whether the memory stays reserved for the graph when the buffer is freed
   */
  record Capture(String graph, String buffer, boolean retained, Origin origin)
      implements TraceEvent {}

  /** A graph will not be replayed again. */
  record GraphDestroy(String graph, Origin origin) implements TraceEvent {}

  /** The producer may have missed a wait, so the order of later events is uncertain. */
  record OrderLost(Origin origin) implements TraceEvent {}

  /** One command was enqueued: a kernel, copy, fill, marker or host callback. */
  record Launch(
      String stream,
      @Nullable String name,
      List<Access> reads,
      List<Access> writes,
      List<String> waits,
      @Nullable String signals,
      Origin origin)
      implements TraceEvent {
    /** Copies the lists. */
    public Launch {
      reads = AccessList.copyOf(reads);
      writes = AccessList.copyOf(writes);
      waits = List.copyOf(waits);
    }
  }

  /**
   * A host callback is running, and the work that the event stands for is complete. This adds no
   * order, since the callback may tell nobody. The origin's call stack is that of its enqueue.
   *
   * @param wakes whether the callback was seen to hold something with which to wake a thread
   */
  record CallbackReached(String event, String stream, String name, boolean wakes, Origin origin)
      implements TraceEvent {}

  /** The host accesses memory, immediately. */
  record HostAccess(@Nullable String name, List<Access> reads, List<Access> writes, Origin origin)
      implements TraceEvent {
    /** Copies the lists. */
    public HostAccess {
      reads = AccessList.copyOf(reads);
      writes = AccessList.copyOf(writes);
    }
  }

  /**
   * This rank has entered a collective, a send or a receive.
   *
   * @param backend the communication library, such as {@code nccl} or {@code gloo}
   * @param group the name of the process group, which is the same on all its ranks
   * @param rank this process's rank in the group
   * @param peer the rank in the group of the root, or of the other end of a send or a receive
   * @param caller the caller's current stream, or null if the data is on the host
   * @param stream the stream that the library was seen to use
   * @param signals the event that stands for it in a {@link WorkCall}, or null if the call waited
   *     for it before it returned
   * @param handle what the program can wait on
   */
  record Collective(
      Collective.Kind kind,
      @Nullable String name,
      @Nullable String backend,
      @Nullable String group,
      @Nullable Integer rank,
      @Nullable Integer peer,
      @Nullable String caller,
      @Nullable String stream,
      List<Access> inputs,
      List<Access> outputs,
      @Nullable String signals,
      Handle handle,
      Origin origin)
      implements TraceEvent {
    /** Copies the lists, and rejects a missing root or caller. */
    public Collective {
      inputs = AccessList.copyOf(inputs);
      outputs = AccessList.copyOf(outputs);
      if (kind.rooted && (rank == null || peer == null)) {
        throw new IllegalArgumentException(
            "a " + kind + " needs `rank`, and its root's rank in `peer`");
      }
      if (stream != null && caller == null) {
        throw new IllegalArgumentException(
            "a collective on a `stream` needs its caller's current stream in `caller`");
      }
    }

    /** The operation. */
    public enum Kind {
      ALL_REDUCE(false),
      ALL_GATHER(false),
      REDUCE_SCATTER(false),
      ALL_TO_ALL(false),
      BROADCAST(true),
      REDUCE(true),
      GATHER(true),
      SCATTER(true),
      SEND(false),
      RECEIVE(false),
      BARRIER(false),
      OTHER(false);

      private final boolean rooted;

      Kind(boolean rooted) {
        this.rooted = rooted;
      }

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }

    /** What a collective's call gives the program to wait on. */
    public enum Handle {
      /** Nothing: the call is synchronous, or a library made it. */
      NONE,
      /** A work object. */
      WORK,
      /** Its result, as a functional collective does. */
      TENSOR;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /**
   * A call on the handle of the collective that signals {@code event} has returned.
   *
   * @param stream the caller's current stream
   */
  record WorkCall(String event, WorkCall.Kind kind, @Nullable String stream, Origin origin)
      implements TraceEvent {
    /** The call. */
    public enum Kind {
      /** The library's ordinary wait. */
      WAIT,
      /** A wait that blocked the host, as one with a timeout does. */
      BLOCKING_WAIT,
      /** A request that only the stream wait. */
      STREAM_WAIT,
      /** A query that found the work complete. */
      POLL,
      /** A request for the work's future. */
      GET_FUTURE,
      /** A wait for that future, or for one that is chained to it. */
      FUTURE_WAIT;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /**
   * From here on, {@code owner} chooses the work of the stream. This affects only fixes.
   *
   * @param caller for a graph's branch, the stream on which the graph is replayed
   */
  record StreamOwner(String stream, StreamOwner.Kind owner, @Nullable String caller, Origin origin)
      implements TraceEvent {
    /** Rejects a graph's branch that has no caller. */
    public StreamOwner {
      if (owner == Kind.GRAPH && caller == null) {
        throw new IllegalArgumentException(
            "a graph's stream needs its replay's stream in `caller`");
      }
    }

    /** Who uses a stream. */
    public enum Kind {
      /** The program, which can name the stream. */
      PROGRAM,
      /** A future's callback, for which the stream was chosen. */
      CALLBACK,
      /** A library, which keeps the stream to itself. */
      LIBRARY,
      /** A graph, which replays one of its branches on the stream. */
      GRAPH;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /** From here on, findings call the buffer {@code name}. Events still refer to it by its id. */
  record Label(String buffer, String name, Origin origin) implements TraceEvent {}

  /** A kernel was seen to start. */
  record KernelStart(String name, @Nullable String stream, Origin origin) implements TraceEvent {}

  /** A kernel was seen to finish. */
  record KernelFinish(String name, @Nullable String stream, Origin origin) implements TraceEvent {}

  /** A fault that the producer detected itself. */
  record Report(
      Fault kind, Severity severity, String message, @Nullable String buffer, Origin origin)
      implements TraceEvent {}

  /** What a producer has measured of its operators' values. It adds no order. */
  sealed interface Measurement extends TraceEvent {}

  /**
   * A NaN or an infinity was put to some use. The origin is that of the use.
   *
   * @param name the parameter or the operator that the use concerns
   * @param count how often these causes have had this use so far. For a loss scaler, it is the
   *     number of steps in a row that had a non-finite gradient
   * @param scale a loss scaler's scale
   */
  record NonFinite(
      NonFinite.Use use,
      @Nullable String name,
      List<NonFiniteCause> causes,
      long count,
      @Nullable Double scale,
      Origin origin)
      implements Measurement {
    /** Copies the list, and rejects an empty one. */
    public NonFinite {
      causes = List.copyOf(causes);
      if (causes.isEmpty() || count < 1) {
        throw new IllegalArgumentException("it needs `causes`, and a `count` of at least 1");
      }
    }

    /** What became of the value. */
    public enum Use {
      /** A backward pass started from it. */
      LOSS,
      /** It was in a gradient that an optimizer was given. */
      GRADIENT,
      /** It was in a parameter, or in its optimizer's state, after a step. */
      PARAMETER,
      /** It was in a gradient that a loss scaler was given. */
      SCALER,
      /** The program read it on the host. */
      HOST,
      /** It was sent to other ranks. */
      SENT,
      /** A division or a power made a finite value out of an infinity. */
      ARITHMETIC,
      /** A comparison took a NaN for false, and nothing had discarded it when the program ended. */
      COMPARED,
      /** The program ended, and nothing had discarded it. */
      UNUSED,
      /** A kernel wrote it, and the producer does not follow it to a use. */
      RESULT,
      /** A kernel read it, and wrote only finite values. */
      DISCARDED;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /**
   * An operator's call was computed again in float64, from the same inputs.
   *
   * @param elements those of its results that are furthest from the reference
   * @param partial whether the call was so large that only a part of it was computed again
   */
  record Recomputed(
      OperatorCall call,
      Recomputed.Arithmetic arithmetic,
      List<ComparedElement> elements,
      boolean partial,
      Origin origin)
      implements Measurement {
    /** Copies the list, and rejects one that is empty or refers to no output. */
    public Recomputed {
      elements = List.copyOf(elements);
      int outputs = call.outputs().size();
      if (elements.isEmpty()
          || elements.stream().anyMatch(each -> each.result() < 0 || each.result() >= outputs)) {
        throw new IllegalArgumentException(
            "it needs `elements`, each with a `result` that is a position in `outputs`");
      }
    }

    /** How an operator's round-off arises. */
    public enum Arithmetic {
      /** It copies, selects, compares or converts, and so rounds at most once. */
      EXACT,
      /** Each element is a function of a few others. */
      ELEMENTWISE,
      /** Each element is a sum of products, as in a matrix product. */
      SUM,
      /** The same, but perhaps through a transform. */
      CONVOLUTION,
      /** It combines elements with sums over them, as a softmax, a norm or a loss does. */
      NORMALIZATION,
      /** Anything else, such as fused attention or a recurrent layer. */
      GENERAL;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /** A call of the operator {@code name} could not be computed again. */
  record NotRecomputed(String name, String reason, Origin origin) implements Measurement {}

  /** The producer has measured {@code count} more operators for a check. */
  record Checked(Checked.Kind kind, long count, Origin origin) implements Measurement {
    /** The check. */
    public enum Kind {
      NUMERICS,
      PRECISION;

      /** The name in a trace. */
      @Override
      public String toString() {
        return WireNames.of(this);
      }
    }
  }

  /** A model, which owns streams, events and buffers, was created. */
  record ModelCreate(String model, Origin origin) implements TraceEvent {}

  /** A model was destroyed. */
  record ModelDestroy(String model, Origin origin) implements TraceEvent {}

  /**
   * The events from here to the next of this type belong to a test, or to none if {@code name} is
   * null. It adds no order.
   *
   * @param expects the kinds of finding that the test is meant to cause, such as {@code race}
   */
  record CurrentTest(@Nullable String name, List<String> expects, Origin origin)
      implements TraceEvent {
    /** Copies the list. */
    public CurrentTest {
      expects = List.copyOf(expects);
    }
  }

  /** The program ended normally. */
  record Exit(Origin origin) implements TraceEvent {}

  private static void requireRange(long address, long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("`bytes` must not be negative, but is " + bytes);
    }
    if (bytes > 0 && Long.compareUnsigned(address + (bytes - 1), address) < 0) {
      throw new IllegalArgumentException(
          "`address` %s plus `bytes` %s runs past 2^64"
              .formatted(Long.toUnsignedString(address), bytes));
    }
  }
}
