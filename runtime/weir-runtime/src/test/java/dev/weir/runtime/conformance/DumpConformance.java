package dev.weir.runtime.conformance;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.StoredStep;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What dumps must do on every driver. */
public abstract class DumpConformance extends SanitizedDevice {
  @BeforeEach
  final void loadKernels() {
    loadBeforeAnyHold();
  }

  private static final DumpOptions STEPS = DumpOptions.steps("1,2,4").rank(0, 1);

  @TempDir Path folder;

  @Test
  void aDumpTakesItsPlaceInTheStreamAndTheHostDoesNotWait() throws IOException {
    Dump dump = start(STEPS);
    int[] values = IntStream.range(0, 2_500_000).toArray();
    Stream stream = device.stream("s");
    var host = device.hostBuffer("host", INT32, values.length);
    var x = device.buffer("x", INT32, values.length);
    host.copyFrom(values);
    Hold hold = hold(stream);
    stream.copy(host, x);
    stream.dump("x", x);
    stream.fill(x, 7);
    stream.dump("x", x.slice(1, 6), 2, 3);
    stream.dump("none", x.slice(0, 0));
    stream.dumpTable("table", host.slice(5, 2), x.slice(0, 2));
    x.close();
    dump.endStep();
    assertThat(step(1).unfinished()).isNotNull();
    hold.release();
    stream.synchronize();

    assertThat(step(1).unfinished()).isNull();
    assertThat(step(1).entries())
        .extracting(each -> each.name() + each.shape())
        .containsExactly("x[2500000]", "x#2[2, 3]", "none[0]", "table[2, 1]");
    assertThat(values(1, "x")).isEqualTo(values);
    assertThat(values(1, "x#2")).containsOnly(7);
    assertThat(values(1, "table")).containsExactly(5, 6, 7, 7);
  }

  @ParameterizedTest
  @EnumSource(names = {"INDEPENDENT", "DEFAULT"})
  void aDumpHidesNoRace(StreamKind kind) throws IOException {
    start(STEPS.kernels());
    StreamOptions blocking = StreamOptions.of(StreamKind.BLOCKING);
    Stream first = device.stream("first", blocking);
    Stream second = device.stream("second", blocking);
    Stream dumping = device.stream("dumping", StreamOptions.of(kind));
    var x = device.buffer("x", INT32, 4);
    var y = device.buffer("y", INT32, 4);
    first.fill(y, 1);
    first.synchronize();

    first.launch(ADD, Grid.of(4), y, x, 1);
    dumping.dump("y", y);
    second.fill(x, 2);

    expectFindings(FindingKind.RACE);
    device.synchronize();
    assertThat(step(1).entries()).hasSize(3);
  }

  @Test
  void aDumpOfWhatAnotherStreamIsWritingIsARaceAndWaitsForNothing() throws IOException {
    start(STEPS);
    Stream writer = device.stream("writer");
    Stream reader = device.stream("reader");
    var x = device.buffer("x", INT32, 4);
    writer.fill(x, 1);
    writer.synchronize();
    hold(writer);
    writer.fill(x, 2);
    writer.dump("late", x);

    reader.dump("early", x);
    reader.synchronize();

    assertThat(values(1, "early")).containsOnly(1);
    expectFindings(FindingKind.RACE);
  }

  @Test
  void everyKernelIsDumpedWithWhatItWasMadeFrom() throws IOException {
    Dump dump = start(STEPS.kernels());
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 4);
    var y = device.buffer("y", INT32, 4);
    stream.fill(x, 1);
    for (int step = 1; step <= 4; step++) {
      stream.launch(ADD, Grid.of(4), x, y, 10);
      stream.launch(ADD, Grid.of(4), y, x, 100);
      dump.endStep();
    }
    stream.synchronize();

    assertThat(step(2).entries())
        .extracting(IndexEntry::name)
        .containsExactly("add.in:input", "add.out", "add.out#2");
    assertThat(values(2, "add.out#2")).containsOnly(221);
    assertThat(producer(2, "add.out#2").inputs())
        .containsExactly(new Provenance.Input(2, "add.out"));
    assertThat(producer(2, "add.out#2").arguments()).isEqualTo("amount=100");
    assertThat(producer(2, "add.out#2").site().getFirst()).contains("DumpConformance.java");
    assertThat(producer(1, "add.in:input").name()).isEqualTo("fill");
    assertThat(producer(2, "add.in:input").inputs())
        .containsExactly(new Provenance.Input(1, "add.out"));
    assertThat(producer(4, "add.in:input")).as("what step 3 wrote was not seen").isNull();
  }

  @Test
  void anInputCountsOnlyIfItsDumpHoldsWhatWasRead() throws IOException {
    start(STEPS);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 4);
    var y = device.buffer("y", INT32, 8);
    stream.fill(x, 0);
    stream.dump("stale", x);
    stream.fill(x, 1);
    stream.launch(ADD, Grid.of(4), x, y.slice(0, 4), 1);
    stream.dump("unknown", y.slice(0, 4));
    stream.dump("afterwards", x);
    stream.dump("known", y.slice(0, 2));
    stream.dump("mixed", y);
    stream.synchronize();

    assertThat(producer(1, "unknown").otherInputs()).isOne();
    assertThat(producer(1, "known").inputs())
        .containsExactly(new Provenance.Input(1, "afterwards"));
    assertThat(producer(1, "mixed")).isNull();
  }

  @Test
  void aGraphDumpsAtEachReplayInAChosenStep() throws IOException {
    Dump dump = start(DumpOptions.steps("2").rank(0, 1).kernels());
    try (Model model = device.model("m")) {
      Stream main = model.stream("main");
      Stream side = model.stream("side");
      var x = model.buffer("x", INT32, 4);
      main.fill(x, 0);
      Graph graph =
          model.capture(
              "g",
              main,
              () -> {
                side.waitFor(main.record());
                var scratch = side.allocate("scratch", INT32, 4);
                side.launch(ADD, Grid.of(4), x, scratch, 1);
                side.dump("scratch", scratch);
                side.copy(scratch, x);
                side.free(scratch);
                main.waitFor(side.record());
              });
      for (int step = 1; step <= 3; step++) {
        main.replay(graph);
        dump.endStep();
      }
      assertThat(download(main, x).toIntArray()).containsOnly(3);
    }

    assertThat(step(2).entries())
        .extracting(IndexEntry::name)
        .containsExactly("add.in:input", "add.out", "scratch");
    assertThat(values(2, "scratch")).containsOnly(2);
  }

  @Test
  void onAnUnorderedStreamADumpHappensAfterEarlierWork() throws IOException {
    start(STEPS.kernels());
    Stream stream = device.stream("s", StreamOptions.of(StreamKind.UNORDERED));
    var x = device.buffer("x", INT32, 3_000_000);
    stream.fill(x, 5);
    stream.dump("x", x);
    stream.synchronize();

    assertThat(IntStream.of(values(1, "x")).distinct().toArray()).containsExactly(5);
  }

  @Test
  void aStepWhoseStreamWasAbortedIsMarked() throws IOException {
    Dump dump = start(STEPS);
    Model model = device.model("m");
    Stream stream = model.stream("s");
    var x = model.buffer("x", INT32, 4);
    stream.fill(x, 0);
    Hold hold = hold(stream);
    stream.dump("x", x);
    dump.endStep();
    stream.abort();
    hold.release();
    model.close();

    assertThat(step(1).entries()).isEmpty();
    assertThat(step(1).unfinished()).contains("`x` is lacking", "aborted");
  }

  @Test
  void itsArgumentsAreCheckedEvenWhenNothingIsDumped() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 6);

    assertThatThrownBy(() -> stream.dump("x", x, 2, 2))
        .hasMessageContaining("the shape [2, 2] has 4 elements, and there are 6");
    assertThatThrownBy(() -> stream.dumpTable("t", x.slice(0, 4), x))
        .hasMessageContaining("does not divide into a row for each key");
  }

  private Dump start(DumpOptions options) throws IOException {
    device.dumpTo(Dump.open(folder, options));
    return device.dump();
  }

  private StoredStep step(int step) throws IOException {
    return StoredStep.read(folder.resolve("rank0/dump/step" + step), false);
  }

  private IndexEntry entry(int step, String name) throws IOException {
    return step(step).entries().stream()
        .filter(each -> each.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  private Provenance.Producer producer(int step, String name) throws IOException {
    return entry(step, name).provenance().producer();
  }

  private int[] values(int step, String name) throws IOException {
    Path file = folder.resolve("rank0/dump/step" + step).resolve(entry(step, name).file());
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    bytes.position(Long.BYTES + (int) bytes.getLong(0));
    int[] values = new int[bytes.remaining() / Integer.BYTES];
    bytes.asIntBuffer().get(values);
    return values;
  }
}
