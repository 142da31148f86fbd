package dev.weir.report.timeline;

import static dev.weir.base.testing.SampleTraces.RACE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.report.Rendered;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PerfettoTest {
  @TempDir Path folder;

  @Test
  void theTimelineHasEachEventEachWaitTheRaceAndTheMemory() throws IOException {
    List<Json> events = Rendered.trace(folder, RACE).perfetto().get("traceEvents").items();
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
