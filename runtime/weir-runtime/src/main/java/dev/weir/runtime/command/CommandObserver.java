package dev.weir.runtime.command;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.element.BoundedView;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.Fault;
import java.util.List;
import java.util.function.Supplier;

/**
 * Receives the driver's reports about one command. It traces a kernel's start and finish, formats a
 * failure, and makes that failure stick to the logical stream. Any thread may call it.
 */
public final class CommandObserver implements Observer {
  private final StreamPosition position;
  private final CommandKind kind;
  private final String name;
  private final TraceEmitter trace;
  private final Supplier<String> location;

  /**
   * An observer that describes the command's call site in its own way.
   *
   * @param location supplies the words that follow the command's name in a message
   */
  public CommandObserver(
      StreamPosition position,
      CommandKind kind,
      String name,
      TraceEmitter trace,
      Supplier<String> location) {
    this.position = position;
    this.kind = kind;
    this.name = name;
    this.trace = trace;
    this.location = location;
  }

  /** An observer that names the command's call site if the call is traced. */
  public CommandObserver(
      StreamPosition position, CommandKind kind, String name, TraceEmitter trace) {
    this(position, kind, name, trace, () -> launchedAt(trace.callStack()));
  }

  static String launchedAt(List<String> callStack) {
    return callStack.isEmpty() ? "" : ", launched at " + callStack.getFirst() + ",";
  }

  StreamPosition position() {
    return position;
  }

  /** The emitter of the call that enqueued the command. */
  public TraceEmitter trace() {
    return trace;
  }

  @Override
  public boolean starting() {
    if (position.failure().skips(position.batchStart())) {
      return false;
    }
    if (kind == CommandKind.KERNEL) {
      trace.kernelStart(name, position.stream());
    }
    return true;
  }

  @Override
  public void finished() {
    if (kind == CommandKind.KERNEL) {
      trace.kernelFinish(name, position.stream());
    }
  }

  @Override
  public void failed(Throwable cause) {
    String message = report("failed on", cause);
    position.failure().fail(position.batchStart(), new DeviceException(message, cause));
  }

  @Override
  public void noticed(Throwable problem) {
    String message = report("ran on", problem);
    if (!trace.isOn()) {
      System.getLogger("dev.weir.runtime").log(System.Logger.Level.WARNING, message);
    }
  }

  private String report(String verb, Throwable cause) {
    BoundedView.Violation violation = cause instanceof BoundedView.Violation seen ? seen : null;
    String message =
        "%s `%s`%s %s stream %s: %s"
            .formatted(
                kind,
                name,
                location.get(),
                verb,
                position.stream(),
                violation == null ? describe(cause) : cause.getMessage());
    if (violation == null) {
      trace.report(Fault.KERNEL_FAULT, message, null);
    } else {
      trace.report(violation.fault(), message, violation.buffer());
    }
    return message;
  }

  /**
   * The exception is the user's. If its {@code toString} threw here, the queue would never finish.
   */
  private static String describe(Throwable cause) {
    try {
      return cause.toString();
    } catch (Throwable _) {
      return cause.getClass().getName();
    }
  }
}
