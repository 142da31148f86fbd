package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.actor;
import static dev.weir.sanitizer.finding.Phrases.brief;
import static dev.weir.sanitizer.finding.Phrases.where;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.memory.PreviousOwners;
import dev.weir.sanitizer.memory.TrackedBuffer;
import dev.weir.sanitizer.written.WrittenBytes;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds reads of bytes that nothing has written, in the buffers that the producer vouches for.
 *
 * <p>It follows the trace's order and not happens-before: a write counts once it is enqueued. A
 * read that is not ordered after that write is a race, which is reported as such.
 */
final class InitializationChecks {
  /** How many separate written ranges are stored, for all buffers together. */
  private static final long MAX_RANGES = 1 << 18;

  /** How much of its range a read needs. An update is a partial read that is traced as a write. */
  private enum ReadKind {
    EXACT,
    PARTIAL,
    UPDATE
  }

  private record Read(StridedAccess access, ReadKind kind) {}

  /** A buffer that may have unwritten bytes, and the reads announced for its next use. */
  private record CheckedBuffer(TrackedBuffer buffer, WrittenBytes written, List<Read> announced) {}

  private final CheckState state;
  private final Map<String, CheckedBuffer> checked = new HashMap<>();
  private final WrittenBytes.Quota quota = new WrittenBytes.Quota(MAX_RANGES);
  private final PreviousOwners previousOwners = new PreviousOwners();
  private boolean producerVouches;
  private boolean orderLost;

  InitializationChecks(CheckState state) {
    this.state = state;
  }

  /** Starts to check a live buffer, with nothing written. */
  void start(TrackedBuffer buffer) {
    producerVouches = true;
    stop(buffer.id());
    if (!orderLost) {
      var written = new WrittenBytes(buffer.bytes(), quota);
      checked.put(buffer.id(), new CheckedBuffer(buffer, written, new ArrayList<>()));
    }
  }

  /** Stops checking the buffer with this id, if it is checked. */
  void stop(String id) {
    CheckedBuffer removed = checked.remove(id);
    if (removed != null) {
      removed.written.release();
    }
  }

  /** A producer that has missed a wait may have missed a write too. */
  void loseOrder() {
    orderLost = true;
    checked.clear();
  }

  /** Takes note of a live buffer that is about to be freed. */
  void free(TrackedBuffer buffer) {
    if (producerVouches) {
      CheckedBuffer freed = checked.get(buffer.id());
      // A buffer that was never written passes on the data of the one before it.
      if (freed == null || !freed.written.isEmpty()) {
        previousOwners.add(buffer);
      }
      stop(buffer.id());
    }
  }

  void announce(TraceEvent.WillRead event) {
    for (StridedAccess read : AccessList.compact(event.reads())) {
      CheckedBuffer target = checked.get(read.buffer());
      if (target != null) {
        target.announced.add(new Read(read, event.partial() ? ReadKind.UPDATE : ReadKind.EXACT));
      }
    }
  }

  /** Checks a command or a host access. Its reads come before its writes. */
  void access(List<Access> reads, List<Access> writes) {
    if (!mayUseCheckedBuffer(reads) && !mayUseCheckedBuffer(writes)) {
      return;
    }
    for (StridedAccess read : AccessList.compact(reads)) {
      CheckedBuffer target = checked.get(read.buffer());
      if (target != null && !checkAnnounced(target)) {
        var _ = check(target, new Read(read, ReadKind.PARTIAL));
      }
    }
    for (StridedAccess write : AccessList.compact(writes)) {
      CheckedBuffer target = checked.get(write.buffer());
      if (target != null) {
        var _ = checkAnnounced(target);
        target.written.add(write);
        if (target.written.isComplete()) {
          stop(write.buffer());
        }
      }
    }
  }

  /** It allocates nothing, since most commands use only buffers that were written whole. */
  private boolean mayUseCheckedBuffer(List<Access> accesses) {
    if (checked.isEmpty()) {
      return false;
    }
    if (accesses instanceof AccessList) {
      return true;
    }
    for (int i = 0; i < accesses.size(); i++) {
      if (checked.containsKey(accesses.get(i).buffer())) {
        return true;
      }
    }
    return false;
  }

  /** Checks and removes a buffer's announced reads, and returns whether any was a fault. */
  private boolean checkAnnounced(CheckedBuffer target) {
    boolean found = false;
    for (Read read : target.announced) {
      found |= check(target, read);
    }
    target.announced.clear();
    return found;
  }

  private boolean check(CheckedBuffer target, Read read) {
    boolean partial = read.kind != ReadKind.EXACT;
    Finding.Range unwritten =
        read.access.assumed() ? null : target.written.findUnwritten(read.access, partial);
    if (unwritten == null) {
      return false;
    }
    TrackedBuffer buffer = target.buffer;
    Call call = state.currentEvent().call("read");
    state
        .findings()
        .add(
            new Occurrence(
                    FindingKind.UNINITIALIZED_READ,
                    call,
                    () -> describe(call, buffer, read.access, unwritten))
                .warningIf(true)
                .withBuffer(buffer.id(), buffer.allocation())
                .withLabel(buffer.label)
                .withRange(unwritten)
                .withFix(() -> fix(call, target, read.kind)));
    return true;
  }

  private String describe(
      Call call, TrackedBuffer buffer, StridedAccess read, Finding.Range unwritten) {
    String name = brief(buffer.name());
    Access span = read.span();
    var whole =
        new Finding.Range(
            span.offset(),
            span.bytes() == Access.TO_END ? buffer.bytes() - span.offset() : span.bytes());
    String fault =
        whole.equals(unwritten)
            ? "%s%s, which nothing has written".formatted(name, whole)
            : "%s%s%s, and nothing has written %s%s"
                .formatted(
                    read.counts().isEmpty() ? "" : "parts of ", name, whole, name, unwritten);
    return actor(call)
        + " reads "
        + fault
        + ShapePhrases.of(call, read.counts().isEmpty() ? null : read, buffer)
        + describe(previousOwners.find(buffer, unwritten.offset(), unwritten.bytes()));
  }

  private static String describe(PreviousOwners.@Nullable Owner owner) {
    if (owner == null) {
      return "";
    }
    return "; its memory last held "
        + brief(owner.buffer())
        + (owner.model() == null ? "" : " of model " + brief(owner.model()));
  }

  private static String fix(Call call, CheckedBuffer target, ReadKind kind) {
    String name = brief(target.buffer.name());
    String fill = "before %s, fill %s or copy data into it".formatted(where(call), name);
    if (kind == ReadKind.UPDATE) {
      return "%s; or if %s does not need the old contents, declare that it only writes them"
          .formatted(fill, actor(call));
    }
    return target.written.isEmpty() ? fill : fill + "; or read only the slice that was written";
  }
}
