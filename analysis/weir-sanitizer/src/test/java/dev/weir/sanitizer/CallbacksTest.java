package dev.weir.sanitizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.file.TraceException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A {@code callback_reached} adds no order, and is named by the findings that it may explain. */
class CallbacksTest {
  private static final String HEADER = "{'op':'trace','version':1,'source':'weir-java'}";
  private static final String ALLOC = "{'op':'alloc','buffer':'x','bytes':8}";

  @Test
  void aRaceNamesTheCallbackAndGivesTheFutureAsAFix() throws TraceException {
    assertThat(findings(HEADER, ALLOC, write("a"), callback("a", "done", true), write("b")))
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.message())
                  .endsWith(
                      "; callback `done` at Main.java:7 had run by then and may have woken this thread, but does not count as a wait");
              assertThat(finding.fix())
                  .contains("b.waitFor(a.record())")
                  .endsWith("a.completion().join()");
            });
  }

  @Test
  void onlyACallbackThatCanWakeMakesItAWarning() throws TraceException {
    String log = callback("a", "log", false);
    assertThat(kinds(ALLOC, write("a"), log, write("b"))).containsExactly("error race");
    assertThat(kinds(ALLOC, write("a"), callback("a", "done", true), log, write("b")))
        .containsExactly("warning race");
  }

  @Test
  void aCallbackExplainsOnlyTheWorkBeforeIt() throws TraceException {
    for (String stream : List.of("a", "c")) {
      String early = callback(stream, "done", true);
      assertThat(findings(ALLOC, early, write("a"), write("b")))
          .singleElement()
          .satisfies(finding -> assertThat(finding.message()).doesNotContain("callback"));
    }
  }

  @Test
  void anExplainedConflictHidesNoOtherFromTheSameLine() throws TraceException {
    String read = "{'op':'launch','stream':'%s','name':'k','reads':[{'buffer':'x'}]}";
    String done = callback("a", "done", true);
    assertThat(kinds(ALLOC, read.formatted("c"), read.formatted("a"), done, write("b")))
        .contains("error race");
  }

  @Test
  void anEarlyFreeAndAnEarlyUseAreExplainedToo() throws TraceException {
    String done = callback("a", "done", true);
    assertThat(kinds(ALLOC, write("a"), done, "{'op':'free','buffer':'x','stream':'b'}"))
        .containsExactly("warning early-free");
    String allocOnStream = "{'op':'alloc','buffer':'x','bytes':8,'stream':'a'}";
    assertThat(kinds("{'op':'launch','stream':'a'}", allocOnStream, done, write("b")))
        .containsExactly("warning use-before-alloc");
  }

  @Test
  void aCallbackOutlastsCompactionAndAFloodOfLogCallbacks() throws TraceException {
    String flood =
        IntStream.range(0, 20_000)
            .mapToObj(
                i ->
                    callback("s" + i, "log" + i, false)
                        + "\n{'op':'stream_destroy','stream':'s%s'}".formatted(i))
            .collect(Collectors.joining("\n"));
    assertThat(kinds(ALLOC, write("a"), callback("a", "done", true), flood, write("b")))
        .containsExactly("warning race");
  }

  private static String write(String stream) {
    return "{'op':'launch','stream':'%s','name':'k','writes':[{'buffer':'x'}]}".formatted(stream);
  }

  private static String callback(String stream, String name, boolean wakes) {
    return """
        {'op':'launch','stream':'%1$s','name':'%2$s','signals':'e'}
        {'op':'callback_reached','event':'e','stream':'%1$s','name':'%2$s','wakes':%3$s,'site':['Main.java:7']}\
        """
        .formatted(stream, name, wakes);
  }

  private static List<Finding> findings(String... events) throws TraceException {
    return Traces.check(String.join("\n", events)).findings();
  }

  private static List<String> kinds(String... events) throws TraceException {
    return findings(events).stream().map(each -> each.severity() + " " + each.kind()).toList();
  }
}
