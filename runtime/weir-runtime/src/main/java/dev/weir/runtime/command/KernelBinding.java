package dev.weir.runtime.command;

import dev.weir.base.process.CallSites;
import dev.weir.base.text.Units;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.memory.Allocation;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Validates and enqueues the launches of one kernel on one stream. Guarded by the device's lock.
 *
 * <p>This is the runtime's hottest path, so a launch is not an object here. Its arguments are one
 * array, with a {@link BufferRange} or a number for each parameter. The array is converted in
 * place, and then belongs to the driver.
 *
 * <p>A failure should name the line of its launch, but finding that line costs microseconds and
 * garbage. A traced call knows it anyway. When tracing is off, it is found only for the first
 * {@link #LAUNCHES_WITH_CALL_SITE} launches, and a later failure names the lines of those.
 */
public final class KernelBinding {
  /** How many untraced launches look up their call site. */
  public static final int LAUNCHES_WITH_CALL_SITE = 1_000;

  private final StreamState stream;
  private final Kernel kernel;
  private final Program program;
  private final Set<String> earlyCallSites = new CopyOnWriteArraySet<>();
  private final Supplier<String> earlyLocation;
  private int lookupsLeft;

  /** Later untraced launches share one observer for each batch of the timeline. */
  private @Nullable CommandObserver sharedObserver;

  KernelBinding(StreamState stream, Kernel kernel, Program program, boolean attributesFailures) {
    this.stream = stream;
    this.kernel = kernel;
    this.program = program;
    lookupsLeft = attributesFailures ? LAUNCHES_WITH_CALL_SITE : 0;
    Set<String> callSites = earlyCallSites;
    earlyLocation = () -> describeEarly(callSites);
  }

  /**
   * Checks a launch, and widens its numbers to the types of their parameters.
   *
   * @param capture the capture that the stream is part of, if any
   */
  public void validate(
      Grid grid,
      Object[] arguments,
      Allocation.@Nullable PendingGraph capture,
      TraceEmitter trace) {
    List<Kernel.Parameter> parameters = kernel.parameters();
    if (arguments.length != parameters.size()) {
      throw wrongArgumentCount(arguments.length);
    }
    for (int i = 0; i < arguments.length; i++) {
      Kernel.Parameter parameter = parameters.get(i);
      if (parameter.role() == Kernel.Role.SCALAR) {
        arguments[i] = widen(parameter, arguments[i]);
      } else if (arguments[i] instanceof BufferRange range && range.type() == parameter.type()) {
        AccessValidation.requireUsable(
            stream, capture, kernel.name(), range, parameter.role().writes(), trace);
      } else {
        throw mismatch(parameter, "a buffer of " + parameter.type(), arguments[i]);
      }
    }
    program.check(grid);
  }

  /** Enqueues a validated launch, and hands the array to the driver. */
  public void enqueue(Grid grid, Object[] arguments, TraceEmitter trace) {
    stream.prepareEnqueue();
    StreamTimeline timeline = stream.timeline();
    CommandQueue queue = timeline.nextCommand();
    if (trace.isOn()) {
      trace.launch(stream.id(), kernel.name(), accesses(arguments));
    }
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof BufferRange range) {
        range.allocation().usedBy(timeline);
        arguments[i] = range.region();
      }
    }
    queue.launch(program, grid, Arrays.asList(arguments), observer(trace));
  }

  /** A validated launch as a value, for a capture or a dump. The array is left as it is. */
  public StreamCommand toCommand(Grid grid, Object[] arguments) {
    List<Object> forDriver =
        Arrays.stream(arguments)
            .map(argument -> argument instanceof BufferRange range ? range.region() : argument)
            .toList();
    return new StreamCommand.OnDevice(
        kernel.name(), accesses(arguments), new Command.Launch(program, grid, forDriver), kernel);
  }

  private Observer observer(TraceEmitter trace) {
    if (trace.isOn()) {
      return new CommandObserver(stream.position(), CommandKind.KERNEL, kernel.name(), trace);
    }
    if (lookupsLeft > 0) {
      lookupsLeft--;
      String callSite = CallSites.callerLine();
      earlyCallSites.add(callSite);
      return newObserver(trace, () -> CommandObserver.launchedAt(List.of(callSite)));
    }
    if (sharedObserver == null
        || sharedObserver.position().batchStart() != stream.timeline().batchStart()) {
      sharedObserver = newObserver(trace, earlyLocation);
    }
    return sharedObserver;
  }

  private CommandObserver newObserver(TraceEmitter trace, Supplier<String> location) {
    return new CommandObserver(
        stream.position(), CommandKind.KERNEL, kernel.name(), trace, location);
  }

  private static String describeEarly(Set<String> callSites) {
    return callSites.isEmpty()
        ? ""
        : ", whose first %s launches were at %s (`weir run` notes every launch's line),"
            .formatted(LAUNCHES_WITH_CALL_SITE, String.join(" and ", callSites));
  }

  private List<BufferAccess> accesses(Object[] arguments) {
    var accesses = new ArrayList<BufferAccess>(arguments.length);
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof BufferRange range) {
        accesses.add(new BufferAccess(range, kernel.parameters().get(i).role().writes()));
      }
    }
    return accesses;
  }

  /** Widening that keeps the value is allowed, so that 3 can stand for 3L. */
  private Object widen(Kernel.Parameter parameter, @Nullable Object argument) {
    DataType type = parameter.type();
    if (argument instanceof Integer number && (type == DataType.INT32 || type == DataType.INT64)) {
      return type == DataType.INT32 ? argument : (Object) number.longValue();
    }
    if (argument instanceof Float number
        && (type == DataType.FLOAT32 || type == DataType.FLOAT64)) {
      return type == DataType.FLOAT32 ? argument : (Object) number.doubleValue();
    }
    if ((argument instanceof Long && type == DataType.INT64)
        || (argument instanceof Double && type == DataType.FLOAT64)) {
      return argument;
    }
    throw mismatch(parameter, "one " + type, argument);
  }

  private IllegalArgumentException wrongArgumentCount(int count) {
    List<String> names = kernel.parameters().stream().map(Kernel.Parameter::name).toList();
    return new IllegalArgumentException(
        "%s takes %s (%s), but was given %s"
            .formatted(
                kernel, Units.count(names.size(), "argument"), String.join(", ", names), count));
  }

  private IllegalArgumentException mismatch(
      Kernel.Parameter parameter, String expected, @Nullable Object argument) {
    String actual =
        argument == null || argument instanceof BufferRange
            ? String.valueOf(argument)
            : argument instanceof Number
                ? "the " + argument.getClass().getSimpleName() + " " + argument
                : "of type " + argument.getClass().getSimpleName();
    return new IllegalArgumentException(
        "argument `%s` of %s must be %s, but is %s"
            .formatted(parameter.name(), kernel, expected, actual));
  }
}
