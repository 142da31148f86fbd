package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.SampleModel.COMMON;
import static dev.weir.diff.checkpoint.SampleModel.faults;
import static dev.weir.diff.checkpoint.SampleModel.printedRenames;
import static dev.weir.diff.checkpoint.SampleModel.random;
import static dev.weir.diff.checkpoint.SampleModel.renames;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.result.Comparison;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a model's formats excuse is a difference between the results of two programs. */
class SavedResultsTest {
  private static SampleModel results() {
    return new SampleModel("golden.npz")
        .put("input", random(1, 4, 6))
        .put("hidden", random(2, 4, 6))
        .put("output", random(3, 4, 6));
  }

  @Test
  void otherNamesNeedARenameOrCommon() throws IOException {
    SampleModel actual = results().savedAs("run.npz", "hidden", "b", "output", "c");

    Comparison comparison = results().compare(actual);

    assertThat(faults(comparison)).hasSize(4);
    assertThat(faults(results().compare(actual, printedRenames(comparison)))).isEmpty();
    assertThat(results().compare(actual, COMMON).tensors()).hasSize(3);
    assertThatThrownBy(() -> results().compare(actual.savedAs("run.npz", "input", "a")))
        .hasMessageContaining("no tensor has a partner")
        .hasMessageContaining("--rename '^a=input'");
  }

  @Test
  void aRenameAllowsNoOtherShape() throws IOException {
    for (String name : List.of("output", "fc.weight")) {
      SampleModel expected = results().savedAs("golden.npz", "output", name);
      SampleModel actual = results().savedAs("run.npz", "output", "y");

      actual.change("y", StoredTensor::transposed);
      assertThat(faults(expected.compare(actual, renames("y", name))))
          .containsExactly(name + " different");
      actual.put("y", results().get("output").withUnitAxes(List.of(1L, 4L, 6L)));
      assertThat(faults(expected.compare(actual, renames("y", name))))
          .containsExactly(name + " different");
    }
  }

  @Test
  void aResultIsMissingEvenIfItIsAnotherOne() throws IOException {
    SampleModel expected = results();
    expected.put("in_place", expected.get("input")).put("embeddings", results().get("hidden"));

    assertThat(faults(expected.compare(results())))
        .containsExactly("in_place missing", "embeddings missing");
  }
}
