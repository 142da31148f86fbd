package dev.weir.intercept.opencl;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.Hook;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.ShakeSupport;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ArgumentOverrides;
import dev.weir.intercept.opencl.loader.LayerInstaller;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.producer.TraceProducer;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Loads the ICD loader layer of {@code hooks/opencl}, which records any program's OpenCL calls. */
public final class OpenClHook implements Hook {
  /**
   * How the layer is to work.
   *
   * @param callStacks whether it records where each call was made
   * @param kernelCheck whether commands run one at a time, so that a crash names its kernel
   * @param kernelArgsFiles the files in which the user states how kernels access their arguments
   * @param analysisCache the folder that keeps the analysis of kernels' sources for later runs
   */
  public record Options(
      boolean callStacks,
      boolean kernelCheck,
      BlockingWrites blockingWrites,
      List<Path> kernelArgsFiles,
      Path analysisCache) {}

  private final HookFiles files;
  private final Options options;

  /** Shared by all runs, so that a shake analyses each source once. */
  private final ArgumentAccessAnalysis analysis;

  /**
   * Takes the layer from {@code files}.
   *
   * @throws IOException if a file of kernel arguments is unreadable or malformed
   */
  public OpenClHook(HookFiles files, Options options) throws IOException {
    this.files = files;
    this.options = options;
    analysis =
        new ArgumentAccessAnalysis(
            ArgumentOverrides.read(options.kernelArgsFiles()), options.analysisCache());
  }

  @Override
  public Attachment attach(@Nullable SchedulePlan plan) {
    return new OpenClAttachment(files, options, analysis, plan);
  }

  @Override
  public Optional<String> requirement() {
    return Optional.of(
        "use OpenCL through an ICD loader that has layers (ocl-icd 2.3 or later, or Khronos's)");
  }

  @Override
  public Optional<ShakeSupport> shakeSupport() {
    return Optional.of(
        new ShakeSupport.Supported(
            TraceProducer.OPENCL, "OpenCL", List.of("Oclgrind", "PoCL's basic device")));
  }

  // The launcher's direct entry points, from here to the end, go when it holds a HookSet.

  private @Nullable SchedulePlan directPlan;
  private @Nullable OpenClAttachment direct;

  /** Sets how the layer is to work. */
  public OpenClHook(ArgumentAccessAnalysis analysis, boolean sites, boolean holding) {
    this(analysis, new Options(sites, holding, BlockingWrites.AUTO, List.of(), Path.of("")), null);
  }

  private OpenClHook(
      ArgumentAccessAnalysis analysis, Options options, @Nullable SchedulePlan plan) {
    files = HookFiles.installed();
    this.options = options;
    this.analysis = analysis;
    directPlan = plan;
  }

  private synchronized OpenClAttachment direct() {
    if (direct == null) {
      direct = new OpenClAttachment(files, options, analysis, directPlan);
    }
    return direct;
  }

  /** The same, with another rule for blocking writes. */
  public OpenClHook with(BlockingWrites rule) {
    return new OpenClHook(
        analysis,
        new Options(options.callStacks, options.kernelCheck, rule, List.of(), Path.of("")),
        directPlan);
  }

  /** The same for another run, with commands held back as a plan says. */
  public OpenClHook following(SchedulePlan schedule) {
    return new OpenClHook(analysis, options, schedule);
  }

  /** The analysis of kernels' arguments. */
  public ArgumentAccessAnalysis directions() {
    return analysis;
  }

  /** What the run's processes have done so far that earns a note. */
  public Observations observations() {
    return direct().context.observations();
  }

  /** Whether commands run one at a time. */
  public boolean isHolding() {
    return direct().gated;
  }

  /** Why OpenCL programs cannot be traced, if they cannot. */
  public @Nullable String absence() {
    return direct().installer.whyAbsent().orElse(null);
  }

  /** Turns it on. */
  public void addTo(Map<String, String> environment, Path socket) throws IOException {
    SchedulePlan.handOver(directPlan, environment);
    direct().configure(environment, socket);
  }

  /** Removes the drivers that the user's environment lists by name. */
  public static void removeListedDrivers(Map<String, String> environment) {
    LayerInstaller.removeListedDrivers(environment);
  }

  /** The recording that a connection's first line announces, or null if that is a trace's. */
  public @Nullable LayerSession accept(byte[] firstLine, SocketChannel channel) {
    return (LayerSession) direct().accept(firstLine, channel).orElse(null);
  }

  /** The processes that have said so far that their calls are not recorded. */
  public List<Untraced> untraced() throws IOException {
    return direct().untraced();
  }

  /** Which loader was put ahead of one with no layers, if any was. */
  public Optional<String> loaderReplacement() {
    return direct().installer.replacementNote();
  }

  /** What is wrong with the loader on the library path, if it has no layers and no replacement. */
  public Optional<String> loaderFault() {
    return direct().installer.loaderProblem();
  }
}
