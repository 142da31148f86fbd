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

  @Test
  void aCollectiveAndItsWaitAreDrawnAndABufferHasTheNameThatItsFindingUses() throws IOException {
    String trace =
        """
        {"op":"alloc","buffer":"t1","bytes":8}
        {"op":"collective","kind":"all-reduce","name":"sum","caller":"a","stream":"b","outputs":[{"buffer":"t1"}],"signals":"e"}
        {"op":"label","buffer":"t1","name":"weight"}
        {"op":"launch","stream":"a","name":"scale","reads":[{"buffer":"t1"}]}
        {"op":"work_call","event":"e","kind":"wait","stream":"a"}
        {"op":"free","buffer":"t1","stream":"a"}
        """;
    List<Json> events = Rendered.trace(folder, trace).perfetto().get("traceEvents").items();

    assertThat(events)
        .filteredOn(each -> each.get("ph").string().equals("X"))
        .extracting(each -> each.get("name").string())
        .containsExactly("alloc weight", "sum", "scale", "wait for e", "free weight");
    assertThat(events)
        .filteredOn(each -> each.get("name").string().equals("sum"))
        .extracting(each -> each.get("args").get("accesses").string())
        .containsExactly("writes weight");
  }

  @Test
  void aStridedAccessIsShownWithItsShape() throws IOException {
    String trace =
        """
        {"op":"alloc","buffer":"t1","bytes":25600}
        {"op":"label","buffer":"t1","name":"x"}
        {"op":"launch","stream":"a","name":"k","writes":[{"buffer":"t1","offset":8,"run":8,"counts":[100],"strides":[256]}]}
        """;

    assertThat(Rendered.trace(folder, trace).perfetto().get("traceEvents").items())
        .filteredOn(each -> each.get("name").string().equals("k"))
        .extracting(each -> each.get("args").get("accesses").string())
        .containsExactly("writes x[8, 25360) (100 runs of 8 bytes, 256 bytes apart)");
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
