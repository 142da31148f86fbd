package dev.weir.runtime;

import dev.weir.dump.writer.TensorHeader;
import dev.weir.runtime.command.CopyCommands;
import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.KernelBindings;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.device.BufferDispatcher;
import dev.weir.runtime.device.CommandDispatcher;
import dev.weir.runtime.device.EventDispatcher;
import dev.weir.runtime.device.StreamDispatcher;
import dev.weir.runtime.element.TensorChecks;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A queue of commands that run asynchronously, after the calls that enqueue them have returned.
 * Different streams run concurrently. Only a wait makes work on one stream happen before work on
 * another:
 *
 * {@snippet :
 * copy.copy(pixels, x);
 * compute.waitFor(copy.record());
 * compute.launch(BLUR, Grid.of(n), x, y);
 * compute.synchronize();
 * }
 *
 * <p>The model or device that created a stream owns it, and closes it if the program has not. Any
 * thread may use it. Only {@link #synchronize} and {@link #close} wait for its work. {@link
 * #allocate} blocks when memory runs out, and any command blocks while the driver's queue is full.
 *
 * <p>A command's failure is sticky. Later commands are skipped, and every synchronization with this
 * stream, or with a stream that waited for it, throws a {@link DeviceException}.
 *
 * <p>A model's stream may share its {@link #physical} stream with other models' streams. They then
 * take turns, but they share no failure, and the sanitizer sees no order between them.
 */
public final class Stream implements AutoCloseable {
  final StreamState state;

  /** Holding it also keeps an owner whose stream is in use from being reported as leaked. */
  private final Owner owner;

  private final DeviceTracer tracer;
  private final CommandDispatcher commands;
  private final StreamDispatcher streams;
  private final BufferDispatcher buffers;
  private final EventDispatcher events;
  private final KernelBindings kernels;

  Stream(Owner owner, StreamState state) {
    this.owner = owner;
    this.state = state;
    tracer = owner.tracer;
    commands = owner.commands;
    streams = owner.streams;
    buffers = owner.buffers;
    events = owner.events;
    kernels = new KernelBindings(state, owner.resources.kernels(), Stream::rangeOf);
  }

  /** Its name in findings. A name that was used before gets a suffix: {@code #2} and so on. */
  public String name() {
    return state.id();
  }

  /** Its kind, priority and flags. */
  public StreamOptions options() {
    return state.options();
  }

  /** A snapshot of the driver's stream that it runs on. */
  public PhysicalStream physical() {
    return streams.physical(state);
  }

  /** Enqueues a kernel, with a buffer, a slice or a number for each of its parameters. */
  public void launch(Kernel kernel, Grid grid, Object... arguments) {
    Objects.requireNonNull(kernel, "kernel");
    Objects.requireNonNull(grid, "grid");
    commands.launch(kernels, kernel, grid, arguments, tracer.beginCall());
  }

  /**
   * Enqueues a copy between two buffers or slices. They must have the same type and length, and
   * must not overlap. Findings call it {@code upload}, {@code download} or {@code copy}.
   *
   * <p>One of them may belong to another device, of any driver, that has the same tracer. The copy
   * is then still a command of this stream alone: use {@link #waitFor} to order it with that
   * device's streams. Closing that device waits for the copy. The call may block to get pinned
   * memory, and a graph cannot capture it.
   *
   * @throws IllegalArgumentException if the buffers do not match, or neither is of this device
   * @throws IllegalStateException if a buffer is closed, or a graph would capture a copy between
   *     devices
   */
  public void copy(Buffer from, Buffer to) {
    copy(from, to, CopyCommands.linear(from.range(), to.range()));
  }

  /**
   * Enqueues a copy of a block of {@code rows} by {@code columns} elements. Row {@code r} goes from
   * element {@code r * fromStride} of {@code from} to element {@code r * toStride} of {@code to}. A
   * slice chooses where a block starts:
   *
   * {@snippet :
   * // Columns 8 to 11 of a matrix of 100 rows and 64 columns.
   * stream.copy2D(matrix.slice(8, matrix.length() - 8), 64, block, 4, 4, 100);
   * }
   *
   * <p>It accesses only those rows. So two blocks of one buffer may lie side by side, and other
   * streams may use the other columns meanwhile. Otherwise it is like {@link #copy}.
   *
   * @throws IllegalArgumentException if the types differ, a count is negative, a stride is less
   *     than {@code columns}, a block does not fit in its buffer, or the blocks share an element
   */
  public void copy2D(
      Buffer from, long fromStride, Buffer to, long toStride, long columns, long rows) {
    copy(
        from,
        to,
        CopyCommands.twoDimensional(from.range(), fromStride, to.range(), toStride, columns, rows));
  }

  /**
   * Reads a tensor, and enqueues its copy to a buffer of the same type and length. The tensor is no
   * longer needed when this returns, but the copy may not have run yet.
   *
   * <p>The data passes through pinned staging memory. This call blocks while the stream has 32 MiB
   * of that pending. Such a wait does not count as a synchronization.
   *
   * @throws IllegalArgumentException if the buffer is another device's, or if the type or the
   *     length differs; {@link Tensor#to} converts
   * @throws IllegalStateException during a graph's capture
   * @throws java.io.UncheckedIOException if the tensor's file cannot be read. The copy of what was
   *     read before that stays enqueued
   */
  public void upload(Tensor from, Buffer to) {
    TensorChecks.requireFit(from, to.type(), to.length(), to);
    owner.tensors.upload(state, (StoredTensor) from, to.range());
  }

  /**
   * Copies a buffer to a new tensor in this stream's order, and waits as {@link #synchronize} does.
   * The tensor has memory of its own, like one from {@link HostBuffer#toTensor}.
   *
   * @param shape the tensor's shape, in row-major order; with none, the tensor is a vector
   * @throws IllegalArgumentException if the buffer is another device's, or the shape has another
   *     number of elements
   * @throws IllegalStateException during a graph's capture
   * @throws DeviceException if the stream's work failed
   */
  public Tensor download(Buffer from, long... shape) {
    return owner.tensors.download(state, from.range(), Shapes.resolve(from.length(), shape));
  }

  /**
   * Enqueues a command that sets every element. A floating-point type rounds the value. An integer
   * type must hold it exactly.
   */
  public void fill(Buffer buffer, Number value) {
    commands.enqueue(state, StreamCommand.DeviceCommand.forFill(buffer.range(), value));
  }

  /**
   * Enqueues host code, which runs on another thread when the stream gets here. It may access the
   * host buffers that it declares, and must not call the device.
   *
   * <p>If it wakes another thread, that thread may access the host buffers that the work before the
   * callback used. To order another stream after that work, {@link #waitFor} is still needed.
   *
   * <p>The sanitizer cannot see whether it wakes anyone. So once it has run, such an access is not
   * reported, even if the host never waited. Prefer {@link #completion} to wait for work, and
   * {@link #silentCallback} for logs and metrics.
   */
  public void callback(String name, Runnable action, Use... uses) {
    Kernel.requireName(name, "a callback");
    Objects.requireNonNull(action, "action");
    commands.enqueue(state, new StreamCommand.HostCallback(name, accessesOf(uses), action));
  }

  /**
   * Enqueues host code, like {@link #callback}, that tells no thread that work is complete. It
   * never counts as a synchronization, so it hides no race.
   */
  public void silentCallback(String name, Runnable action, Use... uses) {
    Kernel.requireName(name, "a callback");
    Objects.requireNonNull(action, "action");
    commands.enqueue(state, new StreamCommand.SilentCallback(name, accessesOf(uses), action));
  }

  /**
   * Enqueues a call into a native library, which is checked like a kernel.
   *
   * {@snippet :
   * stream.call("sgemm", queue -> blas.sgemm(queue, a.nativeHandle(), c.nativeHandle()),
   *     a.reading(), c.writing());
   * }
   *
   * @param library receives this stream's {@link #nativeHandle}. On a device whose libraries
   *     enqueue their work, it runs at once, under the device's lock and pinned to a virtual
   *     thread's carrier, so it must not block. On the CPU it runs in the stream's order, on
   *     another thread
   */
  public void call(String name, Consumer<MemorySegment> library, Use... uses) {
    Objects.requireNonNull(library, "library");
    Kernel.requireName(name, "a library call");
    commands.enqueue(state, new StreamCommand.LibraryCall(name, accessesOf(uses), library));
  }

  /**
   * Enqueues a dump of a buffer's contents, if {@link Device#dump} keeps the current step.
   * Otherwise it only checks its arguments. It adds no order between streams, so it reads whatever
   * a race leaves. In a graph, the dump is taken at each replay.
   *
   * @param shape the tensor's shape, in row-major order; with none, the tensor is a vector
   */
  public void dump(String name, Buffer buffer, long... shape) {
    dump(headerOf(name, buffer, shape), List.of(buffer.range()));
  }

  /**
   * Enqueues a dump of this device's shard of a tensor that is distributed over a mesh. Such dumps
   * can be compared between runs with different numbers of ranks.
   *
   * @param shape the shape of the shard
   */
  public void dump(String name, Buffer buffer, Layout layout, long... shape) {
    dump(commands.asShard(headerOf(name, buffer, shape), layout), List.of(buffer.range()));
  }

  /** Enqueues a dump of a table that has a row for each integer key. Tables are compared by key. */
  public void dumpTable(String name, Buffer keys, Buffer rows) {
    dump(tableHeaderOf(name, keys, rows), List.of(keys.range(), rows.range()));
  }

  /** Enqueues a dump of this device's shard of a table. */
  public void dumpTable(String name, Buffer keys, Buffer rows, Layout layout) {
    dump(
        commands.asShard(tableHeaderOf(name, keys, rows), layout),
        List.of(keys.range(), rows.range()));
  }

  /**
   * Allocates device memory from the pool, in this stream's order. The buffer is valid on this
   * stream at once, and on another stream after that has waited for this one. Pair it with {@link
   * #free}.
   *
   * {@snippet :
   * var scratch = stream.allocate("scratch", FLOAT32, n);
   * stream.launch(SQUARE, Grid.of(n), x, scratch);
   * stream.launch(SUM, Grid.of(1), scratch, total);
   * stream.free(scratch); // the next allocation here may have the same memory
   * }
   *
   * <p>The buffer belongs to this stream's owner. If it is garbage collected before it is freed or
   * its owner is closed, that is reported.
   *
   * @throws DeviceException if there is no room even after the pool's cache is released
   */
  public DeviceBuffer allocate(String name, DataType type, long length) {
    long bytes = Buffer.validSize(name, type, length);
    BufferAllocation allocation = buffers.allocateOn(state, owner.resources, name, bytes);
    var buffer = new DeviceBuffer(buffers, allocation, type, length);
    buffers.warnIfDropped(buffer, allocation);
    return buffer;
  }

  /**
   * Frees a buffer in this stream's order. The pool reuses the memory after this stream gets here,
   * and after the streams {@link DeviceBuffer#recordStream recorded} on the buffer have finished
   * the work that is enqueued on them now. Every other use must happen before the free, or the
   * sanitizer reports an {@code early-free}.
   *
   * <p>{@link Buffer#close} needs no such care. But if several streams used the buffer, the pool
   * then keeps the memory until it has seen them finish.
   */
  public void free(DeviceBuffer buffer) {
    state.device().requireSame(buffer.allocation.device(), buffer);
    if (buffer.whole != null) {
      throw new IllegalArgumentException(
          "cannot free " + buffer + ", which is a slice; free the whole buffer");
    }
    try {
      buffers.freeOn(state, buffer.allocation);
    } finally {
      Reference.reachabilityFence(buffer);
    }
  }

  /**
   * Enqueues a graph's work. It happens after this stream's earlier work, and after the graph's
   * previous replay on any stream. This stream's later commands happen after all of it.
   *
   * @throws IllegalStateException if the graph, or a buffer that it uses, is closed
   */
  public void replay(Graph graph) {
    commands.replay(state, graph.state);
  }

  /** Records a new event, which stands for all the work enqueued so far. It needs no closing. */
  public Event record() {
    var event = new Event(events, events.createAnonymous(owner.resources));
    events.closeWhenCollected(event, event.state);
    return record(event);
  }

  /** Records an event of this device, so that it stands for all the work enqueued so far. */
  public Event record(Event event) {
    try {
      commands.record(state, Objects.requireNonNull(event, "event").state);
      return event;
    } finally {
      // The caller may discard the result, and an anonymous event closes when it is collected.
      Reference.reachabilityFence(event);
    }
  }

  /**
   * Makes later commands happen after the work that the event stands for now. The event may belong
   * to another device, of any driver, that has the same tracer.
   */
  public void waitFor(Event event) {
    try {
      commands.waitFor(state, Objects.requireNonNull(event, "event").state);
    } finally {
      Reference.reachabilityFence(event);
    }
  }

  /**
   * Whether all its work is complete. A true answer counts as a synchronization.
   *
   * @throws DeviceException if that work failed
   */
  public boolean query() {
    return streams.query(state);
  }

  /**
   * Waits for all its work. An interrupt does not end the wait, and the interrupt status stays set.
   *
   * @throws DeviceException if that work failed
   */
  public void synchronize() {
    streams.synchronize(state);
  }

  /**
   * Waits for all its work, but no longer than a timeout, and returns whether that work is
   * complete. Only a true answer counts as a synchronization. After a false answer or an interrupt,
   * the work goes on, and may still use its buffers.
   *
   * @param timeout if it is zero or negative, the call does not wait for unfinished work
   * @throws InterruptedException if the thread is interrupted before or during the wait. Its
   *     interrupt status is then cleared
   * @throws DeviceException if that work failed
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    return streams.synchronize(state, timeout);
  }

  /**
   * A future for all the work enqueued so far. It is the same as {@code record().completion()}; see
   * {@link Event#completion}. It does not block, and does not delay later commands.
   *
   * @throws IllegalStateException if the stream is closed, or during a graph's capture
   */
  public CompletableFuture<Void> completion() {
    return events.completion(state);
  }

  /**
   * Its handle in the vendor's API. Work that is enqueued through the handle is checked only inside
   * {@link #call}. Outside that, it is safe only on an {@link StreamOptions#exclusive} stream.
   */
  public MemorySegment nativeHandle() {
    return streams.nativeHandle(state);
  }

  /**
   * Waits for its work, and then destroys it. Closing again does nothing.
   *
   * @throws DeviceException if its work failed and no call has thrown that yet
   */
  @Override
  public void close() {
    streams.close(state);
  }

  /**
   * Destroys it without waiting. Commands that have not started are dropped, if the driver can
   * still skip them. A command that is running runs to its end, and closing this stream's owner
   * waits for that.
   *
   * <p>Whoever waits for its unfinished work, on the host or on another stream, gets a {@link
   * DeviceException}. Other streams on the same physical stream go on. Aborting or closing again
   * does nothing.
   */
  public void abort() {
    streams.abort(state);
  }

  @Override
  public String toString() {
    return state.toString();
  }

  private void copy(Buffer from, Buffer to, StreamCommand.DeviceCommand command) {
    commands.copy(state, command, from.buffers.peerEndpoint(), to.buffers.peerEndpoint());
  }

  private void dump(TensorHeader header, List<BufferRange> parts) {
    commands.dump(state, new DumpRequest(header, parts));
  }

  private static @Nullable BufferRange rangeOf(@Nullable Object argument) {
    return argument instanceof Buffer buffer ? buffer.range() : null;
  }

  private static TensorHeader headerOf(String name, Buffer buffer, long[] shape) {
    return new TensorHeader(name, buffer.type(), Shapes.resolve(buffer.length(), shape));
  }

  private static TensorHeader tableHeaderOf(String name, Buffer keys, Buffer rows) {
    long count = keys.length();
    if (count == 0 ? rows.length() > 0 : rows.length() % count != 0) {
      throw new IllegalArgumentException(
          rows + " does not divide into a row for each key in " + keys);
    }
    List<Long> shape = List.of(count, rows.length() / Math.max(count, 1));
    return TensorHeader.ofTable(name, rows.type(), shape, keys.type(), count);
  }

  private static List<BufferAccess> accessesOf(Use[] uses) {
    return Arrays.stream(uses)
        .map(use -> new BufferAccess(use.buffer().range(), use.writes()))
        .toList();
  }
}
