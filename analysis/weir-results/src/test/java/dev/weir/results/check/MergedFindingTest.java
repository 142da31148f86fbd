package dev.weir.results.check;

import static dev.weir.base.testing.SampleTraces.race;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.util.List;
import org.junit.jupiter.api.Test;

class MergedFindingTest {
  @Test
  void oneBugOnEveryRankFromEveryCallerAndBufferIsOneFinding() {
    List<MergedFinding> merged =
        MergedFinding.of(
            List.of(
                check("run", 0, race("x", "main.c:5") + race("y", "main.c:6")),
                check("run", 2, race("x", "main.c:5"))));

    assertThat(merged).hasSize(1);
    assertThat(merged.getFirst().ranks()).containsExactly(0, 2);
    assertThat(merged.getFirst().count()).isEqualTo(3);
    assertThat(merged.getFirst().otherCallers()).containsExactly("main.c:6");
    assertThat(merged.getFirst().otherNames()).containsExactly("y");
  }

  @Test
  void oneBugInSeveralTestsListsThem() {
    String trace = test("one") + race("x", "T.java:5") + test("two") + race("y", "T.java:5");

    List<MergedFinding> merged = MergedFinding.of(List.of(check("run", 0, trace)));

    assertThat(merged).hasSize(1);
    assertThat(merged.getFirst().finding().message()).endsWith("in test one");
    assertThat(merged.getFirst().otherTests()).containsExactly("two");
  }

  @Test
  void twoRunsStayApartAndShareTheKey() {
    List<MergedFinding> merged =
        MergedFinding.of(
            List.of(check("good", 0, race("x", "a.c:1")), check("bad", 0, race("y", "b.c:1"))));

    assertThat(merged).hasSize(2);
    assertThat(merged.getFirst().key()).isEqualTo(merged.getLast().key());
  }

  @Test
  void theKeyIgnoresWhichSideCameLaterAndNotWhereTheSidesAre() {
    String race = race("x", "main.c:5");
    String swapped =
        race.replace("helper.c:1", "@")
            .replace("helper.c:2", "helper.c:1")
            .replace("@", "helper.c:2");

    assertThat(keyOf(swapped)).isEqualTo(keyOf(race));
    assertThat(keyOf(race.replace("helper.c:2", "helper.c:3"))).isNotEqualTo(keyOf(race));
  }

  private static String test(String name) {
    return "{\"op\":\"test\",\"name\":\"" + name + "\"}\n";
  }

  private static String keyOf(String trace) {
    return MergedFinding.of(List.of(check("run", 0, trace))).getFirst().key();
  }

  private static CheckedTrace check(String run, int rank, String trace) {
    var check =
        new TraceCheck(run + "/rank" + rank + "/process-1.jsonl", SuppressionSet.NONE, _ -> {});
    check.read(new ByteArrayInputStream(trace.getBytes(UTF_8)));
    return check.result(rank);
  }
}
