package dev.weir.diff.format;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.safetensors;
import static dev.weir.diff.testing.SampleFiles.torchZip;
import static dev.weir.diff.testing.SampleFiles.unreadInput;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.ReadWarnings;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The parts of a file that its reader does not turn into tensors. */
class UnreadBytesTest {
  private static final String PICKLE = SampleFiles.transposedPickle();
  private static final String STORAGE = floats(1, 2, 3, 4);

  @TempDir Path folder;

  interface Writer {
    String bytes(float hidden) throws IOException;
  }

  /** A file with a tensor that Weir reads, and a value in a part that it does not. */
  record Case(String title, String part, Writer writer) {
    @Override
    public String toString() {
      return title;
    }
  }

  static Stream<Case> cases() {
    return Stream.of(
        new Case("bytes after an array", "(extra bytes)", x -> npy(1) + floats(x)),
        new Case(
            "an array of strings",
            "s",
            x -> zip(true, Map.of("w.npy", npy(1), "s.npy", npy("|S4", false, "1,", floats(x))))),
        new Case(
            "a second array in a member",
            "w/(extra bytes)",
            x -> zip(true, Map.of("w.npy", npy(1) + npy(x)))),
        new Case(
            "a member that is not an array",
            "raw.bin",
            x -> zip(true, Map.of("w.npy", npy(1), "raw.bin", floats(x)))),
        new Case(
            "an array of objects",
            "o",
            x -> zip(false, Map.of("w.npy", npy(1), "o.npy", npy("|O", false, "1,", floats(x))))),
        new Case(
            "a zip before",
            "(extra bytes)",
            x -> zip(false, Map.of("w.npy", npy(x))) + zip(false, Map.of("w.npy", npy(1)))),
        new Case(
            "bytes after a zip", "(extra bytes)", x -> zip(true, Map.of("w.npy", npy(1))) + npy(x)),
        new Case(
            "a folder that has bytes",
            "(extra bytes)",
            x -> zip(false, Map.of("w.npy", npy(1), "d/", floats(x)))),
        new Case(
            "an unknown type",
            "q",
            x ->
                safetensors(Map.of("q", new float[] {x}, "w", new float[] {1}))
                    .replaceFirst("F32", "Q32")),
        new Case(
            "a storage that nothing uses",
            "(storage 1)",
            x ->
                zip(
                    false,
                    Map.of("m/data.pkl", PICKLE, "m/data/0", STORAGE, "m/data/1", floats(x)))),
        new Case(
            "a constant of TorchScript's",
            "constants/0",
            x ->
                zip(
                    false,
                    Map.of("m/data.pkl", PICKLE, "m/data/0", STORAGE, "m/constants/0", floats(x)))),
        new Case("bytes after a pickle", "(extra pickle bytes)", x -> torchZip(PICKLE + floats(x))),
        new Case(
            "a second legacy save",
            "(extra bytes)",
            x -> SampleFiles.torchLegacy(PICKLE) + floats(x)),
        new Case("bytes in a pickle", "x", x -> torchZip(with("C\4" + floats(x)))),
        new Case("a string of Python 2", "x", x -> torchZip(with("U\5\u00ff" + floats(x)))),
        new Case(
            "a wide integer in an array",
            "x",
            x -> torchZip(with("cnumpy\n_reconstruct\n)R\u008a\14" + floats(1, x, 1) + "b"))),
        new Case("a long line", "x", x -> torchZip(with("V" + "a".repeat(70_000) + x + "\n"))),
        new Case(
            "a keyword argument",
            "x/0/k",
            x -> torchZip(with("cm\nC\n)}U\1kC\4" + floats(x) + "s\u0092"))),
        new Case(
            "a storage of an unknown class",
            "x",
            x ->
                zip(
                    false,
                    Map.of(
                        "m/data.pkl",
                        with("(U\7storagectorch\nNovelStorage\nU\0011U\3cpuK\1tQ"),
                        "m/data/0",
                        STORAGE,
                        "m/data/1",
                        floats(x)))));
  }

  @ParameterizedTest
  @MethodSource("cases")
  void anUnreadRangeIsNamedAndPassesOnlyIfItsBytesAreEqual(Case each) throws IOException {
    Path expected = write("e/m.pt", each.writer.bytes(2));
    Path same = write("same/m.pt", each.writer.bytes(2));
    Path other = write("other/m.pt", each.writer.bytes(3));

    assertThat(unreadInput(expected, same)).containsExactly(each.part + " equal");
    assertThat(Diff.standard().verdict(expected.getParent(), same)).isEqualTo(Verdict.IDENTICAL);
    assertThat(unreadInput(expected, other)).containsExactly(each.part + " different!");
    assertThat(Diff.standard().verdict(expected.getParent(), other.getParent()))
        .isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(Diff.standard().exclude(each.part).verdict(expected, other))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(ReadWarnings.ofReading(expected)).contains(each.part);
  }

  @Test
  void equalBytesOfAnotherTypeOrOfAReadableCounterpartAreNotTheSame() throws IOException {
    String tensors = safetensors(Map.of("q", new float[] {2}, "w", new float[] {1}));
    Path expected = write("e", tensors.replaceFirst("F32", "Q32"));

    assertThat(unreadInput(expected, write("a", tensors.replaceFirst("F32", "R32"))))
        .containsExactly("q different!");
    assertThat(unreadInput(write("readable", tensors), expected)).containsExactly("q unknown!");
    assertThat(Diff.standard().noise(expected).verdict(write("b", tensors), write("c", tensors)))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void stringsThatOnlyOneSideHasGetANote() throws IOException {
    String labels = npy("|S1", false, "1,", "a");
    Path labelled = write("e.npz", zip(true, Map.of("w.npy", npy(1), "s.npy", labels)));
    Path numbered = write("a.npz", zip(true, Map.of("w.npy", npy(1), "s.npy", npy(2))));
    Path plain = write("plain.npz", zip(true, Map.of("w.npy", npy(1))));
    var comparison = SampleFiles.compare(CompareOptions.STANDARD, labelled, plain);

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.notes()).anyMatch(note -> note.endsWith("only one side has: `s`"));
    assertThat(Diff.standard().verdict(labelled, numbered)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(Diff.standard().verdict(write("same.npy", npy(1)), labelled))
        .isEqualTo(Verdict.IDENTICAL);
    assertThat(Diff.standard().verdict(labelled, write("other.npy", npy(2))))
        .isEqualTo(Verdict.DIFFERENT);
  }

  @Test
  void commonSetsAsideAValueThatOnlyOneSideHas() throws IOException {
    Path numbers = write("numbers.pt", torchZip(with("](" + "K\1".repeat(40) + "e")));
    Path others = write("others.pt", torchZip(with("](" + "K\2".repeat(40) + "e")));
    Path plain = write("plain.pt", torchZip(PICKLE));
    String tensor = PICKLE.substring(PICKLE.indexOf('c'), PICKLE.length() - 2);

    assertThat(verdictInCommon(numbers, plain)).isEqualTo(Verdict.IDENTICAL);
    assertThat(verdictInCommon(plain, numbers)).isEqualTo(Verdict.IDENTICAL);
    assertThat(Diff.standard().verdict(numbers, plain)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(verdictInCommon(numbers, others)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(verdictInCommon(numbers, write("tensor.pt", torchZip(with(tensor)))))
        .isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(verdictInCommon(plain, write("extra.pt", torchZip(PICKLE) + "more")))
        .isEqualTo(Verdict.INCONCLUSIVE);
  }

  @Test
  void aTieDoesNotHideAnUnreadValueAboveIt() throws IOException {
    Path numbers = write("numbers.pt", torchZip(with("](" + "K\1".repeat(40) + "e")));
    String tensor = PICKLE.substring(PICKLE.indexOf('c'), PICKLE.length() - 2);
    Path nested = write("nested.pt", torchZip(with("}U\1y" + tensor + "s")));

    assertThat(verdictInCommon(numbers, nested)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(verdictInCommon(nested, numbers)).isEqualTo(Verdict.INCONCLUSIVE);
  }

  @Test
  void withNoValuesComparedThereIsNoVerdict() throws IOException {
    Path file = write("o.npy", npy("|O", false, "1,", "pickle"));

    assertThatThrownBy(() -> Diff.standard().verdict(file, file))
        .hasMessageContainingAll("no tensor's values could be compared", "o.npy", "object array");
  }

  @Test
  void plainValuesAndAnArchivesConfigurationGetANote() throws IOException {
    Path expected = write("e.pt", torchZip(with("K\3")));
    Path actual = write("a.pt", torchZip(with("K\4")));
    Path one = write("e.npz", zip(true, Map.of("w.npy", npy(1), "config.json", "{}")));
    Path other = write("a.npz", zip(true, Map.of("w.npy", npy(1), "config.json", "{ }")));

    assertThat(SampleFiles.compare(CompareOptions.STANDARD, expected, actual).notes())
        .containsExactly("the plain value `x` differs: expected 3, actual 4");
    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(Verdict.IDENTICAL);
    assertThat(unreadInput(one, other)).containsExactly("config.json different");
  }

  @Test
  void aCheckpointsDataThatNoVariableHasIsCompared() throws IOException {
    Path expected =
        SampleFiles.checkpoint(
            Files.createDirectory(folder.resolve("e")).resolve("m"), false, "x", 1);
    Path actual =
        SampleFiles.checkpoint(
            Files.createDirectory(folder.resolve("a")).resolve("m"), false, "x", 1);
    write("e/m.meta", "\0graph");
    write("a/m.data-00000-of-00001", floats(1, 0));
    assertThat(unreadInput(expected.getParent(), actual.getParent()))
        .containsExactly("m.meta only_expected");

    write("a/m.data-00000-of-00001", floats(1, 2));
    assertThat(unreadInput(expected, actual)).containsExactly("(extra bytes) only_actual!");
  }

  @Test
  void aCheckpointsStringsAreComparedByTheirBytes() throws IOException {
    for (String side : new String[] {"e", "a"}) {
      write(side + "/w.npy", npy(1));
      SampleFiles.checkpoint(folder.resolve(side + "/m"), false, 7, "iterator", side.charAt(0));
    }

    assertThat(unreadInput(folder.resolve("e"), folder.resolve("a")))
        .containsExactly("m/iterator different!");
  }

  @Test
  void listsThatShareEachOtherAreRefusedAtALimitThatFollowsThePicklesSize() throws IOException {
    String tensor = PICKLE.substring(PICKLE.indexOf('c'), PICKLE.length() - 2);

    assertThat(TensorFiles.read(write("some.pt", torchZip(tensor + "2\u0086".repeat(10) + "."))))
        .hasSize(1024);
    for (String shared : new String[] {tensor, "C\1x", "(" + "N".repeat(300) + tensor + "t"}) {
      Path file = write("many.pt", torchZip(shared + "2\u0086".repeat(40) + "."));
      assertThatThrownBy(() -> TensorFiles.read(file))
          .hasMessageContainingAll("many.pt", "its pickle stands for more than", "the limit");
    }
  }

  private static Verdict verdictInCommon(Path expected, Path actual) throws IOException {
    CompareOptions standard = CompareOptions.STANDARD;
    var common =
        new CompareOptions(standard.tolerance(), null, List.of(), standard.names(), null, true);
    return SampleFiles.compare(common, expected, actual).verdict();
  }

  /** The sample's dict, with one more value under {@code x}. */
  private static String with(String value) {
    return PICKLE.substring(0, PICKLE.length() - 1) + "U\1x" + value + "s.";
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
