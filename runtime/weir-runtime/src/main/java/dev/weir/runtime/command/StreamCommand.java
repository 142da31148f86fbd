package dev.weir.runtime.command;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.element.FillPattern;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One command, as a value. It can be enqueued now, or captured in a graph and enqueued at each
 * replay.
 */
public sealed interface StreamCommand {
  CommandKind kind();

  /** What findings and errors call it. */
  String name();

  List<BufferAccess> accesses();

  /**
   * Traces the command and then enqueues it. That order matters: the command may start, and trace
   * that it has, before the queue returns.
   */
  void enqueue(CommandQueue queue, CommandObserver observer);

  /** A kernel launch, or with no kernel, a copy or a fill. A driver's own graph can hold these. */
  record DeviceCommand(
      String name, List<BufferAccess> accesses, Command command, @Nullable Kernel kernel)
      implements StreamCommand {
    public static DeviceCommand forFill(BufferRange range, Number value) {
      var command = new Command.Fill(range.region(), FillPattern.of(range.type(), value));
      return new DeviceCommand("fill", List.of(range.write()), command, null);
    }

    @Override
    public CommandKind kind() {
      return kernel == null ? CommandKind.TRANSFER : CommandKind.KERNEL;
    }

    @Override
    public void enqueue(CommandQueue queue, CommandObserver observer) {
      observer.trace().launch(observer.position().stream(), name, accesses);
      command.enqueue(queue, observer);
    }
  }

  /** Host code that runs in the stream's order. */
  record HostCallback(String name, List<BufferAccess> accesses, Runnable action)
      implements StreamCommand {
    @Override
    public CommandKind kind() {
      return CommandKind.CALLBACK;
    }

    @Override
    public void enqueue(CommandQueue queue, CommandObserver observer) {
      var run = new CallbackRun(name, accesses, action, observer.position(), observer.trace());
      run.traceEnqueue();
      queue.callback(run, observer);
    }
  }

  /** Host code that runs in the stream's order, and tells the host nothing. */
  record SilentCallback(String name, List<BufferAccess> accesses, Runnable action)
      implements StreamCommand {
    @Override
    public CommandKind kind() {
      return CommandKind.CALLBACK;
    }

    @Override
    public void enqueue(CommandQueue queue, CommandObserver observer) {
      observer.trace().launch(observer.position().stream(), name, accesses);
      var scope = new CommandScope("callback `" + name + "`", accesses, _ -> {});
      queue.callback(() -> scope.run(action), observer);
    }
  }

  /** A call into a native library, which receives the queue's native handle. */
  record LibraryCall(String name, List<BufferAccess> accesses, Consumer<MemorySegment> library)
      implements StreamCommand {
    @Override
    public CommandKind kind() {
      return CommandKind.LIBRARY_CALL;
    }

    @Override
    public void enqueue(CommandQueue queue, CommandObserver observer) {
      observer.trace().launch(observer.position().stream(), name, accesses);
      var scope = new CommandScope("library call `" + name + "`", accesses, _ -> {});
      MemorySegment handle = queue.nativeHandle();
      queue.call(() -> scope.run(() -> library.accept(handle)), observer);
    }
  }
}
