package dev.weir.sanitizer.check;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.SplittableRandom;

/**
 * Generates a trace from a seed. Fully random events would cause an error within a few lines, so
 * each trace starts with a prefix that the reference finds clean, and only then allows errors.
 */
final class RandomTrace {
  private static final Origin NONE = Origin.NONE;
  private static final long[] BASES = {0, 4096, Long.MAX_VALUE - 15, -64};

  private final SplittableRandom random;
  private final ReferenceSanitizer reference = new ReferenceSanitizer();
  private final List<TraceEvent> trace = new ArrayList<>();
  private final List<String> streams = new ArrayList<>();
  private final List<String> events = new ArrayList<>();
  private final List<TraceEvent.Alloc> buffers = new ArrayList<>();
  private final int maxStreams;
  private final int maxEvents;
  private final int maxBuffers;
  private final int syncWeight;
  private final int writePercent;
  private final int assumedPercent;
  private final int unorderedPercent;
  private final int waitPercent;
  private final int stridedPercent;
  private final long base;

  /** Whether buffers come from pools and graphs capture them, as in PyTorch. */
  private final boolean pooled;

  private final List<TraceEvent.Alloc> captured = new ArrayList<>();
  private boolean misusesHandles;
  private int serial;

  private RandomTrace(long seed) {
    random = new SplittableRandom(seed);
    maxStreams = oneOf(2, 3, 6, 24);
    maxEvents = oneOf(1, 3, 40);
    maxBuffers = oneOf(1, 2, 6);
    syncWeight = oneOf(0, 0, 1, 5);
    writePercent = oneOf(3, 20, 60);
    assumedPercent = oneOf(0, 0, 15);
    unorderedPercent = oneOf(0, 20, 80);
    waitPercent = oneOf(10, 30, 85);
    stridedPercent = oneOf(0, 0, 30, 90);
    base = BASES[random.nextInt(BASES.length)];
    pooled = chance(35);
  }

  static List<TraceEvent> of(long seed) {
    return new RandomTrace(seed).generate();
  }

  private List<TraceEvent> generate() {
    int clean = oneOf(10, 40, 150, 400);
    int length = clean + oneOf(0, 30, 100, 100);
    // Half the traces keep their handles and frees right, so that races come first more often.
    boolean racesOnly = chance(50);
    while (trace.size() < length) {
      misusesHandles = trace.size() >= clean && !racesOnly;
      TraceEvent event = next();
      boolean mayRace = trace.size() >= clean && !(event instanceof TraceEvent.Free);
      if (misusesHandles || mayRace || !reference.wouldBeError(event)) {
        add(event);
      }
    }
    if (chance(50)) {
      add(new TraceEvent.Exit(NONE));
    }
    return trace;
  }

  private void add(TraceEvent event) {
    trace.add(event);
    reference.accept(event);
    switch (event) {
      case TraceEvent.StreamCreate e when !streams.contains(e.stream()) -> streams.add(e.stream());
      case TraceEvent.StreamDestroy e -> streams.remove(e.stream());
      case TraceEvent.EventDestroy e -> events.remove(e.event());
      case TraceEvent.Alloc e -> {
        buffers.removeIf(old -> old.buffer().equals(e.buffer()));
        buffers.add(e);
        if (pooled) {
          describe(e);
        }
      }
      case TraceEvent.Free e -> buffers.removeIf(old -> old.buffer().equals(e.buffer()));
      case TraceEvent.GraphDestroy _ -> captured.clear();
      default -> {}
    }
  }

  /** Pools do not overlap here, as they cannot while their buffers are live or captured. */
  private void describe(TraceEvent.Alloc alloc) {
    String id = alloc.buffer();
    add(
        chance(10)
            ? new TraceEvent.UnseenAlloc(id, NONE)
            : new TraceEvent.Pool(id, alloc.space() + " " + alloc.device(), NONE));
    if (alloc.address().isPresent() && chance(25)) {
      add(new TraceEvent.Capture("g", id, chance(80), NONE));
      captured.add(alloc);
    }
  }

  private TraceEvent next() {
    if (streams.isEmpty() || (streams.size() < maxStreams && chance(25))) {
      return streamCreate();
    }
    if (buffers.isEmpty() || (buffers.size() < maxBuffers && chance(25))) {
      return alloc();
    }
    int roll = random.nextInt(100 + 3 * syncWeight);
    if (roll < 42) {
      List<String> waits =
          chance(waitPercent) ? List.of(event(), event()).subList(0, oneOf(1, 2, 2)) : List.of();
      return new TraceEvent.Launch(
          stream(),
          chance(50) ? "k" : "k" + serial++,
          accesses(100 - writePercent),
          accesses(writePercent),
          waits,
          chance(waitPercent) ? event() : null,
          NONE);
    } else if (roll < 57) {
      return new TraceEvent.EventRecord(event(), stream(), NONE);
    } else if (roll < 75) {
      return new TraceEvent.EventWait(event(), stream(), NONE);
    } else if (roll < 82) {
      return new TraceEvent.Free(
          misusesHandles ? bufferId() : pick(buffers).buffer(),
          chance(85) ? stream() : null,
          chance(12),
          chance(pooled ? 90 : 20),
          NONE);
    } else if (roll < 86) {
      return pooled && chance(50)
          ? new TraceEvent.Handover(bufferId(), stream(), NONE)
          : new TraceEvent.RecordStream(bufferId(), stream(), NONE);
    } else if (roll < 87) {
      return new TraceEvent.EraseStream(bufferId(), stream(), NONE);
    } else if (roll < 89) {
      return new TraceEvent.Reclaim(
          base + random.nextInt(32), random.nextInt(24), space(), device(), NONE);
    } else if (roll < 91) {
      return new TraceEvent.HostAccess(null, accesses(50), accesses(30), NONE);
    } else if (roll < 94) {
      return new TraceEvent.StreamDestroy(stream(), NONE);
    } else if (roll < 96) {
      return new TraceEvent.EventDestroy(event(), NONE);
    } else if (roll < 100) {
      return rareEvent();
    }
    return switch (roll % 3) {
      case 0 -> new TraceEvent.StreamSync(stream(), NONE);
      case 1 -> new TraceEvent.EventSync(event(), NONE);
      default ->
          chance(30) ? new TraceEvent.DeviceSync(chance(30) ? null : device(), NONE) : next();
    };
  }

  private TraceEvent rareEvent() {
    if (pooled && chance(10)) {
      return chance(20) ? new TraceEvent.OrderLost(NONE) : new TraceEvent.GraphDestroy("g", NONE);
    }
    return switch (random.nextInt(6)) {
      case 0 -> new TraceEvent.EventCreate(event(), model(), NONE);
      case 1 -> new TraceEvent.ModelCreate("m", NONE);
      case 2 -> misusesHandles ? new TraceEvent.ModelDestroy("m", NONE) : next();
      case 3 -> streamCreate();
      default -> alloc();
    };
  }

  private TraceEvent streamCreate() {
    StreamKind kind =
        chance(unorderedPercent)
            ? StreamKind.UNORDERED
            : pick(List.of(StreamKind.INDEPENDENT, StreamKind.DEFAULT, StreamKind.BLOCKING));
    String id = chance(10) ? "s" + random.nextInt(4) : "s" + serial++;
    return new TraceEvent.StreamCreate(id, device(), kind, model(), NONE);
  }

  private TraceEvent alloc() {
    String id = chance(10) ? "b" + random.nextInt(3) : "b" + serial++;
    OptionalLong address =
        chance(85) ? OptionalLong.of(base + 4L * random.nextInt(9)) : OptionalLong.empty();
    return new TraceEvent.Alloc(
        id,
        oneOf(0, 4, 8, 8, 16, 32),
        chance(30) ? stream() : null,
        address,
        space(),
        device(),
        model(),
        NONE);
  }

  private List<Access> accesses(int percent) {
    var accesses = new ArrayList<StridedAccess>();
    while (accesses.size() < 2 && chance(percent)) {
      TraceEvent.Alloc buffer = pick(!captured.isEmpty() && chance(15) ? captured : buffers);
      long offset =
          chance(30) ? 0 : random.nextLong(buffer.bytes() + (misusesHandles && chance(5) ? 4 : 1));
      long room = Math.max(0, buffer.bytes() - offset) + (misusesHandles && chance(5) ? 2 : 0);
      long bytes = chance(30) ? Access.TO_END : random.nextLong(Math.min(room, oneOf(2, 32)) + 1);
      String id = misusesHandles && chance(10) ? bufferId() : buffer.buffer();
      boolean assumed = chance(assumedPercent);
      accesses.add(
          chance(stridedPercent)
              ? strided(id, offset, room, assumed)
              : StridedAccess.of(new Access(id, offset, bytes, assumed)));
    }
    return AccessList.of(accesses);
  }

  /** Spans at most {@code room} bytes. Its runs may be empty, adjoin, overlap or interleave. */
  private StridedAccess strided(String id, long offset, long room, boolean assumed) {
    long run = Math.min(room, chance(3) ? 0 : oneOf(1, 1, 2, 3));
    long left = room - run;
    var counts = new ArrayList<Long>();
    var strides = new ArrayList<Long>();
    for (int k = oneOf(1, 1, 2, 3); k > 0; k--) {
      long stride = chance(60) ? oneOf(4, 8) : random.nextInt(12);
      long most = stride == 0 ? 2 : left / stride;
      long steps = chance(50) ? most : random.nextLong(most + 1);
      left -= steps * stride;
      counts.add(chance(1) ? 0 : steps + 1);
      strides.add(stride);
    }
    return new StridedAccess(id, offset, run, counts, strides, assumed);
  }

  private String stream() {
    return misusesHandles && chance(4) ? "s" + random.nextInt(serial + 1) : pick(streams);
  }

  private String event() {
    if (misusesHandles && chance(4)) {
      return "e" + random.nextInt(serial + 1);
    }
    if (events.isEmpty() || (events.size() < maxEvents && chance(30))) {
      events.add("e" + serial++);
      return events.getLast();
    }
    return pick(events);
  }

  private String bufferId() {
    return misusesHandles && chance(20) ? "b" + random.nextInt(serial + 1) : pick(buffers).buffer();
  }

  private String model() {
    return chance(20) ? "m" : null;
  }

  private Space space() {
    return chance(15) ? Space.HOST : Space.DEVICE;
  }

  private int device() {
    return chance(15) ? 1 : 0;
  }

  private boolean chance(int percent) {
    return random.nextInt(100) < percent;
  }

  private int oneOf(int... values) {
    return values[random.nextInt(values.length)];
  }

  private <T> T pick(List<T> values) {
    return values.get(random.nextInt(values.size()));
  }
}
