package dev.weir.benchmarks;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.infra.Blackhole;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;

/** The time to read a whole {@link Workload} from memory, with and without the fast line parser. */
@State(Scope.Thread)
@Fork(
    value = 1,
    jvmArgs = {"-XX:+UseSerialGC", "-Xms1g", "-Xmn16m", "--sun-misc-unsafe-memory-access=allow"})
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class ParserBenchmark {
  private static final JsonFactory JSON = new JsonFactory();

  @Param({"plain", "pooled"})
  public String workload = "";

  private byte[] trace = {};
  private byte[] indented = {};

  @Setup
  public void load() throws IOException {
    Path file = Files.createTempFile("weir-bench", ".jsonl");
    Path copy = Files.createTempFile("weir-bench", ".jsonl");
    try {
      trace =
          Files.readAllBytes(Workload.write(file, workload.equals("pooled"), Workload.LAUNCHES));
      indented = Files.readAllBytes(Workload.indent(file, copy));
    } finally {
      Files.delete(file);
      Files.delete(copy);
    }
  }

  @Benchmark
  public void fastPath(Blackhole events) throws IOException {
    read(trace, events);
  }

  @Benchmark
  public void jackson(Blackhole events) throws IOException {
    read(indented, events);
  }

  /** A lower bound for any reader on Jackson: one parser for the whole file, and no event built. */
  @Benchmark
  public void jacksonTokens(Blackhole values) {
    try (JsonParser json = JSON.createParser(ObjectReadContext.empty(), trace)) {
      for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
        if (token == JsonToken.VALUE_STRING) {
          values.consume(json.getString());
        } else if (token == JsonToken.VALUE_NUMBER_INT) {
          values.consume(json.getLongValue());
        }
      }
    }
  }

  private static void read(byte[] bytes, Blackhole events) throws IOException {
    var reader = new TraceReader(new ByteArrayInputStream(bytes), "workload");
    for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
      events.consume(event);
    }
  }
}
