package dev.weir.dump.format;

import dev.weir.base.json.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The contents of a step's index.
 *
 * @param entries in execution order
 * @param unfinished why tensors may be missing, or null if the step is complete
 * @param truncated whether a tensor that the program dumped is known to be missing
 */
public record StoredStep(List<IndexEntry> entries, @Nullable String unfinished, boolean truncated) {
  /** The {@code end} value of a step that the program ended. */
  public static final String BY_PROGRAM = "step";

  /** The {@code end} value of a step during which the program exited, perhaps by failing. */
  public static final String BY_EXIT = "exit";

  /** The {@code end} value of a step that lost a tensor. */
  public static final String CUT = "cut";

  private static final int MAX_BYTES = 1 << 30;

  /**
   * Reads a step's folder. A last line with no line feed is ignored, because a killed process
   * leaves one.
   *
   * @param programFailed whether the run is known to have failed
   */
  public static StoredStep read(Path folder, boolean programFailed) throws IOException {
    Path file = folder.resolve(DumpLayout.INDEX);
    if (Files.exists(file) && Files.size(file) > MAX_BYTES) {
      throw new IOException(file + ": is larger than 1 GiB, which is the most for an index");
    }
    byte[] text = Files.notExists(file) ? new byte[0] : Files.readAllBytes(file);
    var entries = new ArrayList<IndexEntry>();
    var provenances = new ProvenanceJson();
    String unfinished = "the program was stopped in it, is still in it, or ran out of disk";
    boolean truncated = false;
    int number = 0;
    for (int start = 0, end = 0; end < text.length; end++) {
      if (text[end] != '\n') {
        continue;
      }
      number++;
      if (new String(text, start, end - start, StandardCharsets.UTF_8).isBlank() && number > 1) {
        start = end + 1;
        continue;
      }
      try {
        Json line = Json.parse(new ByteArrayInputStream(text, start, end - start));
        if (number == 1) {
          DumpLayout.requireVersion(line);
        } else if (line.get("end").isNull()) {
          entries.add(IndexEntry.from(line, provenances));
        } else {
          Json count = line.get("tensors");
          if (!count.isNull() && count.count() != entries.size()) {
            throw count.unexpectedValue(entries.size() + ", which is how many are listed");
          }
          unfinished = whyUnfinished(line, programFailed);
          truncated = CUT.equals(line.get("end").value());
        }
      } catch (IllegalArgumentException malformed) {
        throw new IOException(file + ": line " + number + ": " + malformed.getMessage(), malformed);
      }
      start = end + 1;
    }
    entries.sort(Comparator.comparingLong(IndexEntry::order));
    return new StoredStep(entries, unfinished, truncated);
  }

  private static @Nullable String whyUnfinished(Json last, boolean programFailed) {
    return switch (last.get("end").string()) {
      case BY_PROGRAM -> null;
      case BY_EXIT -> programFailed ? "the program failed in it" : null;
      case CUT -> last.get("reason").string();
      default -> throw last.get("end").unexpectedValue("step, exit or cut");
    };
  }
}
