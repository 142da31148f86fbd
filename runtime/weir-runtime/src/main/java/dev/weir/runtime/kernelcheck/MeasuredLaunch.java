package dev.weir.runtime.kernelcheck;

import dev.weir.dump.Dump;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.element.ScalarArguments;
import dev.weir.runtime.kernelcheck.NonFiniteTracker.Input;
import dev.weir.runtime.kernelcheck.NonFiniteTracker.Output;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.ValueRange;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * One launch under {@code --check-numerics}. Its floating-point buffers are copied to the host
 * before and after the kernel, and a callback measures the copies. Every step is a command on the
 * launch's own queue, and the host waits for none of them. This object observes those commands.
 */
final class MeasuredLaunch implements Observer {
  /** A buffer argument, and where its copies start. Only one that is written is copied twice. */
  private record Staged(Kernel.Parameter parameter, Region region, long before, long after) {}

  private static final int ALIGNMENT = 64;

  private final Kernel kernel;
  private final TraceEmitter trace;
  private final boolean poisons;
  private final long step = Dump.current().step();
  private final List<Staged> buffers = new ArrayList<>();
  private final List<Input> numbers = new ArrayList<>();
  private long stagingBytes;
  private volatile boolean healthy = true;

  /**
   * @param poisons whether new memory is filled with kernel check's NaNs
   */
  MeasuredLaunch(Kernel kernel, List<Object> arguments, TraceEmitter trace, boolean poisons) {
    this.kernel = kernel;
    this.trace = trace;
    this.poisons = poisons;
    for (int i = 0; i < arguments.size(); i++) {
      Kernel.Parameter parameter = kernel.parameters().get(i);
      if (arguments.get(i) instanceof Number number) {
        double value = ScalarArguments.valueOf(parameter.type(), number).doubleValue();
        numbers.add(
            new Input(new ValueRange(parameter.name(), null, List.of(), value, value), null));
      } else if (arguments.get(i) instanceof Region region
          && region.bytes() > 0
          && ElementScan.isFloating(parameter.type())) {
        long before = reserve(region);
        long after = parameter.role().writes() ? reserve(region) : before;
        buffers.add(new Staged(parameter, region, before, after));
      }
    }
  }

  long stagingBytes() {
    return stagingBytes;
  }

  void enqueue(CommandQueue queue, HostMemory staging, NonFiniteTracker tracker, Runnable launch) {
    if (buffers.isEmpty()) {
      launch.run();
      return;
    }
    buffers.forEach(buffer -> copy(queue, buffer.region(), staging, buffer.before()));
    launch.run();
    for (Staged buffer : buffers) {
      if (buffer.parameter().role().writes()) {
        copy(queue, buffer.region(), staging, buffer.after());
      }
    }
    queue.callback(() -> measure(staging.segment(), tracker), this);
  }

  @Override
  public boolean starting() {
    return healthy;
  }

  @Override
  public void failed(Throwable cause) {
    healthy = false;
    trace.notModelled(
        "kernel `%s` is not checked for NaNs: %s".formatted(kernel.name(), cause.getMessage()));
  }

  @Override
  public void lost(Throwable cause) {
    healthy = false;
  }

  @Override
  public void finished() {}

  private long reserve(Region region) {
    long start = stagingBytes;
    stagingBytes += Math.ceilDiv(region.bytes(), ALIGNMENT) * ALIGNMENT;
    return start;
  }

  private void copy(CommandQueue queue, Region from, HostMemory staging, long at) {
    queue.copy(from, new Region(staging, at, from.bytes(), ""), this);
  }

  private void measure(MemorySegment staging, NonFiniteTracker tracker) {
    var inputs = new ArrayList<Input>();
    var outputs = new ArrayList<Output>();
    boolean readsPoison = false;
    for (Staged buffer : buffers) {
      Kernel.Parameter parameter = buffer.parameter();
      MemorySegment before = staging.asSlice(buffer.before(), buffer.region().bytes());
      if (parameter.role() != Kernel.Role.WRITE) {
        var read = new ElementScan(parameter, before, null, poisons);
        inputs.add(new Input(read.range(), buffer.region()));
        readsPoison |= read.sawPoison();
      }
      if (parameter.role().writes()) {
        MemorySegment after = staging.asSlice(buffer.after(), buffer.region().bytes());
        var written = new ElementScan(parameter, after, before, poisons);
        outputs.add(new Output(written.range(), buffer.region(), written.keptNonFinite()));
      }
    }
    inputs.addAll(numbers);
    var call =
        new OperatorCall(
            kernel.name(),
            null,
            step,
            null,
            null,
            trace.callStack(),
            inputs.stream().map(Input::range).toList(),
            List.of());
    tracker.follow(call, inputs, outputs, readsPoison, trace);
  }
}
