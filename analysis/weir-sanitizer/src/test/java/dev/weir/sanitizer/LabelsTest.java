package dev.weir.sanitizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.file.TraceException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A buffer's label replaces its id in findings, and a suppression may use either. */
class LabelsTest {
  private static final String START =
      """
      {'op':'trace','version':1,'source':'weir-torch'}
      {'op':'alloc','buffer':'tensor#61','bytes':8,'address':64}
      {'op':'launch','stream':'a','name':'fill','writes':[{'buffer':'tensor#61'}]}
      {'op':'label','buffer':'tensor#61','name':'fc.weight.grad#2'}
      """;

  private static final String RACE =
      START + "{'op':'launch','stream':'b','name':'sum','reads':[{'buffer':'tensor#61'}]}";

  @Test
  void aLabelMayComeAfterTheEarlierAccess() throws TraceException {
    Finding race = Traces.check(RACE).findings().getFirst();
    assertThat(race.buffer()).isEqualTo("fc.weight.grad#2");
    assertThat(race.message()).startsWith("`sum` reads fc.weight.grad#2[0, 8) while");
    assertThat(Traces.check(RACE, Suppressions.ruleFor(race)).findings()).isEmpty();
  }

  @Test
  void aLabelOutlivesItsBufferButIsNotInherited() throws TraceException {
    Finding reuse =
        Traces.check(
                START
                    + """
                    {'op':'free','buffer':'tensor#61','stream':'b','cached':true}
                    {'op':'alloc','buffer':'tensor#61','bytes':8,'address':64}
                    {'op':'launch','stream':'b','name':'ones','writes':[{'buffer':'tensor#61'}]}
                    """)
            .findings()
            .getLast();
    assertThat(reuse.message())
        .contains("writes tensor#61[", "the same memory as fc.weight.grad#2");
    assertThat(reuse.fix()).contains("<fc.weight.grad>.record_stream(a)");
  }

  @Test
  void aLeakHasItsBuffersLabel() throws TraceException {
    String trace = START.replace("weir-torch", "other-tool") + "{'op':'exit'}";
    Finding leak = Traces.check(trace).findings().getFirst();
    assertThat(leak.buffer()).isEqualTo("fc.weight.grad#2");
    assertThat(leak.message()).startsWith("buffer fc.weight.grad#2 is still alive");
    assertThat(Traces.check(trace, "name=tensor#61").findings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "name=tensor#61, 0",
    "name=tensor, 0",
    "name=fc.weight.grad, 0",
    "name=fc.* name=sum, 0",
    "name=fc.weight, 1",
    "name=tensor#6, 1"
  })
  void aRuleMatchesTheLabelOrTheId(String rule, int remaining) throws TraceException {
    assertThat(Traces.check(RACE, rule).findings()).hasSize(remaining);
  }
}
