package dev.weir.report.timeline;

import static dev.weir.base.testing.SampleTraces.RACE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LiveSamplesTest {
  private static final String CLEAN =
      """
      {"op":"trace","version":1}
      {"op":"alloc","buffer":"x","bytes":64}
      {"op":"launch","stream":"a","writes":[{"buffer":"x"}],"signals":"e"}
      {"op":"launch","stream":"b","reads":[{"buffer":"x"}],"waits":["e"]}
      {"op":"free","buffer":"x","stream":"b"}
      """;

  @TempDir Path folder;
  private final LiveSamples samples = new LiveSamples();

  @Test
  void aCleanTracesSampleIsTheOneThatItsFileGives() throws IOException {
    CheckedTrace trace = check("clean", CLEAN);

    TimelineSample live = samples.of(trace).orElseThrow();
    TimelineSample read = TimelineSample.of(trace, List.of());

    assertThat(live.opening()).hasSize(4).isEqualTo(read.opening());
    assertThat(live.memory().get("device 0").samples())
        .isEqualTo(read.memory().get("device 0").samples());
  }

  @Test
  void aTraceWithAFindingOrWithoutAWholeFileHasNoSample() throws IOException {
    CheckedTrace removed = check("removed", CLEAN);
    Files.delete(Path.of(removed.file()));

    assertThat(samples.of(removed)).isEmpty();
    assertThat(samples.of(check("race", RACE))).isEmpty();
    assertThat(samples.of(check("malformed", CLEAN + "{]\n" + CLEAN))).isEmpty();
    assertThat(samples.of(check("cut", CLEAN).partlyStored())).isEmpty();
  }

  @Test
  void aTraceThatMovedToAnothersFileDoesNotGetItsSample() throws IOException {
    CheckedTrace first = check("first", CLEAN.replace("\"version\":1", "\"version\":1,\"pid\":1"));
    CheckedTrace other = check("other", CLEAN.replace("\"version\":1", "\"version\":1,\"pid\":2"));

    assertThat(samples.of(first)).isPresent();
    assertThat(samples.of(other.movedTo(Path.of(first.file()), 0))).isEmpty();
  }

  @Test
  void onlyTheFirstSixteenTracesAreSampled() throws IOException {
    for (int i = 0; i < 16; i++) {
      assertThat(samples.of(check("trace" + i, CLEAN))).isPresent();
    }

    assertThat(samples.of(check("late", CLEAN))).isEmpty();
  }

  private CheckedTrace check(String name, String text) throws IOException {
    Path file = Files.writeString(folder.resolve(name), text);
    var check = new TraceCheck(file.toString(), SuppressionSet.NONE, _ -> {});
    check.observeUntilFinding(samples.observerOf(file.toString()));
    try (InputStream in = Files.newInputStream(file)) {
      check.read(in);
    }
    return check.result(null);
  }
}
