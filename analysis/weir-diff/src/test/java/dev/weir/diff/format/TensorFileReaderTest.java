package dev.weir.diff.format;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.longs;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.safetensors;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TensorFileReaderTest {

  private static final float[] TWO = {2, 2};

  @TempDir Path folder;

  @Test
  void everyFormatComparesWithEveryOther() throws IOException {
    String matrix = npy("<f4", false, "2, 2", floats(1, 3, 2, 4));
    List<Path> matrices =
        List.of(
            write("c.npy", matrix),
            write("f.npy", npy("<f4", true, "2L, 2L", floats(1, 2, 3, 4))),
            write("big-endian", npy(">i2", false, "2, 2", "\0\1\0\3\0\2\0\4")),
            write("stored.npz", zip(false, Map.of("x.npy", matrix))),
            write(
                "deflated.npz",
                zip(true, Map.of("x.npy", npy("<f4", true, "2, 2", floats(1, 2, 3, 4))))),
            write("zip.pt", SampleFiles.torchZip(SampleFiles.transposedPickle())),
            write("legacy.pt", SampleFiles.torchLegacy(SampleFiles.transposedPickle())));
    for (Path one : matrices) {
      assertThat(TensorFiles.read(one).firstEntry().getValue().toDoubleArray())
          .as("%s", one)
          .containsExactly(1, 3, 2, 4);
      matrices.forEach(
          other -> assertThat(Diff.standard().verdict(one, other)).isEqualTo(Verdict.IDENTICAL));
    }
  }

  @Test
  void aCheckpointIsFoundByEachOfItsNames() throws IOException {
    SampleFiles.checkpoint(folder.resolve("plain"), false, "a/b", 1, 2);
    SampleFiles.checkpoint(folder.resolve("in/packed"), true, "a/b", 1, 2);

    for (String name :
        List.of("plain", "plain.index", "plain.data-00000-of-00001", "in/packed", "in")) {
      assertThat(TensorFiles.read(folder.resolve(name)).get("a/b").toDoubleArray())
          .containsExactly(1, 2);
    }
  }

  @Test
  void everySizeIsValidatedAndEachErrorNamesItsCause() throws IOException {
    String one = safetensors(Map.of("x", TWO));
    assertRefused("only 4 follow the header", npy("<f4", false, "99999999999,", floats(1)));
    assertRefused("no tensor can have the shape", npy("<f4", false, "4294967296, 4294967296", ""));
    assertRefused("`-1` for a size", npy("<f4", false, "-1,", ""));
    assertRefused("claims a header of 4294967295 bytes", "\u0093NUMPY\2\0\u00ff\u00ff\u00ff\u00ff");
    assertRefused("object array", npy("|O", false, "1,", "pickle"));
    assertRefused("claims a header of 99999 bytes", longs(99_999) + "{}");
    assertRefused("may be cut short", one.substring(0, one.length() - 1));
    assertRefused("belong to no tensor", one + "\0");
    assertRefused("takes 12 bytes, and there are 8", one.replace("[2]", "[3]"));
    assertRefused("damaged zip file", zip(true, Map.of("x.npy", npy(1))).substring(0, 60));
    assertRefused(
        "checksum does not match",
        zip(false, Map.of("x.npy", npy(1))).replace(floats(1), floats(2)));
    assertRefused(
        "does not fit in its 16 bytes",
        SampleFiles.torchZip(SampleFiles.pickle("K\5\u0085", "K\1\u0085")));
    assertRefused(
        "is expanded from 4 elements",
        SampleFiles.torchZip(SampleFiles.pickle("J\0\0\0\177K\377\u0086", "K\0K\0\u0086")));
    assertRefused("holds no tensors", SampleFiles.torchZip("cos\nsystem\n(S'true'\ntR."));
    assertRefused("a depth of 200", SampleFiles.torchZip("}" + "\u0085".repeat(100_000) + "."));
    assertRefused("is empty", "");
    assertRefused("Git LFS pointer", "version https://git-lfs.github.com/spec/v1\n");
  }

  @Test
  void aPickleThatRefersToOnePartOverAndOverIsWalkedOnce() throws IOException {
    assertRefused("holds no tensors", SampleFiles.torchZip("}" + "2\u0086".repeat(150) + "."));
  }

  @Test
  void aCheckpointsChecksumsAreVerified() throws IOException {
    Path index = SampleFiles.checkpoint(folder.resolve("m"), false, "x", 1);
    write("m.data-00000-of-00001", floats(2));

    assertThatThrownBy(() -> Diff.standard().verdict(index, index))
        .hasMessageContainingAll("m.data-00000", "`x` is damaged");
  }

  @Test
  @Tag("slow")
  void theEndOfAFileOfMoreThanTwoGibibytesIsRead() throws IOException {
    long length = (1L << 29) + 1000;
    String header = npy("<f4", false, length + ",", "");
    List<Path> files = List.of(write("e.npy", header), write("a.npy", header));
    for (Path file : files) {
      try (var sparse = new RandomAccessFile(file.toFile(), "rw")) {
        sparse.seek(header.length() + 4 * (length - 1));
        sparse.write(floats(1 + files.indexOf(file)).getBytes(StandardCharsets.ISO_8859_1));
      }
    }

    assertThatThrownBy(() -> Diff.standard().assertClose(files.getFirst(), files.getLast()))
        .hasMessageContaining("worst at [" + (length - 1) + "]: expected 1.0, actual 2.0");
  }

  private void assertRefused(String cause, String bytes) throws IOException {
    Path file = write("broken", bytes);
    assertThatThrownBy(() -> TensorFiles.read(file).values().forEach(Tensor::toDoubleArray))
        .hasMessageStartingWith(file + ": ")
        .hasMessageContaining(cause);
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
