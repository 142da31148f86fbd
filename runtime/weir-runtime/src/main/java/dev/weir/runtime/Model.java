package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.tensor.DataType;
import dev.weir.trace.Origin;
import java.util.Objects;

/**
 * One of the many things that a server loads on a device, and the owner of all that is made from
 * it.
 *
 * {@snippet :
 * try (var model = device.model("blur")) {
 *   var stream = model.stream("compute");
 *   var weights = model.buffer("weights", FLOAT32, n);
 *   serve(stream, weights);
 * } // waits for the work, and leaves nothing behind
 * }
 *
 * <p>Its streams are leased from the device's {@link StreamPool} and its memory from the {@link
 * MemoryPool}, so loading and unloading seldom reach the driver. If it is collected unclosed, it is
 * reported on the {@code dev.weir.runtime} logger, and is released when its device is closed.
 */
public final class Model extends Owner {
  private static final ScopedValue<Model> CURRENT = ScopedValue.newInstance();

  private final Device device;
  private final Values values;

  Model(Device device, Holdings holdings) {
    super(holdings);
    this.device = device;
    values = new Values(holdings);
  }

  /**
   * The model whose {@link #run} or {@link #call} this thread is in, for library code that is not
   * handed one. A thread that is started meanwhile does not inherit it.
   *
   * @throws IllegalStateException if there is none, or it is closed
   */
  public static Model current() {
    if (!CURRENT.isBound()) {
      throw new IllegalStateException(
          "this thread has no current model; make the call inside model.run(...) or model.call(...)");
    }
    Model model = CURRENT.get();
    if (model.isClosed()) {
      throw new IllegalStateException(
          "this thread's current model, " + model.name() + ", is closed");
    }
    return model;
  }

  /** Runs code with this as the {@link #current} model. */
  public void run(Runnable code) {
    ScopedValue.where(CURRENT, this).run(code);
  }

  /** The same, for code with a result. */
  public <T, X extends Throwable> T call(ScopedValue.CallableOp<T, X> code) throws X {
    return ScopedValue.where(CURRENT, this).call(code);
  }

  /** What findings call it: its name, with {@code #2} and so on where that was used before. */
  public String name() {
    return Objects.requireNonNull(holdings.model);
  }

  /** The device that it is on. */
  public Device device() {
    return device;
  }

  /** One zeroed int64 word of {@link #value(String, DataType, long) value memory}. */
  public DeviceBuffer value(String name) {
    return value(name, DataType.INT64, 1);
  }

  /**
   * A little device memory, such as a counter or a flag, that is zero at once on every stream and
   * lasts as long as this model. Values are dealt from a slab, and cost no driver call each.
   */
  public DeviceBuffer value(String name, DataType type, long length) {
    long bytes = bytes(name, type, length);
    Allocation word = make(name, "a value", origin -> values.allocate(name, bytes, origin));
    return new DeviceBuffer(word, type, 0, length, null);
  }

  /**
   * Records the work that {@code body} gives, and runs none of it. Another stream of this model
   * joins by waiting for an event that is recorded inside, and {@code stream} must wait for it in
   * the end.
   *
   * {@snippet :
   * Graph step = model.capture("step", main, () -> {
   *   side.waitFor(main.record());
   *   side.launch(NORM, grid, x, a);
   *   main.launch(SCALE, grid, x, b);
   *   main.waitFor(side.record());
   * });
   * main.replay(step);
   * }
   *
   * <p>While the body runs, its thread may not synchronise or query anything on this device, nor
   * give work to a stream that has not joined; and other threads may not use those that have. If it
   * throws, nothing is kept, and the streams are as they were.
   *
   * @throws IllegalStateException if a stream joined and was never waited for
   */
  public Graph capture(String name, Stream stream, Runnable body) {
    Objects.requireNonNull(body, "body");
    core.requireOwn(stream.lane.core, stream);
    String site = CallSites.callerLine();
    Capture capture = make(name, "a graph", _ -> new Capture(holdings, name, site, stream.lane));
    Origin origin = core.recorder.origin();
    try (var _ = capture.asScope(origin)) {
      body.run();
      return core.gate.call(() -> new Graph(capture.finish(origin)));
    }
  }

  /**
   * Adds a destroy callback. Each runs once, the last added first, on the closing thread: after the
   * model's work is done, and before its buffers are released. Adding the same object again changes
   * nothing.
   *
   * <p>A callback may read the model's host buffers and use other models. One that throws stops
   * nothing, and {@link #close} throws that in the end.
   */
  public void onClose(Runnable callback) {
    Objects.requireNonNull(callback, "callback");
    core.gate.run(
        () -> {
          holdings.requireOpen();
          holdings.callbacks.add(callback);
        });
  }

  /** Takes a destroy callback away, and returns whether it was there and had not run. */
  public boolean removeOnClose(Runnable callback) {
    return core.gate.call(() -> holdings.callbacks.remove(callback));
  }
}
