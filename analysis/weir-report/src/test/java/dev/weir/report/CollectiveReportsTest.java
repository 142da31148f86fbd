package dev.weir.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.base.testing.SampleRank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CollectiveReportsTest {
  @TempDir Path folder;

  @BeforeEach
  void writeSource() throws IOException {
    Files.writeString(
        folder.resolve("train.py"), "barrier()\nall_reduce(g)\nall_reduce(g, MAX)\nrecv(x)\n");
  }

  @Test
  void theTextHasEachSidesRanksCallAndSourceWithTheOddOneMarked() throws IOException {
    assertThat(mismatch().text())
        .contains(
            """
              rank 1 (odd) calls all_reduce(max, float32[8]), collective 2 of group `default`
                at train.py:3   all_reduce(g, MAX)
              ranks 0, 2-4 call all_reduce(sum, float32[8]), collective 2 of group `default`
                at train.py:2   all_reduce(g)
            """)
        .doesNotContain("  on rank", "calls matched");
  }

  @Test
  void theJsonNamesTheOddRanksAndEachSide() throws IOException {
    Json finding =
        mismatch().json().get("traces").items().get(1).get("findings").items().getFirst();

    assertThat(finding.get("odd_ranks").counts()).containsExactly(1L);
    assertThat(finding.get("other_site").strings()).containsExactly("train.py:2");
    List<Json> sides = finding.get("sides").items();
    assertThat(sides)
        .extracting(side -> side.get("role").string())
        .containsExactly("odd", "majority");
    assertThat(sides.getLast().get("ranks").counts()).containsExactly(0L, 2L, 3L, 4L);
    assertThat(sides.getLast().get("arguments").string()).isEqualTo("sum, float32[8]");
    assertThat(sides.getLast().get("reduction").string()).isEqualTo("sum");
    Json input = sides.getLast().get("inputs").items().getFirst();
    assertThat(input.get("dtype").string()).isEqualTo("float32");
    assertThat(input.get("shape").items()).extracting(Json::count).containsExactly(8L);
    assertThat(sides.getLast().get("file").string()).endsWith("r0.jsonl");
  }

  @Test
  void sarifHasBothLines() throws IOException {
    Json result =
        mismatch().sarif().get("runs").items().getFirst().get("results").items().getFirst();

    assertThat(result.get("locations").items())
        .extracting(CollectiveReportsTest::line)
        .containsExactly(3L);
    assertThat(result.get("relatedLocations").items())
        .extracting(CollectiveReportsTest::line)
        .containsExactly(3L, 2L);
    assertThat(result.get("properties").get("ranks").counts()).hasSize(5);
  }

  @Test
  void thePageHasALaneForEachSideWithTheMismatchMarked() throws IOException {
    String page = mismatch().page();

    assertThat(texts(page, "<g class=\"step side\".*?<text[^>]*>([^<]*)"))
        .containsExactly("all_reduce(max, float32[8])", "all_reduce(max, float32[8])");
    assertThat(texts(page, "<div (?:class=\"odd\" )?title=\"([^\"]*)"))
        .containsExactly("rank 1", "ranks 0, 2-4", "rank 1", "ranks 0, 2-4");
    assertThat(page).doesNotContain("Streams and memory", "has no timeline");
  }

  @Test
  void perfettoMarksTheOddCallAndTakesNoLineOfAnotherTraceForItsOwn() throws IOException {
    Rendered rendered =
        ranks(
            3,
            rank -> {
              // The blank lines put rank 1's barrier on the line of the others' all-reduce.
              String trace =
                  new SampleRank(rank, 3)
                      .barrier(1)
                      .allReduce(rank == 1 ? "max" : "sum", 8, 2)
                      .exit();
              return rank == 1 ? trace.replaceFirst("\n", "\n\n") : trace;
            });

    assertThat(rendered.perfetto().get("traceEvents").items())
        .extracting(event -> event.get("name").string())
        .contains("barrier", "all_reduce")
        .containsOnlyOnce("error[collective-mismatch]")
        .doesNotContain("collective-mismatch");
  }

  @Test
  void aDeadlockSaysWhoWaitsForWhom() throws IOException {
    Rendered rendered = ranks(2, rank -> new SampleRank(rank, 2).receive(1 - rank, 4).stall());

    assertThat(rendered.text())
        .contains(
            "error[deadlock]",
            "  rank 0 waits for rank 1 in recv",
            "  rank 1 waits for rank 0 in recv",
            "at train.py:4   recv(x)");
    assertThat(texts(rendered.page(), "<path class=\"(head missing)\"")).hasSize(4);
  }

  @Test
  void aRankThatExitedIsNamedAndTheKilledOnesShareOneWarning() throws IOException {
    Rendered rendered =
        ranks(
            6,
            rank ->
                rank == 1
                    ? new SampleRank(1, 6).exit()
                    : new SampleRank(rank, 6).barrier(1).stall());

    assertThat(rendered.text())
        .contains("  rank 1 (absent) exited\n", "  ranks 0, 2-5 wait for rank 1 in barrier")
        .containsOnlyOnce("stops before its process's end")
        .contains("the same goes for 4 more traces");
  }

  @Test
  void aCallWithNoCallStackIsShownByItsLineInItsOwnRanksTrace() throws IOException {
    Rendered rendered =
        ranks(
            2,
            rank ->
                new SampleRank(rank, 2)
                    .allReduce("sum", 1 + rank, 2)
                    .exit()
                    .replace("\"train.py:2\"", ""));

    assertThat(rendered.text())
        .contains("at " + folder.resolve("r0.jsonl:3"), "at " + folder.resolve("r1.jsonl:3"));
  }

  @Test
  void theLibraryThatMadeACallIsNotShownAsTheProgramsCaller() throws IOException {
    String site = "\"train.py:2\",\"/v/site-packages/lib/ops.py:70\"";
    Rendered rendered =
        ranks(
            2,
            rank ->
                new SampleRank(rank, 2)
                    .allReduce("sum", 1 + rank, 2)
                    .exit()
                    .replace("\"train.py:2\"", site));

    assertThat(rendered.text())
        .contains("    in library lib/ops.py:70\n")
        .doesNotContain("called from");
    assertThat(rendered.page()).contains("in library ").doesNotContain("called from");
  }

  @Test
  void aCleanRunSaysHowMuchWasMatchedAndHasOneLane() throws IOException {
    Rendered rendered = ranks(4, rank -> new SampleRank(rank, 4).barrier(1).barrier(1).exit());

    assertThat(rendered.text())
        .startsWith("weir: no findings")
        .contains("8 collective calls matched across 4 ranks");
    assertThat(texts(rendered.page(), "<div title=\"([^\"]*)")).containsExactly("ranks 0-3");
  }

  @Test
  void aGroupsNameStaysText() throws IOException {
    String name = "<img src=x>\\u001b[2J";
    Rendered rendered =
        ranks(2, rank -> new SampleRank(rank, 2, name).allReduce("sum", 1 + rank, 2).exit());

    assertThat(rendered.page()).contains("&lt;img src=x&gt;").doesNotContain("<img", "\033");
    assertThat(rendered.text()).contains(name).doesNotContain("\033");
  }

  @Test
  void reportsStayShortWhenHundredsOfRanksAllDiffer() throws IOException {
    Rendered rendered =
        ranks(
            256,
            rank ->
                new SampleRank(rank, 256)
                    .allReduce("sum", rank % 2 == 0 ? 1 : 1 + rank, rank % 2 == 0 ? 2 : 10 + rank)
                    .exit());

    assertThat(rendered.text().lines()).hasSizeLessThan(30);
    assertThat(rendered.text())
        .contains("ranks 0, 2, 4, 6 and 124 more call", "and 122 more calls");
    assertThat(rendered.page()).hasSizeLessThan(60_000);
  }

  private Rendered mismatch() throws IOException {
    return ranks(
        5,
        rank ->
            new SampleRank(rank, 5)
                .barrier(1)
                .allReduce(rank == 1 ? "max" : "sum", 8, rank == 1 ? 3 : 2)
                .exit());
  }

  private Rendered ranks(int size, IntFunction<String> trace) throws IOException {
    return Rendered.of(
        SampleRank.store(folder, IntStream.range(0, size).mapToObj(trace).toArray(String[]::new)));
  }

  private static long line(Json location) {
    return location.get("physicalLocation").get("region").get("startLine").count();
  }

  private static List<String> texts(String page, String pattern) {
    return Pattern.compile(pattern).matcher(page).results().map(match -> match.group(1)).toList();
  }
}
