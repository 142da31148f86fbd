package dev.weir.sanitizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.file.TraceException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What the sanitizer concludes from the facts about a caching allocator and its graphs. */
class PoolsAndGraphsTest {
  /** A buffer of stream {@code a}'s pool is freed at line 4, while {@code b} may be writing it. */
  private static final String FREED_IN_USE =
      String.join("\n", alloc("x", 0, "a"), write("b", "x"), free("x"));

  private static final String A_WAITS_FOR_B =
      "{'op':'event_record','event':'e','stream':'b'}\n{'op':'event_wait','event':'e','stream':'a'}";

  @Test
  void aPooledFreeIsEarlyOnceALaterBufferOfThePoolIsUsed() throws TraceException {
    assertThat(findings(FREED_IN_USE, alloc("y", 64, "a"), write("a", "y")))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.call().line()).isEqualTo(4);
              assertThat(finding.message())
                  .isEqualTo(
                      "x is freed while `k` may still be writing it, and `k` at trace line 7 could reuse its memory");
            });
    assertThat(kinds(FREED_IN_USE, alloc("y", 0, "a"), write("a", "y")))
        .containsExactly("warning early-free", "error reuse-race");
  }

  @Test
  void aPooledFreeIsHarmlessIfNothingCouldReuseItsMemoryTooSoon() throws TraceException {
    assertThat(kinds(FREED_IN_USE)).isEmpty();
    assertThat(kinds(FREED_IN_USE, alloc("y", 0, "a"), A_WAITS_FOR_B, write("a", "y"))).isEmpty();
    assertThat(kinds(FREED_IN_USE, alloc("y", 64, "c"), write("c", "y"))).isEmpty();
    assertThat(kinds(alloc("y", 64, "a"), FREED_IN_USE, write("a", "y"))).isEmpty();
  }

  @Test
  void aReuseOnTheUsersOwnStreamDoesNotExcuseTheNext() throws TraceException {
    String onOwnStream = String.join("\n", FREED_IN_USE, alloc("y", 64, "a"), write("b", "y"));
    assertThat(kinds(onOwnStream)).isEmpty();
    assertThat(kinds(onOwnStream, alloc("z", 128, "a"), write("a", "z")))
        .containsExactly("warning early-free");
  }

  @Test
  void aCachedFreeWithNoPoolIsEarlyAtOnce() throws TraceException {
    assertThat(kinds("{'op':'alloc','buffer':'x','bytes':8}", write("b", "x"), free("x")))
        .containsExactly("warning early-free");
  }

  @Test
  void memoryThatMovesToAnotherPoolHasBeenWaitedFor() throws TraceException {
    assertThat(kinds(FREED_IN_USE, alloc("y", 0, "c"), write("c", "y"))).isEmpty();
  }

  @Test
  void aHandoverCountsAsARecordedStream() throws TraceException {
    String handover = "{'op':'handover','buffer':'x','stream':'b'}";
    String used = String.join("\n", alloc("x", 0, "a"), handover, write("b", "x"), free("x"));
    assertThat(kinds(used, alloc("y", 0, "a"), write("a", "y"))).isEmpty();
  }

  @Test
  void anUnseenAllocationIsNotQuotedAndItsFreeIsNotJudged() throws TraceException {
    String unseen = "{'op':'alloc','buffer':'x','bytes':8}\n{'op':'unseen_alloc','buffer':'x'}";
    assertThat(findings(unseen, write("a", "x"), write("b", "x"), free("x")))
        .singleElement()
        .satisfies(finding -> assertThat(finding.allocation()).isNull());
  }

  @Test
  void aRaceIsOnlyAWarningOnceTheOrderIsLost() throws TraceException {
    assertThat(kinds(alloc("x", 0, "a"), write("a", "x"), "{'op':'order_lost'}", write("b", "x")))
        .containsExactly("warning race");
  }

  @Test
  void anEarlyFreeIsOnlyAWarningOnceTheOrderIsLost() throws TraceException {
    String free = "{'op':'free','buffer':'x'}";
    assertThat(kinds(alloc("x", 0, "a"), write("a", "x"), "{'op':'order_lost'}", free))
        .containsExactly("warning early-free");
  }

  @Test
  void twoGraphsThatShareATemporarysMemoryRaceUnlessTheyAreOrdered() throws TraceException {
    String captures =
        String.join(
            "\n",
            alloc("x", 0, "graphs"),
            capture("g1", "x", true),
            free("x"),
            alloc("y", 0, "graphs"),
            capture("g2", "y", true),
            free("y"));
    assertThat(kinds(captures, write("b", "x"), write("a", "y"))).containsExactly("error race");
    assertThat(kinds(captures, write("b", "x"), A_WAITS_FOR_B, write("a", "y"))).isEmpty();
  }

  @Test
  void aTemporaryWithNoAddressDoesNotPassAsChecked() throws TraceException {
    String alloc = "{'op':'alloc','buffer':'x','bytes':8}";
    assertThat(kinds(alloc, capture("g", "x", true), free("x"), write("a", "x"), write("b", "x")))
        .containsExactly("warning not-modelled");
  }

  @Test
  void aReplayOnAFreedBufferIsAWarningHoweverLongAgoItWasFreed() throws TraceException {
    String freed = String.join("\n", alloc("x", 0, "a"), capture("g", "x", false), free("x"));
    String others =
        IntStream.range(0, 66_000)
            .mapToObj(i -> alloc("t" + i, 0, "a") + "\n" + free("t" + i))
            .collect(Collectors.joining("\n"));
    assertThat(kinds(freed, others, write("a", "x"))).containsExactly("warning use-after-free");
    assertThat(kinds(freed, "{'op':'graph_destroy','graph':'g'}", write("a", "x")))
        .containsExactly("error use-after-free");
  }

  private static String alloc(String buffer, int address, String pool) {
    return "{'op':'alloc','buffer':'%s','bytes':8,'address':%s}\n".formatted(buffer, address)
        + "{'op':'pool','buffer':'%s','pool':'%s'}".formatted(buffer, pool);
  }

  private static String capture(String graph, String buffer, boolean retained) {
    return "{'op':'capture','graph':'%s','buffer':'%s','retained':%s}"
        .formatted(graph, buffer, retained);
  }

  private static String write(String stream, String buffer) {
    return "{'op':'launch','stream':'%s','name':'k','writes':[{'buffer':'%s'}]}"
        .formatted(stream, buffer);
  }

  private static String free(String buffer) {
    return "{'op':'free','buffer':'%s','stream':'a','cached':true}".formatted(buffer);
  }

  private static List<Finding> findings(String... events) throws TraceException {
    return Traces.check(String.join("\n", events)).findings();
  }

  private static List<String> kinds(String... events) throws TraceException {
    return findings(events).stream().map(each -> each.severity() + " " + each.kind()).toList();
  }
}
