package dev.weir.diff.logical;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Comparison;

/** Assertions on what a comparison of logical runs comes to. */
final class Outcomes {
  private Outcomes() {}

  static void assertAgrees(Comparison comparison, int tensors) {
    Assessment assessment = comparison.assessment();
    assertThat(assessment.conclusion().isHarmless()).as(assessment.summary()).isTrue();
    assertThat(comparison.verdict().agrees()).isTrue();
    assertThat(comparison.compared()).isEqualTo(tensors);
  }

  /** The rank is null for a fault of all ranks. */
  static void assertFault(Comparison comparison, String tensor, Integer rank, String cause) {
    Assessment assessment = comparison.assessment();
    assertThat(assessment.conclusion()).as(assessment.summary()).isEqualTo(Conclusion.FAULT);
    assertThat(comparison.verdict().agrees()).isFalse();
    assertThat(assessment.suspect().difference().name()).isEqualTo(tensor);
    assertThat(assessment.suspect().difference().position().rank()).isEqualTo(rank);
    assertThat(assessment.suspect().explanation()).contains(cause);
  }

  static void assertUnsure(Comparison comparison, String reason) {
    assertThat(comparison.assessment().conclusion()).isEqualTo(Conclusion.UNSURE);
    assertThat(comparison.assessment().summary()).contains(reason);
    assertThat(comparison.verdict().agrees()).isFalse();
  }
}
