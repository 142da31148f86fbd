package dev.weir.diff.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class WeirRunReaderTest {
  private static final DumpOptions STEPS = DumpOptions.steps("1-3").rank(0, 1);

  @TempDir Path folder;
  private int runs;

  @ParameterizedTest
  @EnumSource
  void everyTypeComesBackBitForBitAndHasTheSameStatistics(DataType type) throws IOException {
    byte[] bytes = new byte[3000 * type.bytes()];
    new SplittableRandom(1).nextBytes(bytes);
    Tensor tensor = Tensor.of(type, MemorySegment.ofArray(bytes), 1000, 3);
    Path run = run(STEPS, dump -> dump.add("x", tensor));

    assertThat(Diff.standard().exact().verdict(tensor, TensorFiles.read(run).get("x")))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(
            Diff.standard()
                .exact()
                .verdict(run, run(STEPS.statistics(), dump -> dump.add("x", tensor))))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void theRankThatGoesWrongFirstIsNamedThoughOthersFollow() throws IOException {
    for (int rank = 0; rank < 3; rank++) {
      for (String side : new String[] {"e", "a"}) {
        try (Dump dump = Dump.open(folder.resolve(side), STEPS.rank(rank, 3))) {
          dump.put("seed", side);
          for (int step = 1; step <= 3; step++) {
            boolean wrong = side.equals("a") && step >= 2;
            dump.add("gradient", floats(wrong && rank == 2 ? 2 : 1));
            dump.add("summed", floats(wrong ? 4 : 3));
            dump.endStep();
          }
        }
      }
    }
    Path expected = folder.resolve("e");
    Path actual = folder.resolve("a");

    assertThatThrownBy(() -> Diff.standard().assertClose(expected, actual))
        .hasMessageContainingAll(
            "`gradient` at step 2 on rank 2",
            "dumped at dev/weir/diff/source/WeirRunReaderTest.java:");
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, expected, actual).notes())
        .containsExactly("the runs' item `seed` differs: expected \"e\", actual \"a\"");
    assertThat(Diff.standard().steps("1").verdict(expected, actual)).isEqualTo(Verdict.IDENTICAL);
    assertThat(
            Diff.standard()
                .verdict(expected.resolve("rank0/dump/step3"), actual.resolve("rank1/dump/step1")))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void statisticsPassRoundOffAndSeeElementsThatChangedPlaces() throws IOException {
    var random = new SplittableRandom(1);
    float[] values = new float[5000];
    float[] rounded = new float[values.length];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextGaussian();
      rounded[i] = values[i] + 9e-6f;
    }
    float[] shifted = new float[values.length];
    for (int i = 0; i < values.length; i++) {
      shifted[i] = values[(i + 1) % values.length];
    }
    Path expected = run(STEPS.statistics(), dump -> dump.add("x", floats(values)));

    assertThat(
            Diff.standard()
                .verdict(expected, run(STEPS.statistics(), dump -> dump.add("x", floats(rounded)))))
        .isEqualTo(Verdict.CLOSE);
    assertThatThrownBy(
            () ->
                Diff.standard()
                    .assertClose(
                        expected, run(STEPS.statistics(), dump -> dump.add("x", floats(shifted)))))
        .hasMessageContaining("its signed sum");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theOrderOfATablesRowsDoesNotMatterAndTheirKeysDo(boolean statistics) throws IOException {
    DumpOptions options = statistics ? STEPS.statistics() : STEPS;
    Path expected =
        run(options, dump -> dump.addTable("t", Tensor.of(new int[] {5, 6, 7}), floats(1, 2, 4)));

    assertThat(
            Diff.standard()
                .verdict(
                    expected,
                    run(
                        options,
                        dump ->
                            dump.addTable("t", Tensor.of(new long[] {7, 5, 6}), floats(4, 1, 2)))))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(
            Diff.standard()
                .verdict(
                    expected,
                    run(
                        options,
                        dump ->
                            dump.addTable("t", Tensor.of(new long[] {7, 6, 5}), floats(1, 2, 4)))))
        .isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void anIndexThatIsTruncatedAtAnyByteOpensWithAWarning() throws IOException {
    Path run =
        run(
            STEPS,
            dump -> {
              dump.add("x", floats(1));
              dump.endStep();
              dump.add("x", floats(2));
            });
    Path index = run.resolve("rank0/dump/step2/index.jsonl");
    String whole = Files.readString(index);
    for (int length = 0; length < whole.length(); length += 7) {
      Files.writeString(index, whole.substring(0, length));
      Comparison comparison = SampleFiles.compare(CompareOptions.STANDARD, run, run);

      assertThat(SampleFiles.verdicts(comparison)).contains("1/0 x identical");
      assertThat(comparison.warnings())
          .singleElement()
          .asString()
          .contains("step 2 of rank 0 is unfinished");
    }
    Files.writeString(index, whole.replace("\"version\":1", "\"version\":2"));
    assertThatThrownBy(() -> Diff.standard().verdict(run, run))
        .hasMessageContaining("index.jsonl: line 1: field `version` must be 1");
  }

  @Test
  void twoDumpsThatStoppedAtTheirLimitAreNotIdentical() throws IOException {
    var both = new ArrayList<Path>();
    for (float last : new float[] {1, 2}) {
      float[] large = new float[10_000];
      large[0] = last;
      both.add(
          run(
              STEPS.limit(10_000),
              dump -> {
                dump.add("x", floats(1));
                dump.endStep();
                dump.add("large", floats(large));
              }));
    }

    assertThatThrownBy(() -> Diff.standard().assertClose(both.getFirst(), both.getLast()))
        .hasMessageContainingAll("inconclusive", "at step 2 on rank 0", "raise --dump-limit");
    assertThat(Diff.standard().steps("1").verdict(both.getFirst(), both.getLast()))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void aRunsOwnRecordsAreNotNamedAndAnyOtherFileIs() throws IOException {
    Path expected = run(STEPS, dump -> dump.add("x", floats(1)));
    Path actual = run(STEPS, dump -> dump.add("x", floats(1)));
    for (String name :
        new String[] {
          "report.html", "rank0/process-1.jsonl.gz", "rank0/stdout.log", ".exchange/ended-0"
        }) {
      SampleFiles.write(actual.resolve(name), "\0");
    }
    assertThat(SampleFiles.unreadInput(expected, actual)).isEmpty();

    SampleFiles.write(actual.resolve("final.npy"), SampleFiles.npy(1));
    SampleFiles.write(actual.resolve("rank0/dump/step1/000001-y.safetensors"), "\0");
    assertThat(SampleFiles.unreadInput(expected, actual))
        .containsExactly("final.npy only_actual!", "000001-y.safetensors only_actual!");
    assertThat(SampleFiles.unreadInput(expected.resolve("rank0"), actual.resolve("rank0")))
        .containsExactly("000001-y.safetensors only_actual!");
  }

  @Test
  void aRunThatTimedOutAndKeysOnOneSideGetWarnings() throws IOException {
    Path expected = run(STEPS, dump -> dump.addTable("t", Tensor.of(new int[] {5}), floats(1)));
    Path actual = run(STEPS, dump -> dump.add("t", floats(1)));
    Files.writeString(actual.resolve("run.json"), "{\"status\": \"timed-out\", \"exit_code\": 0}");

    assertThat(SampleFiles.compare(CompareOptions.STANDARD, expected, actual).warnings())
        .anyMatch(warning -> warning.contains("failed or was stopped"))
        .anyMatch(warning -> warning.contains("only one side has keys"));
  }

  private Path run(DumpOptions options, Consumer<Dump> program) throws IOException {
    Path run = folder.resolve("run" + ++runs);
    try (Dump dump = Dump.open(run, options)) {
      program.accept(dump);
    }
    return run;
  }

  private static Tensor floats(float... values) {
    return Tensor.of(values);
  }
}
