package dev.weir.runtime;

import dev.weir.runtime.caller.Enclosure;
import dev.weir.runtime.memory.FillPattern;
import dev.weir.runtime.spi.Observer;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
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
 * <p>Any thread may use it. Only {@link #synchronize} and {@link #close} block. When a command
 * fails, the failure sticks: later commands are skipped, and every synchronisation with this
 * stream, or with one that waited for it, throws a {@link DeviceException}.
 */
public final class Stream implements AutoCloseable {
  private final Core core;
  private final Lane lane;
  private final StreamOptions options;
  private final Map<Kernel, Launcher> launchers = new HashMap<>();

  Stream(Lane lane, StreamOptions options) {
    this.lane = lane;
    this.options = options;
    core = lane.core;
  }

  /** What findings call it: its name, with {@code #2} and so on where that was used before. */
  public String name() {
    return lane.id;
  }

  /** Its kind, priority and flags. */
  public StreamOptions options() {
    return options;
  }

  /** Runs a kernel, with a buffer, slice or number for each of its parameters. */
  public void launch(Kernel kernel, Grid grid, Object... arguments) {
    Objects.requireNonNull(kernel, "kernel");
    Objects.requireNonNull(grid, "grid");
    Origin origin = core.recorder.origin();
    core.gate.enter();
    try {
      lane.requireOpen();
      Launcher launcher = launchers.get(kernel);
      if (launcher == null) {
        launcher = new Launcher(lane, kernel);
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
        "transfer",
        name,
        List.of(from.reading(), to.writing()),
        observer -> lane.queue.copy(from.region, to.region, observer));
  }

  /** Sets every element. A floating type rounds the value; an integer type must hold it exactly. */
  public void fill(Buffer buffer, Number value) {
    byte[] pattern = FillPattern.of(buffer.type(), value);
    submit(
        "transfer",
        "fill",
        List.of(buffer.writing()),
        observer -> lane.queue.fill(buffer.region, pattern, observer));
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
    List<Use> declared = List.of(uses);
    inGate(
        origin -> {
          admit(name, declared, origin);
          var callback = new Callback(lane, name, action, declared, origin);
          if (origin != null) {
            callback.trace(origin);
          }
          lane.queue.callback(callback, Witness.of(lane, "callback", name, origin));
        });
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
   *     enqueue their work it runs at once; on the CPU it runs in its turn, on another thread
   */
  public void call(String name, Consumer<MemorySegment> library, Use... uses) {
    Objects.requireNonNull(library, "library");
    List<Use> declared = List.of(uses);
    var enclosure =
        new Enclosure("library call `" + Names.require(name, "a library call") + "`", declared);
    submit(
        "library call",
        name,
        declared,
        observer -> {
          MemorySegment handle = lane.queue.nativeHandle();
          lane.queue.call(() -> enclosure.run(() -> library.accept(handle)), observer);
        });
  }

  /** A new event that stands for all that this stream has been given. It needs no closing. */
  public Event record() {
    var marker = new Marker(core, core.recorder.names.anonymous(), null);
    inGate(
        origin -> {
          marker.record(lane, origin);
          core.markers.add(marker);
        });
    return Event.selfClosing(marker);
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
      inGate(origin -> event.marker.holdBack(lane, origin));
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
    return core.gate.call(
        () -> {
          lane.requireOpen();
          if (!lane.queue.isIdle() || !core.legacy.isSettled(lane)) {
            return false;
          }
          if (origin != null) {
            core.recorder.emit(new TraceEvent.StreamSync(lane.id, origin));
          }
          core.rethrow(lane.queue.failure());
          return true;
        });
  }

  /**
   * Waits for all that it has been given. An interrupt does not end the wait, and stays set.
   *
   * @throws DeviceException if that work failed
   */
  public void synchronize() {
    inGate(origin -> core.rethrow(lane.drain(origin)));
  }

  /**
   * What the vendor's API calls it. Work that is given through it is checked only in {@link #call}.
   */
  public MemorySegment nativeHandle() {
    return core.gate.call(
        () -> {
          lane.requireOpen();
          return lane.queue.nativeHandle();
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

  @Override
  public String toString() {
    return "stream " + name();
  }

  /**
   * The launch is traced first, since the command may start, and say so, before enqueue returns.
   */
  private void submit(String sort, String name, List<Use> uses, Consumer<Observer> enqueue) {
    inGate(
        origin -> {
          admit(name, uses, origin);
          if (origin != null) {
            core.recorder.launch(lane.id, name, uses, null, origin);
          }
          enqueue.accept(Witness.of(lane, sort, name, origin));
        });
  }

  private void admit(String command, List<Use> uses, @Nullable Origin origin) {
    uses.forEach(use -> lane.admit(use.buffer(), use.writes(), command, origin));
    lane.prepare();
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
