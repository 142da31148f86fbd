package dev.weir.benchmarks;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * Writes a race-free trace over 8 streams and 1,000 live buffers. Each launch goes to a random
 * stream, reads two random buffers and writes a third, after a record and a wait for each other
 * stream that used one of them last. The host never synchronises.
 *
 * <p>The <em>pooled</em> form adds addresses, ranges and call stacks. At every second launch it
 * frees the output and allocates it again from its stream's pool, so that addresses are reused.
 */
final class Workload {
  static final int LAUNCHES = 200_000;

  private static final int STREAMS = 8;
  private static final int BUFFERS = 1_000;
  private static final int BYTES = 1 << 16;
  private static final int TILES = 16;
  private static final int SITES = 50;

  private static final class LiveBuffer {
    String id = "";
    long address;
    int lastStream = -1;
  }

  private final TraceWriter out;
  private final boolean pooled;
  private final SplittableRandom random = new SplittableRandom(1);
  private final List<LiveBuffer> buffers = new ArrayList<>();
  private final List<Queue<Long>> pools = new ArrayList<>();
  private long allocations;
  private long nextAddress = 0x7F00_0000_0000L;

  private Workload(TraceWriter out, boolean pooled) {
    this.out = out;
    this.pooled = pooled;
  }

  static Path write(Path file, boolean pooled, int launches) throws IOException {
    try (var out = new TraceWriter(Files.newOutputStream(file))) {
      var workload = new Workload(out, pooled);
      workload.setUp();
      for (int i = 0; i < launches; i++) {
        workload.launch(i);
      }
    }
    return file;
  }

  /**
   * Copies a trace with a tab before each line. The events are the same, but the reader's fast
   * parser declines each line at its first byte, so Jackson parses them all.
   */
  static Path indent(Path trace, Path copy) throws IOException {
    try (var lines = Files.lines(trace)) {
      return Files.write(copy, lines.map(line -> "\t" + line).toList());
    }
  }

  private void setUp() throws IOException {
    for (int stream = 0; stream < STREAMS; stream++) {
      out.write(
          new TraceEvent.StreamCreate("s" + stream, 0, StreamKind.INDEPENDENT, null, origin()));
      out.write(new TraceEvent.EventCreate("e" + stream, null, origin()));
      pools.add(new ArrayDeque<>());
    }
    for (int i = 0; i < BUFFERS; i++) {
      buffers.add(new LiveBuffer());
      allocate(buffers.getLast(), null);
    }
  }

  private void launch(int number) throws IOException {
    int stream = random.nextInt(STREAMS);
    List<LiveBuffer> used =
        random.ints(0, BUFFERS).distinct().limit(3).mapToObj(buffers::get).toList();
    LiveBuffer output = used.getLast();
    if (pooled && number % 2 == 0 && output.lastStream >= 0) {
      out.write(new TraceEvent.Free(output.id, "s" + output.lastStream, false, true, origin()));
      pools.get(output.lastStream).add(output.address);
      allocate(output, pools.get(stream).poll());
    }
    for (int other : used.stream().mapToInt(buffer -> buffer.lastStream).distinct().toArray()) {
      if (other >= 0 && other != stream) {
        out.write(new TraceEvent.EventRecord("e" + other, "s" + other, origin()));
        out.write(new TraceEvent.EventWait("e" + other, "s" + stream, origin()));
      }
    }
    used.forEach(buffer -> buffer.lastStream = stream);
    out.write(
        new TraceEvent.Launch(
            "s" + stream,
            "add",
            List.of(access(used.get(0)), access(used.get(1))),
            List.of(access(output)),
            List.of(),
            null,
            origin()));
  }

  private void allocate(LiveBuffer buffer, @Nullable Long reused) throws IOException {
    buffer.id = "b" + allocations++;
    buffer.lastStream = -1;
    buffer.address = reused == null ? nextAddress : reused;
    nextAddress += reused == null ? BYTES : 0;
    OptionalLong address = pooled ? OptionalLong.of(buffer.address) : OptionalLong.empty();
    out.write(
        new TraceEvent.Alloc(buffer.id, BYTES, null, address, Space.DEVICE, 0, null, origin()));
  }

  private Access access(LiveBuffer buffer) {
    if (!pooled) {
      return Access.of(buffer.id);
    }
    long first = random.nextInt(TILES);
    return Access.of(
        buffer.id, first * BYTES / TILES, random.nextLong(1, TILES - first + 1) * BYTES / TILES);
  }

  private Origin origin() {
    return pooled
        ? Origin.at("model/layers.py:" + (10 + random.nextInt(SITES)), "train.py:88")
        : Origin.NONE;
  }
}
