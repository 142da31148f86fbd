package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.dump.writer.TensorHeader;
import dev.weir.runtime.element.FillPattern;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.timeline.QueuePool;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Layout;
import dev.weir.tensor.data.Shapes;
import dev.weir.trace.Origin;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A queue of commands that run after the calls that gave them have returned. Streams overlap, and
 * only a wait orders one after another:
 *
 * {@snippet :
 * copy.copy(pixels, x);
 * compute.waitFor(copy.record());
 * compute.launch(BLUR, Grid.of(n), x, y);
 * compute.synchronize();
 * }
 *
 * <p>Any thread may use it. Only {@link #synchronize} and {@link #close} wait for its work. {@link
 * #allocate} blocks when memory runs out, and any command while the driver's queue is full. When a
 * command fails, the failure sticks: later commands are skipped, and every synchronisation with
 * this stream, or with one that waited for it, throws a {@link DeviceException}.
 *
 * <p>A model's stream may share its {@link #physical} stream with other models' streams. They then
 * take turns, but share no failure, and the sanitizer sees no order between them.
 */
public final class Stream implements AutoCloseable {
  private final Core core;
  final Lane lane;

  private final Map<Kernel, Launcher> launchers = new HashMap<>();

  @SuppressWarnings("UnusedVariable") // An owner whose stream is in use is not reported as dropped.
  private final Owner owner;

  Stream(Owner owner, Lane lane) {
    this.owner = owner;
    this.lane = lane;
    core = lane.core;
  }

  /** What findings call it: its name, with {@code #2} and so on where that was used before. */
  public String name() {
    return lane.id;
  }

  /** Its kind, priority and flags. */
  public StreamOptions options() {
    return lane.options;
  }

  /** The driver's stream that it runs on, as that is now. */
  public PhysicalStream physical() {
    return core.gate.call(
        () -> {
          lane.requireOpen();
          return QueuePool.describe(lane.lease);
        });
  }

  /** Runs a kernel, with a buffer, slice or number for each of its parameters. */
  public void launch(Kernel kernel, Grid grid, Object... arguments) {
    Objects.requireNonNull(kernel, "kernel");
    Objects.requireNonNull(grid, "grid");
    Origin origin = core.recorder.origin();
    core.gate.enter();
    try {
      lane.awaitRoom();
      Launcher launcher = launchers.get(kernel);
      if (launcher == null) {
        launcher = new Launcher(lane, kernel);
        // Loading the kernel may have let go of the gate.
        lane.requireOpen();
        launchers.put(kernel, launcher);
      }
      launcher.launch(grid, arguments, origin);
    } finally {
      core.gate.leave();
    }
  }

  /**
   * Copies between two buffers or slices of one type and length that do not overlap. Findings call
   * it {@code upload}, {@code download} or {@code copy}.
   */
  public void copy(Buffer from, Buffer to) {
    if (from.type() != to.type() || from.length() != to.length()) {
      throw new IllegalArgumentException(
          "cannot copy " + from + " to " + to + "; they need one type and length");
    }
    if (from.length() > 0 && from.overlaps(to)) {
      throw new IllegalArgumentException(
          "cannot copy " + from + " to " + to + ", which overlaps it");
    }
    boolean fromHost = from instanceof HostBuffer;
    String name = fromHost == to instanceof HostBuffer ? "copy" : fromHost ? "upload" : "download";
    submit(
        new Job.OnDevice(
            name,
            List.of(from.reading(), to.writing()),
            new Command.Copy(from.region(), to.region()),
            null));
  }

  /** Sets every element. A floating type rounds the value; an integer type must hold it exactly. */
  public void fill(Buffer buffer, Number value) {
    var command = new Command.Fill(buffer.region(), FillPattern.of(buffer.type(), value));
    submit(new Job.OnDevice("fill", List.of(buffer.writing()), command, null));
  }

  /**
   * Runs host code, on another thread, when the stream gets here. It may touch the host buffers
   * that it declares, and must not call the device.
   *
   * <p>If it wakes another thread, that may go on to touch host buffers that the work before it
   * used. To order another stream after that work, use {@link #waitFor} all the same.
   */
  public void callback(String name, Runnable action, Use... uses) {
    Names.require(name, "a callback");
    Objects.requireNonNull(action, "action");
    submit(new Job.HostCallback(name, List.of(uses), action));
  }

  /**
   * Puts a call into a native library on this stream, to be checked like a kernel.
   *
   * {@snippet :
   * stream.call("sgemm", queue -> blas.sgemm(queue, a.nativeHandle(), c.nativeHandle()),
   *     a.reading(), c.writing());
   * }
   *
   * @param library is handed this stream's {@link #nativeHandle}. Where a device's libraries
   *     enqueue their work it runs at once, under the device's lock and pinned to a virtual
   *     thread's carrier, so it must not block; on the CPU it runs in its turn, on another thread
   */
  public void call(String name, Consumer<MemorySegment> library, Use... uses) {
    Objects.requireNonNull(library, "library");
    submit(new Job.LibraryCall(Names.require(name, "a library call"), List.of(uses), library));
  }

  /**
   * Keeps what a buffer holds when this stream gets here, if this step is one that {@link
   * Device#dump} keeps; otherwise it only checks its arguments. It adds no order between streams,
   * so it reads whatever a race leaves. In a graph it is done at each replay.
   *
   * @param shape in row-major order; with none, a vector's
   */
  public void dump(String name, Buffer buffer, long... shape) {
    dump(new TensorHeader(name, buffer.type(), Shapes.fitting(buffer.length(), shape)), buffer);
  }

  /**
   * The same for this device's part of a tensor that is spread over a mesh, so that runs on other
   * numbers of ranks compare.
   *
   * @param shape that of the part
   */
  public void dump(String name, Buffer buffer, Layout layout, long... shape) {
    dump(
        core.dumps.laidOut(
            new TensorHeader(name, buffer.type(), Shapes.fitting(buffer.length(), shape)), layout),
        buffer);
  }

  /** The same for a table with a row for each integer key, which is compared by key. */
  public void dumpTable(String name, Buffer keys, Buffer rows) {
    dump(tableOf(name, keys, rows), keys, rows);
  }

  /** The same for this device's part of a table. */
  public void dumpTable(String name, Buffer keys, Buffer rows, Layout layout) {
    dump(core.dumps.laidOut(tableOf(name, keys, rows), layout), keys, rows);
  }

  private static TensorHeader tableOf(String name, Buffer keys, Buffer rows) {
    long count = keys.length();
    if (count == 0 ? rows.length() > 0 : rows.length() % count != 0) {
      throw new IllegalArgumentException(
          rows + " does not divide into a row for each key in " + keys);
    }
    List<Long> shape = List.of(count, rows.length() / Math.max(count, 1));
    return TensorHeader.ofTable(name, rows.type(), shape, keys.type(), count);
  }

  private void dump(TensorHeader heading, Buffer... parts) {
    Origin origin = core.dumps.isActive() ? core.recorder.origin() : null;
    core.gate.run(
        () -> {
          lane.awaitRoom();
          lane.dump(new Dumps.Request(heading, List.of(parts)), origin);
        });
  }

  /**
   * Takes device memory from the pool, in this stream's order: it is valid here at once, and on
   * another stream once that has waited for this one. Pair it with {@link #free}.
   *
   * {@snippet :
   * var scratch = stream.allocate("scratch", FLOAT32, n);
   * stream.launch(SQUARE, Grid.of(n), x, scratch);
   * stream.launch(SUM, Grid.of(1), scratch, total);
   * stream.free(scratch); // the next allocation here may have the same memory
   * }
   *
   * <p>It belongs to this stream's owner. If it is collected unfreed before that is closed, it is
   * reported.
   *
   * @throws DeviceException if there is no room even after the cache is released
   */
  public DeviceBuffer allocate(String name, DataType type, long length) {
    long bytes = Owner.bytes(name, type, length);
    Origin origin = core.recorder.origin();
    core.gate.enter();
    try {
      lane.requireOpen();
      Capture capture = lane.capturing();
      if (capture != null) {
        return new DeviceBuffer(capture.allocate(lane, name, bytes), type, 0, length, null);
      }
      Allocation allocation = core.memory.allocate(lane.owner, lane, name, bytes, origin);
      var buffer = new DeviceBuffer(allocation, type, 0, length, null);
      allocation.watch = new Leaks.OfBuffer(buffer, allocation);
      return buffer;
    } finally {
      core.gate.leave();
    }
  }

  /**
   * Gives a buffer back to the pool for when this stream gets here, and when the streams {@link
   * DeviceBuffer#recordStream recorded} on it have done what they have been given. Any other use
   * must be ordered before this call, or it is an {@code early-free}. {@link Buffer#close} needs no
   * such care, but a buffer that several streams used then waits until they are seen to finish.
   */
  public void free(DeviceBuffer buffer) {
    core.requireOwn(buffer.allocation.core, buffer);
    if (buffer.whole != null) {
      throw new IllegalArgumentException(
          "cannot free " + buffer + ", which is a slice; free the whole buffer");
    }
    Origin origin = core.recorder.origin();
    core.gate.enter();
    try {
      lane.requireOpen();
      buffer.allocation.free(lane, origin);
    } finally {
      core.gate.leave();
      Reference.reachabilityFence(buffer);
    }
  }

  /**
   * Runs a graph's work after all that this stream has been given, and after the graph's previous
   * replay on any stream. Later commands here follow all of it.
   *
   * @throws IllegalStateException if the graph, or a buffer that it uses, is closed
   */
  public void replay(Graph graph) {
    core.requireOwn(graph.replayer.core, graph);
    enqueue(origin -> graph.replayer.replay(lane, origin));
  }

  /** A new event that stands for all that this stream has been given. It needs no closing. */
  public Event record() {
    var marker = new Marker(lane.owner, core.recorder.names.anonymous(), null);
    Event event = Event.selfClosing(marker);
    inGate(
        origin -> {
          lane.owner.markers.add(marker);
          marker.record(lane, origin);
        });
    return event;
  }

  /**
   * Makes an event of this device stand for all that this stream has been given, and returns it.
   */
  public Event record(Event event) {
    core.requireOwn(Objects.requireNonNull(event, "event").marker.core, event);
    inGate(origin -> event.marker.record(lane, origin));
    return event;
  }

  /**
   * Makes later commands follow what the event stands for now. It may be another device's, if that
   * has the same driver and tracer.
   */
  public void waitFor(Event event) {
    Core other = Objects.requireNonNull(event, "event").marker.core;
    if (!other.driver.equals(core.driver) || other.recorder.names != core.recorder.names) {
      throw new IllegalArgumentException(
          "%s cannot wait for %s of device %s, which has another driver or tracer; synchronize the event instead"
              .formatted(this, event, other.name));
    }
    try {
      enqueue(origin -> event.marker.holdBack(lane, origin));
    } finally {
      Reference.reachabilityFence(event);
    }
  }

  /**
   * Whether all that it has been given is complete. A true answer counts as a synchronisation.
   *
   * @throws DeviceException if that work failed
   */
  public boolean query() {
    Origin origin = core.recorder.origin();
    return core.query(
        () ->
            core.gate.call(
                () -> {
                  lane.requireOpen();
                  return lane.query(origin);
                }));
  }

  /**
   * Waits for all that it has been given. An interrupt does not end the wait, and stays set.
   *
   * @throws DeviceException if that work failed
   */
  public void synchronize() {
    inGate(lane::synchronize);
  }

  /**
   * What the vendor's API calls it. Work that is given through it is checked only in {@link #call},
   * and outside that is safe only on an {@link StreamOptions#exclusive} stream.
   */
  public MemorySegment nativeHandle() {
    return core.gate.call(
        () -> {
          lane.requireOpen();
          return lane.progress.queue().nativeHandle();
        });
  }

  /**
   * Synchronises and then destroys it. Closing again does nothing.
   *
   * @throws DeviceException if its work failed and no call has thrown that yet
   */
  @Override
  public void close() {
    Origin origin = core.recorder.origin();
    core.gate.run(() -> lane.close(origin));
  }

  /**
   * Destroys it without waiting. Commands that have not started are dropped, where the driver can
   * still skip them. Whoever waits for unfinished work of it, on the host or on another stream,
   * gets a {@link DeviceException}; other streams on the same physical one go on. A command that is
   * running runs to its end, and closing this stream's owner waits for that. Aborting or closing
   * again does nothing.
   */
  public void abort() {
    String site = CallSites.callerLine();
    Origin origin = core.recorder.origin();
    core.gate.run(() -> lane.abort(site, origin));
  }

  @Override
  public String toString() {
    return "stream " + name();
  }

  private void submit(Job job) {
    enqueue(origin -> lane.submit(job, origin));
  }

  private void enqueue(Consumer<@Nullable Origin> command) {
    inGate(
        origin -> {
          lane.awaitRoom();
          command.accept(origin);
        });
  }

  private void inGate(Consumer<@Nullable Origin> body) {
    Origin origin = core.recorder.origin();
    core.gate.run(
        () -> {
          lane.requireOpen();
          body.accept(origin);
        });
  }
}
