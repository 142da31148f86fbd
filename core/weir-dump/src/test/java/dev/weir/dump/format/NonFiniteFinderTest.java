package dev.weir.dump.format;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.tensor.data.Summary.NonFinite;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NonFiniteFinderTest {
  @ParameterizedTest
  @CsvSource({
    "INPUT, 0, 0, 6, false",
    "OPERATOR, 0, 0, 6, false",
    ", 0, 0, 6, false",
    "INPUT, 1, 0, 6, true",
    "OUTPUT, 0, 1, 0, true",
    ", 0, 1, 0, true",
    "LOSS, 0, 0, 1, true",
    "GRADIENT, 0, 0, 1, true",
    "GRADIENT, 0, 0, 0, false",
    "BUFFER, 0, 1, 1, false",
    "BUFFER, 1, 0, 0, true",
    "STATE, 1, 0, 0, false"
  })
  void whatCountsDependsOnTheRole(
      TensorRole role, long nan, long positive, long negative, boolean counts) {
    var elements = new NonFinite(nan, positive, negative);

    assertThat(NonFiniteFinder.isNews(Provenance.NONE.withRole(role, null), elements))
        .isEqualTo(counts);
  }

  @Test
  void theFirstIsFoundByStepThenPositionThenRank() {
    var finder = new NonFiniteFinder();
    var elements = new NonFinite(1200, 1, 1);
    Provenance provenance = Provenance.of(List.of("train.py:8", "main.py:2"), null);
    finder.add(10, 0, 0, "later step", provenance, elements);
    finder.add(9, 0, 5, "later position", provenance, elements);
    finder.add(9, 2, 4, "later rank", provenance, elements);
    finder.add(9, 1, 4, "y", provenance, elements);
    finder.add(1, 0, 0, "finite", provenance, NonFinite.NONE);
    finder.add(1, 0, 1, "not measured", provenance, null);

    assertThat(finder.result().orElseThrow().describe())
        .isEqualTo(
            "4 tensors hold a NaN or an infinity; the first is `y`, with 1,200 NaNs and 2 infinities, in step 9 of rank 1, at train.py:8");
  }
}
