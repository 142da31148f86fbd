package dev.weir.intercept.opencl;

import dev.weir.intercept.symbol.Symbolizer;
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

  private final CallDispatcher calls = new CallDispatcher();
  private final CallSiteCache origins;
  private final @Nullable SchedulerFeed shaking;
  private final TraceBuilder out;
  private final CausalEmitter order;
  private final CommandSerializer turns;
  private final QueueCalls queues;
  private final EventCalls events;
  private final MemoryCalls memories;
  private final EnqueueCalls commands;
  private final CommandBufferCalls commandBuffers;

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
      @Nullable SchedulerFeed shaking) {
    this.shaking = shaking;
    origins = new CallSiteCache(new Symbolizer(context.binaries()));
    out = new TraceBuilder(shaking == null ? listener : listener.andThen(shaking::hear));
    order = new CausalEmitter(out);
    turns = new CommandSerializer(calls, out, gates, shaking);
    queues = new QueueCalls(calls, out, order, turns, context.blockingWrites());
    events = new EventCalls(calls, out, order, turns);
    memories = new MemoryCalls(calls, out);
    commands = new EnqueueCalls(calls, out, order, queues, events, turns, context.observations());
    commandBuffers = new CommandBufferCalls(calls, out, queues, events, commands, turns);

    var kernels = new KernelCalls(calls, out, memories, context.directions());
    var transfers = new TransferCalls(memories, out);
    commands.add("NDRangeKernel", kernels::launch);
    commands.add("Task", kernels::launch);
    commands.add("NativeKernel", (call, _) -> kernels.launchNative(call));
    commands.add("SVMFree", new SvmFrees(memories));
    new MapCalls(memories, out).readers().forEach(commands::add);
    transfers.direct().forEach(commands::add);
    transfers.recordable().forEach(commands::add);
    transfers.recordable().forEach(commandBuffers::add);
    commandBuffers.add("NDRangeKernel", kernels::launch);
    calls.on("", call -> unknownExtension(call.in().text(), call.origin()));
  }

  void accept(RecordKind kind, RecordReader in) {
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
  void finish(RingReader.Ending ending) {
    commands.finish();
    order.finish();
    if (ending != RingReader.Ending.NOT_ENDED && !out.isEmpty()) {
      boolean leaksCount = ending == RingReader.Ending.EXITED;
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
