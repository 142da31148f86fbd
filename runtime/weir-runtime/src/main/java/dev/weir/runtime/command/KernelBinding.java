package dev.weir.runtime.command;

import dev.weir.base.process.CallSites;
import dev.weir.base.text.Units;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.ReadExtent;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Halves;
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
 * <p>This is the runtime's hottest path, so a launch is not an object here. It is the program's
 * array of arguments, and one new array of the same arguments in the driver's form.
 *
 * <p>A failure should name the line of its launch, but finding that line costs microseconds and
 * garbage. A traced call knows it anyway. When tracing is off, it is found only for the first
 * {@link #LAUNCHES_WITH_CALL_SITE} launches, and a later failure names the lines of those.
 */
public final class KernelBinding {
  /** Recognizes the program's buffers among a launch's arguments. */
  @FunctionalInterface
  public interface BufferResolver {
    /** The range behind an argument, or null if the argument is not a buffer. */
    @Nullable BufferRange rangeOf(@Nullable Object argument);
  }

  /** How many untraced launches look up their call site. */
  public static final int LAUNCHES_WITH_CALL_SITE = 1_000;

  private final StreamState stream;
  private final Kernel kernel;
  private final Program program;
  private final BufferResolver buffers;
  private final Set<String> earlyCallSites = new CopyOnWriteArraySet<>();
  private final Supplier<String> earlyLocation;
  private int lookupsLeft;

  /** Later untraced launches share one observer for each batch of the timeline. */
  private @Nullable CommandObserver sharedObserver;

  KernelBinding(
      StreamState stream,
      Kernel kernel,
      Program program,
      BufferResolver buffers,
      boolean attributesFailures) {
    this.stream = stream;
    this.kernel = kernel;
    this.program = program;
    this.buffers = buffers;
    lookupsLeft = attributesFailures ? LAUNCHES_WITH_CALL_SITE : 0;
    Set<String> callSites = earlyCallSites;
    earlyLocation = () -> describeEarly(callSites);
  }

  /**
   * Checks a launch, and returns its arguments in the driver's form.
   *
   * @param capture the capture that the stream is part of, if any
   */
  public Object[] validate(
      Grid grid,
      Object[] arguments,
      BufferAllocation.@Nullable PendingGraph capture,
      TraceEmitter trace) {
    List<Kernel.Parameter> parameters = kernel.parameters();
    if (arguments.length != parameters.size()) {
      throw wrongArgumentCount(arguments.length);
    }
    var forDriver = new Object[arguments.length];
    for (int i = 0; i < forDriver.length; i++) {
      Kernel.Parameter parameter = parameters.get(i);
      forDriver[i] =
          parameter.role() == Kernel.Role.SCALAR
              ? widen(parameter, arguments[i])
              : regionOf(parameter, arguments[i], capture, trace);
    }
    program.check(grid);
    return forDriver;
  }

  /** Enqueues a launch, with the array that {@link #validate} returned for it. */
  public void enqueue(Grid grid, Object[] arguments, Object[] forDriver, TraceEmitter trace) {
    stream.prepareEnqueue();
    StreamTimeline timeline = stream.timeline();
    CommandQueue queue = timeline.nextCommand();
    for (Object argument : arguments) {
      BufferRange range = buffers.rangeOf(argument);
      if (range != null) {
        range.usedBy(timeline);
      }
    }
    if (trace.isOn()) {
      trace.launch(stream.id(), kernel.name(), accesses(arguments));
    }
    queue.launch(program, grid, Arrays.asList(forDriver), observer(trace));
  }

  /** A validated launch as a value, for a capture or a dump. */
  public StreamCommand toCommand(Grid grid, Object[] arguments, Object[] forDriver) {
    var launch = new Command.Launch(program, grid, List.of(forDriver));
    return new StreamCommand.DeviceCommand(kernel.name(), accesses(arguments), launch, kernel);
  }

  private Region regionOf(
      Kernel.Parameter parameter,
      @Nullable Object argument,
      BufferAllocation.@Nullable PendingGraph capture,
      TraceEmitter trace) {
    BufferRange range = buffers.rangeOf(argument);
    if (range == null || range.type() != parameter.type()) {
      throw mismatch(parameter, "a buffer of " + parameter.type(), argument);
    }
    AccessValidation.requireUsable(
        stream, capture, kernel.name(), range, parameter.role().writes(), trace);
    return range.region();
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
      BufferRange range = buffers.rangeOf(arguments[i]);
      if (range != null) {
        Kernel.Role role = kernel.parameters().get(i).role();
        ReadExtent reads = role == Kernel.Role.WRITE ? ReadExtent.NONE : ReadExtent.SOME;
        accesses.add(new BufferAccess(range, role.writes(), reads));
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
    if (Halves.isHalf(type)) {
      return halfBits(parameter, argument);
    }
    throw mismatch(parameter, "one " + type, argument);
  }

  private Short halfBits(Kernel.Parameter parameter, @Nullable Object argument) {
    return switch (argument) {
      case Float number -> Halves.fromFloat(parameter.type(), number);
      case Short bits -> bits;
      case null, default ->
          throw mismatch(parameter, "one " + parameter.type() + ", given as a float", argument);
    };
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
        argument == null || buffers.rangeOf(argument) != null
            ? String.valueOf(argument)
            : argument instanceof Number
                ? "the " + argument.getClass().getSimpleName() + " " + argument
                : "of type " + argument.getClass().getSimpleName();
    return new IllegalArgumentException(
        "argument `%s` of %s must be %s, but is %s"
            .formatted(parameter.name(), kernel, expected, actual));
  }
}
