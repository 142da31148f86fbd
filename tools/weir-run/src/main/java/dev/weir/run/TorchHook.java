package dev.weir.run;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weir.results.AtomicFile;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.TraceFiles;
import dev.weir.trace.process.ProcessTrace;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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

  /**
   * Puts each trace of a run that has ended under its true rank. A process may do device work
   * before it joins its process group, and then leaves its rank in a file beside its trace.
   */
  void review(List<CheckedTrace> checked, List<String> warnings) {
    for (int i = 0; i < checked.size(); i++) {
      CheckedTrace trace = checked.get(i);
      Path stated = Path.of(trace.file()).resolveSibling(".rank-of-" + trace.pid());
      try {
        if (trace.isFrom(ProcessTrace.TORCH_SOURCE) && Files.exists(stated)) {
          int rank = Integer.parseInt(Files.readString(stated));
          Files.delete(stated);
          checked.set(i, moved(trace, rank));
        }
      } catch (IOException | NumberFormatException failure) {
        warnings.add(
            trace.file() + " is listed under the wrong rank: " + FailureMessages.describe(failure));
      }
    }
  }

  private static CheckedTrace moved(CheckedTrace trace, int rank) throws IOException {
    Path old = Path.of(trace.file());
    if (Objects.equals(trace.rank(), rank)) {
      return trace;
    }
    Path file = TraceFiles.create(old.resolveSibling("").resolveSibling(""), rank, 1);
    AtomicFile.replace(
        file,
        out -> {
          try (BufferedReader lines = Files.newBufferedReader(old, ISO_8859_1)) {
            String header = Objects.requireNonNullElse(lines.readLine(), "");
            var writer = new OutputStreamWriter(out, ISO_8859_1);
            writer.write(header.replaceFirst("\"rank\":[0-9]+", "\"rank\":" + rank) + "\n");
            lines.transferTo(writer);
            writer.flush();
          }
        });
    Files.delete(old);
    return new CheckedTrace(file.toString(), rank, trace.verdict(), trace.stored(), trace.rules());
  }

  /** Why PyTorch sent no event, if the hook knows a reason. */
  Optional<String> whySilent(List<CheckedTrace> checked) {
    if (!traces) {
      return Optional.of("--no-torch-trace leaves PyTorch's operators alone");
    }
    return checked.stream().anyMatch(trace -> trace.isFrom(ProcessTrace.TORCH_SOURCE))
        ? Optional.of("PyTorch ran no operator on a CUDA or NPU device")
        : Optional.empty();
  }
}
