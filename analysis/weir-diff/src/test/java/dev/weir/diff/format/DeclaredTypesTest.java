package dev.weir.diff.format;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeclaredTypesTest {
  private static final String ONE_AND_TWO_AS_FLOAT16 = "\0<\0@";

  @TempDir Path folder;

  @Test
  void aRawFileIsAVectorOrHasTheGivenShape() throws IOException {
    Path file = write("x.bin", floats(1, 2, 3, 4, 5, 6));

    assertThat(only(file, "float32")).hasToString("float32 [6]");
    assertThat(only(file, "float32", -1, 3)).hasToString("float32 [2, 3]");
    assertThat(only(file, "float32", 3, 2).toDoubleArray()).containsExactly(1, 2, 3, 4, 5, 6);
    assertThatThrownBy(() -> TensorFiles.read(file))
        .hasMessageContainingAll("x.bin", "--dtype", "--shape");
  }

  @Test
  void packedCodesAreCountedOneByOne() throws IOException {
    Path file = write("x.bin", "\u00f1\7");

    assertThat(only(file, "int4_x2").toDoubleArray()).containsExactly(1, -1, 7, 0);
    assertThat(only(file, "int4_x2", 3).toDoubleArray()).containsExactly(1, -1, 7);
    assertThat(only(write("x.npy", npy("|V1", false, "1, 2", "\1\2")), "float4_e2m1fn_x2"))
        .hasToString("float4_e2m1fn [1, 4]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          float64 |       | has 12 bytes, which is not a multiple of the 8 that a float64 takes
          float32 | 2,2   | holds 3 elements of float32, which do not fit the shape [2, 2]
          float32 | -1,2  | do not fit the shape [-1, 2]
          float32 | -1,0  | do not fit the shape [-1, 0]
          float32 | -1,-1 | only one size may be -1
          float32 | 1.5   | --shape `1.5`: a shape is a list of sizes
          fp32    |       | --dtype `fp32`: the type must be one of bool, int8
          uint4   |       | has the byte 0x80, which is not one uint4; if the elements are packed
          """)
  void aDeclarationThatDoesNotFitIsRefused(String type, String shape, String message)
      throws IOException {
    Path file = write("x.bin", floats(1, 2, 3));
    List<String> shapes = shape == null ? List.of() : List.of(shape);

    assertThatThrownBy(() -> compare(file, file, List.of(type), shapes))
        .hasMessageContaining(message);
  }

  @Test
  void aRawFileTakesItsCounterpartsShapeUnlessItWasGivenOne() throws IOException {
    Path matrix = write("m.npy", npy("<f4", false, "2, 2", floats(1, 2, 3, 4)));
    Path raw = write("x.bin", floats(1, 2, 3, 4));

    assertThat(compare(matrix, raw, "float32")).isEqualTo(Verdict.IDENTICAL);
    assertThat(compare(raw, matrix, "float32")).isEqualTo(Verdict.IDENTICAL);
    assertThat(compare(matrix, raw, List.of("float32"), List.of("4"))).isEqualTo(Verdict.DIFFERENT);
    assertThat(compare(matrix, write("y.bin", floats(1, 2, 3)), "float32"))
        .isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void patternsGiveEachSideAndEachFileItsOwnType() throws IOException {
    Path expected = write("cpu/x.bin", floats(1, 2)).getParent();
    Path actual = write("npu/x.bin", ONE_AND_TWO_AS_FLOAT16).getParent();
    write("cpu/ids.npy", npy("<i2", false, "1, 1", "\7\0"));
    write("npu/ids", "\7");
    write("npu/run.log", "done");

    assertThat(compare(expected, actual, "npu/*=float16", "float32", "ids=uint8"))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(compare(expected, actual, "float32", "ids=uint8")).isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void inAFolderOnlyAPatternMakesAFileOfAnotherExtensionRaw() throws IOException {
    write("x.bin", floats(1));
    write("picture.png", floats(2));

    assertThat(TensorFiles.readAs(folder, "float32")).containsOnlyKeys("x");
    assertThat(TensorFiles.readAs(folder, "*=float32")).containsOnlyKeys("x", "picture");
    assertThatThrownBy(() -> TensorFiles.read(folder)).hasMessageContainingAll("x.bin", "--dtype");
  }

  @Test
  void aFileThatStatesItsTypeIsNeverReinterpreted() throws IOException {
    Path bfloats = write("b.npy", npy("|V2", false, "2,", "\u0080?\0@"));
    Path raw = write("x.bin", ONE_AND_TWO_AS_FLOAT16);

    assertThat(compare(bfloats, raw, "float16")).isEqualTo(Verdict.IDENTICAL);
    assertThat(only(bfloats, "bfloat16")).hasToString("bfloat16 [2]");
    assertThatThrownBy(() -> only(bfloats, "float16"))
        .hasMessageContaining("--dtype `float16` applies to nothing");
    assertThatThrownBy(() -> compare(raw, raw, "float16", "y.bin=int8"))
        .hasMessageContaining("--dtype `y.bin=int8` applies to nothing");
    assertThatThrownBy(() -> only(write("broken.npy", floats(1)), "float32"))
        .hasMessageContaining("holds no tensors that Weir knows");
  }

  @Test
  void theMembersOfAnNpzMayHaveDifferentOpaqueTypes() throws IOException {
    Path opaque =
        write(
            "o.npz",
            zip(
                true,
                Map.of(
                    "w.npy",
                    npy("<V1", false, "1,", "@"),
                    "s.npy",
                    npy("<V1", false, "1,", "\u0081"))));
    Path plain = write("p.npz", zip(true, Map.of("w.npy", npy(2), "s.npy", npy(4))));

    assertThat(compare(plain, opaque, "float8_e4m3fn", "s=float8_e8m0fnu"))
        .isEqualTo(Verdict.IDENTICAL);
    assertThatThrownBy(() -> compare(plain, opaque, "float32"))
        .hasMessageContaining("`V1`, which is not the size of a float32");
  }

  @Test
  void rawIntegersAreNotTakenForAHeader() throws IOException {
    Path ids = write("ids.bin", "\1\0\0\0\0\0\0\0{\"\0\0\0\0\0\0");

    assertThat(only(ids, "int64").toDoubleArray()).containsExactly(1, 8827);
    assertThat(only(write("sizes.bin", "\10\0\20\0"), "int16").toDoubleArray())
        .containsExactly(8, 16);
    assertThat(only(write("full.bin", "\20\0".repeat(99)), "int16").toDoubleArray())
        .containsOnly(16);
  }

  private static Tensor only(Path file, String type, long... shape) throws IOException {
    return TensorFiles.readAs(file, type, shape).firstEntry().getValue();
  }

  private static Verdict compare(Path expected, Path actual, String... types) throws IOException {
    return compare(expected, actual, List.of(types), List.of());
  }

  private static Verdict compare(
      Path expected, Path actual, List<String> types, List<String> shapes) throws IOException {
    return new RunComparer(CompareOptions.STANDARD, 1, new ReadProgress())
        .compare(expected, actual, new DeclaredTypes(types, shapes))
        .verdict();
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
