package dev.weir.dump;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.base.json.Json;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Overview;
import dev.weir.dump.format.StoredStep;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.Summary.NonFinite;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DumpTest {
  private static final Tensor X = Tensor.of(new float[1000]);
  private static final DumpOptions STEPS = DumpOptions.steps("1,3-4").rank(0, 1);

  @TempDir Path folder;

  @Test
  void onlyChosenStepsAndNamesAreKeptAndARepeatGetsACounter() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS.only("x*").exclude("*.tmp"))) {
      for (int step = 1; step <= 5; step++) {
        List.of("x", "y", "x#2", "x", "x.tmp").forEach(name -> dump.add(name, X));
        dump.endStep();
      }
    }

    assertThat(DumpLayout.stepFolders(folder))
        .extracting(DumpLayout.StepFolder::step)
        .containsExactly(1, 3, 4);
    assertThat(step(3).entries()).extracting(IndexEntry::name).containsExactly("x", "x#2", "x#3");
    assertThat(step(3).unfinished()).isNull();
  }

  @Test
  void aLineHasTheNormAndCountsTheNansOfItsElements() throws IOException {
    var values = new float[5001];
    values[2000] = Float.NaN;
    values[2001] = 5;
    values[5000] = 12;
    try (Dump dump = Dump.open(folder, STEPS)) {
      dump.add("x", Tensor.of(values));
      dump.add("tiny", Tensor.of(new double[] {1e-300}));
      dump.addTable("table", Tensor.of(new int[] {-1}), Tensor.of(new float[] {2}));
      dump.add("integers", Tensor.of(new int[] {1}));
    }

    assertThat(step(1).entries())
        .extracting(IndexEntry::overview)
        .containsExactly(
            new Overview(13, new NonFinite(1, 0, 0)),
            new Overview(1e-300, NonFinite.NONE),
            new Overview(2, NonFinite.NONE),
            null);
  }

  @Test
  void anItemIsSetOnceAndBeforeTheFirstStepEnds() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS)) {
      dump.put("version", Map.of("rates", List.of(0.5, Double.NaN)));
      dump.put("off", false);

      assertThatThrownBy(() -> dump.put("off", false)).hasMessageContaining("`off` is already set");
      assertThatThrownBy(() -> dump.put("odd", folder.toUri()))
          .hasMessageContaining("a URI is not a string");
      dump.endStep();
      assertThatThrownBy(() -> dump.put("late", 1)).hasMessageContaining("comes too late");
    }

    assertThat(folder.resolve("dump_info.json"))
        .hasContent(
            "{'version':1,'steps':[1,3,4],'ranks':1,'device':'host','statistics':false,'items':{'version':{'rates':[0.5,'NaN']},'off':false}}"
                .replace('\'', '"'));
  }

  @Test
  void ofRanksThatEndTogetherOneWritesTheInfoAndAllIsPrivate() throws IOException {
    Path run = folder.resolve("run");
    IntStream.range(0, 16)
        .parallel()
        .forEach(
            rank -> {
              try (Dump dump = Dump.open(run, STEPS.rank(rank, 16))) {
                dump.put("by", rank);
                dump.add("x", X);
              } catch (IOException failure) {
                throw new UncheckedIOException(failure);
              }
            });

    assertThat(Json.read(run.resolve("dump_info.json")).get("items").get("by").count())
        .isLessThan(16);
    try (var all = Files.walk(run)) {
      List<Path> paths = all.toList();
      assertThat(paths).hasSize(2 + 16 * 5);
      for (Path path : paths) {
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
            .endsWith("------");
      }
    }
  }

  @Test
  void anEarlierRunIsNeverOverwritten() throws IOException {
    Dump.open(folder, STEPS.rank(0, 2)).close();

    for (DumpOptions options :
        List.of(STEPS, STEPS.rank(0, 2), STEPS.rank(1, 3), DumpOptions.steps("9").rank(1, 2))) {
      assertThatThrownBy(() -> Dump.open(folder, options))
          .hasMessageContaining("holds another run");
    }
  }

  @Test
  void atItsLimitItStopsAndMarksThatStep() throws IOException {
    try (Dump dump = Dump.open(folder, DumpOptions.steps("1-3").rank(0, 1).limit(16_000))) {
      for (int step = 1; step <= 3; step++) {
        dump.add("a", X);
        dump.add("b", X);
        dump.endStep();
      }
      assertThat(dump.step()).isEqualTo(4);
    }

    assertThat(step(1).unfinished()).isNull();
    assertThat(step(2).entries()).hasSize(1);
    assertThat(step(2).unfinished()).contains("stopped at `b`", "16000 bytes");
    assertThat(DumpLayout.stepFolders(folder)).hasSize(2);
  }

  @Test
  void anInterruptedThreadStillDumps() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS)) {
      Thread.currentThread().interrupt();
      dump.add("x", X);
      dump.endStep();
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }

    assertThat(step(1).entries()).hasSize(1);
    assertThat(step(1).unfinished()).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "0 | counted from 1",
        "3-1 | run backwards",
        "1,,2 | is not steps",
        "1-9999999 | more than 1000000"
      })
  void badStepsAreRefused(String steps, String cause) {
    assertThatThrownBy(() -> DumpOptions.steps(steps)).hasMessageContaining(cause);
  }

  private StoredStep step(int step) throws IOException {
    return StoredStep.read(folder.resolve("rank0/dump/step" + step), false);
  }
}
