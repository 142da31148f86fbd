package dev.weir.intercept;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weir.results.AtomicFile;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.TraceFiles;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** Moves a stored trace into another rank's folder, and corrects its header. */
final class TraceMover {
  private TraceMover() {}

  static CheckedTrace toRank(CheckedTrace trace, int rank) throws IOException {
    if (Objects.equals(trace.rank(), rank)) {
      return trace;
    }
    Path old = Path.of(trace.file());
    Path run = old.resolveSibling("").resolveSibling("");
    Path file = TraceFiles.create(run, rank, 1);
    AtomicFile.replace(file, out -> copyWithRank(old, rank, out));
    Files.delete(old);
    return trace.movedTo(file, rank);
  }

  /** ISO 8859-1 carries every byte unchanged. */
  private static void copyWithRank(Path trace, int rank, OutputStream out) throws IOException {
    try (BufferedReader lines = Files.newBufferedReader(trace, ISO_8859_1)) {
      String header = Objects.requireNonNullElse(lines.readLine(), "");
      var writer = new OutputStreamWriter(out, ISO_8859_1);
      writer.write(header.replaceFirst("\"rank\":[0-9]+", "\"rank\":" + rank) + "\n");
      lines.transferTo(writer);
      writer.flush();
    }
  }
}
