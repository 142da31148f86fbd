package dev.weir.runtime.conformance;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.runtime.conformance.Kernels.REVERSE_GROUPS;
import static dev.weir.sanitizer.FindingKind.UNINITIALIZED_READ;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Which reads of a new buffer are an {@code uninitialized-read}, on any driver. */
public abstract class InitializationConformance extends SanitizedDevice {
  private Model model;
  private Stream stream;

  @BeforeEach
  final void openModel() {
    model = device.model("m");
    stream = model.stream("s");
  }

  @Test
  void aDownloadOfANewBufferNamesTheModelWhoseDataItGets() {
    expectFindings(UNINITIALIZED_READ);
    try (Model other = device.model("other")) {
      other.stream("s").fill(other.buffer("secret", INT32, 4), 1234);
    }
    download(stream, model.buffer("fresh", INT32, 4));

    assertThat(messages())
        .containsExactly(
            "`download` reads fresh[0, 16), which nothing has written; its memory last held secret of model other");
  }

  @Test
  void aCopyAndAnArrayNeedEveryByte() {
    expectFindings(UNINITIALIZED_READ, UNINITIALIZED_READ);
    var host = model.hostBuffer("host", INT32, 4);
    host.slice(0, 3).copyFrom(new int[3]);
    var _ = host.slice(1, 2).toIntArray();
    var _ = host.toIntArray();
    stream.copy(host, model.buffer("x", INT32, 4));

    assertThat(messages()).allMatch(each -> each.endsWith("nothing has written host[12, 16)"));
  }

  @Test
  void aCopyOfRowsWritesAndReadsOnlyThoseRows() {
    expectFindings(UNINITIALIZED_READ, UNINITIALIZED_READ);
    var column = model.buffer("column", INT32, 3);
    var matrix = model.buffer("matrix", INT32, 5);
    stream.fill(column, 1);
    stream.copy2D(column, 1, matrix, 2, 1, 3);
    stream.copy2D(matrix, 2, column, 1, 1, 3);
    stream.copy2D(matrix.slice(1, 4), 2, column, 1, 1, 2);
    stream.copy(matrix, model.buffer("all", INT32, 5));

    assertThat(messages())
        .containsExactly(
            "`copy` reads parts of matrix[4, 16), and nothing has written matrix[4, 8); the read is 2 runs of 4 bytes, 8 bytes apart, from byte 4",
            "`copy` reads matrix[0, 20), and nothing has written matrix[4, 8)");
  }

  @Test
  void anUploadWritesAndADownloadReadsEveryByte() {
    expectFindings(UNINITIALIZED_READ);
    var x = model.buffer("x", INT32, 4);
    stream.upload(stream.download(model.value("zeros", INT32, 3), 3), x.slice(0, 3));
    var _ = stream.download(x.slice(0, 3), 3);
    var _ = stream.download(x, 4);

    assertThat(messages()).singleElement().asString().contains("nothing has written x[12, 16)");
  }

  @Test
  void codeMayUseOnlyThePartThatWasWritten() {
    var cache = model.hostBuffer("cache", INT32, 4);
    cache.slice(0, 1).copyFrom(new int[] {7});
    cache.read(view -> assertThat(view.getInt(0)).isEqualTo(7));
    stream.launch(ADD, Grid.of(1), cache, model.buffer("out", INT32, 1), 1);
    stream.callback("log", () -> {}, cache.reading());
    stream.call("library", _ -> {}, cache.reading());
  }

  @Test
  void codeThatIsGivenNoWrittenByteReadsUnwrittenOnes() {
    expectFindings(UNINITIALIZED_READ, UNINITIALIZED_READ, UNINITIALIZED_READ, UNINITIALIZED_READ);
    var cache = model.hostBuffer("cache", INT32, 4);
    cache.slice(0, 1).copyFrom(new int[] {7});
    var rest = cache.slice(1, 3);
    rest.read(_ -> {});
    stream.launch(ADD, Grid.of(1), rest, model.buffer("out", INT32, 1), 1);
    stream.callback("log", () -> {}, rest.reading());
    stream.call("library", _ -> {}, rest.reading());
  }

  @Test
  void anUpdateReadsBeforeItWrites() {
    expectFindings(UNINITIALIZED_READ);
    var x = model.buffer("x", INT32, 8);
    stream.launch(REVERSE_GROUPS, Grid.of(8).inGroupsOf(8).withLocalBytes(32), x);
    download(stream, x);

    assertThat(messages()).containsExactly("`reverse` reads x[0, 32), which nothing has written");
  }

  @Test
  void aValueStartsAsZerosAndAnEmptyBufferHasNothingToWrite() {
    assertThat(download(stream, model.value("steps", INT32, 2)).toIntArray()).containsOnly(0);
    assertThat(download(stream, model.buffer("empty", INT32, 0)).toIntArray()).isEmpty();
  }

  @Test
  void memoryThatOtherCodeCanWriteIsNotChecked() {
    var x = model.buffer("x", INT32, 4);
    try (var alias = model.wrapBuffer("alias", INT32, 4, x.nativeHandle())) {
      download(stream, alias);
      stream.fill(alias, 3);

      assertThat(download(stream, x).toIntArray()).containsOnly(3);
    }
  }

  @Test
  void aLibraryCallThatDeclaresABufferLeavesItChecked() {
    expectFindings(UNINITIALIZED_READ);
    var x = model.buffer("x", INT32, 4);
    stream.call("library", _ -> x.nativeHandle(), x.slice(0, 2).writing());
    stream.synchronize();
    download(stream, x);
  }

  @Test
  void aGraphsTemporaryIsNewAtEachReplay() {
    expectFindings(UNINITIALIZED_READ);
    var out = model.buffer("out", INT32, 4);
    Graph graph =
        model.capture(
            "g",
            stream,
            () -> {
              var scratch = stream.allocate("scratch", INT32, 4);
              stream.copy(scratch, out);
              stream.fill(scratch, 1);
              stream.free(scratch);
            });
    for (int i = 0; i < 2; i++) {
      stream.replay(graph);
    }

    assertThat(findingsSoFar()).extracting(Finding::count).containsExactly(2L);
  }

  @Test
  void aGraphsOutputIsWrittenByAReplayAndNotByTakingOverABlock() {
    expectFindings(UNINITIALIZED_READ);
    var outputs = new Buffer[1];
    Graph graph =
        model.capture(
            "g",
            stream,
            () -> {
              var scratch = stream.allocate("scratch", INT32, 4);
              stream.fill(scratch, 1);
              stream.free(scratch);
              outputs[0] = stream.allocate("out", INT32, 4);
              stream.fill(outputs[0].slice(0, 2), 2);
            });
    stream.replay(graph);
    download(stream, outputs[0].slice(0, 2));
    download(stream, outputs[0]);

    assertThat(messages()).singleElement().asString().contains("nothing has written out[8, 16)");
  }

  @Test
  void aBufferThatWasWrittenWholeCostsNoMoreEvents() {
    var x = model.buffer("x", INT32, 4);
    stream.fill(x, 1);
    var _ = download(stream, x).toIntArray();

    assertThat(List.copyOf(events)).noneMatch(TraceEvent.WillRead.class::isInstance);
  }

  private List<String> messages() {
    return findingsSoFar().stream().map(Finding::message).toList();
  }

  private List<Finding> findingsSoFar() {
    var sanitizer = new Sanitizer();
    List.copyOf(events).forEach(sanitizer);
    return sanitizer.finish().findings();
  }
}
