package dev.weir.cli;

import static dev.weir.cli.ScriptedProgram.race;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OneErrorPerBugTest {
  @TempDir Path folder;

  @Test
  void aHelperWithManyCallersIsOneErrorThatListsThem() throws IOException {
    write(5, i -> race("x" + i, "main.c:" + (10 + i)));

    for (String command : List.of("check /t.jsonl", "report --out - /t.jsonl")) {
      assertThat(InProcessWeir.run(folder, command, false).out())
          .containsOnlyOnce("error[race]")
          .contains("1 error, 0 warnings", "seen 5 times", "also with x1, x2, x3, x4")
          .contains("main.c:10", "main.c:11", "main.c:12", "main.c:13", "main.c:14");
    }
    assertThat(findings()).hasSize(5);
  }

  @Test
  void withNoSitesAFreshBufferEachStepIsOneErrorAndJsonIsCappedButCountsThemAll()
      throws IOException {
    write(3000, i -> race("buffer" + i, null));

    assertThat(text()).containsOnlyOnce("error[race]").contains("seen 3000 times");
    assertThat(findings()).hasSize(101);
    assertThat(findings().stream().mapToLong(each -> each.get("count").count()).sum())
        .isEqualTo(3000);
    assertThat(findings().getLast().get("message").string()).contains("counts all further");
  }

  @Test
  void thePagesRuleSilencesEveryBufferOfSuchAnError() throws IOException {
    write(3, i -> race("buffer" + i, null));

    assertThat(InProcessWeir.run(folder, "report --out - /t.jsonl", false).out())
        .contains(">kind=race name=fill<");
  }

  @Test
  void aFloodHidesNoOtherBug() throws IOException {
    write(
        3001,
        i ->
            i < 3000 ? race("x", "main.c:" + i) : race("x", "main.c:1").replace("helper", "other"));

    assertThat(text()).contains("2 errors", "other.c:2");
  }

  @Test
  void norAnotherKernelThatIsLaunchedFromTheSameLine() throws IOException {
    write(
        301,
        i ->
            i < 300
                ? race("x" + i, "main.c:" + i)
                : race("weights", "opt.c:7").replace("fill", "adam"));

    assertThat(text()).contains("also called from  opt.c:7", "also with adam, weights, x1");
    assertThat(findings().getLast().get("name").string()).isEqualTo("adam");
  }

  @Test
  void withNoSitesBuffersOfDifferentNamesStayApart() throws IOException {
    write(2, i -> race(List.of("known", "weights").get(i), null));

    assertThat(text()).contains("2 errors", "writes known", "writes weights");
  }

  @Test
  void differentReportsFromOneLineStayApart() throws IOException {
    List<String> messages = List.of("step 1 is lost", "step 2 is lost", "a graph is not traced");
    write(
        3,
        i ->
            "{\"op\":\"report\",\"kind\":\"not-modelled\",\"severity\":\"warning\",\"message\":\"%s\",\"site\":\"a.py:1\"}\n"
                .formatted(messages.get(i)));

    assertThat(text()).contains("2 warnings", "step 1 is lost", "a graph is not traced");
  }

  @Test
  void pastTheLastPairOfLinesOneFindingCountsTheRest() throws IOException {
    write(10_050, i -> race("x", "main.c:1").replace("helper", "file" + i));

    assertThat(findings()).hasSize(10_001);
    assertThat(findings().getLast().get("count").count()).isEqualTo(50);
  }

  private void write(int parts, IntFunction<String> part) throws IOException {
    Files.writeString(
        folder.resolve("t.jsonl"), IntStream.range(0, parts).mapToObj(part).collect(joining()));
  }

  private String text() {
    return InProcessWeir.run(folder, "check /t.jsonl", false).out();
  }

  private List<Json> findings() {
    Json report =
        InProcessWeir.json(InProcessWeir.run(folder, "check --format json /t.jsonl", false).out());
    return report.get("traces").items().getFirst().get("findings").items();
  }
}
