package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A file, an archive member or a tensor whose values were not compared.
 *
 * @param file where it lies on the expected side, if it is there
 * @param why what it is, as a predicate such as {@code is a link that leads to no file}
 * @param bytes how its bytes compare; null where there is only one side, as in {@code weir show}
 */
public record UnreadInput(
    String name,
    TensorEntry.Place place,
    Path file,
    String why,
    boolean couldHoldTensors,
    @Nullable Bytes bytes) {
  /** How the bytes of the two sides compare. */
  public enum Bytes {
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

  /** That of one side's entry, which is {@link TensorEntry.Unreadable}. */
  public static UnreadInput of(TensorEntry entry) {
    var content = (TensorEntry.Unreadable) entry.content();
    return new UnreadInput(
        entry.name(),
        entry.place(),
        content.file(),
        content.why(),
        content.couldHoldTensors(),
        null);
  }

  /** Whether it may hide a difference between tensors. */
  public boolean isDoubt() {
    return couldHoldTensors && bytes != Bytes.EQUAL;
  }
}
