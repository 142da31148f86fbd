package dev.weir.diff.compare;

import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.safetensors;
import static dev.weir.diff.testing.SampleFiles.verdicts;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.settings.NameFilter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RunComparerTest {
  private static final float[] ONE = {1};
  private static final float[] TWO = {2, 2};

  @TempDir Path folder;

  @Test
  void missingAndExtraTensorsAreListedInExecutionOrder() throws IOException {
    Path expected = write("e.safetensors", safetensors(Map.of("a", ONE, "c", ONE, "d", ONE)));
    Path actual =
        write("a.npz", zip(true, Map.of("a.npy", npy(1), "b.npy", npy(1), "d.npy", npy(2, 2))));

    assertThat(verdicts(SampleFiles.compare(CompareOptions.STANDARD, expected, actual)))
        .containsExactly("a identical", "b extra", "c missing", "d different");
    assertThat(Diff.standard().only("a").verdict(expected, actual)).isEqualTo(Verdict.IDENTICAL);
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
    assertThatThrownBy(() -> Rename.of("a", "$1"))
        .hasMessageContaining("is not a valid replacement");
    assertThatThrownBy(() -> Diff.standard().only("z").verdict(expected, expected))
        .hasMessageContaining("none that the filters choose");
  }

  @Test
  void filteredTensorsStillPairByNameAndAnLfsPointerIsNotSkipped() throws IOException {
    Path expected = write("e/m.safetensors", safetensors(Map.of("w", ONE, "q", ONE)));
    Path actual = write("a.safetensors", safetensors(Map.of("w", ONE, "k", ONE)));
    write("e/dump.json", "{}");

    assertThatThrownBy(() -> Diff.standard().exclude("w").verdict(expected.getParent(), actual))
        .hasMessageContaining("no tensor has a partner");
    assertThatThrownBy(() -> Diff.standard().noise(actual).verdict(expected, actual))
        .hasMessageContaining("is the same run as the actual side");
    write("e/model.bin", "version https://git-lfs.github.com/spec/v1");
    assertThatThrownBy(() -> TensorFiles.read(expected.getParent()))
        .hasMessageContaining("Git LFS pointer");
  }

  @Test
  void noiseWidensEachTensorsToleranceByItsOwnError() throws IOException {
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
  void aRenameThatOverflowsTheStackNamesItsPatternAndTheTensor() throws IOException {
    Path file = write("long", safetensors(Map.of("ab".repeat(20_000), new float[] {1})));

    assertThatThrownBy(() -> Diff.standard().rename("(a|b)*c", "x").verdict(file, file))
        .hasMessageContainingAll("--rename `(a|b)*c`", "`ababab", "40,000 characters");
  }

  @Test
  void aComparisonLeavesItsSetsUnchanged() throws IOException {
    TensorSet set =
        TensorSetReader.read(write("m.safetensors", safetensors(Map.of("a", ONE, "b", TWO))));
    CompareOptions onlyA =
        CompareOptions.STANDARD.withSelection(new NameFilter(List.of("a"), List.of()), null);

    assertThat(verdicts(new RunComparer(onlyA, 1, new ReadProgress()).compare(set, set)))
        .containsExactly("a identical");
    assertThat(
            verdicts(
                new RunComparer(CompareOptions.STANDARD, 1, new ReadProgress()).compare(set, set)))
        .containsExactly("a identical", "b identical");
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
