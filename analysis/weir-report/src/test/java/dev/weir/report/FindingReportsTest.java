package dev.weir.report;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.FindingsJson;
import dev.weir.results.load.RunResults;
import dev.weir.results.run.SourceRoots;
import dev.weir.sanitizer.Sanitizer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The text and the JSON of findings. */
class FindingReportsTest {
  private static final String RACE =
      """
      {"op":"trace","version":1,"source":"weir-java","rank":2,"pid":77}
      {"op":"alloc","buffer":"x","bytes":4096,"site":"P.java:1"}
      {"op":"launch","stream":"copy","name":"upload","writes":[{"buffer":"x"}],"site":"P.java:2"}
      {"op":"launch","stream":"compute","name":"blur","reads":[{"buffer":"x"}],"site":"P.java:3"}
      {"op":"launch","stream":"compute","name":"blur","reads":[{"buffer":"x"}],"site":"P.java:3"}
      """;

  @TempDir Path folder;

  @Test
  void aFindingShowsBothSourceLinesTheAllocationAndTheFix() throws IOException {
    Files.writeString(
        folder.resolve("P.java"), "alloc();\r\n  copy.write(x);\r\n\tcompute.launch(BLUR);\r\n");

    assertThat(text(RACE, false))
        .isEqualTo(
            """
            error[race]: `blur` reads x[0, 4096) while `upload` may still be writing it
              read   on stream compute   P.java:3   compute.launch(BLUR);
              write  on stream copy      P.java:2   copy.write(x);
              x (4 KiB) was allocated at P.java:1
              fix: before P.java:3, make compute wait for copy: compute.waitFor(copy.record())
              seen 2 times
              in rank 2, process 77: t.jsonl:4

            weir: 1 error, 0 warnings in 5 events
            """);
  }

  @Test
  void jsonHasTheContractsFields() throws IOException {
    assertThat(json(RACE))
        .startsWith(
            "{\"traces\":[{\"file\":\"t.jsonl\",\"rank\":2,\"pid\":77,\"events\":5,\"complete\":false,\"findings\":[{\"kind\":\"race\",\"severity\":\"error\",")
        .contains(
            "\"line\":4,",
            "\"other_line\":3,",
            "\"buffer\":\"x\",\"offset\":0,\"bytes\":4096,",
            "\"count\":2,")
        .doesNotContain("assumed", "null")
        .endsWith("\"errors\":1,\"warnings\":0}\n");
  }

  @Test
  void colourChangesNothingButTheColour() throws IOException {
    String coloured = text(RACE, true);

    assertThat(coloured).contains("\033[1;31merror[race]");
    assertThat(coloured.replaceAll("\033\\[[0-9;]*m", "")).isEqualTo(text(RACE, false));
  }

  @Test
  void namesFromATraceStayText() throws IOException {
    String hostile = "\\u001b[2J\\u009b\\n\\u202e\\ud800";
    String trace =
        RACE.replaceAll(
            "\"(x|blur|copy|P.java:1|P.java:2)\"", "\"$1" + hostile.replace("\\", "\\\\") + "\"");

    assertThat(text(trace, false))
        .contains("blur" + hostile)
        .hasLineCount(9)
        .matches("[\\p{Print}\n]*");
    assertThat(json(trace)).matches("\\p{Print}*\n");
  }

  @Test
  void onlyUnchangedSourceFilesAreQuoted() throws IOException {
    Files.writeString(folder.resolve("secret.txt"), "password");
    Files.writeString(
        Files.createDirectories(folder.resolve("src/main/java/a")).resolve("B.java"), "code();");

    assertThat(locator(folder, Instant.MAX).line("secret.txt:1")).isEmpty();
    assertThat(locator(folder, Instant.MAX).line("a/B.java:1")).contains("code();");
    assertThat(locator(folder.resolve("src/main/java/a"), Instant.MAX).line("a/B.java:1"))
        .contains("code();");
    assertThat(locator(folder, Instant.MAX).line("a/B.java:2")).isEmpty();
    assertThat(locator(folder, Instant.EPOCH).line("a/B.java:1")).isEmpty();
  }

  @Test
  void aFloodOfWarningsIsCutAndHidesNoError() throws IOException {
    String flood =
        IntStream.range(0, 150)
            .mapToObj(
                i ->
                    "{\"op\":\"event_wait\",\"event\":1,\"stream\":1,\"site\":\"W.c:" + i + "\"}\n")
            .collect(Collectors.joining());

    assertThat(text(flood + "{\"op\":\"free\",\"buffer\":1}", false))
        .startsWith("error[invalid-handle]")
        .contains("... and 50 more warnings")
        .endsWith("1 error, 150 warnings in 151 events\n");
  }

  private static SourceLocator locator(Path root, Instant notAfter) {
    return new SourceLocator(new SourceRoots(List.of(root), notAfter));
  }

  private String text(String trace, boolean colour) throws IOException {
    var out = new ByteArrayOutputStream();
    var sources = locator(folder, Instant.MAX);
    new TextReport(new Terminal(colour), _ -> sources)
        .print(
            RunResults.of("", report(trace), null, new SourceRoots(List.of(folder), Instant.MAX)),
            new PrintStream(out, true, UTF_8));
    return out.toString(UTF_8);
  }

  private static String json(String trace) throws IOException {
    var out = new ByteArrayOutputStream();
    FindingsJson.write(report(trace), out);
    return out.toString(UTF_8);
  }

  private static CheckResults report(String trace) throws IOException {
    var verdict = new Sanitizer().check(new ByteArrayInputStream(trace.getBytes(UTF_8)), "t.jsonl");
    return new CheckResults(
        List.of(CheckedTrace.of("t.jsonl", verdict, null)), List.of(), List.of());
  }
}
