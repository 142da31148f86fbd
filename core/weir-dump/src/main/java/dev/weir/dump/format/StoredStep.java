package dev.weir.dump.format;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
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

  /**
   * Reads a step's folder.
   *
   * @param programFailed whether the run is known to have failed
   */
  public static StoredStep read(Path folder, boolean programFailed) throws IOException {
    var entries = new ArrayList<IndexEntry>();
    StoredStep ending = scan(folder, programFailed, entries::add);
    entries.sort(Comparator.comparingLong(IndexEntry::order));
    return new StoredStep(entries, ending.unfinished, ending.truncated);
  }

  /**
   * Like {@link #read}, but passes on the entries, in the order of their lines, and returns a step
   * that has none.
   */
  public static StoredStep scan(Path folder, boolean programFailed, Consumer<IndexEntry> onEntry)
      throws IOException {
    return new IndexReader(folder.resolve(DumpLayout.INDEX), programFailed, onEntry).read();
  }
}
