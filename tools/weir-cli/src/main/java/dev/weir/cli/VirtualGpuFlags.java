package dev.weir.cli;

import dev.weir.intercept.virtualgpu.VirtualGpuHook.VirtualGpuOptions;
import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that give a program virtual GPUs. */
final class VirtualGpuFlags {
  private static final int MAX_COUNT = 16;
  private static final long DEFAULT_MEMORY_BYTES = 16L << 30;
  private static final long MAX_MEMORY_BYTES = 1L << 40;

  @Option(
      names = "--virtual-gpus",
      paramLabel = "N",
      description =
          "Run CUDA PyTorch on this many virtual GPUs, from 1 to 16, which compute on the CPU. No real GPU is used.")
  @Nullable Integer count;

  @Option(
      names = "--virtual-gpu-memory",
      paramLabel = "SIZE",
      converter = UnitConverters.SizeConverter.class,
      description = "The memory of each virtual GPU, such as 512M or 80G. Default: 16G.")
  @Nullable Long memoryBytes;

  int countOrZero() {
    return Objects.requireNonNullElse(count, 0);
  }

  /** Empty without {@code --virtual-gpus}. */
  Optional<VirtualGpuOptions> options() throws IOException {
    if (count == null) {
      if (memoryBytes != null) {
        throw new IOException("--virtual-gpu-memory needs --virtual-gpus");
      }
      return Optional.empty();
    }
    if (count < 1 || count > MAX_COUNT) {
      throw new IOException("--virtual-gpus must be from 1 to " + MAX_COUNT + ", and is " + count);
    }
    long bytes = Objects.requireNonNullElse(memoryBytes, DEFAULT_MEMORY_BYTES);
    if (bytes > MAX_MEMORY_BYTES) {
      throw new IOException("--virtual-gpu-memory must be at most 1T");
    }
    return Optional.of(new VirtualGpuOptions(count, bytes));
  }
}
