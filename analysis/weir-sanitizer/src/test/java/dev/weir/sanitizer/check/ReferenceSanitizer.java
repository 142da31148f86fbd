package dev.weir.sanitizer.check;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The test oracle: the trace format's rules, implemented as literally as possible and sharing no
 * code with the sanitizer. It uses sets of commands instead of vector clocks and sets of bytes
 * instead of ranges, and never drops anything.
 */
final class ReferenceSanitizer {
  /** A finding that is true by the rules. {@code bytes} are offsets in the later buffer. */
  record TrueFinding(
      FindingKind kind,
      Severity severity,
      boolean assumed,
      long line,
      long otherLine,
      String buffer,
      BitSet bytes) {}

  private static class Resource {
    long created;
    boolean declared;
    long ended;
    Resource owner;
    String bufferId;
  }

  private static final class Stream extends Resource {
    int device;
    StreamKind kind = StreamKind.INDEPENDENT;
    final BitSet commands = new BitSet();
    final BitSet waits = new BitSet();

    BitSet enqueued() {
      return union(commands, waits);
    }
  }

  private static final class Event extends Resource {
    BitSet standsFor;
  }

  private static final class Buffer extends Resource {
    TraceEvent.Alloc alloc;
    BitSet ready = new BitSet();
    final Set<Stream> recorded = new HashSet<>();
    final Set<String> graphs = new HashSet<>();
    String pool;
    boolean unseen;
    boolean retained;
    boolean accessed;

    /** Its own identity where it has no address, so that it shares bytes only with itself. */
    Object space() {
      return alloc.address().isEmpty() ? this : spaceOf(alloc.space(), alloc.device());
    }

    BigInteger byteAt(long offset) {
      return unsigned(alloc.address().orElse(0)).add(BigInteger.valueOf(offset));
    }
  }

  private record PastAccess(
      int line, Buffer buffer, boolean write, boolean assumed, Set<BigInteger> bytes) {}

  private record UncoveredUse(PastAccess access, Stream freedOn) {}

  final List<TrueFinding> trueFindings = new ArrayList<>();

  private final Map<String, Stream> streams = new HashMap<>();
  private final Map<String, Event> events = new HashMap<>();
  private final Map<String, Buffer> buffers = new HashMap<>();
  private final Map<String, Resource> models = new HashMap<>();
  private final List<Stream> allStreams = new ArrayList<>();
  private final List<Resource> resources = new ArrayList<>();
  private final List<PastAccess> pastAccesses = new ArrayList<>();
  private final List<UncoveredUse> uncoveredUses = new ArrayList<>();
  private final BitSet host = new BitSet();
  private final ReferenceInitialization initialization = new ReferenceInitialization();
  private boolean orderLost;
  private int line;

  static ReferenceSanitizer of(List<TraceEvent> trace) {
    var reference = new ReferenceSanitizer();
    trace.forEach(reference::accept);
    return reference;
  }

  void accept(TraceEvent event) {
    line++;
    trueFindings.addAll(initialization.accept(event, line));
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
          event(e.event()).standsFor = applyLegacyOrder(stream(e.stream())).enqueued();
      case TraceEvent.EventWait e ->
          applyLegacyOrder(stream(e.stream())).waits.or(awaited(e.event()));
      case TraceEvent.StreamSync e -> {
        Stream stream = stream(e.stream());
        host.or((stream.kind == StreamKind.DEFAULT ? applyLegacyOrder(stream) : stream).enqueued());
      }
      case TraceEvent.EventSync e -> host.or(union(event(e.event()).standsFor));
      case TraceEvent.DeviceSync e ->
          allStreams.stream()
              .filter(s -> e.device() == null || e.device() == s.device)
              .forEach(s -> host.or(s.enqueued()));
      case TraceEvent.Alloc e -> alloc(e);
      case TraceEvent.Free e -> free(e);
      case TraceEvent.Reclaim e ->
          forget(
              pastAccesses, spaceOf(e.space(), e.device()), unsigned(e.address()), e.bytes(), null);
      case TraceEvent.RecordStream e -> recordStream(e.buffer(), e.stream(), true);
      case TraceEvent.EraseStream e -> recordStream(e.buffer(), e.stream(), false);
      case TraceEvent.Handover e -> recordStream(e.buffer(), e.stream(), true);
      case TraceEvent.Pool e -> ifLive(e.buffer(), buffer -> assignPool(buffer, e.pool()));
      case TraceEvent.UnseenAlloc e -> ifLive(e.buffer(), buffer -> buffer.unseen = true);
      case TraceEvent.Capture e ->
          ifLive(
              e.buffer(),
              buffer -> {
                buffer.graphs.add(e.graph());
                buffer.retained |= e.retained();
              });
      case TraceEvent.GraphDestroy e ->
          buffers.values().forEach(buffer -> buffer.graphs.remove(e.graph()));
      case TraceEvent.OrderLost _ -> orderLost = true;
      case TraceEvent.Launch e -> launch(e);
      case TraceEvent.HostAccess e -> checkAccesses(e.reads(), e.writes(), host, false);
      case TraceEvent.ModelCreate e -> models.put(e.model(), declare(new Resource(), null));
      case TraceEvent.ModelDestroy e -> {
        Resource model = model(e.model());
        if (model.ended == 0) {
          resources.stream().filter(resource -> resource.owner == model).forEach(this::leakIfAlive);
        }
        end(model);
      }
      case TraceEvent.Exit _ -> resources.forEach(this::leakIfAlive);
      default -> {}
    }
  }

  private void launch(TraceEvent.Launch launch) {
    Stream stream = applyLegacyOrder(stream(launch.stream()));
    BitSet happensAfter = position(stream);
    launch.waits().forEach(event -> happensAfter.or(awaited(event)));
    List<PastAccess> made = checkAccesses(launch.reads(), launch.writes(), happensAfter, true);
    made.forEach(access -> checkFirstUse(access.buffer, happensAfter));
    pastAccesses.addAll(made);
    happensAfter.set(line);
    stream.commands.or(happensAfter);
    if (launch.signals() != null) {
      event(launch.signals()).standsFor = happensAfter;
    }
  }

  private void checkFirstUse(Buffer buffer, BitSet happensAfter) {
    if (buffer.accessed || buffer.ended != 0) {
      return;
    }
    buffer.accessed = true;
    for (UncoveredUse use : uncoveredUses) {
      Buffer freed = use.access.buffer;
      if (freed.pool.equals(buffer.pool)
          && freed.ended < buffer.created
          && !union(happensAfter, position(use.freedOn)).get(use.access.line)) {
        earlyFree(use.access, Severity.WARNING, freed.ended);
      }
    }
  }

  private void earlyFree(PastAccess use, Severity severity, long freeLine) {
    trueFindings.add(
        new TrueFinding(
            FindingKind.EARLY_FREE,
            severity,
            use.assumed,
            freeLine,
            use.line,
            use.buffer.bufferId,
            null));
  }

  private void ifLive(String id, Consumer<Buffer> action) {
    Buffer buffer = buffers.get(id);
    if (buffer == null) {
      error(FindingKind.INVALID_HANDLE, false, 0, id, null);
    } else if (buffer.ended == 0) {
      action.accept(buffer);
    }
  }

  private void assignPool(Buffer buffer, String pool) {
    buffer.pool = pool;
    var ofOtherPools = new ArrayList<>(pastAccesses);
    ofOtherPools.removeIf(past -> past.buffer.pool == null || past.buffer.pool.equals(pool));
    forget(ofOtherPools, buffer.space(), buffer.byteAt(0), buffer.alloc.bytes(), null);
  }

  private List<PastAccess> checkAccesses(
      List<Access> reads, List<Access> writes, BitSet happensAfter, boolean byCommand) {
    var made = new ArrayList<PastAccess>();
    AccessList.compact(reads)
        .forEach(access -> checkAccess(access, false, happensAfter, byCommand, made));
    AccessList.compact(writes)
        .forEach(access -> checkAccess(access, true, happensAfter, byCommand, made));
    return made;
  }

  private void checkAccess(
      StridedAccess access,
      boolean write,
      BitSet happensAfter,
      boolean byCommand,
      List<PastAccess> made) {
    boolean assumed = access.assumed() || orderLost;
    Buffer buffer = buffers.get(access.buffer());
    if (buffer == null) {
      error(FindingKind.INVALID_HANDLE, false, 0, access.buffer(), null);
      return;
    }
    boolean replayed = byCommand && !buffer.graphs.isEmpty();
    if (buffer.ended != 0 && !(replayed && buffer.retained)) {
      trueFindings.add(
          new TrueFinding(
              FindingKind.USE_AFTER_FREE,
              replayed || assumed ? Severity.WARNING : Severity.ERROR,
              assumed,
              line,
              buffer.ended,
              access.buffer(),
              null));
      return;
    }
    long size = buffer.alloc.bytes();
    BitSet offsets = offsetsOf(access, size);
    if (access.offset() > size || offsets.length() > size) {
      error(FindingKind.OUT_OF_BOUNDS, assumed, 0, access.buffer(), null);
    }
    if (buffer.ended == 0 && !contains(happensAfter, buffer.ready)) {
      error(FindingKind.USE_BEFORE_ALLOC, assumed, buffer.created, access.buffer(), null);
    }
    var bytes = new HashSet<BigInteger>();
    offsets.stream().filter(offset -> offset < size).forEach(at -> bytes.add(buffer.byteAt(at)));
    for (PastAccess earlier : pastAccesses) {
      if ((write || earlier.write)
          && !happensAfter.get(earlier.line)
          && earlier.buffer.space().equals(buffer.space())) {
        var shared = new BitSet();
        bytes.stream()
            .filter(earlier.bytes::contains)
            .forEach(b -> shared.set(b.subtract(buffer.byteAt(0)).intValue()));
        if (!shared.isEmpty()) {
          error(
              earlier.buffer.ended == 0 || earlier.buffer.retained
                  ? FindingKind.RACE
                  : FindingKind.REUSE_RACE,
              assumed || earlier.assumed,
              earlier.line,
              access.buffer(),
              shared);
        }
      }
    }
    made.add(new PastAccess(line, buffer, write, assumed, bytes));
  }

  /** Every byte of an access to a buffer of this size, including those beyond its end. */
  static BitSet offsetsOf(StridedAccess access, long size) {
    long end = access.run() == Access.TO_END ? size : access.offset() + access.run();
    var offsets = new BitSet();
    offsets.set((int) access.offset(), (int) Math.max(access.offset(), end));
    for (int k = 0; k < access.counts().size(); k++) {
      int[] block = offsets.stream().toArray();
      offsets.clear();
      for (long i = 0; i < access.counts().get(k); i++) {
        for (int offset : block) {
          offsets.set((int) (offset + i * access.strides().get(k)));
        }
      }
    }
    return offsets;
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
    buffer.recorded.forEach(stream -> awaited.or(stream.enqueued()));
    covered.or(awaited);
    boolean waits = free.deferred() || buffer.unseen;
    for (PastAccess past : pastAccesses) {
      if (past.buffer != buffer || waits || covered.get(past.line)) {
        continue;
      }
      if (buffer.pool != null && free.cached() && free.stream() != null) {
        uncoveredUses.add(new UncoveredUse(past, streams.get(free.stream())));
      } else {
        boolean warns = free.cached() || orderLost || past.assumed;
        earlyFree(past, warns ? Severity.WARNING : Severity.ERROR, line);
      }
    }
    buffer.ended = line;
    forget(
        pastAccesses,
        buffer.space(),
        buffer.byteAt(0),
        buffer.alloc.bytes(),
        waits ? null : awaited);
  }

  private static void forget(
      List<PastAccess> accesses, Object space, BigInteger first, long count, BitSet commands) {
    for (PastAccess past : accesses) {
      if (past.buffer.ended != 0
          && past.buffer.space().equals(space)
          && (commands == null || commands.get(past.line))) {
        for (long i = 0; i < count; i++) {
          past.bytes.remove(first.add(BigInteger.valueOf(i)));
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
        order.or(other.enqueued());
      }
    }
    return order;
  }

  private Stream applyLegacyOrder(Stream stream) {
    stream.waits.or(legacy(stream));
    return stream;
  }

  private BitSet awaited(String id) {
    Event event = event(id);
    if (event.standsFor == null) {
      trueFindings.add(
          new TrueFinding(
              FindingKind.UNRECORDED_WAIT, Severity.WARNING, false, line, 0, null, null));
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

  private Resource model(String id) {
    return valid(models.computeIfAbsent(id, _ -> new Resource()));
  }

  private <T extends Resource> T valid(T resource) {
    if (resource.ended != 0) {
      error(FindingKind.INVALID_HANDLE, false, resource.ended, null, null);
    }
    return resource;
  }

  private <T extends Resource> T declare(T resource, String model) {
    resource.created = line;
    resource.declared = true;
    resource.owner = model == null ? null : model(model);
    resources.add(resource);
    return resource;
  }

  private void end(Resource resource) {
    resource.ended = resource.ended == 0 ? line : resource.ended;
  }

  private void leakIfAlive(Resource resource) {
    if (resource.declared && resource.ended == 0) {
      resource.declared = false;
      trueFindings.add(
          new TrueFinding(
              FindingKind.LEAK,
              Severity.WARNING,
              false,
              line,
              resource.created,
              resource instanceof Buffer buffer && buffer.unseen ? null : resource.bufferId,
              null));
    }
  }

  private void error(
      FindingKind kind, boolean assumed, long otherLine, String buffer, BitSet bytes) {
    trueFindings.add(
        new TrueFinding(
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
    int before = trueFindings.size();
    switch (event) {
      case TraceEvent.Launch e -> {
        BitSet happensAfter =
            streams.containsKey(e.stream())
                ? position(valid(streams.get(e.stream())))
                : union(host);
        e.waits().stream().filter(events::containsKey).forEach(id -> happensAfter.or(awaited(id)));
        if (e.signals() != null && events.containsKey(e.signals())) {
          valid(events.get(e.signals()));
        }
        checkAccesses(e.reads(), e.writes(), happensAfter, true);
      }
      case TraceEvent.HostAccess e -> checkAccesses(e.reads(), e.writes(), host, false);
      case TraceEvent.Free e -> {
        Buffer buffer = buffers.get(e.buffer());
        BitSet covered =
            streams.containsKey(e.stream()) ? position(streams.get(e.stream())) : union(host);
        buffer.recorded.forEach(stream -> covered.or(stream.enqueued()));
        return !e.deferred()
            && !e.cached()
            && !orderLost
            && pastAccesses.stream()
                .anyMatch(t -> t.buffer == buffer && !t.assumed && !covered.get(t.line));
      }
      default -> {}
    }
    boolean error =
        trueFindings.subList(before, trueFindings.size()).stream()
            .anyMatch(trueFinding -> trueFinding.severity == Severity.ERROR);
    trueFindings.subList(before, trueFindings.size()).clear();
    return error;
  }
}
