package dev.weir.sanitizer;

import static dev.weir.sanitizer.Traces.check;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.weir.sanitizer.input.EmptyTraceException;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests what the reference sanitizer cannot check: wording, counting, notes and limits. */
class SanitizerTest {
  private static final String X = "{'op':'alloc','buffer':'x','bytes':64}\n";

  @Test
  void aRaceGivesTheOverlapWithinTheLaterBufferAndAFixInTheProducersWords() throws TraceException {
    Finding race =
        check(
                """
            {'op':'trace','version':1,'source':'weir-java'}
            {'op':'alloc','buffer':'old','bytes':64,'address':1000}
            {'op':'launch','stream':'copy#2','name':'upload','writes':[{'buffer':'old','offset':8}],'site':'A.java:3'}
            {'op':'free','buffer':'old','stream':'copy#2','site':'A.java:4'}
            {'op':'alloc','buffer':'new','bytes':64,'address':1032}
            {'op':'launch','stream':'compute','name':'blur','reads':[{'buffer':'new','offset':4}],'site':'A.java:6'}
            """)
            .findings()
            .getFirst();

    assertThat(race.message())
        .isEqualTo(
            "`blur` reads new[4, 32) while `upload` may still be writing the same memory as old, which was freed at A.java:4");
    assertThat(race.fix())
        .isEqualTo("before A.java:6, make compute wait for copy#2: compute.waitFor(copy.record())");
    assertThat(race.allocation().call().line()).isEqualTo(5);
  }

  @Test
  void twoCallSitesAreOneFindingWhicheverComesSecond() throws TraceException {
    String pass =
        """
        {'op':'launch','stream':'a','writes':[{'buffer':'x'}],'site':'A.java:1'}
        {'op':'launch','stream':'b','reads':[{'buffer':'x','bytes':8},{'buffer':'x','offset':8}],'site':'A.java:2'}
        """;

    assertThat(check(X + pass.repeat(10)).findings())
        .extracting(f -> f.call().line(), Finding::count)
        .containsExactly(tuple(3L, 19L));
  }

  @Test
  void withoutCallSitesEachBufferHasItsOwnFinding() throws TraceException {
    String both =
        "{'op':'launch','stream':'%s','name':'k','writes':[{'buffer':'x'},{'buffer':'y'}]}\n";

    assertThat(
            check(X + X.replace('x', 'y') + both.formatted("a") + both.formatted("b")).findings())
        .extracting(Finding::buffer)
        .containsExactly("x", "y");
  }

  @Test
  void manyAssumedAccessesHideNoError() throws TraceException {
    String assumedWrites =
        IntStream.range(0, 100)
            .mapToObj(
                i ->
                    "{'op':'launch','stream':"
                        + i
                        + ",'writes':[{'buffer':'x','assumed':true}],'site':'G.c:"
                        + i
                        + "'}\n")
            .collect(Collectors.joining());
    String knownWrite = "{'op':'launch','stream':'%s','writes':[{'buffer':'x'}]}\n";

    assertThat(
            check(X + knownWrite.formatted("a") + assumedWrites + knownWrite.formatted("b"))
                .findings())
        .filteredOn(f -> f.severity() == Severity.ERROR)
        .extracting(f -> f.call().line(), f -> f.other().line())
        .containsExactly(tuple(103L, 2L));
  }

  @Test
  void aRangeThatOverflowsALongIsOutOfBounds() throws TraceException {
    assertThat(
            check(
                    X
                        + "{'op':'host_access','reads':[{'buffer':'x','offset':9223372036854775807,'bytes':9223372036854775807}]}")
                .findings())
        .extracting(Finding::message)
        .containsExactly(
            "the host reads x[9223372036854775807, 18446744073709551614), but x has only 64 bytes");
  }

  @Test
  void aProducersReportIsPassedOn() throws TraceException {
    assertThat(
            check(
                    X
                        + "{'op':'report','kind':'non-finite','severity':'warning','message':'a NaN','buffer':'x'}")
                .findings())
        .extracting(Finding::kind, Finding::severity, Finding::message, f -> f.allocation().bytes())
        .containsExactly(tuple(FindingKind.NON_FINITE, Severity.WARNING, "a NaN", 64L));
  }

  @Test
  void aCrashNamesTheKernelThatWasRunningAndTheCutLine() throws TraceException {
    Verdict verdict =
        check(
            """
        {'op':'kernel_start','name':'done','stream':'a'}
        {'op':'kernel_start','name':'guilty','stream':'b'}
        {'op':'kernel_finish','name':'done'}
        {'op':'kernel_fin""");

    assertThat(verdict.complete()).isFalse();
    assertThat(verdict.interrupted()).extracting(Call::name).containsExactly("guilty");
    assertThat(verdict.findings())
        .extracting(Finding::kind, f -> f.call().line())
        .containsExactly(tuple(FindingKind.TRUNCATED, 4L));
  }

  @Test
  void whatAShutdownHookReleasesAfterTheExitIsNoLeak() throws TraceException {
    assertThat(check(X + "{'op':'exit'}\n{'op':'free','buffer':'x'}").findings()).isEmpty();
  }

  @Test
  void theLatest65536FreedIdsAreRememberedAndAnOlderOneWasNeverSeen() throws TraceException {
    String churn =
        IntStream.rangeClosed(0, 65_536)
            .mapToObj(
                i ->
                    "{'op':'alloc','buffer':"
                        + i
                        + ",'bytes':1}\n{'op':'free','buffer':"
                        + i
                        + "}\n")
            .collect(Collectors.joining());

    assertThat(check(churn + "{'op':'host_access','reads':[{'buffer':0},{'buffer':1}]}").findings())
        .extracting(Finding::kind)
        .containsExactly(FindingKind.INVALID_HANDLE, FindingKind.USE_AFTER_FREE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "\n\n", "{'op':'trace','version':1}\n", "{'op':'al"})
  void aTraceWithNoEventIsNeverClean(String trace) {
    assertThatThrownBy(() -> check(trace))
        .isInstanceOf(EmptyTraceException.class)
        .hasMessageContaining("holds no event");
  }

  @Test
  void oneLiveStreamPastTheLimitIsRefusedAtItsLine() {
    String trace =
        IntStream.range(0, 70_000)
            .mapToObj(i -> "{'op':'launch','stream':" + i + "}\n")
            .collect(Collectors.joining());

    assertThatThrownBy(() -> check(trace))
        .hasMessageStartingWith("t.jsonl: line 65537: more than the limit of 65536 streams");
  }

  @Test
  void aListenerWhoseFailureWasSwallowedGivesNoVerdict() {
    var sanitizer = new Sanitizer();
    List<TraceEvent> events =
        IntStream.range(0, 70_000)
            .<TraceEvent>mapToObj(i -> new TraceEvent.StreamSync("s" + i, Origin.NONE))
            .toList();

    assertThatThrownBy(() -> events.forEach(sanitizer)).isInstanceOf(LimitException.class);
    assertThatThrownBy(sanitizer::finish).isInstanceOf(LimitException.class);
  }
}
