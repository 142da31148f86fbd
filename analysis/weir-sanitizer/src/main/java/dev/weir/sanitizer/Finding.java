package dev.weir.sanitizer;

import dev.weir.trace.Severity;
import org.jspecify.annotations.Nullable;

/**
 * One fault, described as it was first seen.
 *
 * @param assumed it rests on an access whose range or direction its producer had to guess
 * @param call the event at which it is reported
 * @param other the earlier event that makes it a fault
 * @param range one overlap, within {@code buffer}
 * @param allocation where {@code buffer} came from
 * @param fix the smallest change that cures it
 * @param count how many times it was seen between the same two sites
 */
public record Finding(
    FindingKind kind,
    Severity severity,
    boolean assumed,
    String message,
    Call call,
    @Nullable Call other,
    @Nullable String buffer,
    @Nullable Range range,
    @Nullable Allocation allocation,
    @Nullable String fix,
    long count) {

  /** Bytes of a buffer. */
  public record Range(long offset, long bytes) {
    /** As a half-open interval, {@code [0, 4096)}. */
    @Override
    public String toString() {
      return "[" + offset + ", " + Long.toUnsignedString(offset + bytes) + ")";
    }
  }

  /** A buffer's size and the call that made it. */
  public record Allocation(long bytes, Call call) {}
}
