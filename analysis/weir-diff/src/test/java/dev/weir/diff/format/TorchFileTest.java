package dev.weir.diff.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.Mutations;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What PyTorch saves besides plain tensors: arrays, sparse and quantized tensors, and programs. */
@Tag("slow")
class TorchFileTest {
  @TempDir static Path folder;

  @BeforeAll
  static void writeFiles() throws IOException {
    LibraryFiles.write("write_torch.py", folder);
  }

  @Test
  void everyFileHasTheValuesThatPyTorchAndNumpyGive() throws IOException {
    assertThat(LibraryFiles.assertReadAsRecorded(folder)).isEqualTo(15);
  }

  @ParameterizedTest
  @CsvSource({
    "source.pt, dynamic.pt, CLOSE",
    "source.pt, dynamic_module.pt, CLOSE",
    "rounded.pt, dynamic_half.pt, IDENTICAL",
    "dynamic.pt, dynamic_other_scale.pt, DIFFERENT",
    "export.pt2, export_again.pt2, IDENTICAL",
    "export.pt2, export_flat.pt2, IDENTICAL",
    "export.pt2, state.pt, IDENTICAL",
    "linear.pt, traced.pt, IDENTICAL",
    "export.pt2, export_other_input.pt2, DIFFERENT",
    "export.pt2, export_other_constant.pt2, DIFFERENT"
  })
  void whatOnlyAConvertedModelHasIsComparedOnlyWithAnother(
      String expected, String actual, Verdict verdict) throws IOException {
    assertThat(Diff.standard().verdict(folder.resolve(expected), folder.resolve(actual)))
        .isEqualTo(verdict);
  }

  @Test
  void aNumpyScalarIsAPlainValueAndAnArrayOfStringsIsPassedOver() throws IOException {
    var comparison =
        SampleFiles.compare(
            CompareOptions.STANDARD,
            folder.resolve("numpy2.pt"),
            folder.resolve("numpy_other_loss.pt"));

    assertThat(comparison.notes())
        .contains("the plain value `loss` differs: expected 0.25, actual 0.5");
    assertThat(comparison.unread())
        .singleElement()
        .satisfies(
            unread ->
                assertThat(unread.name() + " " + unread.reason())
                    .startsWith("words is an array of strings"));
  }

  @Test
  void aSparseIndexOutsideTheShapeIsRefused() {
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("outside.pt")))
        .hasMessageContainingAll("outside.pt", "`x`", "the index 5", "from 0 to 2");
  }

  @Test
  void theZerosOfAFileAreLimitedTogether() throws IOException {
    assertThat(TensorFiles.read(folder.resolve("many_wide.pt")).keySet())
        .containsExactly("0", "1", "2", "3", "4/shape", "4/indices", "4/values");
  }

  @Test
  void aCompiledPackageSaysWhatToSaveInstead() {
    Path compiled = folder.resolve("compiled.pt2");

    assertThatThrownBy(() -> Diff.standard().verdict(compiled, compiled))
        .hasMessageContainingAll("model.so", "AOTInductor", "torch.export.save");
  }

  @ParameterizedTest
  @ValueSource(strings = {"sparse_small.pt", "quantized_small.pt", "export.pt2", "export_flat.pt2"})
  void aDamagedFileIsReadOrRefusedByName(String name, @TempDir Path scratch) throws IOException {
    Mutations.assertSurvived(folder.resolve(name), scratch);
  }
}
