package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CausalEmitter;
import dev.weir.intercept.opencl.command.CommandSerializer;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Registers a handler for every function that the layer records, and holds the objects' tables. */
public final class CallHandlers {
  /**
   * Extensions that access no memory and order nothing. What they create is reported at its use.
   */
  private static final Pattern HARMLESS =
      Pattern.compile(
          "cl(Create|Retain|Release|Finalize|Import|Unload|SetProgram).*|(?!clEnqueue).*Alloc.*");

  private static final Pattern MAY_ORDER = Pattern.compile("clEnqueue.*|.*(Wait|Blocking).*");

  /** The name under which the layer records every extension function that it does not know. */
  private static final String UNKNOWN_FUNCTION = "";

  private final TraceBuilder trace;
  private final CausalEmitter emitter;
  private final CommandSerializer serializer;
  private final QueueCalls queues;
  private final EventCalls events;
  private final MemoryCalls memory;
  private final EnqueueCalls enqueues;
  private final CommandBufferCalls commandBuffers;

  /**
   * Starts with no object known.
   *
   * @param whyWritesAreIncomplete takes a platform's version, and returns why a blocking write may
   *     outlast its call there, or an empty string if it cannot
   */
  public CallHandlers(
      CallDispatcher calls,
      TraceBuilder trace,
      CommandSerializer serializer,
      ArgumentAccessAnalysis analysis,
      UnaryOperator<String> whyWritesAreIncomplete,
      TransferObservations observations) {
    this.trace = trace;
    this.serializer = serializer;
    emitter = new CausalEmitter(trace);
    queues = new QueueCalls(calls, trace, emitter, serializer, whyWritesAreIncomplete);
    events = new EventCalls(calls, trace, emitter, serializer);
    memory = new MemoryCalls(calls, trace);
    enqueues = new EnqueueCalls(calls, trace, emitter, queues, events, serializer, observations);
    commandBuffers = new CommandBufferCalls(calls, trace, queues, events, enqueues, serializer);

    var kernels = new KernelCalls(calls, trace, memory, analysis);
    var transfers = new TransferCalls(memory, trace);
    enqueues.register("NDRangeKernel", kernels::decodeLaunch);
    enqueues.register("Task", kernels::decodeLaunch);
    enqueues.register("NativeKernel", (call, _) -> kernels.decodeNativeLaunch(call));
    enqueues.register("SVMFree", new SvmFreeDecoder(memory));
    new MapCalls(memory, trace).decoders().forEach(enqueues::register);
    transfers.enqueueOnly().forEach(enqueues::register);
    transfers.recordable().forEach(enqueues::register);
    transfers.recordable().forEach(commandBuffers::register);
    commandBuffers.register("NDRangeKernel", kernels::decodeLaunch);
    calls.on(UNKNOWN_FUNCTION, call -> onUnknownExtension(call.in().text(), call.origin()));
  }

  /** The trace's id for an event's handle, if that is known. */
  public @Nullable String eventId(long handle) {
    EventObject event = events.table.find(handle);
    return event == null ? null : event.id();
  }

  /** A binding's clean-up thread has released an event. */
  public void onBindingRelease(long handle) {
    EventObject event = events.table.find(handle);
    if (event != null) {
      event.releaseBindingReference();
    }
  }

  /** Host memory has been freed, so a later access to its addresses is to another allocation. */
  public void onHostFree(long address, long bytes) {
    memory.pointers.onHostFree(address, bytes);
  }

  /** The driver may be waiting, inside a call, for that call's own gated command. */
  public void submitGatedCalls() {
    enqueues.submitGatedCalls();
  }

  /** Ends the trace, with an exit event if the process exited. */
  public void finish(ExitState exit) {
    enqueues.submitAllCalls();
    emitter.finish();
    if (exit != ExitState.NOT_EXITED && !trace.isEmpty()) {
      boolean reportsLeaks = exit == ExitState.EXITED;
      commandBuffers.destroyAtExit(reportsLeaks);
      events.table.destroyAtExit(reportsLeaks);
      memory.table.destroyAtExit(reportsLeaks);
      queues.table.destroyAtExit(reportsLeaks);
      memory.pointers.freeAtExit(reportsLeaks);
      trace.emit(new TraceEvent.Exit(Origin.NONE));
    }
  }

  private void onUnknownExtension(String name, Origin origin) {
    events.table.forgetDestroyed();
    memory.table.forgetDestroyed();
    queues.table.forgetDestroyed();
    memory.pointers.forgetFreed();
    if (HARMLESS.matcher(name).matches()) {
      return;
    }
    boolean orders = MAY_ORDER.matcher(name).matches();
    trace.notModelled(
        name
            + " is an extension that Weir cannot model"
            + (orders ? "; all work before it is taken as complete" : ""),
        origin);
    if (orders) {
      trace.assumeAllComplete(origin);
      serializer.stopSerializing();
    }
    if (name.contains("Command")) {
      commandBuffers.treatAccessesAsGuesses();
    }
  }
}
