package dev.weir.intercept.opencl;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.Hook;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.ShakeSupport;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ArgumentOverrides;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.producer.TraceProducer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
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
  public record LayerOptions(
      boolean callStacks,
      boolean kernelCheck,
      BlockingWrites blockingWrites,
      List<Path> kernelArgsFiles,
      Path analysisCache) {}

  private final HookFiles files;
  private final LayerOptions options;

  /** Shared by all runs, so that a shake analyses each source once. */
  private final ArgumentAccessAnalysis analysis;

  /**
   * Takes the layer from {@code files}.
   *
   * @throws IOException if a file of kernel arguments is unreadable or malformed
   */
  public OpenClHook(HookFiles files, LayerOptions options) throws IOException {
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
}
