package dev.weir.trace.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Strided accesses in a file, and as listeners see them. */
class StridedFormatTest {
  @Test
  void anAccessIsWrittenWholeWithItsSpan() throws IOException {
    TraceEvent event = read("'offset':16,'run':8,'counts':[1000000,3],'strides':[4096,64]");

    assertThat(new String(Samples.write(List.of(event)), UTF_8).replace('"', '\''))
        .contains(
            "[{'buffer':'x','offset':16,'bytes':4095996040,'run':8,'counts':[1000000,3],'strides':[4096,64]},{'buffer':'y'}]");
  }

  @Test
  void aListenerThatKnowsOnlyRangesSeesEachRun() throws IOException {
    assertThat(read("'offset':1,'bytes':112,'run':2,'counts':[2,2],'strides':[100,10]").writes())
        .containsExactly(
            Access.of("x", 1, 2),
            Access.of("x", 11, 2),
            Access.of("x", 101, 2),
            Access.of("x", 111, 2),
            Access.of("y"));
  }

  @Test
  void tooManyRunsAreAnAssumedSpanUnlessTheyAreReadCompactly() throws IOException {
    List<Access> writes = read("'run':1,'counts':[65537],'strides':[2]").writes();

    assertThat(writes).containsExactly(new Access("x", 0, 131_073, true), Access.of("y"));
    assertThat(AccessList.compact(writes).getFirst())
        .isEqualTo(new StridedAccess("x", 0, 1, List.of(65_537L), List.of(2L), false));
    assertThat(read("'run':1,'counts':[65536],'strides':[2]").writes().size()).isEqualTo(65_537);
  }

  @Test
  void anAccessWithNoRunIsAnEmptyRange() throws IOException {
    assertThat(read("'offset':4,'run':8,'counts':[3,0],'strides':[64,16]").writes())
        .containsExactly(Access.of("x", 4, 0), Access.of("y"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          'counts':[2],'strides':[8]                           | field `run` is missing
          'run':4,'counts':[2]                                 | has 1 `counts` and 0 `strides`
          'run':4,'counts':[2],'strides':[-8]                  | field `strides` must be an integer from 0
          'run':4,'counts':2,'strides':[8]                     | field `counts` must be a list
          'run':4,'counts':[2],'strides':[8],'bytes':8         | span 12 bytes
          'run':4,'counts':[4294967297],'strides':[4294967296] | ends beyond byte 2^63-1
          """)
  void aBadShapeIsRefusedWithItsPlace(String fields, String cause) {
    assertThatThrownBy(() -> read(fields))
        .isInstanceOf(TraceException.class)
        .hasMessageContainingAll("t.jsonl", "`writes`[0]", cause);
  }

  @Test
  void dimensionsAreLimited() {
    List<Long> ones = Collections.nCopies(65, 1L);

    assertThatThrownBy(() -> new StridedAccess("x", 0, 1, ones, ones, false))
        .hasMessageContaining("past the limit of 64");
  }

  private static TraceEvent.Launch read(String fields) throws IOException {
    String line =
        "{'op':'launch','stream':'s','writes':[{'buffer':'x'," + fields + "},{'buffer':'y'}]}\n";
    var bytes = new ByteArrayInputStream(line.replace('\'', '"').getBytes(UTF_8));
    return (TraceEvent.Launch) new TraceReader(bytes, "t.jsonl").next();
  }
}
