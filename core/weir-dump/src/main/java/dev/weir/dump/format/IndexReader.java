package dev.weir.dump.format;

import dev.weir.base.json.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads one step's index, holding only a line of it at a time. */
final class IndexReader {
  private static final int MAX_BYTES = 1 << 30;
  private static final int BUFFER_BYTES = 64 << 10;

  private final Path file;
  private final boolean programFailed;
  private final Consumer<IndexEntry> onEntry;
  private final ProvenanceJson provenances = new ProvenanceJson();

  private int lineNumber;
  private long entries;
  private @Nullable String unfinished =
      "the program was stopped in it, is still in it, or ran out of disk";
  private boolean truncated;

  IndexReader(Path file, boolean programFailed, Consumer<IndexEntry> onEntry) {
    this.file = file;
    this.programFailed = programFailed;
    this.onEntry = onEntry;
  }

  /** Passes on each entry, and returns how the step ended. */
  StoredStep read() throws IOException {
    if (!Files.notExists(file)) {
      if (Files.size(file) > MAX_BYTES) {
        throw new IOException(file + ": is larger than 1 GiB, which is the most for an index");
      }
      try (InputStream in = Files.newInputStream(file)) {
        readLines(in);
      }
    }
    return new StoredStep(List.of(), unfinished, truncated);
  }

  /** A last line with no line feed is ignored, because a killed process leaves one. */
  private void readLines(InputStream in) throws IOException {
    var line = new ByteArrayOutputStream();
    var buffer = new byte[BUFFER_BYTES];
    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
      int start = 0;
      for (int end = 0; end < count; end++) {
        if (buffer[end] == '\n') {
          line.write(buffer, start, end - start);
          readLine(line.toByteArray());
          line.reset();
          start = end + 1;
        }
      }
      line.write(buffer, start, count - start);
    }
  }

  private void readLine(byte[] text) throws IOException {
    lineNumber++;
    if (lineNumber > 1 && new String(text, StandardCharsets.UTF_8).isBlank()) {
      return;
    }
    try {
      Json line = Json.parse(new ByteArrayInputStream(text));
      if (lineNumber == 1) {
        DumpLayout.requireVersion(line);
      } else if (line.get("end").isNull()) {
        onEntry.accept(IndexEntry.from(line, provenances));
        entries++;
      } else {
        readLastLine(line);
      }
    } catch (IllegalArgumentException malformed) {
      throw new IOException(
          file + ": line " + lineNumber + ": " + malformed.getMessage(), malformed);
    }
  }

  private void readLastLine(Json line) {
    Json count = line.get("tensors");
    if (!count.isNull() && count.count() != entries) {
      throw count.unexpectedValue(entries + ", which is how many are listed");
    }
    String end = line.get("end").string();
    truncated = end.equals(StoredStep.CUT);
    unfinished =
        switch (end) {
          case StoredStep.BY_PROGRAM -> null;
          case StoredStep.BY_EXIT -> programFailed ? "the program failed in it" : null;
          case StoredStep.CUT -> line.get("reason").string();
          default -> throw line.get("end").unexpectedValue("step, exit or cut");
        };
  }
}
