package dev.weir.run;

import dev.weir.trace.process.ProcessTrace;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The Python package of {@code hooks/torch}, as one run uses it.
 *
 * @param traces false to leave PyTorch's operators alone, and only dump
 */
public record TorchHook(boolean traces) {
  private static final String PATH = "PYTHONPATH";

  /** Turns it on for a program whose socket lies in a folder of the run's own. */
  void addTo(Map<String, String> environment, Path socket) throws IOException {
    Path folder = Path.of(System.getProperty("weir.hooks", ""), "torch").toAbsolutePath();
    if (folder.toString().contains(File.pathSeparator)) {
      Path link = socket.resolveSibling("torch");
      folder = Files.isSymbolicLink(link) ? link : Files.createSymbolicLink(link, folder);
    }
    String users = environment.getOrDefault(PATH, "");
    // An empty entry would stand for the working directory.
    environment.put(
        PATH, users.isEmpty() ? folder.toString() : folder + File.pathSeparator + users);
    environment.put("WEIR_TORCH_ROOT", Path.of("").toAbsolutePath().toString());
    environment.compute("WEIR_TORCH_NO_TRACE", (_, _) -> traces ? null : "1");
  }

  /** Adds to the warnings and notes of a run that has ended. */
  void review(List<CheckedTrace> checked, List<String> warnings, List<String> notes) {}

  /** Why PyTorch sent no event, if the hook knows a reason. */
  Optional<String> whySilent(List<CheckedTrace> checked) {
    if (!traces) {
      return Optional.of("--no-torch-trace leaves PyTorch's operators alone");
    }
    return checked.stream()
            .map(trace -> trace.verdict().header())
            .anyMatch(header -> header != null && ProcessTrace.TORCH_SOURCE.equals(header.source()))
        ? Optional.of("PyTorch ran no operator on a CUDA or NPU device")
        : Optional.empty();
  }
}
