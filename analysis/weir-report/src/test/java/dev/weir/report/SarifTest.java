package dev.weir.report;

import static dev.weir.base.testing.SampleTraces.RACE;
import static dev.weir.base.testing.SampleTraces.race;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SarifTest {
  @TempDir Path folder;

  @Test
  void bothSidesAreOnTheirLinesAndBracesStayText() throws IOException {
    Json finding = runOf(RACE).get("results").items().getFirst();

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
  }

  @Test
  void aFindingWithNoCallSiteIsOnItsLineOfTheTrace() throws IOException {
    Json finding = runOf(race("x", null)).get("results").items().getFirst();
    Json place = finding.get("locations").items().getFirst().get("physicalLocation");

    assertThat(place.get("artifactLocation").get("uri").string()).endsWith("t.jsonl");
    assertThat(place.get("region").get("startLine").count()).isEqualTo(3);
  }

  @Test
  void aTraceThatWasNotCheckedToItsEndIsAnUnsuccessfulExecution() throws IOException {
    Json invocation = runOf(RACE + "]\n").get("invocations").items().getFirst();

    assertThat(invocation.get("executionSuccessful").value()).isEqualTo(false);
    assertThat(invocation.get("toolExecutionNotifications").items())
        .extracting(each -> each.get("level").string())
        .containsExactly("error");
  }

  private Json runOf(String trace) throws IOException {
    return Rendered.trace(folder, trace).sarif().get("runs").items().getFirst();
  }
}
