package dev.weir.diff.format.hdf5;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.Mutations;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** HDF5 files that h5py wrote, and models that Keras saved. */
@Tag("slow")
class Hdf5FilesTest {
  @TempDir static Path folder;
  @TempDir Path scratch;

  @BeforeAll
  static void writeFiles() throws IOException {
    LibraryFiles.write("write_hdf5.py", folder);
  }

  @Test
  void valuesAreThoseOfH5pyAndKeras() throws IOException {
    assertThat(LibraryFiles.assertReadAsRecorded(folder)).isEqualTo(11);
  }

  @ParameterizedTest
  @ValueSource(strings = {"deflated.keras", "unzipped", "model.weights.h5", "sharded"})
  void everyFormOfAKerasModelIsIdentical(String other) throws IOException {
    Comparison comparison = compare("model.keras", other);

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.compared()).isEqualTo(4);
    assertThat(comparison.warnings()).isEmpty();
  }

  @Test
  void twoSavesAreIdenticalWhereverTheyPutTheirStringsAndReferences() throws IOException {
    assertThat(compare("original.mat", "moved.mat").verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(compare("links.h5", "links.h5").verdict()).isEqualTo(Verdict.IDENTICAL);
  }

  @ParameterizedTest
  @ValueSource(strings = {"words", "fixed", "ragged", "refs", "scaled", "vast", "alias"})
  void aChangeInWhatIsNotReadNeverPasses(String name) throws IOException {
    Comparison comparison = compare("original.mat", name + ".mat");

    assertThat(comparison.verdict()).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(comparison.unverified()).extracting(UnreadInput::name).containsExactly(name);
  }

  @Test
  void aSmallAttributeIsAPlainValueAndALargeOneIsATensor() throws IOException {
    assertThat(compare("original.mat", "gain.mat").notes())
        .anyMatch(
            note -> note.contains("`a@gain` differs: expected [0.5, 1.5], actual [0.5, 2.5]"));
    assertThat(compare("original.mat", "curve.mat").verdict()).isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void anAttributeThatOnlyOneSideHasIsNamed() throws IOException {
    assertThat(compare("original.mat", "extra.mat").notes())
        .contains("only the actual side's metadata has `b@scale`");
  }

  @Test
  void aKerasArchivesChecksumIsVerified() throws IOException {
    String bytes = Files.readString(folder.resolve("model.keras"), ISO_8859_1);
    Path file = SampleFiles.write(scratch.resolve("m.keras"), bytes.replace("vars\0", "varz\0"));

    assertThatThrownBy(() -> TensorFiles.read(file))
        .hasMessage(file + ": `model.weights.h5` is damaged: its checksum does not match");
  }

  @Test
  void valuesInOtherFilesAreNeitherReadNorTakenForEqual() throws IOException {
    assertThat(compare("elsewhere.h5", "elsewhere.h5").unverified())
        .extracting(UnreadInput::name)
        .containsExactlyInAnyOrder("external", "link", "virtual");
  }

  @Test
  void aChunkThatJhdfWouldMisreadIsNotDecoded() {
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("short.h5")))
        .hasMessageContainingAll("short bitshuffle block", "h5repack");
  }

  @Test
  void aGroupCanHaveManyLinksAndLargeAttributes() throws IOException {
    var tensors = TensorFiles.read(folder.resolve("many.h5"));

    assertThat(tensors.size()).isEqualTo(30_000 + 12);
    assertThat(tensors.containsKey("sample 7")).isFalse();
    assertThat(tensors.get("sample 29999").toDoubleArray()).containsExactly(1);
    assertThat(tensors.get("@curve 11").toDoubleArray()).hasSize(1000).containsOnly(11);
  }

  @Test
  void bytesAroundTheFileAreCompared() throws IOException {
    String plain = Files.readString(folder.resolve("links.h5"), ISO_8859_1);
    Path one = SampleFiles.write(scratch.resolve("1.h5"), "1".repeat(512) + plain + "1");
    Path other = SampleFiles.write(scratch.resolve("2.h5"), "2".repeat(512) + plain + "2");

    assertThat(SampleFiles.compare(CompareOptions.STANDARD, one, other).unverified())
        .extracting(UnreadInput::name)
        .containsExactlyInAnyOrder("(user block)", "(extra bytes)");
  }

  @Test
  void aDamagedChunkIsRefusedByItsChecksum() throws IOException {
    String bytes = Files.readString(folder.resolve("checksummed.h5"), ISO_8859_1);
    Path file = SampleFiles.write(scratch.resolve("bad.h5"), bytes.replace("weights", "weighty"));

    assertThatThrownBy(() -> TensorFiles.read(file).get("w").toDoubleArray())
        .hasMessage(file + ": `w` is damaged: a chunk's checksum does not match");
  }

  @Test
  void aTreeThatIsItsOwnChildIsRefused() throws IOException {
    var bytes = new StringBuilder(Files.readString(folder.resolve("links.h5"), ISO_8859_1));
    int node = bytes.indexOf("TREE");
    bytes.setCharAt(node + 5, '\1'); // Its level.
    bytes.replace(node + 32, node + 40, SampleFiles.longs(node));
    Path file = SampleFiles.write(scratch.resolve("cycle.h5"), bytes.toString());

    assertThatThrownBy(() -> TensorFiles.read(file))
        .hasMessageStartingWith(file + ": is damaged: its records ");
  }

  @Test
  void aShardCannotLieOutsideTheFolder() throws IOException {
    Path index =
        SampleFiles.write(
            scratch.resolve("m.weights.json"), "{\"weight_map\": {\"/vars\": \"../m.h5\"}}");

    assertThatThrownBy(() -> TensorFiles.read(index))
        .hasMessageContainingAll(index.toString(), "must stay in the model's folder");
  }

  @ParameterizedTest
  @ValueSource(strings = {"small-earliest.h5", "small-latest.h5", "model.keras", "sharded"})
  void damageIsSurvived(String name) throws IOException {
    Mutations.assertSurvived(folder.resolve(name), scratch);
  }

  /** Most edits change a file's length, which is noticed before any record is read. */
  @Test
  void damageToTheRecordsIsSurvived() throws IOException {
    Path good = folder.resolve("small-earliest.h5");
    Path copy = Files.copy(good, scratch.resolve("copy.h5"));

    Mutations.assertSurvived(good, copy, Hdf5FilesTest::changeBytesInUse);
  }

  @Test
  void withoutTheLibraryOnlyHdf5IsRefused() throws Exception {
    var rest = new ArrayList<URL>();
    for (String entry :
        System.getProperty("surefire.test.class.path", System.getProperty("java.class.path"))
            .split(":", -1)) {
      if (!entry.matches(".*/(jhdf|lz4|slf4j)[^/]*")) {
        rest.add(Path.of(entry).toUri().toURL());
      }
    }
    Path npy = SampleFiles.write(scratch.resolve("a.npy"), SampleFiles.npy(1, 2));
    try (var loader =
        new URLClassLoader(rest.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Method read = loader.loadClass(TensorFiles.class.getName()).getMethod("read", Path.class);

      assertThat((Map<?, ?>) read.invoke(null, npy)).hasSize(1);
      for (String name : List.of("links.h5", "model.keras")) {
        assertThatThrownBy(() -> read.invoke(null, folder.resolve(name)))
            .cause()
            .isInstanceOf(IOException.class)
            .hasMessageContainingAll(name, "add dev.weir:weir-hdf5");
      }
    }
  }

  private static String changeBytesInUse(String original, SplittableRandom random) {
    var bytes = new StringBuilder(original);
    int at = random.nextInt(bytes.length());
    while (bytes.charAt(at) == 0) {
      at = random.nextInt(bytes.length());
    }
    bytes.setCharAt(
        Math.min(at + random.nextInt(3), bytes.length() - 1), (char) random.nextInt(256));
    return bytes.toString();
  }

  private static Comparison compare(String expected, String actual) throws IOException {
    return SampleFiles.compare(
        CompareOptions.STANDARD, folder.resolve(expected), folder.resolve(actual));
  }
}
