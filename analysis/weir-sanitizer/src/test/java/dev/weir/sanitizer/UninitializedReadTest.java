package dev.weir.sanitizer;

import static dev.weir.sanitizer.Traces.check;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Severity;
import dev.weir.trace.file.TraceException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UninitializedReadTest {
  private static final String ALLOC =
      "{'op':'alloc','buffer':'x','bytes':16,'address':64,'site':'M.java:1'}\n";
  private static final String FRESH = ALLOC + "{'op':'uninitialized','buffer':'x'}\n";
  private static final String WRITE_HALF =
      "{'op':'launch','stream':'s','writes':[{'buffer':'x','bytes':8}]}\n";
  private static final String EXACT = "{'op':'will_read','reads':[{'buffer':'x'}]}\n";
  private static final String READ =
      "{'op':'launch','stream':'s','name':'k','reads':[{'buffer':'x'}],'site':'M.java:5'}\n";

  @Test
  void anExactReadNamesTheUnwrittenBytesTheAllocationAndAFix() throws TraceException {
    Finding finding = only(FRESH + WRITE_HALF + EXACT + READ);

    assertThat(finding.severity()).isEqualTo(Severity.WARNING);
    assertThat(finding.message()).isEqualTo("`k` reads x[0, 16), and nothing has written x[8, 16)");
    assertThat(finding.range()).isEqualTo(new Finding.Range(8, 8));
    assertThat(finding.allocation().call().site()).containsExactly("M.java:1");
    assertThat(finding.fix())
        .isEqualTo(
            "before M.java:5, fill x or copy data into it; or read only the slice that was written");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        ALLOC + EXACT + READ,
        FRESH + WRITE_HALF + READ,
        FRESH + "{'op':'initialized','buffer':'x'}\n" + EXACT + READ,
        FRESH + "{'op':'order_lost'}\n" + EXACT + READ,
        FRESH + "{'op':'host_access','writes':[{'buffer':'x','assumed':true}]}\n" + EXACT + READ,
        FRESH + "{'op':'host_access','reads':[{'buffer':'x','assumed':true}]}\n"
      })
  void aReadThatMayBeRightIsClean(String trace) throws TraceException {
    assertThat(check(trace).findings()).isEmpty();
  }

  @Test
  void aWriteThatIsNotAwaitedIsOnlyARace() throws TraceException {
    String write = "{'op':'launch','stream':'t','writes':[{'buffer':'x'}]}\n";

    assertThat(only(FRESH + write + EXACT + READ).kind()).isEqualTo(FindingKind.RACE);
  }

  @Test
  void theLeftoversAreThoseOfTheLastBufferThatWasWrittenAtTheUnwrittenBytes()
      throws TraceException {
    String earlier =
        """
        {'op':'alloc','buffer':'secret','bytes':64,'address':48,'model':'a'}
        {'op':'uninitialized','buffer':'secret'}
        {'op':'host_access','writes':[{'buffer':'secret'}]}
        {'op':'free','buffer':'secret'}
        {'op':'alloc','buffer':'small','bytes':8,'address':64}
        {'op':'free','buffer':'small'}
        {'op':'alloc','buffer':'unused','bytes':16,'address':64}
        {'op':'uninitialized','buffer':'unused'}
        {'op':'free','buffer':'unused'}
        """;

    assertThat(only(earlier + FRESH + READ).message()).endsWith("; its memory last held small");
    assertThat(only(earlier + FRESH + WRITE_HALF + EXACT + READ).message())
        .endsWith("; its memory last held secret of model a");
  }

  @Test
  void itCanBeSuppressed() throws TraceException {
    Verdict verdict = check(FRESH + READ, "kind=uninitialized-read name=x");

    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.suppressed()).isOne();
  }

  private static Finding only(String trace) throws TraceException {
    var findings = check(trace).findings();
    assertThat(findings).hasSize(1);
    return findings.getFirst();
  }
}
