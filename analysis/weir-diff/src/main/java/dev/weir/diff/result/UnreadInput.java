package dev.weir.diff.result;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.set.TensorEntry;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A file, an archive member or a tensor whose values were not compared.
 *
 * @param file the file that holds it, preferably on the expected side
 * @param reason why, as the predicate of a sentence, such as {@code is a link that leads to no
 *     file}
 * @param bytes how its bytes compare; null if there is only one side, as in {@code weir show}
 * @param auxiliary ordinary files have such values beside their tensors, as with an array of labels
 */
public record UnreadInput(
    String name,
    TensorEntry.RunPosition position,
    Path file,
    String reason,
    boolean couldHoldTensors,
    @Nullable ByteComparison bytes,
    boolean auxiliary) {
  private static final String IN_PART = "was compared only in part: ";

  /** How the bytes of the two sides compare. */
  public enum ByteComparison {
    EQUAL,
    DIFFERENT,
    ONLY_EXPECTED,
    ONLY_ACTUAL,
    /** One side has no bytes that could be compared with the other's. */
    UNKNOWN;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  /** Creates one that is not known to be auxiliary. */
  public UnreadInput(
      String name,
      TensorEntry.RunPosition position,
      Path file,
      String reason,
      boolean couldHoldTensors,
      @Nullable ByteComparison bytes) {
    this(name, position, file, reason, couldHoldTensors, bytes, false);
  }

  /** Describes an {@link TensorEntry.Unreadable} entry of a single set. */
  public static UnreadInput of(TensorEntry entry) {
    var content = (TensorEntry.Unreadable) entry.content();
    return new UnreadInput(
        entry.name(),
        entry.position(),
        content.file(),
        content.reason(),
        content.couldHoldTensors(),
        null,
        content.auxiliary());
  }

  /** Stands for what a run lacks, such as a rank, and not for anything in a file. */
  public static UnreadInput ofGap(Path run, String why) {
    return new UnreadInput(
        TensorFileContents.NAMELESS,
        new TensorEntry.RunPosition(null, null, 0),
        run,
        IN_PART + why,
        true,
        ByteComparison.UNKNOWN);
  }

  /** Whether it was made by {@link #ofGap}. */
  public boolean isGap() {
    return reason.startsWith(IN_PART);
  }

  /** Whether it may hide a difference between tensors. */
  public boolean isUnverified() {
    return couldHoldTensors && bytes != ByteComparison.EQUAL;
  }
}
