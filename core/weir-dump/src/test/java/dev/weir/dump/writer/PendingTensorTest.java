package dev.weir.dump.writer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.StoredStep;
import dev.weir.dump.settings.DumpSettings;
import dev.weir.dump.settings.NameFilter;
import dev.weir.dump.settings.StepSelection;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The order in which a device delivers tensors, which is not that of the program's calls. */
class PendingTensorTest {
  private static final MemorySegment FOUR_BYTES = MemorySegment.ofArray(new byte[] {1, 2, 3, 4});

  @TempDir Path run;

  @Test
  void aStepFinishesOnlyWhenItsLastTensorArrives() throws IOException {
    try (Dumper dumper = open(DumpSettings.DEFAULT_LIMIT)) {
      PendingTensor first = dumper.begin(header("first", 8));
      PendingTensor second = dumper.begin(header("second", 4));
      dumper.endStep();
      second.write(FOUR_BYTES);
      first.write(FOUR_BYTES);
      assertThat(step().entries()).extracting(IndexEntry::name).containsExactly("second");
      assertThat(step().unfinished()).isNotNull();

      first.write(FOUR_BYTES);
    }

    assertThat(step().entries()).extracting(IndexEntry::name).containsExactly("first", "second");
    assertThat(step().unfinished()).isNull();
    assertThat(Files.readAllBytes(stepFolder().resolve("000000-first.safetensors")))
        .endsWith(1, 2, 3, 4, 1, 2, 3, 4);
  }

  @Test
  void anAbandonedTensorLeavesNoFileAndTruncatesItsStep() throws IOException {
    try (Dumper dumper = open(DumpSettings.DEFAULT_LIMIT)) {
      PendingTensor tensor = dumper.begin(header("x", 8));
      tensor.write(FOUR_BYTES);
      tensor.abandon("its stream failed");
      tensor.write(FOUR_BYTES);
    }

    assertThat(step().truncated()).isTrue();
    assertThat(step().unfinished()).contains("`x`", "its stream failed");
    assertThat(stepFolder().toFile().list()).containsExactly(DumpLayout.INDEX);
  }

  @ParameterizedTest
  @CsvSource({"1028, true", "1027, false"})
  void aTensorCountsItsBytesAndAKibibyteAgainstTheLimit(long limit, boolean fits)
      throws IOException {
    try (Dumper dumper = open(limit)) {
      assertThat(dumper.begin(header("x", 4)) != null).isEqualTo(fits);
      assertThat(dumper.isDumping()).isEqualTo(fits);
    }
  }

  @Test
  void aNameThatCannotBeStoredIsRejected() {
    for (String name : List.of("", "__metadata__", "x".repeat(4097))) {
      assertThatThrownBy(() -> header(name, 1)).hasMessageContaining("1 to 4096 characters");
    }
    assertThat(header("x".repeat(4096) + "@1#2", 1).name()).hasSize(4100);
  }

  private static TensorHeader header(String name, long bytes) {
    return new TensorHeader(name, DataType.UINT8, List.of(bytes));
  }

  private Dumper open(long limit) throws IOException {
    return Dumper.open(
        run,
        new DumpSettings(
            StepSelection.parse("1", 1), NameFilter.ALL, false, false, false, limit, 0, 1));
  }

  private Path stepFolder() {
    return run.resolve("rank0/dump/step1");
  }

  private StoredStep step() throws IOException {
    return StoredStep.read(stepFolder(), false);
  }
}
