package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import java.util.Objects;

/**
 * An earlier access that an access or a free should follow, and does not.
 *
 * @param through the buffer through which the earlier access was made
 * @param range the bytes at stake, within the later buffer
 */
public record Conflict(
    Call earlier, boolean wrote, boolean assumed, TrackedBuffer through, Finding.Range range) {
  /** Whether the two can only ever make the same finding. */
  public boolean isLike(Conflict other) {
    return assumed == other.assumed
        && through == other.through
        && Objects.equals(earlier.name(), other.earlier.name())
        && earlier.site().equals(other.earlier.site());
  }

  static Conflict with(
      CommandInfo command, TrackedBuffer through, int tree, long first, long last) {
    boolean wrote = AccessHistory.writes(tree);
    return new Conflict(
        command.call(wrote ? "write" : "read"),
        wrote,
        AccessHistory.isAssumed(tree),
        through,
        new Finding.Range(first, last - first + 1));
  }
}
