package dev.weir.diff;

import static dev.weir.diff.Samples.npy;
import static dev.weir.diff.Samples.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.judge.Rules;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MsprobeTest {
  private static final String FIGURES = "'Max': 4, 'Min': 3.0, 'Mean': 3.5, 'Norm': 5.0";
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
                tensor.formatted(FIGURES),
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
          """)
  void statisticsAndChecksumsAreJudged(Verdict verdict, String expected, String actual)
      throws IOException {
    Path one = writeRun(folder.resolve("e"), "step0/proc12", expected);
    Path other = writeRun(folder.resolve("a"), "step0/rank0", actual);

    assertThat(Diff.standard().verdict(one, other)).isEqualTo(verdict);
  }

  @Test
  void theFirstDivergenceHasItsSiteAndItsInputs() throws IOException {
    Path one = writeRun(folder.resolve("e"), "step3/rank1", FIGURES);
    Path other = writeRun(folder.resolve("a"), "step3/rank1", FIGURES.replace("3.5", "3.6"));

    assertThatThrownBy(() -> Diff.standard().assertClose(one, other))
        .hasMessageContainingAll(
            "`" + OUTPUT + "` at step 3 on rank 1",
            "its mean is 3.6, and should be 3.5",
            "at train.py:7",
            "its inputs still agreed");
  }

  @Test
  void stepsPairOnlyWhereTheyAreTheSameOrWereNamed() throws IOException {
    Path one = writeRun(folder.resolve("e"), "step0/rank", FIGURES);
    Path other = writeRun(folder.resolve("a"), "step1/rank0", FIGURES);

    assertThatThrownBy(() -> Diff.standard().verdict(one, other))
        .hasMessageContaining("no tensor has a partner");
    assertThat(
            Diff.standard().verdict(one.resolve("step0"), other.resolve("step1/rank0/dump.json")))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void tensorFilesAreUsedAndCompareWithStatisticsAndWithAWeirRun() throws IOException {
    Path statistics = writeRun(folder.resolve("s"), "step0/rank0", FIGURES);
    Path files = writeRun(folder.resolve("f"), "step0/rank0", "'Max': 99, 'data_name': 'out.npy'");
    write(files.resolve("step0/rank0/dump_tensor_data/out.npy"), npy(3, 4));
    try (Dump dump = Dump.open(folder.resolve("w"), DumpOptions.steps("1").rank(0, 1))) {
      dump.add("relu", Tensor.of(new float[] {4, 3}));
    }
    Diff renaming = Diff.standard().rename("relu", OUTPUT).only(OUTPUT);

    assertThat(Diff.standard().verdict(statistics, files)).isEqualTo(Verdict.IDENTICAL);
    assertThat(renaming.verdict(files, folder.resolve("w"))).isEqualTo(Verdict.DIFFERENT);
    assertThat(Samples.compare(Rules.STANDARD, statistics, statistics).warnings())
        .containsExactly(
            "3 tensors passed by statistics alone, which can miss an error in a few elements");

    Files.delete(files.resolve("step0/rank0/dump.json"));
    assertThat(Samples.compare(Rules.STANDARD, files, files).warnings())
        .singleElement()
        .asString()
        .contains("as after a crash");
  }
}
