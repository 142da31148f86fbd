package dev.weir.runtime.dump;

import dev.weir.dump.Dump;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.writer.Dumper;
import dev.weir.dump.writer.PendingTensor;
import dev.weir.dump.writer.ProcessDump;
import dev.weir.dump.writer.TensorHeader;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.command.CommandInterceptor;
import dev.weir.runtime.command.CommandKind;
import dev.weir.runtime.command.CommandObserver;
import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.element.ScalarArguments;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.tensor.Layout;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Takes a device's dumps: those that the program requests, and with kernel dumps on, each kernel's
 * inputs and outputs. It adds to each tensor where it came from. Guarded by the device's lock,
 * except where a method says otherwise.
 */
public final class DeviceDumper implements CommandInterceptor {
  /** A buffer that a command uses, with the name for its dumps. */
  private record BufferArgument(String label, BufferRange range, boolean read, boolean written) {}

  private final ProvenanceTracker provenance = new ProvenanceTracker();
  private final String device;
  private final int index;
  private final StagingBuffers staging;
  private volatile Dumper dumper = ProcessDump.get();

  /** It starts with the process's dump. */
  public DeviceDumper(String device, int index, Context context) {
    this.device = device;
    this.index = index;
    staging = new StagingBuffers(context);
    dumper.noteDevice(device);
  }

  /** Where the dumps go. Any thread may ask, without the lock. */
  public Dump dump() {
    return dumper;
  }

  /** Whether the current step is dumped. Any thread may ask, without the lock. */
  public boolean isActive() {
    return dumper.isDumping();
  }

  /** The header for this device's shard of a tensor. Any thread may ask, without the lock. */
  public TensorHeader asShard(TensorHeader header, Layout layout) {
    return dumper.withLayout(header, layout, index);
  }

  public void redirect(Dump other) {
    dumper = (Dumper) other;
    dumper.noteDevice(device);
    provenance.clear();
  }

  /**
   * The host, or a copy between devices, is writing a buffer. So no command that was seen here is
   * the producer of its contents any more.
   */
  public void hostWrites(BufferAllocation allocation) {
    provenance.forget(allocation);
  }

  /** A requested dump is traced as a read, so that a dump of racing data is a finding. */
  @Override
  public void interceptDump(DumpRequest request, CommandDestination destination) {
    destination.prepareEnqueue();
    PendingTensor tensor = dumper.begin(request.header());
    if (tensor != null) {
      provenance.enterStep(tensor.asInput().step());
      destination.dumpTrace().launch(destination.position().stream(), "dump", request.accesses());
      enqueueCopy(tensor, request.parts(), destination, destination.callStack());
    }
  }

  /**
   * Enqueues a command, and notes what it reads and writes. The dumps around it are not traced,
   * since the command makes the same accesses on the same stream.
   */
  @Override
  public void intercept(StreamCommand command, CommandDestination destination, Runnable enqueue) {
    destination.prepareEnqueue();
    List<String> callStack = destination.callStack();
    int step = dumper.step();
    provenance.enterStep(step);
    List<BufferArgument> arguments = buffersOf(command);
    boolean dumpsArguments =
        (command.kind() == CommandKind.KERNEL || command.kind() == CommandKind.LIBRARY_CALL)
            && dumper.dumpsKernels();
    for (BufferArgument argument : arguments) {
      if (dumpsArguments && argument.read && !provenance.isDumpedIn(step, argument.range)) {
        dumpWhole(argument.label + ":input", argument.range, destination, callStack);
      }
    }
    enqueue.run();
    provenance.addCommand(
        command.name(),
        callStack,
        destination.dumpTrace().lastLaunchLine(),
        describeScalars(command, arguments),
        arguments.stream().filter(BufferArgument::read).map(BufferArgument::range).toList(),
        arguments.stream().filter(BufferArgument::written).map(BufferArgument::range).toList());
    for (BufferAccess access : command.accesses()) {
      if (access.writes() && access.rows() != null) {
        // Provenance knows only whole ranges, and this command did not produce the gaps.
        provenance.forget(access.allocation());
      }
    }
    for (BufferArgument argument : arguments) {
      if (dumpsArguments && argument.written) {
        dumpWhole(argument.label, argument.range, destination, callStack);
      }
    }
  }

  /** Call this when all the device's work is done. */
  public void close() {
    staging.close();
  }

  private void dumpWhole(
      String name, BufferRange range, CommandDestination destination, List<String> callStack) {
    PendingTensor tensor =
        dumper.begin(new TensorHeader(name, range.type(), List.of(range.length())));
    if (tensor != null) {
      enqueueCopy(tensor, List.of(range), destination, callStack);
    }
  }

  private void enqueueCopy(
      PendingTensor tensor,
      List<BufferRange> parts,
      CommandDestination destination,
      List<String> callStack) {
    BufferRange values = parts.getLast();
    StreamTimeline timeline = destination.timeline();
    TraceEmitter untraced = destination.dumpTrace().off();
    try {
      CommandQueue queue = timeline.nextCommand();
      StreamPosition position = destination.position();
      tensor.setProvenance(
          new Provenance(
              callStack,
              values.allocation().id(),
              values.byteOffset(),
              position.stream(),
              untraced.lastLaunchLine(),
              provenance.producerOf(values)));
      parts.forEach(part -> part.usedBy(timeline));
      provenance.addDump(values, tensor.asInput());
      staging.enqueueCopy(
          parts.stream().map(BufferRange::region).toList(),
          tensor,
          queue,
          timeline.isInOrder(),
          new CommandObserver(position, CommandKind.DUMP, tensor.asInput().name(), untraced));
    } catch (RuntimeException failure) {
      tensor.abandon("the driver refused to copy it (" + failure.getMessage() + ")");
      throw failure;
    }
  }

  /** Host code that declares a write may also read the buffer. */
  private static List<BufferArgument> buffersOf(StreamCommand command) {
    Kernel kernel =
        command instanceof StreamCommand.DeviceCommand onDevice ? onDevice.kernel() : null;
    List<Kernel.Parameter> parameters =
        kernel == null
            ? List.of()
            : kernel.parameters().stream()
                .filter(each -> each.role() != Kernel.Role.SCALAR)
                .toList();
    var arguments = new ArrayList<BufferArgument>();
    for (BufferAccess access : command.accesses()) {
      int at = arguments.size();
      boolean read =
          kernel != null
              ? parameters.get(at).role() != Kernel.Role.WRITE
              : !access.writes() || !(command instanceof StreamCommand.DeviceCommand);
      String label = command.name() + "." + (kernel == null ? at : parameters.get(at).name());
      arguments.add(new BufferArgument(label, access.range(), read, access.writes()));
    }
    return arguments;
  }

  /**
   * A kernel's scalar arguments, and the offset of each slice that it reads, which the dump of that
   * input may not show. It is null for any other command.
   */
  private static @Nullable String describeScalars(
      StreamCommand command, List<BufferArgument> arguments) {
    if (!(command
            instanceof StreamCommand.DeviceCommand(_, _, Command.Launch launch, Kernel kernel))
        || kernel == null) {
      return null;
    }
    var text = new StringJoiner(", ");
    for (int i = 0; i < launch.arguments().size(); i++) {
      if (launch.arguments().get(i) instanceof Number number) {
        Kernel.Parameter parameter = kernel.parameters().get(i);
        text.add(parameter.name() + "=" + ScalarArguments.valueOf(parameter.type(), number));
      }
    }
    for (BufferArgument argument : arguments) {
      if (argument.read && argument.range.byteOffset() > 0) {
        text.add(argument.label + " from byte " + argument.range.byteOffset());
      }
    }
    return text.length() == 0 ? "none" : text.toString();
  }
}
