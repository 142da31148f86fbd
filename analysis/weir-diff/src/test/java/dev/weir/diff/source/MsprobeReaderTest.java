package dev.weir.diff.source;

import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MsprobeReaderTest {
  private static final String STATISTICS = "'Max': 4, 'Min': 3.0, 'Mean': 3.5, 'Norm': 5.0";
  private static final String OUTPUT = "Torch.relu.0.forward.output.0";

  @TempDir Path folder;

  static Path writeRun(Path run, String place, String output) throws IOException {
    String tensor = "{'type': 'torch.Tensor', 'dtype': 'torch.float32', 'shape': [2], %s}";
    write(
        run.resolve(place).resolve("dump.json"),
        """
        {'task': 'statistics', 'data': {
          'Torch.empty.0.forward': {'input_args': [], 'output': [%s]},
          'Tensor.copy_.0.forward': {'input_args': [%1$s]},
          'Torch.relu.0.forward': {'input_args': [%s, null, {'type': 'int', 'value': 1}], 'input_kwargs': {}, 'output': [%s]},
          'Module.fc.Linear.parameters_grad.%s': {'weight': [%2$s]}}}
        """
            .formatted(
                tensor.formatted("'Max': " + run.hashCode()),
                tensor.formatted(STATISTICS),
                tensor.formatted(output),
                place.length())
            .replace('\'', '"'));
    write(
        run.resolve(place).resolve("stack.json"),
        "{\"0\": [[\"Torch.relu.0.forward\"], [\"File /x/torch/a.py, line 1, in f, \\n g()\", \"File train.py, line 7, in main, \\n relu(x)\"]]}");
    return run;
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          IDENTICAL | 'Max': 4.0                  | 'Max': 4.0
          CLOSE     | 'Max': 4.0, 'Norm': 5.0     | 'Max': 4.00001, 'Norm': 5.00001
          DIFFERENT | 'Max': 4.0, 'Norm': 5.0     | 'Max': 4.0, 'Norm': 5.01
          DIFFERENT | 'Mean': 1e-9, 'Norm': 2e-9  | 'Mean': -1e-9, 'Norm': 2e-9
          IDENTICAL | 'Max': NaN, 'Min': null     | 'Max': NaN, 'Min': null
          DIFFERENT | 'Max': Infinity             | 'Max': -Infinity
          DIFFERENT | 'Max': 4.0                  | 'Max': NaN
          DIFFERENT | 'Max': 4.0, 'md5': 'aa'     | 'Max': 4.0, 'md5': 'ab'
          CLOSE     | 'Max': 4.0, 'md5': 'aa'     | 'Max': 4.00001, 'md5': 'ab'
          DIFFERENT | 'md5': -12345               | 'md5': 12345
          IDENTICAL | 'Norm': 5.0, 'md5': 'aa'    | 'Norm': 5.1, 'md5': 'aa'
          CLOSE     | 'Max': 4, 'Norm': Infinity  | 'Max': 4.00001, 'Norm': 5.0
          INCONCLUSIVE | 'Max': null, 'Mean': null | 'Max': null, 'Mean': null
          INCONCLUSIVE | 'Max': 4.0               | 'Max': null
          INCONCLUSIVE | 'Max': 4.0               | 'md5': 12345
          IDENTICAL | 'Max': null, 'md5': 'aa'    | 'Max': null, 'md5': 'aa'
          """)
  void statisticsAndChecksumsDecideTheVerdict(Verdict verdict, String expected, String actual)
      throws IOException {
    Path one = writeRun(folder.resolve("e"), "step0/proc12", expected);
    Path other = writeRun(folder.resolve("a"), "step0/rank0", actual);

    assertThat(Diff.standard().verdict(one, other)).isEqualTo(verdict);
  }

  @Test
  void theFirstDivergenceHasItsCallSiteAndItsInputs() throws IOException {
    Path one = writeRun(folder.resolve("e"), "step3/rank1", STATISTICS);
    Path other = writeRun(folder.resolve("a"), "step3/rank1", STATISTICS.replace("3.5", "3.6"));

    assertThatThrownBy(() -> Diff.standard().assertClose(one, other))
        .hasMessageContainingAll(
            "`" + OUTPUT + "` at step 3 on rank 1",
            "its mean is 3.6, and should be 3.5",
            "at train.py:7",
            "its inputs still agreed");
  }

  @Test
  void stepsPairOnlyWhereTheyAreTheSameOrWereNamed() throws IOException {
    Path one = writeRun(folder.resolve("e"), "step0/rank", STATISTICS);
    Path other = writeRun(folder.resolve("a"), "step1/rank0", STATISTICS);

    assertThatThrownBy(() -> Diff.standard().verdict(one, other))
        .hasMessageContaining("no tensor has a partner");
    assertThat(
            Diff.standard().verdict(one.resolve("step0"), other.resolve("step1/rank0/dump.json")))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void tensorFilesAreUsedAndCompareWithStatisticsAndWithAWeirRun() throws IOException {
    Path statistics = writeRun(folder.resolve("s"), "step0/rank0", STATISTICS);
    Path files = writeRun(folder.resolve("f"), "step0/rank0", "'Max': 99, 'data_name': 'out.npy'");
    write(files.resolve("step0/rank0/dump_tensor_data/out.npy"), npy(3, 4));
    try (Dump dump = Dump.open(folder.resolve("w"), DumpOptions.steps("1").rank(0, 1))) {
      dump.add("relu", Tensor.of(new float[] {4, 3}));
    }
    Diff renaming = Diff.standard().rename("relu", OUTPUT).only(OUTPUT);

    assertThat(Diff.standard().verdict(statistics, files)).isEqualTo(Verdict.IDENTICAL);
    assertThat(renaming.verdict(files, folder.resolve("w"))).isEqualTo(Verdict.DIFFERENT);
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, statistics, statistics).warnings())
        .containsExactly(
            "3 tensors passed by statistics alone, which can miss an error in a few elements");

    Files.delete(files.resolve("step0/rank0/dump.json"));
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, files, files).warnings())
        .singleElement()
        .asString()
        .contains("as after a crash");
  }

  @Test
  void aComplexTensorsStatisticsAreThoseOfItsMagnitudes() throws IOException {
    Path metrics = writeOne("complex64", "'Max': 13.0, 'Min': 5.0, 'Mean': 9.0, 'Norm': null");
    Path own =
        write(
            folder.resolve("own.npy"), npy("<c8", false, "2,", SampleFiles.floats(3, -4, -5, 12)));
    Path other =
        write(
            folder.resolve("other.npy"),
            npy("<c8", false, "2,", SampleFiles.floats(3, -4, -5, 11)));
    try (Dump dump =
        Dump.open(folder.resolve("w"), DumpOptions.steps("1").rank(0, 1).statistics())) {
      dump.add("z", TensorFiles.read(own).firstEntry().getValue());
    }

    assertThat(Diff.standard().verdict(metrics, own)).isEqualTo(Verdict.IDENTICAL);
    assertThat(Diff.standard().verdict(own, metrics)).isEqualTo(Verdict.IDENTICAL);
    assertThat(Diff.standard().verdict(metrics, other)).isEqualTo(Verdict.DIFFERENT);
    assertThatThrownBy(() -> Diff.standard().verdict(metrics, folder.resolve("w")))
        .hasMessageContaining("no statistic and no checksum that both sides give");
  }

  @Test
  void anEqualXorDoesNotShowThatTheBitsAreEqual() throws IOException {
    Path xor = writeOne("float32", "'md5': 0");

    assertThat(SampleFiles.compare(CompareOptions.STANDARD, xor, xor).warnings())
        .singleElement()
        .asString()
        .contains("by statistics alone");
  }

  @Test
  void anAssertionThatPassesLogsItsWarnings() throws IOException {
    Path run = writeOne("float32", STATISTICS);
    var logged = new ArrayList<String>();
    Logger logger = Logger.getLogger("dev.weir.diff");
    logger.setFilter(entry -> !logged.add(entry.getMessage()));
    try {
      Diff.standard().assertClose(run, run);
    } finally {
      logger.setFilter(null);
    }

    assertThat(logged).singleElement().asString().contains("by statistics alone");
  }

  @Test
  void anUnknownTypeIsComparedByItsCrcIfItHasOne() throws IOException {
    Path one = writeRun(folder.resolve("e"), "step0/rank0", STATISTICS);
    Path other = writeRun(folder.resolve("a"), "step0/rank0", STATISTICS);
    for (String digest : new String[] {"null", "'0000abcd'"}) {
      Files.copy(
          writeOne("float4_e2m1fn_x2", "'md5': " + digest),
          Files.createDirectories(one.resolve("step1/rank0")).resolve("dump.json"),
          StandardCopyOption.REPLACE_EXISTING);
      Files.copy(
          one.resolve("step1/rank0/dump.json"),
          Files.createDirectories(other.resolve("step1/rank0")).resolve("dump.json"),
          StandardCopyOption.REPLACE_EXISTING);

      assertThat(Diff.standard().verdict(one, other))
          .isEqualTo(digest.equals("null") ? Verdict.INCONCLUSIVE : Verdict.IDENTICAL);
    }
  }

  @Test
  void aFileThatTheIndexDoesNotListBelongsToItsStepWhateverTheProcessId() throws IOException {
    Path one = writeRun(folder.resolve("e"), "step0/proc12", STATISTICS);
    Path other = writeRun(folder.resolve("a"), "step0/proc34", STATISTICS);
    writeRun(one, "step1/proc12", STATISTICS);
    writeRun(other, "step1/proc34", STATISTICS);
    write(one.resolve("step1/proc12/dump_tensor_data/late.npy"), npy(1));
    Path late = write(other.resolve("step1/proc34/dump_tensor_data/late.npy"), npy(1));
    assertThat(Diff.standard().verdict(one, other)).isEqualTo(Verdict.IDENTICAL);

    write(late, npy(2));
    assertThat(SampleFiles.unreadInput(one, other))
        .contains("dump_tensor_data/late.npy different!", "Torch.empty.0.forward.output.0 unknown");
    assertThat(Diff.standard().steps("0").verdict(one, other)).isEqualTo(Verdict.IDENTICAL);
    assertThat(
            Diff.standard().verdict(one.resolve("step1/proc12/dump.json"), other.resolve("step1")))
        .isEqualTo(Verdict.INCONCLUSIVE);
  }

  private Path writeOne(String type, String metrics) throws IOException {
    return write(
        folder.resolve("one/dump.json"),
        "{'data': {'Torch.f.0.forward': {'output': [{'type': 'torch.Tensor', 'dtype': 'torch.%s', 'shape': [2], %s}]}}}"
            .formatted(type, metrics)
            .replace('\'', '"'));
  }
}
