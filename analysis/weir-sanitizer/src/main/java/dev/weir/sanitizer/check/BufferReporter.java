package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.actor;
import static dev.weir.sanitizer.finding.Phrases.brief;
import static dev.weir.sanitizer.finding.Phrases.where;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.HandleRegistry;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.trace.Access;
import dev.weir.trace.StridedAccess;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds the message and the fix for each misuse of one buffer that the checks detect, and reports
 * it at the current event. {@link ConflictReporter} does so for unordered accesses.
 */
final class BufferReporter {
  private final CurrentEvent currentEvent;
  private final Findings findings;
  private final FixSuggestions fixes;
  private final ReachedCallbacks callbacks;
  private final HandleRegistry<TrackedBuffer> buffers;

  BufferReporter(CheckState state, HandleRegistry<TrackedBuffer> buffers) {
    this.buffers = buffers;
    currentEvent = state.currentEvent();
    findings = state.findings();
    fixes = state.fixes();
    callbacks = state.callbacks();
  }

  void useBeforeAlloc(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    Call call = accessCall(write);
    Call alloc = buffer.creation();
    Finding.Range range = range(buffer, access);
    Occurrence early =
        occurrence(
                FindingKind.USE_BEFORE_ALLOC,
                call,
                buffer,
                () ->
                    describeAccess(call, buffer, range)
                        + " before "
                        + brief(Objects.requireNonNull(alloc.stream()))
                        + " is sure to have reached its allocation"
                        + ShapePhrases.of(call, shape, buffer))
            .withOther(alloc)
            .withRange(range)
            .assumedIf(access.assumed())
            .withFix(() -> fixes.addWait(call, alloc));
    findings.add(
        callbacks.explain(early, callbacks.after(Objects.requireNonNull(buffer.allocationPast))));
  }

  void outOfBounds(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    Call call = accessCall(write);
    Finding.Range range = range(buffer, access);
    findings.add(
        occurrence(
                FindingKind.OUT_OF_BOUNDS,
                call,
                buffer,
                () ->
                    describeAccess(call, buffer, range)
                        + ", but "
                        + brief(buffer.name())
                        + " has only "
                        + buffer.bytes()
                        + " bytes"
                        + ShapePhrases.of(call, shape, buffer))
            .withRange(range)
            .assumedIf(access.assumed())
            .withFix(
                () ->
                    "shorten the range, or allocate at least "
                        + Long.toUnsignedString(range.offset() + range.bytes())
                        + " bytes"));
  }

  /**
   * Reports an access to a freed buffer, or to one that was never allocated if {@code buffer} is
   * null.
   */
  void accessToDeadBuffer(
      @Nullable TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    if (buffer == null) {
      neverAllocated(access.buffer(), accessCall(write).action());
    } else {
      findings.add(useAfterFree(buffer, access, shape, write));
    }
  }

  /** It is a warning, since the memory stays valid and unchanged until its allocator reuses it. */
  void replayOnFreedBuffer(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    findings.add(
        useAfterFree(buffer, access, shape, write)
            .warningIf(true)
            .withFix(
                () ->
                    "keep "
                        + brief(buffer.name())
                        + " alive for as long as the graph is replayed"));
  }

  private Occurrence useAfterFree(
      TrackedBuffer buffer, Access access, @Nullable StridedAccess shape, boolean write) {
    Call call = accessCall(write);
    Call free = Objects.requireNonNull(buffer.end());
    Finding.Range range = range(buffer, access);
    return occurrence(
            FindingKind.USE_AFTER_FREE,
            call,
            buffer,
            () ->
                describeAccess(call, buffer, range)
                    + " after it was freed"
                    + ShapePhrases.of(call, shape, buffer))
        .withOther(free)
        .withRange(range)
        .assumedIf(access.assumed())
        .withFix(() -> "move the free at " + where(free) + " to after the buffer's last use");
  }

  void doubleFree(TrackedBuffer buffer) {
    findings.add(
        occurrence(
                FindingKind.DOUBLE_FREE,
                currentEvent.call("free"),
                buffer,
                () -> brief(buffer.name()) + " is freed twice")
            .withOther(Objects.requireNonNull(buffer.end()))
            .withFix(() -> "give the buffer one owner, and remove the other free"));
  }

  void neverAllocated(String id, String action) {
    findings.add(
        new Occurrence(
                FindingKind.INVALID_HANDLE,
                currentEvent.call(action),
                () ->
                    "buffer "
                        + brief(id)
                        + " is used, but was never allocated"
                        + (buffers.hasForgotten()
                            ? ", or was freed before the latest "
                                + HandleRegistry.MAX_REMEMBERED
                                + " frees"
                            : ""))
            .withBuffer(id, null)
            .withTopic("buffer")
            .withFix(
                () ->
                    "allocate it first; a trace that starts late needs an `alloc` for each buffer that exists already"));
  }

  private Call accessCall(boolean write) {
    return currentEvent.call(write ? "write" : "read");
  }

  static Occurrence occurrence(
      FindingKind kind, Call call, TrackedBuffer buffer, Supplier<String> message) {
    return new Occurrence(kind, call, message)
        .withBuffer(buffer.id(), buffer.allocation())
        .withLabel(buffer.label);
  }

  static String describeAccess(Call call, TrackedBuffer buffer, Finding.Range range) {
    String where =
        buffer.isAddressSpace()
            ? " [0x%x, 0x%x)".formatted(range.offset(), range.offset() + range.bytes())
            : range.toString();
    return actor(call) + " " + call.action() + "s " + brief(buffer.name()) + where;
  }

  private static Finding.Range range(TrackedBuffer buffer, Access access) {
    long toEnd = Math.max(0, buffer.bytes() - access.offset());
    return new Finding.Range(
        access.offset(), access.bytes() == Access.TO_END ? toEnd : access.bytes());
  }
}
