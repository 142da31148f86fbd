package dev.weir.report.page;

import static dev.weir.base.testing.SampleTraces.RACE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.text.Sha256;
import dev.weir.report.Rendered;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a page contains. The browser tests in {@code tests} check how it looks. */
class PageMarkupTest {
  @TempDir Path folder;

  @Test
  void aRaceHasItsSourceLinesItsMissingWaitAndItsRule() throws IOException {
    Files.writeString(
        Files.createDirectory(folder.resolve("src")).resolve("P 1.java"),
        "alloc();\ncopy(x);\nblur(x < 1);\n");

    assertThat(Rendered.trace(folder, RACE).page())
        .contains("<mark><b>2</b>copy(x);</mark>", "<mark><b>3</b>blur(x &lt; 1);</mark>")
        .contains(">missing wait<", "kind=race site=&quot;src/P 1.java:3&quot;", "peak 4 KiB");
  }

  @Test
  void aNameFromATraceNeverBecomesMarkup() throws IOException {
    String page = Rendered.trace(folder, RACE.replace("upload", "<script>'&")).page();

    assertThat(page).contains("&lt;script&gt;&#39;&amp;").containsOnlyOnce("<script>");
  }

  @Test
  void thePolicyAllowsExactlyThePagesOwnStyleAndScript() throws IOException {
    String page = Rendered.trace(folder, RACE).page();

    for (String tag : List.of("style", "script")) {
      String text = page.replaceFirst("(?s).*<%s>(.*)</%<s>.*".formatted(tag), "$1");
      byte[] digest = Sha256.newDigest().digest(text.getBytes(UTF_8));
      assertThat(page)
          .contains(tag + "-src 'sha256-" + Base64.getEncoder().encodeToString(digest) + "'");
    }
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
    String page = Rendered.trace(folder, trace.toString()).page();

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
    String trace =
        String.join(
            "\n",
            lines.get(0),
            lines.get(2),
            lines.get(1),
            idle,
            lines.get(3).replace("other", "compute"),
            idle,
            lines.get(4));

    assertThat(Rendered.trace(folder, trace).page()).contains("wait for e on stream compute");
  }
}
