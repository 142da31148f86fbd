package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.calls.CallHandlers;
import dev.weir.intercept.opencl.command.CommandSerializer;
import dev.weir.intercept.recording.CallTranslator;
import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.shake.SchedulerFeed;
import dev.weir.intercept.symbol.Symbolizer;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.CallSiteCache;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Turns the records of one process's OpenCL calls into its trace. */
final class OpenClTranslator implements CallTranslator {
  private final CallDispatcher calls = new CallDispatcher();
  private final CallSiteCache callSites;
  private final CallHandlers handlers;
  private final @Nullable SchedulerFeed scheduler;

  OpenClTranslator(
      TranslationContext context,
      Consumer<TraceEvent> listener,
      @Nullable LongConsumer gates,
      @Nullable SchedulerFeed scheduler) {
    this.scheduler = scheduler;
    callSites = new CallSiteCache(new Symbolizer(context.modules(), new OpenClFrames()));
    var trace =
        new TraceBuilder(scheduler == null ? listener : listener.andThen(scheduler::onEvent));
    handlers =
        new CallHandlers(
            calls,
            trace,
            new CommandSerializer(calls, trace, gates, scheduler),
            context.analysis(),
            context.blockingWrites()::whyIncomplete,
            context.observations());
  }

  @Override
  public void accept(RecordKind kind, RecordReader in) {
    switch (kind) {
      case CALL -> {
        String function = calls.dispatchCall(in.word(), callSites.read(in), in);
        if (scheduler != null && function.endsWith("Callback")) {
          scheduler.expectCallbacks();
        }
      }
      case MODULES -> callSites.readModules(in);
      case JAVA_METHOD -> callSites.readJavaMethod(in);
      case BINDING_RELEASE -> handlers.onBindingRelease(in.word());
      case HOST_FREE -> handlers.onHostFree(in.word(), in.word());
      case PAUSE ->
          Objects.requireNonNull(scheduler).onPause(in.word(), handlers.eventId(in.word()));
      case RUNNING -> Objects.requireNonNull(scheduler).onRunning(in.word());
      case CALLBACK, CALLBACK_END -> {
        if (scheduler != null) {
          scheduler.onCallback(kind == RecordKind.CALLBACK);
        }
        calls.dispatchReturnOrCallback(kind, in);
      }
      case RETURN, UNBLOCKED, FINISHED -> calls.dispatchReturnOrCallback(kind, in);
    }
  }

  @Override
  public void tick() {
    if (scheduler != null) {
      scheduler.tick();
    }
  }

  @Override
  public void onStall() {
    handlers.submitGatedCalls();
  }

  @Override
  public void finish(ExitState exit) {
    handlers.finish(exit);
  }

  @Override
  public void close() {
    callSites.close();
  }

  /** The functions that it has a handler for. */
  List<String> functions() {
    return calls.names();
  }
}
