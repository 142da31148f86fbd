package dev.weir.diff.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.Mutations;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.NarrowType;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that numpy, ml_dtypes and safetensors wrote, against those libraries' values. */
@Tag("slow")
class NarrowTypeFilesTest {
  @TempDir static Path files;
  @TempDir Path scratch;

  @BeforeAll
  static void write() throws IOException {
    var _ = LibraryFiles.write("write_narrow_types.py", files);
  }

  @Test
  void everyCodeAndEveryKindOfNpyIsReadAsItsLibraryReadsIt() throws IOException {
    assertThat(LibraryFiles.assertReadAsRecorded(files)).isEqualTo(22);
  }

  @ParameterizedTest
  @ValueSource(strings = {"float8_e4m3fn", "float8_e8m0fnu", "float6_e3m2fn", "int4", "uint2"})
  void anOpaqueArrayIsRefusedUntilItsTypeIsGiven(String type) throws IOException {
    Path opaque = files.resolve("opaque/" + type + ".npy");
    Tensor named = TensorFiles.read(files.resolve(type + ".npy")).firstEntry().getValue();

    Tensor declared = TensorFiles.readAs(opaque, type).firstEntry().getValue();

    assertThat(declared).hasToString(named.toString());
    assertThat(declared.toDoubleArray()).isEqualTo(named.toDoubleArray());
    assertThatThrownBy(() -> TensorFiles.read(opaque)).hasMessageContainingAll("`V1`", "--dtype");
  }

  @Test
  void float4AndE8m0TensorsThatAreOneCodeApartAreDifferent() throws IOException {
    Path file = files.resolve("narrow.safetensors");
    String bytes = Files.readString(file, StandardCharsets.ISO_8859_1);
    Path changed = scratch.resolve("changed.safetensors");
    Files.writeString(changed, bytes.replace("tuv", "ttv"), StandardCharsets.ISO_8859_1);

    assertThat(Diff.standard().only("float4").verdict(file, changed)).isEqualTo(Verdict.DIFFERENT);
    assertThat(Diff.standard().only("*e8m0*").verdict(file, changed)).isEqualTo(Verdict.DIFFERENT);
    assertThat(Diff.standard().only("*e8m0*").verdict(changed, file)).isEqualTo(Verdict.DIFFERENT);
  }

  @ParameterizedTest
  @EnumSource
  void everyNarrowTypeCanBeCompared(NarrowType type) {
    Path file = files.resolve(type + ".npy");

    assertThat(Diff.standard().verdict(file, file)).isEqualTo(Verdict.IDENTICAL);
  }

  @ParameterizedTest
  @ValueSource(strings = {"several.npy", "table.npy", "dict.npy", "narrow.safetensors"})
  void damageIsSurvived(String file) throws IOException {
    Mutations.assertSurvived(files.resolve(file), scratch);
  }
}
