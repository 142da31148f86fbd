package dev.weir.report.page;

import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.result.SetupDifference;
import dev.weir.report.SampleComparison;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What the page of a comparison contains. */
class ComparisonPageTest {
  private static final String OPEN_MODULES =
      "<details open=\"\"><summary class=\"row\"><span>([^<]*)";

  private final SampleComparison sample = new SampleComparison();

  @Test
  void layersAndPhasesAreMarkedAndTheTreeIsOpenAtTheSuspect() throws IOException {
    for (String pass : List.of("output", "grad", "updated")) {
      sample.pair("model.embed." + pass, 0.001);
      for (int layer = 0; layer < 2; layer++) {
        sample.pair("model.layers." + layer + ".attention." + pass, layer == 1 ? 0.5 : 0.001);
        sample.pair("model.layers." + layer + ".mlp." + pass, 0.002);
      }
    }

    String page = SampleComparison.page(sample.assessed(FAULT, "model.layers.1.attention.output"));

    List<String> bands = matches(page, "<svg class=\"band [^>]*><title>([^<]*)");
    assertThat(bands)
        .startsWith(
            "forward", "backward", "update", "model.embed", "model.layers.0", "model.layers.1")
        .hasSize(3 + 3 * 3);
    assertThat(matches(page, OPEN_MODULES))
        .containsExactly("the model", "model", "layers", "1", "attention");
    assertThat(page).containsOnlyOnce("row leaf focus").containsOnlyOnce("the fault enters");
  }

  @Test
  void roundOffPointsAtNothing() throws IOException {
    sample.pair("a.output", 0.001).pair("b.output", 0.002);

    assertThat(SampleComparison.page(sample.assessed(ROUND_OFF, null)))
        .contains("class=\"comparison good\"", "<h2>round-off: the summary</h2>")
        .doesNotContain("class=\"marked", "step differs", "first divergence", "leaf focus");
  }

  @Test
  void aHundredThousandTensorsGiveASmallPageThatKeepsTheSuspect() throws IOException {
    for (int layer = 0; layer < 500; layer++) {
      for (int expert = 0; expert < 200; expert++) {
        boolean faulty = layer == 444 && expert == 177;
        sample.pair("layers." + layer + ".experts." + expert + ".output", faulty ? 0.02 : 0.005);
      }
    }

    String page = SampleComparison.page(sample.assessed(FAULT, "layers.444.experts.177.output"));

    assertThat(page).hasSizeLessThan(600_000).contains("leaf focus", "and 372 more modules");
    assertThat(matches(page, OPEN_MODULES)).endsWith("444", "experts", "177");
    assertThat(matches(page, "step differs[^>]*><title>([^ ]*)"))
        .containsExactly("layers.444.experts.177.output");
  }

  @Test
  void namesAndSettingsStayTextHoweverDeepTheirPaths() throws IOException {
    String hostile = "</title><img src=x onerror='a'>\"\u202e";
    String name = (hostile + ".").repeat(5_000) + "output";
    sample
        .differing(
            new SetupDifference(
                SetupDifference.Kind.MODULE_ATTRIBUTE,
                SetupDifference.Effect.RESULT,
                1,
                0,
                hostile,
                hostile,
                hostile,
                null))
        .pair("..", 0)
        .pair(name, 0.5);

    assertThat(SampleComparison.page(sample.assessed(FAULT, name)))
        .contains("&lt;img src=x")
        .doesNotContain("<img", "\u202e")
        .hasSizeLessThan(100_000);
  }

  private static List<String> matches(String page, String regex) {
    return Pattern.compile(regex).matcher(page).results().map(each -> each.group(1)).toList();
  }
}
