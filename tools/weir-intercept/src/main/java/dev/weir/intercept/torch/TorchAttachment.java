package dev.weir.intercept.torch;

import dev.weir.intercept.Attachment;
import dev.weir.intercept.HookFiles;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.trace.producer.TraceProducer;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** The PyTorch package in one run. It sends trace events itself, so there is no greeting. */
record TorchAttachment(HookFiles files, boolean tracesOperators) implements Attachment {
  private static final String SEARCH_PATH = "PYTHONPATH";

  @Override
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    Path folder = files.forSearchPath("torch", socket);
    String inherited = environment.getOrDefault(SEARCH_PATH, "");
    // An empty entry would stand for the working directory.
    environment.put(
        SEARCH_PATH,
        inherited.isEmpty() ? folder.toString() : folder + File.pathSeparator + inherited);
    environment.put("WEIR_TORCH_ROOT", Path.of("").toAbsolutePath().toString());
    environment.compute("WEIR_TORCH_NO_TRACE", (_, _) -> tracesOperators ? null : "1");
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
