package dev.weir.intercept.virtualgpu;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.Hook;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.ShakeSupport;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.producer.TraceProducer;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Preloads the library of {@code virtual-gpu/}, which gives a CUDA program GPUs on the CPU. */
public final class VirtualGpuHook implements Hook {
  /**
   * The devices that the program sees.
   *
   * @param memoryBytes that of each device
   */
  public record VirtualGpuOptions(int count, long memoryBytes) {}

  private final VirtualGpuLibrary library;
  private final VirtualGpuOptions options;

  /**
   * Takes the library from {@code files}.
   *
   * @throws IOException if it is not built, since the program would then open a real GPU, or none
   */
  public VirtualGpuHook(HookFiles files, VirtualGpuOptions options) throws IOException {
    library = VirtualGpuLibrary.in(files);
    this.options = options;
  }

  @Override
  public Attachment attach(@Nullable SchedulePlan plan) {
    return new VirtualGpuAttachment(library, plan);
  }

  @Override
  public Optional<ShakeSupport> shakeSupport() {
    return Optional.of(new ShakeSupport.Supported(TraceProducer.TORCH, "a virtual GPU", List.of()));
  }

  @Override
  public Map<String, String> variables() {
    return Map.of(
        "WEIR_VIRTUAL_GPUS",
        Integer.toString(options.count()),
        "WEIR_VIRTUAL_GPU_MEMORY",
        Long.toString(options.memoryBytes()),
        // An inherited list is about the machine's real GPUs.
        "CUDA_VISIBLE_DEVICES",
        IntStream.range(0, options.count())
            .mapToObj(Integer::toString)
            .collect(Collectors.joining(",")),
        // PyTorch's other path asks cuDNN to search for an execution plan, and fails without one.
        "TORCH_CUDNN_V8_API_DISABLED",
        "1");
  }
}
