package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.brief;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.stride.ShapeText;
import org.jspecify.annotations.Nullable;

/**
 * The clauses that end a message about a strided access, and give its shape. Each is empty for a
 * plain range, whose shape is null.
 */
final class ShapePhrases {
  private ShapePhrases() {}

  /** As in {@code ; the write is 100 runs of 8 bytes, 256 bytes apart, from byte 16}. */
  static String of(Call call, @Nullable StridedAccess shape, TrackedBuffer buffer) {
    return shape == null ? "" : clause(call.action(), shape, buffer);
  }

  /** The shapes of both sides of a conflict in {@code buffer}. */
  static String ofBoth(
      Call call, @Nullable StridedAccess shape, TrackedBuffer buffer, Conflict conflict) {
    TrackedBuffer through = conflict.through();
    StridedAccess earlier = conflict.shape();
    return of(call, shape, buffer)
        + (earlier == null
            ? ""
            : clause("earlier " + conflict.earlier().action(), earlier, through)
                + (through == buffer ? "" : " of " + brief(through.name())));
  }

  private static String clause(String action, StridedAccess shape, TrackedBuffer buffer) {
    String start = (buffer.isAddressSpace() ? "0x%x" : "byte %s").formatted(shape.offset());
    return "; the " + action + " is " + ShapeText.of(shape) + ", from " + start;
  }
}
