package dev.weir.benchmarks;

import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The launches that a new sanitizer checks in a second, from events that are already in memory, as
 * the peer's are.
 */
@State(Scope.Thread)
@Fork(
    value = 2,
    jvmArgs = {"-XX:+UseSerialGC", "-Xms1g", "-Xmn16m", "--sun-misc-unsafe-memory-access=allow"})
@Warmup(iterations = 4, time = 1)
@Measurement(iterations = 5, time = 1)
public class SanitizerBenchmark {
  @Param({"plain", "pooled"})
  public String workload = "";

  private TraceEvent[] events = {};

  @Setup
  public void load() throws IOException {
    Path file =
        Workload.write(
            Files.createTempFile("weir-bench", ".jsonl"),
            workload.equals("pooled"),
            Workload.LAUNCHES);
    try (var in = Files.newInputStream(file)) {
      var reader = new TraceReader(in, file.toString());
      var read = new ArrayList<TraceEvent>();
      for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
        read.add(event);
      }
      events = read.toArray(events);
    } finally {
      Files.delete(file);
    }
  }

  @Benchmark
  @OperationsPerInvocation(Workload.LAUNCHES)
  public Verdict check() {
    var sanitizer = new Sanitizer();
    for (TraceEvent event : events) {
      sanitizer.accept(event);
    }
    Verdict verdict = sanitizer.finish();
    if (!verdict.findings().isEmpty()) {
      throw new IllegalStateException(
          "the workload should be clean: " + verdict.findings().getFirst());
    }
    return verdict;
  }
}
