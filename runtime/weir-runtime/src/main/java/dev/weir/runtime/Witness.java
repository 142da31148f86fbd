package dev.weir.runtime;

import dev.weir.runtime.element.BoundedView;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.timeline.StickyFailure;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Traces a command's run, words its failure, and makes that stick to its logical stream. */
final class Witness implements Observer {
  /**
   * Where a command lies.
   *
   * @param stream its stream in the trace
   * @param fate whose failure it is; for a graph's branch, that of the stream that replays it
   * @param stretch its place in that fate
   * @param inOrder the stream, if all its earlier ticks happen before the command in the trace;
   *     they do not on an unordered stream or on a graph's side branch
   */
  record Place(
      Recorder recorder, String stream, StickyFailure fate, long stretch, @Nullable StreamTimeline inOrder) {
    Place on(String branch) {
      return new Place(recorder, branch, fate, stretch, null);
    }
  }

  final Place place;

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
  Witness(Place place, String sort, String name, @Nullable Origin traced, Supplier<String> where) {
    this.place = place;
    this.sort = sort;
    this.name = name;
    this.traced = traced;
    this.where = where;
  }

  static Witness of(Place place, String sort, String name, @Nullable Origin traced) {
    return new Witness(
        place, sort, name, traced, () -> traced == null ? "" : launchedAt(traced.site()));
  }

  static String launchedAt(List<String> site) {
    return site.isEmpty() ? "" : ", launched at " + site.getFirst() + ",";
  }

  @Override
  public boolean starting() {
    if (place.fate.skips(place.stretch)) {
      return false;
    }
    if (traced != null && isKernel()) {
      place.recorder.emit(
          new TraceEvent.KernelStart(name, place.stream, Recorder.now(traced.site())));
    }
    return true;
  }

  @Override
  public void finished() {
    if (traced != null && isKernel()) {
      place.recorder.emit(new TraceEvent.KernelFinish(name, place.stream, Recorder.now(List.of())));
    }
  }

  @Override
  public void failed(Throwable cause) {
    String message = report("failed on", cause);
    place.fate.fail(place.stretch, new DeviceException(message, cause));
  }

  @Override
  public void noticed(Throwable oddity) {
    String message = report("ran on", oddity);
    if (traced == null) {
      System.getLogger("dev.weir.runtime").log(System.Logger.Level.WARNING, message);
    }
  }

  private String report(String verb, Throwable cause) {
    BoundedView.Violation violation = cause instanceof BoundedView.Violation seen ? seen : null;
    String message =
        "%s `%s`%s %s stream %s: %s"
            .formatted(
                sort,
                name,
                where.get(),
                verb,
                place.stream,
                violation == null ? describe(cause) : cause.getMessage());
    if (traced != null) {
      place.recorder.emit(
          new TraceEvent.Report(
              violation == null ? Fault.KERNEL_FAULT : violation.fault(),
              Severity.ERROR,
              message,
              violation == null ? null : violation.buffer(),
              Recorder.now(traced.site())));
    }
    return message;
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
