package dev.weir.intercept.torch;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.HookFiles;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.RankStack;
import dev.weir.trace.producer.TraceProducer;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The PyTorch package in one run. It sends trace events itself, so there is no greeting. */
final class TorchAttachment implements Attachment {
  private static final String SEARCH_PATH = "PYTHONPATH";

  private final HookFiles files;
  private final boolean tracesOperators;
  private final Path sourceRoot = Path.of("").toAbsolutePath();
  private @Nullable PythonStacks stacks;

  TorchAttachment(HookFiles files, boolean tracesOperators) {
    this.files = files;
    this.tracesOperators = tracesOperators;
  }

  @Override
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    Path folder = files.forSearchPath("torch", socket);
    String inherited = environment.getOrDefault(SEARCH_PATH, "");
    // An empty entry would stand for the working directory.
    environment.put(
        SEARCH_PATH,
        inherited.isEmpty() ? folder.toString() : folder + File.pathSeparator + inherited);
    environment.put("WEIR_TORCH_ROOT", sourceRoot.toString());
    environment.compute("WEIR_TORCH_NO_TRACE", (_, _) -> tracesOperators ? null : "1");
    Path stackFolder = socket.resolveSibling("");
    environment.put("WEIR_TORCH_STACKS", stackFolder.toString());
    stacks = new PythonStacks(stackFolder, sourceRoot);
  }

  @Override
  public void requestStacks(SignalSender signals) {
    if (stacks != null) {
      stacks.request(signals);
    }
  }

  @Override
  public List<RankStack> stacks() {
    return stacks == null ? List.of() : stacks.read();
  }

  /**
   * A process may use a device before it joins its process group. It then leaves its rank in a file
   * beside its trace.
   */
  @Override
  public OptionalInt lateRank(CheckedTrace trace) throws IOException {
    Path file = Path.of(trace.file()).resolveSibling(".rank-of-" + trace.pid());
    if (trace.producer() != TraceProducer.TORCH || !Files.exists(file)) {
      return OptionalInt.empty();
    }
    try {
      int rank = Integer.parseInt(Files.readString(file));
      Files.delete(file);
      return OptionalInt.of(rank);
    } catch (NumberFormatException malformed) {
      throw new IOException(FailureMessages.describe(malformed), malformed);
    }
  }

  @Override
  public Optional<String> whyNothingWasSeen(List<CheckedTrace> traces) {
    if (!tracesOperators) {
      return Optional.of("--no-torch-trace leaves PyTorch's operators alone");
    }
    return traces.stream().anyMatch(trace -> trace.producer() == TraceProducer.TORCH)
        ? Optional.of("PyTorch ran no operator on a CUDA or NPU device")
        : Optional.empty();
  }
}
