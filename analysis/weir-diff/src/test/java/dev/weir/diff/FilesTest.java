package dev.weir.diff;

import static dev.weir.diff.Samples.floats;
import static dev.weir.diff.Samples.longs;
import static dev.weir.diff.Samples.npy;
import static dev.weir.diff.Samples.safetensors;
import static dev.weir.diff.Samples.verdicts;
import static dev.weir.diff.Samples.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Rename;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FilesTest {
  private static final float[] ONE = {1};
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
            write("zip.pt", Samples.torchZip(Samples.transposedPickle())),
            write("legacy.pt", Samples.torchLegacy(Samples.transposedPickle())));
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
    Samples.checkpoint(folder.resolve("plain"), false, "a/b", 1, 2);
    Samples.checkpoint(folder.resolve("in/packed"), true, "a/b", 1, 2);

    for (String name :
        List.of("plain", "plain.index", "plain.data-00000-of-00001", "in/packed", "in")) {
      assertThat(TensorFiles.read(folder.resolve(name)).get("a/b").toDoubleArray())
          .containsExactly(1, 2);
    }
  }

  @Test
  void missingAndExtraTensorsLieWhereTheyWereMade() throws IOException {
    Path expected = write("e.safetensors", safetensors(Map.of("a", ONE, "c", ONE, "d", ONE)));
    Path actual =
        write("a.npz", zip(true, Map.of("a.npy", npy(1), "b.npy", npy(1), "d.npy", npy(2, 2))));

    assertThat(verdicts(Samples.compare(CompareOptions.STANDARD, expected, actual)))
        .containsExactly("a identical", "b extra", "c missing", "d different");
    assertThat(Diff.standard().only("a").verdict(expected, actual)).isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void aFoldersFilesPairAcrossFormatsInNumberedOrder() throws IOException {
    write("e/10.npy", npy(1));
    write("e/2.npy", npy(1));
    write("e/deep/m.npz", zip(false, Map.of("x.npy", npy(1), "y.npy", npy(2, 2))));
    write("e/notes.txt", "passed over");
    write("a/10.safetensors", safetensors(Map.of("any", ONE)));
    write("a/2.npy", npy(5));
    write("a/deep/m-00001-of-00002.safetensors", safetensors(Map.of("x", ONE)));
    Path last = write("a/deep/m-00002-of-00002.safetensors", safetensors(Map.of("y", TWO)));
    Files.createSymbolicLink(folder.resolve("a/deep/loop"), folder.resolve("a"));

    assertThat(
            verdicts(
                Samples.compare(CompareOptions.STANDARD, folder.resolve("e"), folder.resolve("a"))))
        .containsExactly("2 different", "10 identical", "deep/m/x identical", "deep/m/y identical");
    assertThat(Diff.standard().verdict(folder.resolve("e/deep/m.npz"), folder.resolve("e/deep")))
        .isEqualTo(Verdict.IDENTICAL);
    Files.delete(last);
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("a")))
        .hasMessageContaining("m-00002-of-00002");
  }

  @Test
  void namesThatDifferNeedARuleAndNothingComparedIsAnError() throws IOException {
    Path expected = write("e.safetensors", safetensors(Map.of("fc1", ONE, "fc2", TWO)));
    Path actual = write("a.safetensors", safetensors(Map.of("module.l1", ONE, "module.l2", TWO)));

    assertThatThrownBy(() -> Diff.standard().assertClose(expected, actual))
        .hasMessageContainingAll("no tensor has a partner", "`fc1`", "`module.l1`");
    assertThat(Diff.standard().rename("module\\.l(\\d)", "fc$1").verdict(expected, actual))
        .isEqualTo(Verdict.IDENTICAL);
    assertThatThrownBy(() -> Diff.standard().rename(".+", "fc1").verdict(expected, actual))
        .hasMessageContaining("would both be paired as `fc1`");
    assertThatThrownBy(() -> Rename.of("a", "$1")).hasMessageContaining("is no replacement");
    assertThatThrownBy(() -> Diff.standard().only("z").verdict(expected, expected))
        .hasMessageContaining("none that the filters choose");
  }

  @Test
  void whatAFilterLeavesIsNotALoneTensorAndAModelThatWasNeverFetchedIsNotPassedOver()
      throws IOException {
    Path expected = write("e/m.safetensors", safetensors(Map.of("w", ONE, "q", ONE)));
    Path actual = write("a.safetensors", safetensors(Map.of("w", ONE, "k", ONE)));
    write("e/dump.json", "{}");

    assertThatThrownBy(() -> Diff.standard().exclude("w").verdict(expected.getParent(), actual))
        .hasMessageContaining("no tensor has a partner");
    assertThatThrownBy(() -> Diff.standard().noise(actual).verdict(expected, actual))
        .hasMessageContaining("is the run in doubt");
    write("e/model.bin", "version https://git-lfs.github.com/spec/v1");
    assertThatThrownBy(() -> TensorFiles.read(expected.getParent()))
        .hasMessageContaining("Git LFS pointer");
  }

  @Test
  void noiseWidensEachTensorByItsOwnSpread() throws IOException {
    Path expected = write("e.safetensors", safetensors(Map.of("calm", ONE, "noisy", ONE)));
    Diff diff =
        Diff.standard()
            .noise(
                write(
                    "n.safetensors",
                    safetensors(Map.of("calm", ONE, "noisy", new float[] {1.001f}))));

    assertThat(
            diff.verdict(
                expected,
                write(
                    "a.safetensors",
                    safetensors(Map.of("calm", ONE, "noisy", new float[] {0.997f})))))
        .isEqualTo(Verdict.CLOSE);
    assertThat(
            diff.verdict(
                expected,
                write(
                    "b.safetensors",
                    safetensors(Map.of("calm", ONE, "noisy", new float[] {1.1f})))))
        .isEqualTo(Verdict.DIFFERENT);
    assertThat(
            diff.verdict(
                expected,
                write(
                    "c.safetensors",
                    safetensors(Map.of("calm", new float[] {1.001f}, "noisy", ONE)))))
        .isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void noSizeIsBelievedAndEachRefusalNamesItsCause() throws IOException {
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
        "does not fit in its 16 bytes", Samples.torchZip(Samples.pickle("K\5\u0085", "K\1\u0085")));
    assertRefused(
        "is expanded from 4 elements",
        Samples.torchZip(Samples.pickle("J\0\0\0\177K\377\u0086", "K\0K\0\u0086")));
    assertRefused("holds no tensors", Samples.torchZip("cos\nsystem\n(S'true'\ntR."));
    assertRefused("a depth of 200", Samples.torchZip("}" + "\u0085".repeat(100_000) + "."));
    assertRefused("is empty", "");
    assertRefused("Git LFS pointer", "version https://git-lfs.github.com/spec/v1\n");
  }

  @Test
  void aPickleThatRefersToOnePartOverAndOverIsWalkedOnce() throws IOException {
    assertRefused("holds no tensors", Samples.torchZip("}" + "2\u0086".repeat(150) + "."));
  }

  @Test
  void aCheckpointsChecksumsAreVerified() throws IOException {
    Path index = Samples.checkpoint(folder.resolve("m"), false, "x", 1);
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
    return Samples.write(folder.resolve(name), bytes);
  }
}
