package dev.weir.runtime;

import dev.weir.runtime.owner.ResourceSet;
import dev.weir.tensor.DataType;
import java.lang.ref.Reference;
import java.util.Objects;

/**
 * A group of resources that are loaded on a device and unloaded together, such as one of a server's
 * neural networks. It owns everything that is created from it.
 *
 * {@snippet :
 * try (var model = device.model("blur")) {
 *   var stream = model.stream("compute");
 *   var weights = model.buffer("weights", FLOAT32, n);
 *   serve(stream, weights);
 * } // waits for the work, and leaves nothing behind
 * }
 *
 * <p>Its streams are leased from the device's {@link StreamPool}, and its memory comes from the
 * {@link MemoryPool}, so loading and unloading seldom call the driver.
 *
 * <p>Its device closes it if the program has not. If it is garbage collected while open, that is
 * reported on the {@code dev.weir.runtime} logger. {@link Owner} says which threads may use it, and
 * which calls wait.
 */
public final class Model extends Owner {
  private static final ScopedValue<Model> CURRENT = ScopedValue.newInstance();

  private final Device device;

  Model(Device device, ResourceSet resources) {
    super(device, resources);
    this.device = device;
  }

  /**
   * The model whose {@link #run} or {@link #call} this thread is in, for library code that is not
   * passed a model. A thread that is started meanwhile does not inherit it.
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

  /** Like {@link #run}, for code with a result. */
  public <T, X extends Throwable> T call(ScopedValue.CallableOp<T, X> code) throws X {
    return ScopedValue.where(CURRENT, this).call(code);
  }

  /** Its name in findings. A name that was used before gets a suffix: {@code #2} and so on. */
  public String name() {
    return Objects.requireNonNull(resources.status().model());
  }

  /** The device that it is on. */
  public Device device() {
    return device;
  }

  /** Allocates a {@link #value(String, DataType, long) value} of one int64 element. */
  public DeviceBuffer value(String name) {
    return value(name, DataType.INT64, 1);
  }

  /**
   * Allocates a small device buffer, such as a counter or a flag. It is zero at once on every
   * stream, and lasts as long as this model. Values share a slab, so most need no call to the
   * driver.
   */
  public DeviceBuffer value(String name, DataType type, long length) {
    long bytes = Buffer.validSize(name, type, length);
    return new DeviceBuffer(buffers, buffers.allocateValue(resources, name, bytes), type, length);
  }

  /**
   * Records the work that {@code body} enqueues, and runs none of it. Another stream of this model
   * joins the capture by waiting for an event that was recorded in it. In the end, {@code stream}
   * must wait for each stream that joined.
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
   * <p>While the body runs, its thread may not synchronize or query anything on this device, nor
   * enqueue work on a stream that has not joined. Other threads may not use the streams that have
   * joined. If the body throws, nothing is kept, and the streams are as they were.
   *
   * @throws IllegalStateException if a stream joined and was never waited for
   */
  public Graph capture(String name, Stream stream, Runnable body) {
    Objects.requireNonNull(body, "body");
    Kernel.requireName(name, "a graph");
    try {
      return new Graph(graphs, graphs.capture(resources, name, stream.state, body));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /**
   * Adds a destroy callback. The callbacks run once each, on the closing thread, in the reverse of
   * the order in which they were added. They run after the model's work is done, and before its
   * buffers are released. Adding the same object again changes nothing.
   *
   * <p>A callback may read the model's host buffers and use other models. If one throws, the close
   * goes on, and {@link #close} throws that exception at the end.
   */
  public void onClose(Runnable callback) {
    owners.addDestroyCallback(resources, Objects.requireNonNull(callback, "callback"));
  }

  /** Removes a destroy callback, and returns whether it was there and had not run. */
  public boolean removeOnClose(Runnable callback) {
    return owners.removeDestroyCallback(resources, callback);
  }
}
