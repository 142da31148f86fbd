package dev.weir.sanitizer;

import dev.weir.trace.Severity;
import org.jspecify.annotations.Nullable;

/**
 * One fault in the checked program, described as it first occurred.
 *
 * @param assumed whether it depends on an access whose range or access mode the producer had to
 *     guess
 * @param call the event at which it is reported
 * @param other the earlier event that makes it a fault
 * @param range one range of bytes that is affected, within {@code buffer}
 * @param allocation where {@code buffer} was allocated
 * @param fix the smallest change that fixes it
 * @param count how many times it occurred between the same two call sites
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

  /** A range of bytes in a buffer. */
  public record Range(long offset, long bytes) {
    /** As a half-open interval, {@code [0, 4096)}. */
    @Override
    public String toString() {
      return "[" + offset + ", " + Long.toUnsignedString(offset + bytes) + ")";
    }
  }

  /** A buffer's size and the call that allocated it. */
  public record Allocation(long bytes, Call call) {}
}
