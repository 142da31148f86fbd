package dev.weir.diff.source;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.longs;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The layout is from reading mxRec's source; no run of it was at hand. */
class MxRecReaderTest {
  private static final String TABLE = "02dump_model/sparse-model-1/users";
  private static final String OPS = "04dump_op/20240101000000/0/ge_default_20240101000000_1/7/0";
  private static final String LOOKUP = "Gather.users__lookup.3.1.200";

  @TempDir Path folder;
  private Path expected;
  private Path actual;

  static Path writeRun(Path run) throws IOException {
    write(
        run.resolve("dump_info.json"),
        "{\"dump_emb_op_info\": {\"users\": {\"update_grad\": [\"Adam/ScatterNdAdd\"]}}}");
    write(
        run.resolve("01dump_dataset/data_rank_0_batch_1_item_ids.npy"),
        npy("<i8", false, "1,", longs(1_000_000_000_000L)));
    SampleFiles.checkpoint(
        Files.createDirectories(run.resolve("02dump_model")).resolve("model-1"),
        true,
        "dense/kernel",
        1,
        2);
    table(run.resolve(TABLE), new long[] {10, 20, 30}, 1, 1, 2, 2, 3, 3);
    write(run.resolve("03dump_loss/0_rank_loss.json"), "{\"2\": NaN, \"1\": 0.5}");
    write(
        run.resolve(OPS).resolve(LOOKUP),
        SampleFiles.operator(new float[] {1}, new float[] {2, 3}));
    write(
        run.resolve(OPS).resolve("Scatter.Adam_ScatterNdAdd.4.1.100"),
        SampleFiles.operator(new float[] {4}, new float[] {5}));
    return run;
  }

  @BeforeEach
  void writeRuns() throws IOException {
    expected = writeRun(folder.resolve("e/20240101_000000"));
    actual = writeRun(folder.resolve("a/20240202_000000"));
  }

  @Test
  void aStepIsItsCheckpointBatchLookupLossAndUpdate() throws IOException {
    var comparison =
        SampleFiles.compare(CompareOptions.STANDARD, expected.getParent(), actual.getParent());

    assertThat(SampleFiles.verdicts(comparison))
        .containsExactly(
            "1/null model/dense/kernel identical",
            "1/null sparse/users/embedding identical",
            "1/0 dataset/item_ids identical",
            "1/0 op/users__lookup/input.0 identical",
            "1/0 op/users__lookup/output.0 identical",
            "1/0 loss identical",
            "1/0 op/Adam_ScatterNdAdd/input.0 identical",
            "1/0 op/Adam_ScatterNdAdd/output.0 identical",
            "2/0 loss identical");
    assertThat(comparison.warnings()).singleElement().asString().contains("`loss` at step 2");
  }

  @Test
  void tablesJoinByKey() throws IOException {
    table(actual.resolve(TABLE), new long[] {30, 10, 20}, 3, 3, 1, 1, 2, 2);
    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(Verdict.IDENTICAL);

    table(actual.resolve(TABLE), new long[] {30, 10, 20}, 3, 9, 1, 1, 2, 2);
    assertFails("worst at [2, 1] (key 30): expected 3.0, actual 9.0");
    table(actual.resolve(TABLE), new long[] {30, 10, 21, 10}, 3, 3, 1, 1, 2, 2, 1, 1);
    assertFails("key 20 is missing, and 2 keys are extra (the first is 21)");
  }

  @Test
  void idsThatAreNearlyRightAreWrong() throws IOException {
    write(
        actual.resolve("01dump_dataset/data_rank_0_batch_1_item_ids.npy"),
        npy("<i8", false, "1,", longs(1_000_000_000_050L)));

    assertFails("`dataset/item_ids` at step 1 on rank 0");
  }

  @Test
  void aConvertedOperatorPairsWithARawOne() throws IOException {
    Files.delete(actual.resolve(OPS).resolve(LOOKUP));
    write(
        actual.resolve(OPS).resolve("dump_op_np/Gather.users__lookup.9.2.555.input.0.npy"), npy(1));
    write(
        actual.resolve(OPS).resolve("dump_op_np/Gather.users__lookup.9.2.555.output.0.npy"),
        npy(2, 4));

    assertFails(
        "its inputs still agreed (`op/users__lookup/input.0` identical), so look at `users__lookup`");
  }

  @Test
  void theOtherTwoDialectsOfATableAreRead() throws IOException {
    Path torch = folder.resolve("torch/rank0");
    table(torch, new long[] {20, 10, 30}, 2, 2, 1, 1, 3, 3);
    write(torch.resolve("key/slice.attribute"), longs(8, 3));
    write(torch.resolve("embedding/slice.attribute"), longs(4, 3, 2));
    Path old = folder.resolve("old");
    write(old.resolve("key/slice_0.data"), longs(30, 20, 10));
    write(old.resolve("key/slice_0.attribute"), "{\"data_type\": \"int64\", \"shape\": [3]}");
    write(old.resolve("embedding/slice_0.data"), floats(3, 3, 2, 2, 1, 1));
    write(
        old.resolve("embedding/slice_0.attribute"),
        "{\"data_type\": \"float32\", \"shape\": [3, 2]}");

    assertThat(Diff.standard().verdict(expected.resolve(TABLE), torch.getParent()))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(Diff.standard().verdict(expected.resolve(TABLE), old)).isEqualTo(Verdict.IDENTICAL);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "01dump_dataset/batch.npy",
        "02dump_model/other-1.ckpt",
        TABLE + "/embedding/slice_1.data",
        OPS + "/unknown",
        "weights.safetensors"
      })
  void aFileThatTheLayoutDoesNotHaveIsComparedByItsBytes(String name) throws IOException {
    write(expected.resolve(name), floats(1));
    write(actual.resolve(name), floats(1));
    assertThat(Diff.standard().verdict(expected.getParent(), actual.getParent()))
        .isEqualTo(Verdict.IDENTICAL);

    write(actual.resolve(name), floats(2));
    assertFails("inconclusive");
  }

  @Test
  void whatFollowsAnOperatorsOrABatchsTensorsIsComparedByItsBytes() throws IOException {
    for (Path run : new Path[] {expected, actual}) {
      String more = run.equals(expected) ? floats(1) : floats(2);
      write(
          run.resolve(OPS).resolve(LOOKUP),
          SampleFiles.operator(new float[] {1}, new float[] {2}) + more);
      write(run.resolve("01dump_dataset/data_rank_0_batch_1_item_ids.npy"), npy(1) + more);
    }

    assertThat(SampleFiles.unreadInput(expected, actual))
        .containsExactly(
            "dataset/item_ids/(extra bytes) different!",
            "op/users__lookup/(extra bytes) different!");
  }

  private void assertFails(String words) {
    assertThatThrownBy(() -> Diff.standard().assertClose(expected, actual))
        .isInstanceOf(AssertionError.class)
        .hasMessageContaining(words);
  }

  private static void table(Path table, long[] keys, float... rows) throws IOException {
    write(table.resolve("key/slice.data"), longs(keys));
    write(table.resolve("key/slice.attribute"), longs(keys.length, 8));
    write(table.resolve("embedding/slice.data"), floats(rows));
    write(table.resolve("embedding/slice.attribute"), longs(keys.length, 2, 4));
  }
}
