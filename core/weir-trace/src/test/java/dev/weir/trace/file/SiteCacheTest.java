package dev.weir.trace.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class SiteCacheTest {
  @Test
  void eventsWithOneCallStackShareIt() throws TraceException {
    TraceReader reader =
        reader(line(List.of("a:1", "b:2")) + line(List.of("c:3")) + line(List.of("a:1", "b:2")));

    List<String> first = reader.next().origin().site();
    assertThat(reader.next().origin().site()).containsExactly("c:3");
    assertThat(reader.next().origin().site()).isSameAs(first).containsExactly("a:1", "b:2");
  }

  /** Stacks that agree up to a bracket have one hash, and there are more than the cache holds. */
  @Test
  void similarCallStacksStayApart() throws TraceException {
    var random = new SplittableRandom(20261231);
    var sites = new ArrayList<List<String>>();
    var text = new StringBuilder();
    for (int i = 0; i < 12_000; i++) {
      String inner = random.nextInt(4) == 0 ? "In[1]:" + random.nextInt(20) : "a.py:" + i / 2;
      sites.add(random.nextBoolean() ? List.of(inner) : List.of(inner, "main.py:1"));
      text.append(line(sites.getLast()));
    }

    TraceReader reader = reader(text.toString());
    for (List<String> site : sites) {
      assertThat(reader.next().origin().site()).isEqualTo(site);
    }
  }

  @Test
  void aLineThatIsCutInsideAKnownCallStackIsTruncated() throws TraceException {
    String line = line(List.of("a.py:1", "b.py:2"));
    for (int length = 1; length < line.length() - 1; length++) {
      TraceReader reader = reader(line + line.substring(0, length));

      assertThat(reader.next()).isNotNull();
      assertThat(reader.next()).isNull();
      assertThat(reader.isTruncated()).isTrue();
    }
  }

  @Test
  void aKnownCallStackMayNotBeGivenTwice() throws TraceException {
    TraceReader reader =
        reader(line(List.of("a")) + "{\"op\":\"exit\",\"site\":[\"a\"],\"site\":[\"a\"]}\n");

    assertThat(reader.next()).isNotNull();
    assertThatThrownBy(reader::next).hasMessageContaining("`site` is given twice");
  }

  private static String line(List<String> site) {
    return "{\"op\":\"device_sync\",\"site\":[\"" + String.join("\",\"", site) + "\"]}\n";
  }

  private static TraceReader reader(String text) {
    return new TraceReader(new ByteArrayInputStream(text.getBytes(UTF_8)), "t");
  }
}
