package dev.weir.run.opencl;

import dev.weir.run.site.Sites;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns the records of one process into its trace. */
final class Translator implements AutoCloseable {
  /** Extensions that touch no memory and order nothing. What they make is reported at its use. */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "cl(Create|Retain|Release|Finalize|Import|Unload|SetProgram).*|(?!clEnqueue).*Alloc.*");

  private static final Pattern MAY_ORDER = Pattern.compile("clEnqueue.*|.*(Wait|Blocking).*");

  private final Calls calls = new Calls();
  private final Origins origins;
  private final @Nullable Shaking shaking;
  private final Output out;
  private final Order order;
  private final Turns turns;
  private final Queues queues;
  private final Events events;
  private final Memories memories;
  private final Commands commands;
  private final CommandBuffers commandBuffers;

  /**
   * Starts with no object known.
   *
   * @param gates opens a gate; null if the layer holds nothing back
   * @param shaking null unless the process is being shaken
   */
  Translator(
      Consumer<TraceEvent> listener,
      RunContext context,
      @Nullable LongConsumer gates,
      @Nullable Shaking shaking) {
    this.shaking = shaking;
    origins = new Origins(new Sites(context.binaries()));
    out = new Output(shaking == null ? listener : listener.andThen(shaking::hear));
    order = new Order(out);
    turns = new Turns(calls, out, gates, shaking);
    queues = new Queues(calls, out, order, turns, context.blockingWrites());
    events = new Events(calls, out, order, turns);
    memories = new Memories(calls, out);
    commands = new Commands(calls, out, order, queues, events, turns, context.observations());
    commandBuffers = new CommandBuffers(calls, out, queues, events, commands, turns);

    var kernels = new Kernels(calls, out, memories, context.directions());
    var transfers = new Transfers(memories, out);
    commands.add("NDRangeKernel", kernels::launch);
    commands.add("Task", kernels::launch);
    commands.add("NativeKernel", (call, _) -> kernels.launchNative(call));
    commands.add("SVMFree", new SvmFrees(memories));
    new Maps(memories, out).readers().forEach(commands::add);
    transfers.direct().forEach(commands::add);
    transfers.recordable().forEach(commands::add);
    transfers.recordable().forEach(commandBuffers::add);
    commandBuffers.add("NDRangeKernel", kernels::launch);
    calls.on("", call -> unknownExtension(call.in().text(), call.origin()));
  }

  void accept(RecordKind kind, Fields in) {
    switch (kind) {
      case CALL -> {
        String function = calls.call(in.word(), origins.read(in), in);
        if (shaking != null && function.endsWith("Callback")) {
          shaking.expectCallbacks();
        }
      }
      case MODULES -> origins.readModules(in);
      case PAUSE -> Objects.requireNonNull(shaking).pause(in.word(), events.table.find(in.word()));
      case RUNNING -> Objects.requireNonNull(shaking).seeRunning(in.word());
      default -> {
        if (shaking != null && (kind == RecordKind.CALLBACK || kind == RecordKind.CALLBACK_END)) {
          shaking.countCallback(kind == RecordKind.CALLBACK);
        }
        calls.follow(kind, in);
      }
    }
  }

  /** No record has come for a long while. */
  void stuck() {
    commands.submitHeldCalls();
  }

  /** Ends the trace, as complete if the process exited normally. */
  void finish(Ring.Ending ending) {
    commands.finish();
    order.finish();
    if (ending != Ring.Ending.NOT_ENDED && !out.isEmpty()) {
      boolean leaksCount = ending == Ring.Ending.EXITED;
      commandBuffers.endAtExit(leaksCount);
      events.table.endAtExit(leaksCount);
      memories.table.endAtExit(leaksCount);
      queues.table.endAtExit(leaksCount);
      memories.pointers.endAtExit(leaksCount);
      out.write(new TraceEvent.Exit(Origin.NONE));
    }
  }

  List<String> functions() {
    return calls.names();
  }

  @Override
  public void close() {
    origins.close();
  }

  private void unknownExtension(String name, Origin origin) {
    events.table.forgetEnded();
    memories.table.forgetEnded();
    queues.table.forgetEnded();
    memories.pointers.forgetFreed();
    if (HARMLESS.matcher(name).matches()) {
      return;
    }
    boolean orders = MAY_ORDER.matcher(name).matches();
    out.notModelled(
        name
            + " is an extension that Weir cannot model"
            + (orders ? "; all work before it is taken as complete" : ""),
        origin);
    if (orders) {
      out.assumeAllComplete(origin);
      turns.stopTaking();
    }
    if (name.contains("Command")) {
      commandBuffers.doubt();
    }
  }
}
