package dev.weir.runtime;

import dev.weir.runtime.memory.BoundedView;
import dev.weir.runtime.spi.Observer;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Traces a command's run, and words its failure. */
final class Witness implements Observer {
  private final Lane lane;
  private final String sort;
  private final String name;
  private final @Nullable Origin traced;
  private final Supplier<String> where;

  /**
   * Watches one command.
   *
   * @param traced the origin of its launch, if that was traced
   * @param where a clause that says where it was launched, or nothing
   */
  Witness(Lane lane, String sort, String name, @Nullable Origin traced, Supplier<String> where) {
    this.lane = lane;
    this.sort = sort;
    this.name = name;
    this.traced = traced;
    this.where = where;
  }

  static Witness of(Lane lane, String sort, String name, @Nullable Origin traced) {
    return new Witness(
        lane, sort, name, traced, () -> traced == null ? "" : launchedAt(traced.site()));
  }

  static String launchedAt(List<String> site) {
    return site.isEmpty() ? "" : ", launched at " + site.getFirst() + ",";
  }

  @Override
  public void started() {
    if (traced != null && isKernel()) {
      lane.core.recorder.emit(
          new TraceEvent.KernelStart(name, lane.id, Recorder.now(traced.site())));
    }
  }

  @Override
  public void finished() {
    if (traced != null && isKernel()) {
      lane.core.recorder.emit(new TraceEvent.KernelFinish(name, lane.id, Recorder.now(List.of())));
    }
  }

  @Override
  public DeviceException failed(Throwable cause) {
    BoundedView.Violation violation = cause instanceof BoundedView.Violation seen ? seen : null;
    String message =
        "%s `%s`%s failed on stream %s: %s"
            .formatted(
                sort,
                name,
                where.get(),
                lane.id,
                violation == null ? describe(cause) : cause.getMessage());
    if (traced != null) {
      lane.core.recorder.emit(
          new TraceEvent.Report(
              violation == null ? Fault.KERNEL_FAULT : violation.fault(),
              Severity.ERROR,
              message,
              violation == null ? null : violation.buffer(),
              Recorder.now(traced.site())));
    }
    return new DeviceException(message, cause);
  }

  private boolean isKernel() {
    return sort.equals("kernel");
  }

  /** The exception is the user's, and if describing it threw, its queue would never finish. */
  private static String describe(Throwable cause) {
    try {
      return cause.toString();
    } catch (Throwable _) {
      return cause.getClass().getName();
    }
  }
}
