package dev.weir.intercept.opencl;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.intercept.Attachment;
import dev.weir.intercept.HookDiagnostics;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.RecordedProcess;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.loader.LayerInstaller;
import dev.weir.results.check.CheckedTrace;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.process.ProcessTrace;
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
  final LayerInstaller installer;
  final RunContext context;
  final boolean gated;
  private final boolean callStacks;
  private final @Nullable SchedulePlan plan;
  private final List<Untraced> untraced = new ArrayList<>();
  private @Nullable Notices notices;

  OpenClAttachment(
      HookFiles files,
      OpenClHook.Options options,
      ArgumentAccessAnalysis analysis,
      @Nullable SchedulePlan plan) {
    installer = new LayerInstaller(files);
    context = new RunContext(analysis, options.blockingWrites());
    callStacks = options.callStacks();
    gated = options.kernelCheck() || plan != null;
    this.plan = plan;
  }

  @Override
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    if (installer.whyAbsent().isPresent()) {
      return;
    }
    installer.install(environment, socket);
    // From its cache PyOpenCL would load binaries, whose kernels cannot be analysed.
    environment.putIfAbsent("PYOPENCL_NO_CACHE", "1");
    environment.compute("WEIR_OPENCL_NO_SITES", (_, _) -> callStacks ? null : "1");
    environment.compute("WEIR_OPENCL_HOLD", (_, _) -> plan != null ? "shake" : gated ? "1" : null);
    environment.put(
        "WEIR_OPENCL_RANK_VARIABLES", String.join(" ", LauncherEnvironment.variables()));
    String run = environment.get(ProcessTrace.RUN_VARIABLE);
    if (run != null) {
      notices = notices == null ? Notices.in(Path.of(run)) : notices;
      environment.put("WEIR_OPENCL_NOTICES", notices.folder().resolve(notices.prefix()).toString());
    }
  }

  @Override
  public Optional<RecordedProcess> accept(byte[] firstLine, SocketChannel channel) {
    return Optional.ofNullable(Greeting.parse(firstLine))
        .map(greeting -> new LayerSession(greeting, channel, context, gated, plan));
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
    if (traces.stream().anyMatch(trace -> trace.isFrom(TraceProducer.OPENCL.source()))) {
      installer.replacementNote().ifPresent(notes::add);
    }
    notes.addAll(diagnostics.hostNotes(context.observations()));
    notes.addAll(diagnostics.kernelNotes(context.directions()));
    if (!succeeded && !gated && diagnostics.hasIncompleteTrace()) {
      notes.add("--kernel-check would name the kernel that was running, if one was");
    }
    return new HookDiagnostics(warnings, notes);
  }

  /** The processes that have reported so far that their calls are not recorded. */
  List<Untraced> untraced() throws IOException {
    if (notices != null) {
      untraced.addAll(notices.collect());
    }
    return List.copyOf(untraced);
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
