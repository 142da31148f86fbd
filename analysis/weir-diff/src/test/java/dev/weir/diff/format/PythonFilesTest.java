package dev.weir.diff.format;

import static dev.weir.diff.testing.LibraryFiles.runWithPyTorch;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the readers and the writer against the real numpy, PyTorch and safetensors. */
@Tag("slow")
class PythonFilesTest {
  @TempDir Path folder;

  @Test
  void everyFileReadsAsItsWriterReadsIt() throws IOException {
    runWithPyTorch("write_files.py", folder);

    assertThat(LibraryFiles.assertReadAsRecorded(folder)).isGreaterThan(70);
    assertThat(folder.resolve("executed")).doesNotExist();
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("ragged.pt")))
        .hasMessageContaining("`nested` is a kind of tensor that Weir does not read");
  }

  @Test
  void twoSavesOfWhatIsNotReadAreIdenticalAndAChangeInItIsNoPass() throws IOException {
    runWithPyTorch("write_unread.py", folder);
    String[] names = folder.resolve("first").toFile().list();

    assertThat(names).hasSizeGreaterThan(25);
    for (String name : names) {
      Path first = folder.resolve("first").resolve(name);
      assertThat(Diff.standard().verdict(first, folder.resolve("again").resolve(name)))
          .as(name)
          .isEqualTo(Verdict.IDENTICAL);
      assertThat(Diff.standard().verdict(first, folder.resolve("other").resolve(name)))
          .as(name)
          .isEqualTo(name.startsWith("read_") ? Verdict.DIFFERENT : Verdict.INCONCLUSIVE);
    }
    assertThat(
            SampleFiles.compare(
                    CompareOptions.STANDARD, folder.resolve("first"), folder.resolve("again"))
                .warnings())
        .isEmpty();
    assertThat(
            SampleFiles.compare(
                    CompareOptions.STANDARD,
                    folder.resolve("first/list2.pt"),
                    folder.resolve("other/list2.pt"))
                .notes())
        .anyMatch(note -> note.startsWith("the plain value `score` differs"));
  }

  @Test
  void pythonOpensADumpAndFindsItsChecksum() throws IOException {
    DumpOptions options = DumpOptions.steps("1").rank(0, 1);
    for (String run : new String[] {"files", "statistics"}) {
      try (Dump dump =
          Dump.open(folder.resolve(run), run.equals("files") ? options : options.statistics())) {
        dump.add("../a \"b\"", Tensor.of(new float[] {1, 2, 3, 4}, 2, 2));
        dump.add("none", Tensor.of(new int[0]));
        dump.addTable("t", Tensor.of(new int[] {7}), Tensor.of(new double[] {0.5}, 1, 1));
      }
    }
    String output = runWithPyTorch("open_dump.py", folder.resolve("files/rank0/dump/step1"));

    assertThat(output.replaceAll(" crc32.*", "").lines())
        .containsExactly(
            "../a \"b\" float32 [[1.0, 2.0], [3.0, 4.0]]",
            "none int32 []",
            "t float64 [[0.5]]",
            "t.keys int32 [7]");
    assertThat(Files.readString(folder.resolve("statistics/rank0/dump/step1/index.jsonl")))
        .contains(output.substring(output.indexOf("crc32"), output.indexOf('\n')));
  }
}
