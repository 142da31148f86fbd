package dev.weir.run;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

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
}
