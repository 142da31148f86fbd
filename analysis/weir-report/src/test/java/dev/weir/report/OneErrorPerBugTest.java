package dev.weir.report;

import static dev.weir.base.testing.SampleTraces.race;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** However often a bug occurs, people are shown it once, and it hides no other. */
class OneErrorPerBugTest {
  @TempDir Path folder;
  private Rendered rendered;

  @Test
  void aHelperWithManyCallersIsOneErrorThatListsThem() throws IOException {
    write(5, i -> race("x" + i, "main.c:" + (10 + i)));

    for (String report : List.of(rendered.text(), rendered.page())) {
      assertThat(report)
          .containsOnlyOnce("error[race]")
          .contains("1 error, 0 warnings", "seen 5 times", "also with x1, x2, x3, x4")
          .contains("main.c:10", "main.c:11", "main.c:12", "main.c:13", "main.c:14");
    }
    assertThat(rendered.findings()).hasSize(5);
  }

  @Test
  void withNoSitesAFreshBufferEachStepIsOneErrorAndJsonIsCappedButCountsThemAll()
      throws IOException {
    write(3000, i -> race("buffer" + i, null));

    assertThat(rendered.text()).containsOnlyOnce("error[race]").contains("seen 3000 times");
    assertThat(rendered.findings()).hasSize(101);
    assertThat(rendered.findings().stream().mapToLong(each -> each.get("count").count()).sum())
        .isEqualTo(3000);
    assertThat(rendered.findings().getLast().get("message").string())
        .contains("counts all further");
  }

  @Test
  void thePagesRuleSilencesEveryBufferOfSuchAnError() throws IOException {
    write(3, i -> race("buffer" + i, null));

    assertThat(rendered.page()).contains(">kind=race name=fill<");
  }

  @Test
  void aFloodHidesNoOtherBug() throws IOException {
    write(
        3001,
        i ->
            i < 3000 ? race("x", "main.c:" + i) : race("x", "main.c:1").replace("helper", "other"));

    assertThat(rendered.text()).contains("2 errors", "other.c:2");
  }

  @Test
  void norAnotherKernelThatIsLaunchedFromTheSameLine() throws IOException {
    write(
        301,
        i ->
            i < 300
                ? race("x" + i, "main.c:" + i)
                : race("weights", "opt.c:7").replace("fill", "adam"));

    assertThat(rendered.text())
        .contains("also called from  opt.c:7", "also with adam, weights, x1");
    assertThat(rendered.findings().getLast().get("name").string()).isEqualTo("adam");
  }

  @Test
  void withNoSitesBuffersOfDifferentNamesStayApart() throws IOException {
    write(2, i -> race(List.of("known", "weights").get(i), null));

    assertThat(rendered.text()).contains("2 errors", "writes known", "writes weights");
  }

  @Test
  void differentReportsFromOneLineStayApart() throws IOException {
    List<String> messages = List.of("step 1 is lost", "step 2 is lost", "a graph is not traced");
    write(
        3,
        i ->
            "{\"op\":\"report\",\"kind\":\"not-modelled\",\"severity\":\"warning\",\"message\":\"%s\",\"site\":\"a.py:1\"}\n"
                .formatted(messages.get(i)));

    assertThat(rendered.text()).contains("2 warnings", "step 1 is lost", "a graph is not traced");
  }

  @Test
  void pastTheLastPairOfLinesOneFindingCountsTheRest() throws IOException {
    write(10_050, i -> race("x", "main.c:1").replace("helper", "file" + i));

    assertThat(rendered.findings()).hasSize(10_001);
    assertThat(rendered.findings().getLast().get("count").count()).isEqualTo(50);
  }

  private void write(int parts, IntFunction<String> part) throws IOException {
    rendered = Rendered.trace(folder, IntStream.range(0, parts).mapToObj(part).collect(joining()));
  }
}
