package dev.weir.intercept.opencl;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.HookDiagnostics;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.RecordedProcess;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.loader.LayerInstaller;
import dev.weir.intercept.recording.NativeApi;
import dev.weir.intercept.recording.NativeRecorder;
import dev.weir.intercept.shake.SchedulerFeed;
import dev.weir.results.check.CheckedTrace;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.Scheduler;
import dev.weir.trace.producer.TraceProducer;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The OpenCL layer in one run. */
final class OpenClAttachment implements Attachment {
  private static final NativeApi API =
      new NativeApi("the OpenCL layer", TraceProducer.OPENCL.source(), "WEIR_OPENCL_");

  private final LayerInstaller installer;
  private final TranslationContext context;
  private final NativeRecorder recorder;
  private final List<UntracedProcess> untraced = new ArrayList<>();

  OpenClAttachment(
      HookFiles files,
      OpenClHook.LayerOptions options,
      ArgumentAccessAnalysis analysis,
      @Nullable SchedulePlan plan) {
    installer = new LayerInstaller(files);
    context = new TranslationContext(analysis, options.blockingWrites());
    recorder =
        new NativeRecorder(
            API,
            options.callStacks(),
            options.kernelCheck(),
            plan != null,
            (pid, listener, gates) ->
                new OpenClTranslator(
                    context,
                    listener,
                    gates,
                    plan == null || gates == null
                        ? null
                        : new SchedulerFeed(new Scheduler(plan, pid), gates)));
  }

  @Override
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    if (installer.whyAbsent().isPresent()) {
      return;
    }
    installer.install(environment, socket);
    // From its cache PyOpenCL would load binaries, whose kernels cannot be analysed.
    environment.putIfAbsent("PYOPENCL_NO_CACHE", "1");
    recorder.configure(environment);
  }

  @Override
  public Optional<RecordedProcess> accept(byte[] firstLine, SocketChannel channel) {
    return recorder.accept(firstLine, channel);
  }

  @Override
  public Optional<String> whyNothingWasSeen(List<CheckedTrace> traces) {
    return installer
        .whyAbsent()
        .map(why -> "Weir's layer for those is not built: " + why)
        .or(installer::loaderProblem)
        .map(why -> "if this is an OpenCL program, " + why)
        .or(this::firstUntraced);
  }

  @Override
  public HookDiagnostics diagnose(List<CheckedTrace> traces, boolean succeeded) {
    var diagnostics = new OpenClRunDiagnostics(traces);
    List<String> warnings;
    try {
      warnings = diagnostics.warnings(untraced());
    } catch (IOException failure) {
      warnings =
          List.of("whether every process that used OpenCL was traced is not known: " + failure);
    }
    var notes = new ArrayList<String>();
    if (traces.stream().anyMatch(trace -> trace.producer() == TraceProducer.OPENCL)) {
      installer.replacementNote().ifPresent(notes::add);
    }
    notes.addAll(diagnostics.hostNotes(context.observations()));
    notes.addAll(diagnostics.kernelNotes(context.analysis()));
    if (!succeeded && !recorder.isGated() && diagnostics.hasIncompleteTrace()) {
      notes.add("--kernel-check would name the kernel that was running, if one was");
    }
    return new HookDiagnostics(warnings, notes);
  }

  /** The processes that have reported so far that their calls are not recorded. */
  private List<UntracedProcess> untraced() throws IOException {
    untraced.addAll(UntracedProcess.from(recorder.collectNotices()));
    return untraced;
  }

  private Optional<String> firstUntraced() {
    try {
      return untraced().stream()
          .findFirst()
          .map(first -> "process " + first.pid() + " used OpenCL, and could not be traced");
    } catch (IOException _) {
      // The same failure becomes a warning in `diagnose`.
      return Optional.empty();
    }
  }
}
