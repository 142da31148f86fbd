package dev.weir.cli;

import static dev.weir.cli.SampleTraces.RACE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code weir report}, where no browser is needed. */
class ExportTest {

  @TempDir Path folder;

  @BeforeEach
  void writeTrace() throws IOException {
    Files.writeString(folder.resolve("t.jsonl"), RACE);
  }

  @Test
  void sarifPutsBothSidesOnTheirLinesAndItsBracesStayText() {
    CommandResult result = InProcessWeir.run(folder, "check --format sarif /t.jsonl", false);
    Json finding =
        InProcessWeir.json(result.out())
            .get("runs")
            .items()
            .getFirst()
            .get("results")
            .items()
            .getFirst();

    Json place = finding.get("locations").items().getFirst().get("physicalLocation");
    assertThat(place.get("artifactLocation").get("uri").string()).isEqualTo("src/P%201.java");
    assertThat(place.get("region").get("startLine").count()).isEqualTo(3);
    assertThat(finding.get("relatedLocations").items())
        .extracting(each -> each.get("physicalLocation").get("region").get("startLine").count())
        .containsExactly(2L, 1L);
    assertThat(finding.get("message").get("text").string())
        .startsWith("`blur{{0}}` reads x[0, 4096)");
    assertThat(List.of(finding.get("ruleId").string(), finding.get("level").string()))
        .containsExactly("race", "error");
    assertThat(InProcessWeir.run(folder, "report --as sarif --out - /t.jsonl", false))
        .isEqualTo(result);
  }

  @Test
  void theTimelineHasEachStepEachWaitTheRaceAndTheMemory() {
    List<Json> events =
        InProcessWeir.json(
                InProcessWeir.run(folder, "report --as perfetto --out - /t.jsonl", false).out())
            .get("traceEvents")
            .items();
    Map<String, List<Json>> byPhase =
        events.stream().collect(Collectors.groupingBy(each -> each.get("ph").string()));

    assertThat(byPhase.get("X"))
        .extracting(each -> each.get("name").string())
        .containsExactly("alloc x", "upload", "wait for e", "blur{0}", "free x");
    assertThat(byPhase.get("C"))
        .extracting(each -> each.get("args").get("bytes").count())
        .containsExactly(4096L, 0L);
    assertThat(byPhase.get("s"))
        .extracting(each -> each.get("name").string() + " from " + sliceAt(each, byPhase))
        .containsExactly("wait from upload", "race from upload");
    assertThat(byPhase.get("f"))
        .extracting(each -> sliceAt(each, byPhase))
        .containsExactly("wait for e", "blur{0}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --out /t.jsonl /t.jsonl                    | is what the report is made from
          --out /no/page.html /t.jsonl               | its folder does not exist
          --out / /t.jsonl                           | is no plain file
          --out /page.html /absent                   | no such file
          --out /page.html -                         | needs a file
          --out /page.sarif /t.jsonl /t.jsonl        | only a page compares
          """)
  void badUseLosesNothing(String arguments, String said) {
    CommandResult result = InProcessWeir.run(folder, "report " + arguments, false);

    assertThat(result.err()).contains(said).hasLineCount(1);
    assertThat(result.exit()).isEqualTo(2);
    assertThat(folder.toFile().list()).containsExactly("t.jsonl");
    assertThat(folder.resolve("t.jsonl")).hasContent(RACE);
  }

  @Test
  void aMovedRunsPageKeepsItsSuppressionsAndSaysThatTheProgramFailed() throws IOException {
    Path run = Files.createDirectories(folder.resolve("run/rank0")).getParent();
    Files.copy(folder.resolve("t.jsonl"), run.resolve("rank0/process-1.jsonl"));
    Files.writeString(
        run.resolve("run.json"), "{\"version\":1,\"status\":\"exited\",\"exit_code\":9}");
    Files.writeString(
        run.resolve("findings.json"),
        "{\"traces\":[{\"file\":\"elsewhere/rank0/process-1.jsonl\",\"rank\":0,\"events\":6,\"findings\":[],\"suppressed\":1}]}");

    assertThat(InProcessWeir.run(folder, "report --out - /run", false).out())
        .contains("1 suppressed", "failed with exit code 9", "upload on stream copy")
        .doesNotContain("error[race]", "badge good");
    CommandResult sarif = InProcessWeir.run(folder, "report --as sarif --out - /run", false);
    assertThat(sarif.out()).contains("\"executionSuccessful\":false", "failed with exit code 9");
    assertThat(sarif.exit()).isEqualTo(3);

    Files.write(run.resolve("rank0/process-1.jsonl"), RACE.lines().limit(2).toList());
    assertThat(InProcessWeir.run(folder, "report --out - /run", false).out())
        .contains("stored only up to line 2 of 6")
        .doesNotContain("live at the end");
    assertThat(InProcessWeir.run(folder, "report --as perfetto --out - /run", false).err())
        .contains("stored only up to line 2");
  }

  @Test
  void twoSidesThatCouldNotBeComparedAreNeverClean() throws IOException {
    Files.writeString(folder.resolve("t.jsonl"), "{\"op\":\"device_sync\"}\n");
    try (Dump dump = Dump.open(folder.resolve("dumped"), DumpOptions.steps("1"))) {
      dump.add("x", Tensor.of(new float[1]));
    }

    assertThat(InProcessWeir.run(folder, "report --strict --out - /t.jsonl /t.jsonl", false).exit())
        .isOne();
    assertThat(InProcessWeir.run(folder, "report --out - /dumped /t.jsonl", false).exit())
        .isEqualTo(2);
  }

  @Test
  void aLongPlateauOfMemoryIsDrawnAsWideAsItLastedHoweverManyChangesFollow() throws IOException {
    var trace =
        new StringBuilder(
            "{\"op\":\"alloc\",\"buffer\":\"big\",\"bytes\":1000000,\"time\":0}\n{\"op\":\"free\",\"buffer\":\"big\",\"time\":900000}\n");
    for (int time = 900_000; time <= 1_000_000; time += 20) {
      trace.append(
          "{\"op\":\"alloc\",\"buffer\":\"t\",\"bytes\":1,\"time\":%s}\n{\"op\":\"free\",\"buffer\":\"t\",\"time\":%<s}\n"
              .formatted(time));
    }
    Files.writeString(folder.resolve("t.jsonl"), trace);
    String page = InProcessWeir.run(folder, "report --out - /t.jsonl", false).out();

    List<double[]> points =
        Stream.of(page.replaceFirst("(?s).*class=\"area\" points=\"([^\"]*).*", "$1").split(" "))
            .map(point -> Stream.of(point.split(",")).mapToDouble(Double::parseDouble).toArray())
            .toList();
    double left = points.getFirst()[0];
    double high =
        points.stream()
            .filter(point -> point[1] == points.get(1)[1])
            .mapToDouble(point -> point[0])
            .max()
            .orElseThrow();
    assertThat((high - left) / (points.getLast()[0] - left)).isBetween(0.89, 0.91);
  }

  @Test
  void aWaitThatCameTooSoonIsShownHoweverFarBackItLies() throws IOException {
    List<String> lines = RACE.lines().toList();
    String idle = "{\"op\":\"launch\",\"stream\":\"idle\"}\n".repeat(200);
    Files.writeString(
        folder.resolve("t.jsonl"),
        String.join(
            "\n",
            lines.get(0),
            lines.get(2),
            lines.get(1),
            idle,
            lines.get(3).replace("other", "compute"),
            idle,
            lines.get(4)));

    assertThat(InProcessWeir.run(folder, "report --out - /t.jsonl", false).out())
        .contains("wait for e on stream compute");
  }

  private static String sliceAt(Json flow, Map<String, List<Json>> byPhase) {
    long time = flow.get("ts").count();
    return byPhase.get("X").stream()
        .filter(each -> each.get("tid").count() == flow.get("tid").count())
        .filter(
            each ->
                each.get("ts").count() <= time
                    && time < each.get("ts").count() + each.get("dur").count())
        .findFirst()
        .orElseThrow()
        .get("name")
        .string();
  }
}
