package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.tensor.DataType;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Launches one kernel on one stream. Guarded by the gate.
 *
 * <p>A failure should name its launch's line, but finding that costs microseconds and garbage. With
 * a listener it is known anyway. With none it is found for the first {@link #SITED_LAUNCHES}
 * launches, and a later failure names the lines that those came from.
 */
final class Launcher {
  static final int SITED_LAUNCHES = 1_000;

  private final Lane lane;
  private final Kernel kernel;
  private final Program program;
  private final Set<String> earlySites = new CopyOnWriteArraySet<>();
  private final Supplier<String> earlyLines;
  private @Nullable Witness unsited;
  private int sitesLeft;

  Launcher(Lane lane, Kernel kernel) {
    this.lane = lane;
    this.kernel = kernel;
    program = lane.owner.load(kernel);
    sitesLeft = lane.core.context.attributesFailures() ? SITED_LAUNCHES : 0;
    Set<String> sites = earlySites;
    earlyLines =
        () ->
            sites.isEmpty()
                ? ""
                : ", whose first "
                    + SITED_LAUNCHES
                    + " launches were at "
                    + String.join(" and ", sites)
                    + " (`weir run` notes every launch's line),";
  }

  void launch(Grid grid, Object[] arguments, @Nullable Origin origin) {
    List<Kernel.Parameter> parameters = kernel.parameters();
    if (arguments.length != parameters.size()) {
      throw new IllegalArgumentException(
          "%s takes %s (%s), but was given %s"
              .formatted(
                  kernel,
                  parameters.size() == 1 ? "1 argument" : parameters.size() + " arguments",
                  parameters.stream().map(Kernel.Parameter::name).collect(Collectors.joining(", ")),
                  arguments.length));
    }

    Object[] bound = new Object[arguments.length];
    for (int i = 0; i < bound.length; i++) {
      bound[i] = bind(parameters.get(i), arguments[i], origin);
    }
    program.check(grid);
    Capture capture = lane.capturing();
    if (capture != null) {
      capture.add(lane, job(grid, arguments, bound));
    } else if (lane.core.dumps.isActive()) {
      lane.core.dumps.around(
          job(grid, arguments, bound),
          lane.outlet(),
          Dumps.siteOf(origin),
          () -> give(grid, arguments, bound, origin));
    } else {
      give(grid, arguments, bound, origin);
    }
  }

  private Job job(Grid grid, Object[] arguments, Object[] bound) {
    var command = new Command.Launch(program, grid, List.of(bound));
    return new Job.OnDevice(kernel.name(), uses(arguments), command, kernel);
  }

  private void give(Grid grid, Object[] arguments, Object[] bound, @Nullable Origin origin) {
    CommandQueue queue = lane.give();
    for (Object argument : arguments) {
      if (argument instanceof Buffer buffer) {
        buffer.allocation.usedBy(lane.progress);
      }
    }
    if (origin != null) {
      lane.core.recorder.launch(lane.id, kernel.name(), uses(arguments), null, origin);
    }
    queue.launch(program, grid, Arrays.asList(bound), observer(origin));
  }

  private Observer observer(@Nullable Origin origin) {
    if (origin != null) {
      return Witness.of(lane.place(), "kernel", kernel.name(), origin);
    }
    if (sitesLeft > 0) {
      sitesLeft--;
      String site = CallSites.callerLine();
      earlySites.add(site);
      return new Witness(
          lane.place(), "kernel", kernel.name(), null, () -> Witness.launchedAt(List.of(site)));
    }
    if (unsited == null || unsited.place.stretch() != lane.progress.batchStart()) {
      unsited = new Witness(lane.place(), "kernel", kernel.name(), null, earlyLines);
    }
    return unsited;
  }

  private Object bind(
      Kernel.Parameter parameter, @Nullable Object argument, @Nullable Origin origin) {
    DataType type = parameter.type();
    if (parameter.role() != Kernel.Role.SCALAR) {
      if (argument instanceof Buffer buffer && buffer.type() == type) {
        lane.admit(buffer, parameter.role().writes(), kernel.name(), origin);
        return buffer.region();
      }
      throw mismatch(parameter, "a buffer of " + type, argument);
    }
    // Widening that keeps the value is allowed, so that 3 can stand for 3L.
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

  private IllegalArgumentException mismatch(
      Kernel.Parameter parameter, String wanted, @Nullable Object argument) {
    String got =
        argument == null || argument instanceof Buffer
            ? String.valueOf(argument)
            : argument instanceof Number
                ? "the " + argument.getClass().getSimpleName() + " " + argument
                : "of type " + argument.getClass().getSimpleName();
    return new IllegalArgumentException(
        "argument `%s` of %s must be %s, but is %s"
            .formatted(parameter.name(), kernel, wanted, got));
  }

  private List<Use> uses(Object[] arguments) {
    var uses = new ArrayList<Use>(arguments.length);
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof Buffer buffer) {
        uses.add(new Use(buffer, kernel.parameters().get(i).role().writes()));
      }
    }
    return uses;
  }
}
