package dev.weir.sanitizer.check;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.check.ReferenceSanitizer.TrueFinding;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The part of {@link ReferenceSanitizer} for {@code uninitialized-read}, with a bit for a byte. */
final class ReferenceInitialization {
  private record Read(List<Access> runs, boolean partial) {}

  private static final class Buffer {
    final int bytes;
    final BitSet unwritten = new BitSet();
    final List<Read> announced = new ArrayList<>();

    Buffer(long bytes) {
      this.bytes = (int) bytes;
    }
  }

  private final Map<String, Buffer> live = new HashMap<>();
  private boolean orderLost;

  /** The findings at this event. */
  List<TrueFinding> accept(TraceEvent event, long line) {
    switch (event) {
      case TraceEvent.Alloc e -> live.put(e.buffer(), new Buffer(e.bytes()));
      case TraceEvent.Free e -> live.remove(e.buffer());
      case TraceEvent.OrderLost _ -> orderLost = true;
      case TraceEvent.Uninitialized e -> {
        Buffer buffer = buffer(e.buffer());
        buffer.unwritten.set(0, buffer.bytes);
        buffer.announced.clear();
      }
      case TraceEvent.Initialized e -> buffer(e.buffer()).unwritten.clear();
      case TraceEvent.WillRead e ->
          reads(e.reads(), e.partial())
              .forEach(read -> buffer(read.runs.getFirst().buffer()).announced.add(read));
      case TraceEvent.Launch e -> {
        return access(e.reads(), e.writes(), line);
      }
      case TraceEvent.HostAccess e -> {
        return access(e.reads(), e.writes(), line);
      }
      default -> {}
    }
    return List.of();
  }

  private List<TrueFinding> access(List<Access> reads, List<Access> writes, long line) {
    var needed = new ArrayList<>(reads(reads, true));
    for (Access access : Stream.concat(reads.stream(), writes.stream()).toList()) {
      needed.addAll(buffer(access.buffer()).announced);
      buffer(access.buffer()).announced.clear();
    }
    var findings = new ArrayList<TrueFinding>();
    for (Read read : needed) {
      Access first = read.runs.getFirst();
      BitSet all = bytes(read.runs);
      var unwritten = (BitSet) all.clone();
      unwritten.and(buffer(first.buffer()).unwritten);
      boolean isFault = !unwritten.isEmpty() && (!read.partial || unwritten.equals(all));
      if (isFault && !first.assumed() && !orderLost) {
        findings.add(
            new TrueFinding(
                FindingKind.UNINITIALIZED_READ,
                Severity.WARNING,
                false,
                line,
                0,
                first.buffer(),
                unwritten));
      }
    }
    writes.forEach(write -> buffer(write.buffer()).unwritten.andNot(bytes(List.of(write))));
    return findings;
  }

  /** Each access as the list of its runs. */
  private static List<Read> reads(List<Access> accesses, boolean partial) {
    return AccessList.compact(accesses).stream()
        .map(access -> new Read(AccessList.of(List.of(access)), partial))
        .toList();
  }

  private BitSet bytes(List<Access> runs) {
    var bytes = new BitSet();
    for (Access run : runs) {
      int size = buffer(run.buffer()).bytes;
      long end = run.bytes() == Access.TO_END ? size : Math.min(size, run.offset() + run.bytes());
      for (long at = run.offset(); at < end; at++) {
        bytes.set((int) at);
      }
    }
    return bytes;
  }

  /** An id that names no live buffer has no bytes. */
  private Buffer buffer(String id) {
    return live.getOrDefault(id, new Buffer(0));
  }
}
