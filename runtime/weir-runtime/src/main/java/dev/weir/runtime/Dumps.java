package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.writer.Dumper;
import dev.weir.dump.writer.PendingTensor;
import dev.weir.dump.writer.ProcessDump;
import dev.weir.dump.writer.TensorHeader;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.tensor.Layout;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Decides what a device dumps, and says where each tensor came from. Guarded by the gate. */
final class Dumps {
  /** A call of {@link Stream#dump}; a table has its keys and then its rows. */
  record Request(TensorHeader heading, List<Buffer> parts) {
    List<Use> uses() {
      return parts.stream().map(Buffer::reading).toList();
    }
  }

  /**
   * The stream that a dump is put on, which is ready to be given commands.
   *
   * @param place where the command that was just given lies
   */
  record Outlet(StreamTimeline progress, Supplier<Witness.Place> place) {}

  /** A buffer that a command is given, and what its dumps are called. */
  private record Argument(String label, Buffer buffer, boolean read, boolean written) {}

  final Lineage lineage = new Lineage();

  private final Core core;
  private final int index;
  private final Stagings stagings;
  private volatile Dumper dumper = ProcessDump.get();

  Dumps(Core core, int index) {
    this.core = core;
    this.index = index;
    stagings = new Stagings(core.context);
    dumper.noteDevice(core.name);
  }

  /** Any thread may ask. */
  Dumper dumper() {
    return dumper;
  }

  /** Any thread may ask. */
  TensorHeader laidOut(TensorHeader heading, Layout layout) {
    return dumper.laidOut(heading, layout, index);
  }

  void redirect(Dumper other) {
    dumper = other;
    other.noteDevice(core.name);
    lineage.clear();
  }

  /** Any thread may ask. */
  boolean isActive() {
    return dumper.isDumping();
  }

  /** With an origin, it is traced as a read, so that a dump of racing data is a finding. */
  void dump(Request request, Outlet outlet, List<String> site, @Nullable Origin origin) {
    PendingTensor arrival = dumper.begin(request.heading);
    if (arrival != null) {
      lineage.enter(arrival.asInput().step());
      if (origin != null) {
        core.recorder.launch(outlet.place.get().stream(), "dump", request.uses(), null, origin);
      }
      send(arrival, request.parts, outlet, site);
    }
  }

  /**
   * Gives a command by way of {@code give}, and notes what it touches. Dumps that the program did
   * not ask for are not traced: the command's own accesses, on the same stream, stand for them.
   */
  void around(Job job, Outlet outlet, List<String> site, Runnable give) {
    int step = dumper.step();
    lineage.enter(step);
    List<Argument> arguments = argumentsOf(job);
    boolean computes =
        job instanceof Job.LibraryCall || (job instanceof Job.OnDevice on && on.kernel() != null);
    boolean all = computes && dumper.takesKernels();
    var reads = new ArrayList<Buffer>();
    for (Argument argument : arguments) {
      if (argument.read) {
        if (all && !lineage.isDumpedIn(step, argument.buffer)) {
          dumpWhole(argument.label + ":input", argument.buffer, outlet, site);
        }
        reads.add(argument.buffer);
      }
    }
    give.run();
    List<Buffer> writes =
        arguments.stream().filter(Argument::written).map(Argument::buffer).toList();
    lineage.note(
        job.name(),
        site,
        core.recorder.lastLaunchLine,
        plainArgumentsOf(job, arguments),
        reads,
        writes);
    for (Argument argument : arguments) {
      if (all && argument.written) {
        dumpWhole(argument.label, argument.buffer, outlet, site);
      }
    }
  }

  /** The frames of a call, which are looked up if nobody listens. */
  static List<String> siteOf(@Nullable Origin origin) {
    return origin == null ? CallSites.capture() : origin.site();
  }

  /** Call once all the device's work is done. */
  void close() {
    stagings.close();
  }

  private void dumpWhole(String name, Buffer buffer, Outlet outlet, List<String> site) {
    PendingTensor arrival =
        dumper.begin(new TensorHeader(name, buffer.type(), List.of(buffer.length())));
    if (arrival != null) {
      send(arrival, List.of(buffer), outlet, site);
    }
  }

  private void send(PendingTensor arrival, List<Buffer> parts, Outlet outlet, List<String> site) {
    Buffer values = parts.getLast();
    try {
      CommandQueue queue = outlet.progress.nextCommand();
      Witness.Place place = outlet.place.get();
      arrival.describe(
          new Provenance(
              site,
              values.name(),
              values.byteOffset(),
              place.stream(),
              core.recorder.lastLaunchLine,
              lineage.producerOf(values)));
      parts.forEach(part -> part.allocation.usedBy(outlet.progress));
      lineage.dumped(values, arrival.asInput());
      stagings.send(
          parts.stream().map(Buffer::region).toList(),
          arrival,
          queue,
          outlet.progress.isInOrder(),
          Witness.of(place, "dump", arrival.asInput().name(), null));
    } catch (RuntimeException failure) {
      arrival.lose("the driver refused to copy it (" + failure.getMessage() + ")");
      throw failure;
    }
  }

  /** Host code that writes a buffer may read it too. */
  private static List<Argument> argumentsOf(Job job) {
    Kernel kernel = job instanceof Job.OnDevice onDevice ? onDevice.kernel() : null;
    List<Kernel.Parameter> buffers =
        kernel == null
            ? List.of()
            : kernel.parameters().stream()
                .filter(each -> each.role() != Kernel.Role.SCALAR)
                .toList();
    var arguments = new ArrayList<Argument>();
    for (Use use : job.uses()) {
      int at = arguments.size();
      boolean read =
          kernel != null
              ? buffers.get(at).role() != Kernel.Role.WRITE
              : !use.writes() || !(job instanceof Job.OnDevice);
      String label = job.name() + "." + (kernel == null ? at : buffers.get(at).name());
      arguments.add(new Argument(label, use.buffer(), read, use.writes()));
    }
    return arguments;
  }

  /**
   * A kernel's numbers, and where each slice that it reads starts, which its input's dump may not
   * show.
   */
  private static @Nullable String plainArgumentsOf(Job job, List<Argument> arguments) {
    if (!(job instanceof Job.OnDevice(_, _, Command.Launch launch, Kernel kernel))
        || kernel == null) {
      return null;
    }
    var text = new StringJoiner(", ");
    for (int i = 0; i < launch.arguments().size(); i++) {
      if (launch.arguments().get(i) instanceof Number number) {
        text.add(kernel.parameters().get(i).name() + "=" + number);
      }
    }
    for (Argument argument : arguments) {
      if (argument.read && argument.buffer.byteOffset() > 0) {
        text.add(argument.label + " from byte " + argument.buffer.byteOffset());
      }
    }
    return text.length() == 0 ? "none" : text.toString();
  }
}
