package dev.weir.diff.format;

import static dev.weir.diff.testing.SampleFiles.unreadInput;
import static dev.weir.diff.testing.SampleFiles.verdicts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.message.ComparisonRemarks;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.Mutations;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads the files that {@code write_onnx.py} writes with ONNX's own library. */
@Tag("slow")
class OnnxFileTest {
  @TempDir static Path folder;

  @BeforeAll
  static void writeFiles() throws IOException {
    var _ = LibraryFiles.write("write_onnx.py", folder);
  }

  @Test
  void readsWhatTheLibraryReads() throws IOException {
    assertThat(LibraryFiles.assertReadAsRecorded(folder)).isEqualTo(12);
  }

  @Test
  void aChangedTensorIsFoundWhereverItIsStored() throws IOException {
    var found = new ArrayList<String>();
    try (var copies = Files.list(folder.resolve("changed"))) {
      for (Path copy : copies.toList()) {
        List<String> verdicts = new ArrayList<>(verdicts(compare("places.onnx", copy.toString())));
        verdicts.removeIf(each -> each.endsWith(" identical"));
        assertThat(verdicts).singleElement().asString().endsWith(" different");
        found.add(verdicts.getFirst().replace(" different", ""));
      }
    }
    assertThat(found)
        .containsExactlyInAnyOrderElementsOf(
            TensorFiles.read(folder.resolve("places.onnx")).keySet());
  }

  @Test
  void externalFilesAreClaimedAndTheirUnusedBytesAreReported() throws IOException {
    assertThat(verdicts(compare("one", "many"))).containsExactly("a identical", "b identical");
    assertThat(unread("one", "many")).isEmpty();
    assertThat(unread("padded", "padded")).isEmpty();
    assertThat(unread("padded", "leftover")).containsExactly("model/(extra bytes) only_actual!");
  }

  @Test
  void aNoteSaysHowGraphsDiffer() throws IOException {
    assertThat(graphNotes("resaved")).isEmpty();
    assertThat(compare("graphs/base.onnx", "graphs/resaved.onnx").verdict())
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(graphNotes("operator")).singleElement().asString().contains("1 Elu", "1 LeakyRelu");
    assertThat(graphNotes("attribute"))
        .last()
        .asString()
        .contains("`Elu node y`", "alpha=0.5", "alpha=0.25");
  }

  @Test
  void whatIsNotReadDoesNotPass() throws IOException {
    assertThat(TensorFiles.read(folder.resolve("graphs/base.onnx"))).containsOnlyKeys("w");
    assertThat(unread("graphs/base.onnx", "graphs/word.onnx")).containsExactly("words different!");
    assertThat(unread("graphs/base.onnx", "graphs/later_field.onnx"))
        .contains("(unused fields) only_actual!");
    assertThat(unread("others", "others")).containsExactly("saved_model.pb equal");
  }

  @Test
  void theGraphTellsConstantsFromWeights() throws IOException {
    assertThat(TensorFileReader.read(folder.resolve("constants.onnx")).tensors())
        .filteredOn(each -> ((SupportedTensor) each).use().equals(TensorUse.CONSTANT))
        .extracting(FileTensor::name)
        .containsExactly("shape", "mask", "offsets");
  }

  @Test
  void quantizedWeightsAreCloseToTheirSourceAndToNoOther() throws IOException {
    Comparison comparison = compare("source.onnx", "quantized.onnx");
    assertThat(comparison.count(Verdict.CLOSE)).isEqualTo(14);
    assertThat(comparison.verdict()).isEqualTo(Verdict.CLOSE);
    assertThat(compare("scaled.onnx", "quantized.onnx").count(Verdict.DIFFERENT)).isEqualTo(14);
    assertThat(TensorFiles.read(folder.resolve("quantized.onnx")).get("nbits_Q4"))
        .hasToString("uint8 [8, 3, 8]");
  }

  @Test
  void aRefusalNamesTheFileAndTheCause() {
    assertRefused("escaping", "must stay in the model's folder");
    assertRefused("short", "64 bytes should lie at offset 4100");
    assertRefused("cut", "it may be cut short");
    assertRefused("bare.onnx", "its graph has no initializers");
    assertRefused("cut", "is not a valid ONNX file");
    assertRefused("map.pb", "MapProto");
    assertRefused("repeated.onnx", "two values at one index");
    assertRefused("outside.onnx", "the index 8");
    assertRefused("huge.onnx", "the most that Weir adds");
  }

  @Test
  void damagedFilesAreReadOrRefused(@TempDir Path scratch) throws IOException {
    for (String name : List.of("places.onnx", "quantized.onnx", "one")) {
      Mutations.assertSurvived(folder.resolve(name), scratch);
    }
  }

  private static void assertRefused(String name, String cause) {
    assertThatIOException()
        .isThrownBy(() -> TensorFiles.read(folder.resolve(name)))
        .withMessageContainingAll(name, cause);
  }

  private static List<String> graphNotes(String name) throws IOException {
    return ComparisonRemarks.changedItems(
        TensorSetReader.read(folder.resolve("graphs/base.onnx")),
        TensorSetReader.read(folder.resolve("graphs/" + name + ".onnx")));
  }

  private static List<String> unread(String expected, String actual) throws IOException {
    return unreadInput(folder.resolve(expected), folder.resolve(actual));
  }

  private static Comparison compare(String expected, String actual) throws IOException {
    return SampleFiles.compare(
        CompareOptions.STANDARD, folder.resolve(expected), folder.resolve(actual));
  }
}
