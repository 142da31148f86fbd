package dev.weir.diff.format.gguf;

import static dev.weir.diff.format.gguf.GgufSample.F32;
import static dev.weir.diff.format.gguf.GgufSample.IQ2_XXS;
import static dev.weir.diff.format.gguf.GgufSample.Q8_0;
import static dev.weir.diff.format.gguf.GgufSample.Q8_1;
import static dev.weir.diff.format.gguf.GgufSample.number;
import static dev.weir.diff.testing.ReadWarnings.ofReading;
import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.unreadInput;
import static dev.weir.diff.testing.SampleFiles.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.Mutations;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class GgufFileTest {
  private static final int STRING = 8;
  private static final int ARRAY = 9;

  @TempDir Path folder;

  private static GgufSample sample() {
    return new GgufSample(3);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void everyVersionIsReadInRowMajorOrder(int version) throws IOException {
    var sample = new GgufSample(version);
    sample.key("name", STRING, sample.string("tiny"));
    sample.tensor("w", F32, floats(1, 2, 3, 4, 5, 6), 3, 2).tensor("scalar", F32, floats(7));
    Path file = sample.write(folder.resolve("no-extension"));
    var tensors = TensorFiles.read(file);
    assertThat(tensors.get("w")).hasToString("float32 [2, 3]");
    assertThat(tensors.get("w").toDoubleArray()).containsExactly(1, 2, 3, 4, 5, 6);
    assertThat(tensors.get("scalar").toDoubleArray()).containsExactly(7);
    assertThat(TensorSetReader.read(file).items()).containsEntry("name", "tiny");
    assertThat(ofReading(file)).isEmpty();
  }

  @Test
  void aKeyMayBeRepeatedWithItsValue() throws IOException {
    Path file = sample().key("k", 1).key("k", 1).floats("w", 1).write(path("m"));
    assertThat(TensorSetReader.read(file).items()).containsEntry("k", "1");
  }

  @Test
  void aKeyThatOnlyOneOfTwoGgufFilesHasIsNoted() throws IOException {
    Path full = sample().key("rope.freq_base", 500_000).floats("w", 1).write(path("full"));
    Path bare = sample().floats("w", 1).write(path("bare"));
    Path array =
        write(
            folder.resolve("w.safetensors"), SampleFiles.safetensors(Map.of("w", new float[] {1})));
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, full, bare).notes())
        .containsExactly("only the expected side's metadata has `rope.freq_base`");
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, full, array).notes()).isEmpty();
  }

  @Test
  void anExportNamedBinLeavesTheCheckpointBesideItItsNames() throws IOException {
    sample().floats("w", 1).write(folder.resolve("ggml-model.bin"));
    write(
        folder.resolve("model.safetensors"), SampleFiles.safetensors(Map.of("w", new float[] {1})));
    assertThat(TensorFiles.read(folder)).containsOnlyKeys("w", "ggml-model/w");
  }

  @Test
  void longValuesDifferWhereverTheyDiffer() throws IOException {
    String text = "x".repeat(300_000);
    assertThat(List.of(item(text + "a"), item(text + "b"), item("b" + text)))
        .doesNotHaveDuplicates()
        .allMatch(item -> item.startsWith("300001 bytes with checksum "));
  }

  private String item(String text) throws IOException {
    var sample = sample().key("key", STRING, sample().string(text)).floats("w", 1);
    return TensorSetReader.read(sample.write(folder.resolve("m.gguf"))).items().get("key");
  }

  @Test
  void aVocabularyHoldsNoTensorsAndLeavesItsFolderReadable() throws IOException {
    Path vocabulary = sample().key("size", 5).write(folder.resolve("vocab.gguf"));
    sample().floats("w", 1).write(folder.resolve("model.gguf"));
    assertThat(ofReading(vocabulary)).contains("vocab.gguf: holds no tensors, only metadata");
    assertThat(TensorFiles.read(folder)).containsOnlyKeys("w");
  }

  @ParameterizedTest
  @MethodSource
  void anUnsupportedTypeIsNamedAndItsBytesAreCompared(int type, int bytes, String name)
      throws IOException {
    String rest = "\1".repeat(bytes - 1);
    Path one = sample().tensor("q", type, rest + "a", 256).floats("w", 1).write(path("one"));
    Path other = sample().tensor("q", type, rest + "b", 256).floats("w", 1).write(path("other"));
    assertThat(ofReading(one)).contains("`q` has " + name);
    assertThat(unreadInput(one, one)).containsExactly("q equal");
    assertThat(unreadInput(one, other)).containsExactly("q different!");
  }

  static List<Arguments> anUnsupportedTypeIsNamedAndItsBytesAreCompared() {
    return List.of(
        arguments(IQ2_XXS, 66, "the type `IQ2_XXS`"),
        arguments(Q8_1, 8 * 40, "the type `Q8_1 with float32 scales`"),
        arguments(137, 100, "the ggml type 137"));
  }

  @Test
  void theTwoFormsOfASmallQ81TensorAreToldApartByItsPadding() throws IOException {
    String codes = "\2".repeat(32);
    Path old =
        sample().tensor("q", Q8_1, floats(1, 64) + codes, 32).floats("w", 1).write(path("o"));
    Path current = sample().tensor("q", Q8_1, "\0<\0T" + codes, 32).floats("w", 1).write(path("c"));
    assertThat(ofReading(old)).contains("Q8_1 with float32 scales");
    assertThat(TensorFiles.read(current).get("q").toDoubleArray()).containsOnly(2);
  }

  @Test
  void onlyTheZerosThatAlignTensorsAreIgnored() throws IOException {
    String bytes = sample().floats("w", 1).bytes();
    Path plain = write(path("plain"), bytes);
    assertThat(unreadInput(plain, write(path("padded"), bytes + "\0".repeat(28)))).isEmpty();
    for (String extra : List.of(floats(2), "\0".repeat(32))) {
      assertThat(unreadInput(plain, write(path("longer"), bytes + extra)))
          .containsExactly("(extra bytes) only_actual!");
    }
    Path between = sample().tensor("w", F32, floats(1, 2), 1).floats("v", 3).write(path("gap"));
    assertThat(ofReading(between)).contains("(extra bytes)");
  }

  @ParameterizedTest
  @MethodSource
  void aBrokenFileIsRefusedWithItsCause(String bytes, String cause) throws IOException {
    assertThat(ofReading(write(path("m"), bytes))).contains("m.gguf: ", cause);
  }

  static List<Arguments> aBrokenFileIsRefusedWithItsCause() {
    String good = sample().floats("w", 1, 2).bytes();
    String nested = (number(ARRAY, 4) + number(1, 8)).repeat(100);
    return List.of(
        arguments(good.substring(0, 40), "within its header"),
        arguments(good.substring(0, good.length() - 1), "`w`: 8 bytes should lie at offset 64"),
        arguments(new GgufSample(4).bytes(), "has GGUF version 4"),
        arguments("GGUF" + number(3, 4) + number(-1, 8), "claims 18446744073709551615 tensors"),
        arguments(sample().key("k", 13, "").bytes(), "the key `k`: has the value type 13"),
        arguments(sample().key("k", STRING, number(1L << 40, 8)).bytes(), "bytes for a string"),
        arguments(sample().key("k", ARRAY, nested).bytes(), "nests arrays more than 64 deep"),
        arguments(sample().key("k", 1).key("k", 2).bytes(), "two values for the key `k`"),
        arguments(sample().key("general.alignment", 0).bytes(), "`general.alignment` of 0"),
        arguments(sample().floats("w", 1).floats("w", 1).bytes(), "two tensors named `w`"),
        arguments(sample().entry("w", F32, 1L << 62, 1).bytes(), "beyond the end of the file"),
        arguments(sample().entry("w", F32, 0, 1L << 40, 1L << 40).bytes(), "no tensor can have"),
        arguments(sample().floats("w", 1, 2).entry("v", F32, 4, 1).bytes(), "overlap"),
        arguments(sample().floats("w", 1, 2).entry("v", F32, 0, 2).bytes(), "overlap"),
        arguments(sample().entry("w", Q8_0, 0, 16, 2).bytes(), "Q8_0 needs a multiple of 32"));
  }

  @Test
  void aMissingSplitIsNamed() throws IOException {
    Path first = writeSplits("model");
    Files.delete(split("model", 2));
    for (Path given : List.of(first, split("model", 3), first.getParent())) {
      assertThat(ofReading(given)).contains("`m-00002-of-00003.gguf` is missing");
    }
  }

  @ParameterizedTest
  @MethodSource
  void aForeignSplitIsNamed(String bytes, String cause) throws IOException {
    Path first = writeSplits("model");
    write(split("model", 3), bytes);
    assertThat(ofReading(first)).contains("m-00003-of-00003.gguf: " + cause);
    assertThat(ofReading(first.getParent())).contains("m-00003-of-00003.gguf: " + cause);
  }

  static List<Arguments> aForeignSplitIsNamed() {
    return List.of(
        arguments(sample().split(2, 3, 2).floats("b", 2).bytes(), "is split 2 of 3"),
        arguments(sample().split(3, 3, 9).floats("b", 2).bytes(), "is split 3 of 3 of a model"),
        arguments(sample().floats("b", 2).bytes(), "is a whole model"),
        arguments(sample().split(3, 3, 2).floats("a", 2).bytes(), "`a` is also in m-00002"),
        arguments("<html>Not found</html>", "does not start as a GGUF file does"));
  }

  @Test
  void splitsMustHoldAllTheTensorsAndKeepTheirNames() throws IOException {
    Path first = writeSplits("model");
    sample().split(3, 3, 2).write(split("model", 3));
    assertThat(ofReading(first)).contains("with 2 tensors, but the splits hold 1");
    assertThat(ofReading(Files.move(split("model", 2), path("renamed"))))
        .contains("its name does not end in `-00002-of-00003.gguf`");
  }

  @Test
  void splitsAreOneModelAtAnyDepth() throws IOException {
    writeSplits("one/deep");
    writeSplits("other");
    assertThat(TensorFiles.read(folder))
        .containsOnlyKeys("one/deep/m/a", "one/deep/m/b", "other/m/a", "other/m/b");
    assertThat(ofReading(folder)).isEmpty();
  }

  @Test
  void damagedFilesAreReadOrRefused() throws IOException {
    var sample = sample().key("general.alignment", 32).floats("w", 1, 2);
    sample.key("tokens", ARRAY, number(STRING, 4) + number(1, 8) + sample.string("a"));
    sample.tensor("q", Q8_0, "\1".repeat(34), 32, 1).tensor("i", IQ2_XXS, "\1".repeat(66), 256);
    Mutations.assertSurvived(sample.write(path("m")), folder.resolve("file"));
    Mutations.assertSurvived(writeSplits("model").getParent(), folder.resolve("splits"));
  }

  /** Writes three splits, of which the first holds no tensors, and returns that one. */
  private Path writeSplits(String model) throws IOException {
    sample().split(2, 3, 2).floats("a", 1).write(split(model, 2));
    sample().split(3, 3, 2).floats("b", 2).write(split(model, 3));
    return sample().split(1, 3, 2).write(split(model, 1));
  }

  private Path split(String model, int number) {
    return folder.resolve(model).resolve("m-0000" + number + "-of-00003.gguf");
  }

  private Path path(String stem) {
    return folder.resolve(stem + ".gguf");
  }
}
