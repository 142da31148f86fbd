package dev.weir.diff.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Steps whose small tensors share files. */
class PackedDumpTest {
  private static final DumpOptions STEPS = DumpOptions.steps("1,2").rank(0, 1);
  private static final List<DataType> TYPES = List.of(DataType.values());

  @TempDir Path folder;

  @Test
  void manySmallTensorsOfEveryTypeComeBackFromFewFiles() throws IOException {
    for (String name : new String[] {"elements", "statistics"}) {
      var random = new SplittableRandom(1);
      try (Dump dump =
          Dump.open(folder.resolve(name), name.equals("elements") ? STEPS : STEPS.statistics())) {
        for (int i = 0; i < 1000; i++) {
          DataType type = TYPES.get(i % TYPES.size());
          var bytes = new byte[i % 7 * type.bytes()];
          random.nextBytes(bytes);
          dump.add("x \"\u00e9\"", Tensor.of(type, MemorySegment.ofArray(bytes), i % 7));
        }
        dump.add("__unused__", Tensor.of(new float[1]));
        dump.add("\u00e9".repeat(4096), Tensor.of(new float[1]));
        dump.addTable("table", Tensor.of(new long[] {7}), Tensor.of(new float[1]));
        for (int i = 0; i < 40; i++) {
          dump.add("fills a pack", Tensor.of(new int[1 << 16]));
        }
      }
    }

    assertThat(
            Diff.standard()
                .exact()
                .verdict(folder.resolve("elements"), folder.resolve("statistics")))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(TensorFiles.read(folder.resolve("elements"))).hasSize(1043);
    assertThat(folder.resolve("elements/rank0/dump/step1").toFile().list()).hasSizeLessThan(40);
  }

  @Test
  void aProcessThatIsKilledBetweenTwoTensorsLosesNone() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS)) {
      addCounters(dump, 30);

      TensorSet set = TensorSetReader.read(folder);

      assertThat(set.entries()).hasSize(30).allMatch(TensorEntry::isReadable);
      assertThat(set.unread()).isEmpty();
      assertThat(set.warnings()).singleElement().asString().contains("is unfinished");
      Diff.standard()
          .exact()
          .assertClose(Tensor.of(new float[] {30}), TensorFiles.read(folder).get("x#30"));
    }
  }

  @Test
  void aDamagedPackIsUnreadInAnUnfinishedStepAndAnErrorInAFinishedOne() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS)) {
      addCounters(dump, 20);
      dump.endStep();
      addCounters(dump, 20);
      Files.write(pack(2), new byte[1], StandardOpenOption.APPEND);

      assertThat(TensorSetReader.read(folder).entries())
          .filteredOn(entry -> !entry.isReadable())
          .extracting(TensorEntry::name)
          .containsExactly("x#17", "x#18", "x#19", "x#20");
      assertThat(Diff.standard().verdict(folder, folder)).isEqualTo(Verdict.INCONCLUSIVE);
    }
    Files.write(pack(1), new byte[1], StandardOpenOption.APPEND);

    assertThatThrownBy(() -> TensorSetReader.read(folder))
        .hasMessageContainingAll("pack1.safetensors", "belong to no tensor");
  }

  @Test
  void aPackThatHoldsMoreThanTheIndexListsIsNotPassedOver() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS)) {
      addCounters(dump, 20);
    }
    Path index = pack(1).resolveSibling("index.jsonl");
    Files.writeString(
        index, Files.readString(index).replaceFirst(".*x#19.*\n", "").replace(":20}", ":19}"));

    assertThat(TensorSetReader.read(folder).unread())
        .extracting(TensorEntry::name)
        .containsExactly("pack1.safetensors");
  }

  @Test
  void anInterruptedThreadStillFillsAPack() throws IOException {
    try (Dump dump = Dump.open(folder, STEPS)) {
      Thread.currentThread().interrupt();
      addCounters(dump, 20);
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }

    assertThat(TensorFiles.read(folder)).hasSize(20);
  }

  private Path pack(int step) {
    return folder.resolve("rank0/dump/step" + step + "/pack1.safetensors");
  }

  private static void addCounters(Dump dump, int count) {
    for (int i = 1; i <= count; i++) {
      dump.add("x", Tensor.of(new float[] {i}));
    }
  }
}
