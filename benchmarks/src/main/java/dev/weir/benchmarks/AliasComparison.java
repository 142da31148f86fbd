package dev.weir.benchmarks;

import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * Measures reads of a whole arena over many live aliases, beside the same at a tenth of the size,
 * and prints that table of {@code docs/reference/performance.md}.
 */
public final class AliasComparison {
  private static final int ALIASES = 100_000;
  private static final long BYTES = 256;
  private static final int WARM_UPS = 3;
  private static final int RUNS = 7;

  private AliasComparison() {}

  /** Takes the larger number of aliases, or nothing for the manual's. */
  public static void main(String[] arguments) {
    int aliases = arguments.length == 0 ? ALIASES : Integer.parseInt(arguments[0]);
    System.out.printf(
        "%n| Reads of the arena | %,d aliases, ms | %,d aliases, ms | Ratio |%n|---|--:|--:|--:|%n",
        aliases / 10, aliases);
    row("After all the writes", trace(aliases / 10, false), trace(aliases, false));
    row("After each write", trace(aliases / 10, true), trace(aliases, true));
  }

  private static void row(String name, List<TraceEvent> small, List<TraceEvent> large) {
    double[] smallMillis = new double[RUNS];
    double[] largeMillis = new double[RUNS];
    for (int i = -WARM_UPS; i < RUNS; i++) {
      // Ten runs of the small trace, so that both figures have their share of garbage collections.
      smallMillis[Math.max(i, 0)] = meanMillis(small, 10);
      largeMillis[Math.max(i, 0)] = meanMillis(large, 1);
    }
    double tenth = Measure.median(smallMillis);
    double whole = Measure.median(largeMillis);
    System.out.printf("| %s | %,.1f | %,.1f | %.1fx |%n", name, tenth, whole, whole / tenth);
  }

  private static double meanMillis(List<TraceEvent> trace, int runs) {
    long start = System.nanoTime();
    for (int i = 0; i < runs; i++) {
      var sanitizer = new Sanitizer();
      trace.forEach(sanitizer);
      if (!sanitizer.finish().findings().isEmpty()) {
        throw new IllegalStateException("the workload should be clean");
      }
    }
    return (System.nanoTime() - start) / 1e6 / runs;
  }

  /** One stream writes each alias once, and another waits for it and reads the arena as often. */
  private static List<TraceEvent> trace(int aliases, boolean interleaved) {
    var trace = new ArrayList<TraceEvent>();
    trace.add(alloc("arena", 0, aliases * BYTES));
    for (int i = 0; i < aliases; i++) {
      trace.add(alloc("a" + i, i * BYTES, BYTES));
    }
    List<TraceEvent> read = new ArrayList<>(order("writer", "reader"));
    read.add(launch("reader", List.of(Access.of("arena")), List.of()));
    read.addAll(order("reader", "writer"));
    for (int i = 0; i < aliases; i++) {
      trace.add(launch("writer", List.of(), List.of(Access.of("a" + i))));
      if (interleaved) {
        trace.addAll(read);
      }
    }
    for (int i = 0; i < aliases && !interleaved; i++) {
      trace.addAll(read);
    }
    return trace;
  }

  private static TraceEvent alloc(String id, long address, long bytes) {
    return new TraceEvent.Alloc(
        id, bytes, null, OptionalLong.of(address), Space.DEVICE, 0, null, Origin.NONE);
  }

  private static List<TraceEvent> order(String before, String after) {
    return List.of(
        new TraceEvent.EventRecord("e", before, Origin.NONE),
        new TraceEvent.EventWait("e", after, Origin.NONE));
  }

  private static TraceEvent launch(String stream, List<Access> reads, List<Access> writes) {
    return new TraceEvent.Launch(stream, "k", reads, writes, List.of(), null, Origin.NONE);
  }
}
