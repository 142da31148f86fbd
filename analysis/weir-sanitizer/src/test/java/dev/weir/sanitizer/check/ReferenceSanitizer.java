package dev.weir.sanitizer.check;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Access;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The trace format's rules, read as literally as possible and sharing no code with the sanitizer:
 * sets of commands instead of clocks, sets of bytes instead of ranges, and nothing ever dropped.
 */
final class Reference {
  /** A finding that is true by the rules. {@code bytes} are offsets in the later buffer. */
  record Truth(
      FindingKind kind,
      Severity severity,
      boolean assumed,
      long line,
      long otherLine,
      String buffer,
      BitSet bytes) {}

  private static class Thing {
    long created;
    boolean declared;
    long ended;
    Thing owner;
    String bufferId;
  }

  private static final class Stream extends Thing {
    int device;
    StreamKind kind = StreamKind.INDEPENDENT;
    final BitSet commands = new BitSet();
    final BitSet waits = new BitSet();

    BitSet given() {
      return union(commands, waits);
    }
  }

  private static final class Event extends Thing {
    BitSet standsFor;
  }

  private static final class Buffer extends Thing {
    TraceEvent.Alloc alloc;
    BitSet ready = new BitSet();
    final Set<Stream> recorded = new HashSet<>();

    /** Its own identity where it has no address, so that it shares bytes only with itself. */
    Object space() {
      return alloc.address().isEmpty() ? this : spaceOf(alloc.space(), alloc.device());
    }

    BigInteger byteAt(long offset) {
      return unsigned(alloc.address().orElse(0)).add(BigInteger.valueOf(offset));
    }
  }

  private record Touch(
      int line, Buffer buffer, boolean write, boolean assumed, Set<BigInteger> bytes) {}

  final List<Truth> truths = new ArrayList<>();

  private final Map<String, Stream> streams = new HashMap<>();
  private final Map<String, Event> events = new HashMap<>();
  private final Map<String, Buffer> buffers = new HashMap<>();
  private final Map<String, Thing> models = new HashMap<>();
  private final List<Stream> allStreams = new ArrayList<>();
  private final List<Thing> things = new ArrayList<>();
  private final List<Touch> touches = new ArrayList<>();
  private final BitSet host = new BitSet();
  private int line;

  static Reference of(List<TraceEvent> trace) {
    var reference = new Reference();
    trace.forEach(reference::accept);
    return reference;
  }

  void accept(TraceEvent event) {
    line++;
    switch (event) {
      case TraceEvent.StreamCreate e -> {
        Stream stream = declare(newStream(e.stream()), e.model());
        stream.device = e.device();
        stream.kind = e.kind();
      }
      case TraceEvent.StreamDestroy e -> end(stream(e.stream()));
      case TraceEvent.EventCreate e -> events.put(e.event(), declare(new Event(), e.model()));
      case TraceEvent.EventDestroy e -> end(event(e.event()));
      case TraceEvent.EventRecord e ->
          event(e.event()).standsFor = takeLegacy(stream(e.stream())).given();
      case TraceEvent.EventWait e -> takeLegacy(stream(e.stream())).waits.or(awaited(e.event()));
      case TraceEvent.StreamSync e -> {
        Stream stream = stream(e.stream());
        host.or((stream.kind == StreamKind.DEFAULT ? takeLegacy(stream) : stream).given());
      }
      case TraceEvent.EventSync e -> host.or(union(event(e.event()).standsFor));
      case TraceEvent.DeviceSync e ->
          allStreams.stream()
              .filter(s -> e.device() == null || e.device() == s.device)
              .forEach(s -> host.or(s.given()));
      case TraceEvent.Alloc e -> alloc(e);
      case TraceEvent.Free e -> free(e);
      case TraceEvent.Reclaim e ->
          forget(spaceOf(e.space(), e.device()), unsigned(e.address()), e.bytes(), null);
      case TraceEvent.RecordStream e -> recordStream(e.buffer(), e.stream(), true);
      case TraceEvent.EraseStream e -> recordStream(e.buffer(), e.stream(), false);
      case TraceEvent.Launch e -> launch(e);
      case TraceEvent.HostAccess e -> touch(e.reads(), e.writes(), host);
      case TraceEvent.ModelCreate e -> models.put(e.model(), declare(new Thing(), null));
      case TraceEvent.ModelDestroy e -> {
        Thing model = model(e.model());
        if (model.ended == 0) {
          things.stream().filter(thing -> thing.owner == model).forEach(this::leakIfAlive);
        }
        end(model);
      }
      case TraceEvent.Exit _ -> things.forEach(this::leakIfAlive);
      default -> {}
    }
  }

  private void launch(TraceEvent.Launch launch) {
    Stream stream = takeLegacy(stream(launch.stream()));
    BitSet follows = position(stream);
    launch.waits().forEach(event -> follows.or(awaited(event)));
    touches.addAll(touch(launch.reads(), launch.writes(), follows));
    follows.set(line);
    stream.commands.or(follows);
    if (launch.signals() != null) {
      event(launch.signals()).standsFor = follows;
    }
  }

  private List<Touch> touch(List<Access> reads, List<Access> writes, BitSet follows) {
    var made = new ArrayList<Touch>();
    reads.forEach(access -> touch(access, false, follows, made));
    writes.forEach(access -> touch(access, true, follows, made));
    return made;
  }

  private void touch(Access access, boolean write, BitSet follows, List<Touch> made) {
    Buffer buffer = buffers.get(access.buffer());
    if (buffer == null || buffer.ended != 0) {
      error(
          buffer == null ? FindingKind.INVALID_HANDLE : FindingKind.USE_AFTER_FREE,
          buffer != null && access.assumed(),
          buffer == null ? 0 : buffer.ended,
          access.buffer(),
          null);
      return;
    }
    long size = buffer.alloc.bytes();
    long end =
        access.bytes() == Access.TO_END
            ? Math.max(size, access.offset())
            : access.offset() + access.bytes();
    if (end > size) {
      error(FindingKind.OUT_OF_BOUNDS, access.assumed(), 0, access.buffer(), null);
    }
    if (!contains(follows, buffer.ready)) {
      error(FindingKind.USE_BEFORE_ALLOC, access.assumed(), buffer.created, access.buffer(), null);
    }
    var bytes = new HashSet<BigInteger>();
    for (long offset = access.offset(); offset < Math.min(end, size); offset++) {
      bytes.add(buffer.byteAt(offset));
    }
    for (Touch earlier : touches) {
      if ((write || earlier.write)
          && !follows.get(earlier.line)
          && earlier.buffer.space().equals(buffer.space())) {
        var shared = new BitSet();
        bytes.stream()
            .filter(earlier.bytes::contains)
            .forEach(b -> shared.set(b.subtract(buffer.byteAt(0)).intValue()));
        if (!shared.isEmpty()) {
          error(
              earlier.buffer.ended == 0 ? FindingKind.RACE : FindingKind.REUSE_RACE,
              access.assumed() || earlier.assumed,
              earlier.line,
              access.buffer(),
              shared);
        }
      }
    }
    made.add(new Touch(line, buffer, write, access.assumed(), bytes));
  }

  private void alloc(TraceEvent.Alloc alloc) {
    Buffer buffer = declare(new Buffer(), alloc.model());
    buffer.alloc = alloc;
    buffer.bufferId = alloc.buffer();
    if (alloc.stream() != null) {
      buffer.ready = position(stream(alloc.stream()));
    }
    buffers.put(alloc.buffer(), buffer);
  }

  private void free(TraceEvent.Free free) {
    BitSet covered = free.stream() == null ? union(host) : position(stream(free.stream()));
    Buffer buffer = buffers.get(free.buffer());
    if (buffer == null || buffer.ended != 0) {
      error(
          buffer == null ? FindingKind.INVALID_HANDLE : FindingKind.DOUBLE_FREE,
          false,
          buffer == null ? 0 : buffer.ended,
          free.buffer(),
          null);
      return;
    }
    var awaited = new BitSet();
    buffer.recorded.forEach(stream -> awaited.or(stream.given()));
    covered.or(awaited);
    for (Touch touch : touches) {
      if (touch.buffer == buffer && !free.deferred() && !covered.get(touch.line)) {
        Severity severity = free.cached() || touch.assumed ? Severity.WARNING : Severity.ERROR;
        truths.add(
            new Truth(
                FindingKind.EARLY_FREE,
                severity,
                touch.assumed,
                line,
                touch.line,
                free.buffer(),
                null));
      }
    }
    buffer.ended = line;
    forget(
        buffer.space(), buffer.byteAt(0), buffer.alloc.bytes(), free.deferred() ? null : awaited);
  }

  private void forget(Object space, BigInteger first, long count, BitSet commands) {
    for (Touch touch : touches) {
      if (touch.buffer.ended != 0
          && touch.buffer.space().equals(space)
          && (commands == null || commands.get(touch.line))) {
        for (long i = 0; i < count; i++) {
          touch.bytes.remove(first.add(BigInteger.valueOf(i)));
        }
      }
    }
  }

  private void recordStream(String id, String streamId, boolean record) {
    Buffer buffer = buffers.get(id);
    if (buffer != null && buffer.ended != 0) {
      return;
    }
    Stream stream = stream(streamId);
    if (buffer == null) {
      error(FindingKind.INVALID_HANDLE, false, 0, id, null);
    } else if (record) {
      buffer.recorded.add(stream);
    } else {
      buffer.recorded.remove(stream);
    }
  }

  private BitSet position(Stream stream) {
    return union(
        host,
        stream.waits,
        stream.kind == StreamKind.UNORDERED ? null : stream.commands,
        legacy(stream));
  }

  private BitSet legacy(Stream stream) {
    var order = new BitSet();
    for (Stream other : allStreams) {
      boolean paired =
          (stream.kind == StreamKind.DEFAULT && other.kind == StreamKind.BLOCKING)
              || (stream.kind == StreamKind.BLOCKING && other.kind == StreamKind.DEFAULT);
      if (paired && other.device == stream.device) {
        order.or(other.given());
      }
    }
    return order;
  }

  private Stream takeLegacy(Stream stream) {
    stream.waits.or(legacy(stream));
    return stream;
  }

  private BitSet awaited(String id) {
    Event event = event(id);
    if (event.standsFor == null) {
      truths.add(
          new Truth(FindingKind.UNRECORDED_WAIT, Severity.WARNING, false, line, 0, null, null));
    }
    return union(event.standsFor);
  }

  private Stream newStream(String id) {
    var stream = new Stream();
    streams.put(id, stream);
    allStreams.add(stream);
    return stream;
  }

  private Stream stream(String id) {
    return valid(streams.containsKey(id) ? streams.get(id) : newStream(id));
  }

  private Event event(String id) {
    return valid(events.computeIfAbsent(id, _ -> new Event()));
  }

  private Thing model(String id) {
    return valid(models.computeIfAbsent(id, _ -> new Thing()));
  }

  private <T extends Thing> T valid(T thing) {
    if (thing.ended != 0) {
      error(FindingKind.INVALID_HANDLE, false, thing.ended, null, null);
    }
    return thing;
  }

  private <T extends Thing> T declare(T thing, String model) {
    thing.created = line;
    thing.declared = true;
    thing.owner = model == null ? null : model(model);
    things.add(thing);
    return thing;
  }

  private void end(Thing thing) {
    thing.ended = thing.ended == 0 ? line : thing.ended;
  }

  private void leakIfAlive(Thing thing) {
    if (thing.declared && thing.ended == 0) {
      thing.declared = false;
      truths.add(
          new Truth(
              FindingKind.LEAK,
              Severity.WARNING,
              false,
              line,
              thing.created,
              thing.bufferId,
              null));
    }
  }

  private void error(
      FindingKind kind, boolean assumed, long otherLine, String buffer, BitSet bytes) {
    truths.add(
        new Truth(
            kind,
            assumed ? Severity.WARNING : Severity.ERROR,
            assumed,
            line,
            otherLine,
            buffer,
            bytes));
  }

  private static Object spaceOf(Space space, int device) {
    return space == Space.HOST ? "host" : "device " + device;
  }

  private static BigInteger unsigned(long address) {
    return new BigInteger(Long.toUnsignedString(address));
  }

  private static boolean contains(BitSet all, BitSet some) {
    return union(all, some).equals(all);
  }

  private static BitSet union(BitSet... sets) {
    var union = new BitSet();
    for (BitSet set : sets) {
      if (set != null) {
        union.or(set);
      }
    }
    return union;
  }

  /**
   * Whether an access or a free now would be an error, without changing anything that later events
   * see.
   */
  boolean wouldBeError(TraceEvent event) {
    int before = truths.size();
    switch (event) {
      case TraceEvent.Launch e -> {
        BitSet follows =
            streams.containsKey(e.stream())
                ? position(valid(streams.get(e.stream())))
                : union(host);
        e.waits().stream().filter(events::containsKey).forEach(id -> follows.or(awaited(id)));
        if (e.signals() != null && events.containsKey(e.signals())) {
          valid(events.get(e.signals()));
        }
        touch(e.reads(), e.writes(), follows);
      }
      case TraceEvent.HostAccess e -> touch(e.reads(), e.writes(), host);
      case TraceEvent.Free e -> {
        Buffer buffer = buffers.get(e.buffer());
        BitSet covered =
            streams.containsKey(e.stream()) ? position(streams.get(e.stream())) : union(host);
        buffer.recorded.forEach(stream -> covered.or(stream.given()));
        return !e.deferred()
            && !e.cached()
            && touches.stream()
                .anyMatch(t -> t.buffer == buffer && !t.assumed && !covered.get(t.line));
      }
      default -> {}
    }
    boolean error =
        truths.subList(before, truths.size()).stream()
            .anyMatch(truth -> truth.severity == Severity.ERROR);
    truths.subList(before, truths.size()).clear();
    return error;
  }
}
