package dev.weir.diff.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.Mutations;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Reads the checkpoints that real jobs of one, three and four ranks save. */
@Tag("slow")
class DistributedCheckpointTest {
  @TempDir static Path saved;
  @TempDir Path scratch;

  @BeforeAll
  static void save() throws IOException {
    LibraryFiles.write("write_distcp.py", saved);
  }

  @Test
  void everyShardingGivesTheWholeTensors() throws IOException {
    assertThat(LibraryFiles.assertReadAsRecorded(saved)).isGreaterThan(15);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "one",
        "rows",
        "rows/.metadata",
        "rows/__1_0.distcp",
        "columns",
        "grid",
        "file_each",
        "safetensors",
        "by_rank",
        "by_rank/__2.metadata",
        "hugging_face",
        "megatron"
      })
  void aCheckpointIsIdenticalToItsExportAndNotToAChangedOne(String name) throws IOException {
    Path checkpoint = saved.resolve(name);

    assertThat(verdict(checkpoint, saved.resolve("weights.safetensors")))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(verdict(checkpoint, saved.resolve("changed"))).isEqualTo(Verdict.DIFFERENT);
  }

  @ParameterizedTest
  @ValueSource(strings = {"fsdp2_3", "converted.pt"})
  void aTrainingStateComparesAcrossRanksAndFormats(String name) throws IOException {
    assertThat(verdict(saved.resolve(name), saved.resolve("fsdp2_4"))).isEqualTo(Verdict.IDENTICAL);
  }

  @ParameterizedTest
  @ValueSource(strings = {"float4", "float4_shards"})
  void packedFloat4IsJoinedAlongItsPackedAxis(String name) throws IOException {
    assertThat(TensorFiles.read(saved.resolve(name)).get("w")).hasToString("float4_e2m1fn [4, 6]");
    assertThat(verdict(saved.resolve(name), saved.resolve("float4.safetensors")))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void plainValuesAreItems() throws IOException {
    Path later = saved.resolve("objects_later");

    assertThat(TensorSetReader.read(later).items()).containsEntry("step", "2");
    assertThat(verdict(saved.resolve("objects"), later)).isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void aCheckpointBesideOtherFilesIsNamedByItsFolder() throws IOException {
    Path trainer = Files.createDirectories(scratch.resolve("out/step.10"));
    Files.move(copyOf("tiny"), trainer.resolve("model"));
    Files.copy(saved.resolve("weights.safetensors"), trainer.resolve("ema.safetensors"));

    assertThat(TensorFiles.read(trainer.getParent())).containsKeys("step.10/model/w", "matrix");
  }

  @ParameterizedTest
  @ValueSource(strings = {"rows/__1_0.distcp", "rows/.metadata", "by_rank/__2.metadata"})
  void aMissingFileIsNamed(String file) throws IOException {
    Path missing = scratch.resolve(file);
    Path checkpoint = copyOf(Path.of(file).getName(0).toString());
    Files.delete(missing);

    assertRefused(checkpoint, "`" + missing.getFileName() + "`");
  }

  @Test
  void aMissingRankOfShardedSafetensorsLeavesAGap() throws IOException {
    Path checkpoint = copyOf("hugging_face");
    Files.delete(checkpoint.resolve("shard-00002-model-00001-of-00001.safetensors"));

    assertRefused(checkpoint, "none of its chunks holds the element");
  }

  @Test
  void aPartOfShardedSafetensorsThatNoRankHasIsNamed() throws IOException {
    Path checkpoint = copyOf("hugging_face");
    for (int rank = 1; rank <= 3; rank++) {
      String stem = "shard-0000" + rank + "-model-00001-of-";
      Files.move(
          checkpoint.resolve(stem + "00001.safetensors"),
          checkpoint.resolve(stem + "00002.safetensors"));
    }

    assertRefused(checkpoint, "lacks `shard-*-model-00002-of-00002.safetensors`");
  }

  @Test
  void aFileThatIsCutShortIsNamed() throws IOException {
    Path file = copyOf("rows").resolve("__2_0.distcp");
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) Files.size(file) - 1));

    assertRefused(file.getParent(), "__2_0.distcp", "cut short");
  }

  @Test
  void aChunkOfAnotherShapeIsRefusedWhenItIsRead() throws IOException {
    Path checkpoint = copyOf("tiny");
    Path last = checkpoint.resolve("__2_0.distcp");
    String shape = "K\7K\2\u0086";
    Files.writeString(
        last, Files.readString(last, ISO_8859_1).replace(shape, "K\6K\2\u0086"), ISO_8859_1);

    assertRefused(checkpoint, "__2_0.distcp", "should be float32 [7, 2], and is float32 [6, 2]");
  }

  @Test
  void aPathCannotLeaveTheFolder() throws IOException {
    Path metadata = copyOf("tiny").resolve(".metadata");
    String text = Files.readString(metadata, ISO_8859_1);
    Files.writeString(metadata, text.replace("__1_0.distcp", "../_0.distcp"), ISO_8859_1);

    assertRefused(metadata, "must stay in the model's folder");
  }

  @Test
  void bytesThatTheMetadataDoesNotListNeverPass() throws IOException {
    Path appended = copyOf("rows");
    Files.writeString(appended.resolve("__0_0.distcp"), "more", StandardOpenOption.APPEND);
    Path stale = copyOf("one");
    Files.copy(appended.resolve("__1_0.distcp"), stale.resolve("__1_0.distcp"));

    assertThat(verdict(saved.resolve("rows"), appended)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(verdict(saved.resolve("one"), stale)).isEqualTo(Verdict.INCONCLUSIVE);
  }

  @Test
  void compressionIsRefusedWithAWayToConvert() {
    assertRefused(saved.resolve("compressed"), "ZStandard", "dcp_to_torch");
  }

  @Test
  void aCompressedCheckpointBesideOtherTensorsIsPassedOver() throws IOException {
    Path checkpoint = copyOf("compressed");
    Path weights = saved.resolve("weights.safetensors");
    Files.copy(weights, checkpoint.resolveSibling("weights.safetensors"));

    assertThat(verdict(scratch, scratch)).isEqualTo(Verdict.IDENTICAL);
    assertThat(verdict(scratch, weights)).isEqualTo(Verdict.INCONCLUSIVE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"tiny", "safetensors"})
  void damageIsSurvived(String name) throws IOException {
    Mutations.assertSurvived(saved.resolve(name), scratch);
  }

  private Path copyOf(String name) throws IOException {
    Path copy = Files.createDirectory(scratch.resolve(name));
    try (var files = Files.list(saved.resolve(name))) {
      for (Path file : files.toList()) {
        Files.copy(file, copy.resolve(file.getFileName()));
      }
    }
    return copy;
  }

  private static Verdict verdict(Path expected, Path actual) throws IOException {
    return Diff.standard().verdict(expected, actual);
  }

  private static void assertRefused(Path checkpoint, String... phrases) {
    assertThatThrownBy(() -> verdict(checkpoint, checkpoint))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContainingAll(phrases);
  }
}
