package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.SampleModel.faults;
import static dev.weir.diff.testing.SampleFiles.field;
import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.longs;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.write;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the readers tell the matcher. */
class ExportedFilesTest {
  @TempDir Path folder;

  @Test
  void safetensorsMetadataDeclaresATie() throws IOException {
    String header =
        "{\"__metadata__\":{\"b\":\"a\"},\"a\":{\"dtype\":\"F32\",\"shape\":[1],\"data_offsets\":[0,4]}}";
    String source = zip(false, Map.of("a.npy", npy(0), "b.npy", npy(0), "c.npy", npy(0)));

    assertThat(
            faults(compare(source, "m.safetensors", longs(header.length()) + header + floats(0))))
        .containsExactly("c missing");
  }

  @Test
  void theNodesOfBothOnnxExportersGiveAWeightsModule() throws IOException {
    String source =
        zip(
            false,
            Map.of(
                "net.0.weight.npy", npy("<f4", false, "2, 2", floats(1, 2, 3, 4)),
                "net.1.weight.npy", npy("<f4", false, "2, 2", floats(-8, 6, 7, -5))));
    UnaryOperator<String> older = module -> field(3, "/net/" + module + "/MatMul");
    UnaryOperator<String> newer =
        module ->
            field(
                9,
                field(1, "pkg.torch.onnx.name_scopes") + field(2, "['', '" + module + "', 'mm']"));

    for (UnaryOperator<String> scope : List.of(older, newer)) {
      Comparison right =
          compare(source, "m.onnx", onnx(scope.apply("net.0"), scope.apply("net.1")));
      Comparison wrong =
          compare(source, "m.onnx", onnx(scope.apply("net.1"), scope.apply("net.0")));

      assertThat(faults(right)).isEmpty();
      assertThat(right.notes()).anyMatch(note -> note.contains("set aside 1 constant"));
      assertThat(faults(wrong)).containsExactly("net.0.weight different", "net.1.weight different");
    }
  }

  @Test
  void aGraphIsKnownByItsContentAndAModulesScalarIsNoConstant() throws IOException {
    String source = zip(false, Map.of("a.weight.npy", npy(1, 2), "b.weight.npy", npy(1, 2)));
    String graph =
        field(1, field(1, "net.alpha") + field(1, "where_2") + field(4, "Mul"))
            + field(1, field(1, "a.weight") + field(1, "a.weight") + field(4, "Add"))
            + field(5, "\10\2\20\1" + field(8, "a.weight") + field(9, floats(1, 2)))
            + field(5, "\10\3\20\1" + field(8, "where_2") + field(9, floats(0, 0, 1)))
            + field(5, "\20\1" + field(8, "net.alpha") + field(9, floats(0.5f)));

    assertThat(faults(compare(source, "blob", "\10\10" + field(7, graph))))
        .containsExactly("net.alpha extra");
  }

  @Test
  void codesThatAreOnlyDequantizedMayNotBeTransposed() throws IOException {
    String source = zip(false, Map.of("w.npy", npy("<f4", false, "2, 2", floats(10, 90, 30, 40))));
    String graph =
        field(1, field(1, "w_quantized") + field(1, "s") + field(4, "DequantizeLinear"))
            + field(5, "\10\2\10\2\20\3" + field(8, "w_quantized") + field(9, "\12\36\132\50"))
            + field(5, "\20\1" + field(8, "s") + field(9, floats(1)));

    assertThat(faults(compare(source, "m.onnx", "\10\10" + field(7, graph))))
        .containsExactly("w different");
  }

  @Test
  void anInitializerStandsForEqualTensorsOnlyIfSeveralNodesReadIt() throws IOException {
    String source = zip(false, Map.of("a.weight.npy", npy(1, 1), "b.weight.npy", npy(1, 1)));
    String once =
        field(5, "\10\2\20\1" + field(8, "a.weight") + field(9, floats(1, 1)))
            + field(1, field(1, "a.weight") + field(2, "cast") + field(4, "Cast"))
            + field(1, field(1, "x") + field(1, "cast") + field(4, "Mul"));
    String twice = once + field(1, field(1, "y") + field(1, "cast") + field(4, "Mul"));

    assertThat(faults(compare(source, "1.onnx", "\10\10" + field(7, once))))
        .containsExactly("b.weight missing");
    assertThat(faults(compare(source, "2.onnx", "\10\10" + field(7, twice)))).isEmpty();
  }

  /** Two products with transposed weights, and one with a scalar. */
  private static String onnx(String firstScope, String secondScope) {
    String matrix = "\10\2\10\2\20\1";
    String graph =
        field(1, field(1, "x") + field(1, "val_1") + field(4, "MatMul") + firstScope)
            + field(1, field(1, "y") + field(1, "val_2") + field(4, "MatMul") + secondScope)
            + field(1, field(1, "z") + field(1, "half") + field(4, "Mul"))
            + field(5, matrix + field(8, "val_1") + field(9, floats(1, 3, 2, 4)))
            + field(5, matrix + field(8, "val_2") + field(9, floats(-8, 7, 6, -5)))
            + field(5, "\20\1" + field(8, "half") + field(9, floats(0.5f)));
    return "\10\10" + field(7, graph);
  }

  private Comparison compare(String source, String name, String export) throws IOException {
    return SampleFiles.compare(
        CompareOptions.STANDARD,
        write(folder.resolve("source.npz"), source),
        write(folder.resolve(name), export));
  }
}
