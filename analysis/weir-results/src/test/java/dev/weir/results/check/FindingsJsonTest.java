package dev.weir.results.check;

import static dev.weir.base.testing.SampleTraces.RACE;
import static dev.weir.base.testing.SampleTraces.header;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.base.json.Json;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class FindingsJsonTest {
  private static final Call LATER =
      new Call("read", 9, 4, "blur", "b", List.of("A.java:3", "M.java:1"));
  private static final Call EARLIER = new Call("write", 2, 2, null, null, List.of());

  @Test
  void everyFieldSurvivesARoundTrip() throws IOException {
    var allocation =
        new Finding.Allocation(64, new Call("alloc", 1, 1, null, null, List.of("A.java:1")));
    var full =
        new Finding(
            FindingKind.RACE,
            Severity.WARNING,
            true,
            "flou \u00e9",
            LATER,
            EARLIER,
            "x",
            new Finding.Range(8, 16),
            allocation,
            "wait",
            7);
    var bare =
        new Finding(
            FindingKind.LEAK, Severity.ERROR, false, "m", EARLIER, null, null, null, null, null, 1);
    var header = new TraceEvent.Header(TraceEvent.VERSION, null, 3, -77L, Origin.NONE);
    var verdict = new Verdict(header, 12, true, List.of(full, bare), 5, List.of(LATER), 6);
    var trace =
        new CheckedTrace(
            "t.jsonl",
            3,
            verdict,
            false,
            List.of("kind=leak name=y"),
            true,
            OperatorChecks.NONE,
            TraceCollectives.NONE,
            Map.of());
    var results =
        new CheckResults(List.of(trace), List.of("a warning"), List.of("t.jsonl: line 13"));

    assertThat(read(write(results))).isEqualTo(results);
  }

  @Test
  void whatTheSanitizerFoundIsWrittenAgainByteForByte() throws IOException {
    var check = new TraceCheck("t.jsonl", SuppressionSet.NONE, _ -> {});
    check.read(new ByteArrayInputStream((header("weir-java") + RACE).getBytes(UTF_8)));
    String written = write(new CheckResults(List.of(check.result(1)), List.of(), List.of()));

    assertThat(written).contains("\"kind\":\"race\"");
    assertThat(write(read(written))).isEqualTo(written);
  }

  @Test
  void aMalformedFieldIsNamed() {
    assertThatThrownBy(
            () ->
                read(
                    "{\"traces\":[{\"file\":\"t\",\"events\":1,\"findings\":[{\"kind\":\"rase\"}]}]}"))
        .hasMessageStartingWith("field `traces[0].findings[0].kind` must be one of");
  }

  private static String write(CheckResults results) throws IOException {
    var out = new ByteArrayOutputStream();
    FindingsJson.write(results, out);
    return out.toString(UTF_8);
  }

  private static CheckResults read(String json) {
    return FindingsJson.read(Json.parse(new ByteArrayInputStream(json.getBytes(UTF_8))));
  }
}
