package dev.weir.trace.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class FastLineParserTest {
  private static final List<String> FRAGMENTS =
      List.of(
          "",
          " ",
          "\t",
          "\r",
          "\0",
          "\"",
          "\\",
          ",",
          ":",
          "[",
          "]",
          "{",
          "}",
          "[]",
          "{}",
          "0",
          "07",
          "-1",
          "1.0",
          "true",
          "fals",
          "null",
          "9223372036854775807",
          "9999999999999999999",
          "18446744073709551617",
          "\u00e9",
          "\u007f",
          ",\"stream\":5",
          ",\"reads\":[{\"buffer\":1}]",
          ",\"waits\":[1,\"a\"]",
          ",\"site\":[{\"buffer\":1}]",
          ",\"deferredly\":true");

  private final FastLineParser fastParser = new FastLineParser();

  @Test
  void whateverItAcceptsJacksonReadsTheSameWay() throws IOException {
    List<String> lines = new String(Samples.write(Samples.EVENTS), ISO_8859_1).lines().toList();
    var random = new SplittableRandom(20261225);
    int accepted = 0;
    for (int i = 0; i < 100_000; i++) {
      var line = new StringBuilder(lines.get(random.nextInt(lines.size())));
      for (int edits = random.nextInt(3); edits > 0; edits--) {
        int at = random.nextInt(line.length());
        line.replace(at, at + random.nextInt(3), FRAGMENTS.get(random.nextInt(FRAGMENTS.size())));
      }
      byte[] bytes =
          Arrays.copyOf((line + "\n").getBytes(ISO_8859_1), line.length() + 1 + LineBuffer.PADDING);
      var fields = new EventFields();
      String byJackson = outcome(() -> JacksonLineParser.parse(bytes, 0, line.length()));
      if (fastParser.parse(bytes, 0, fields) != FastLineParser.DECLINED) {
        accepted++;
        assertThat(outcome(() -> fields)).as("%s", line).isEqualTo(byJackson);
      }
    }
    assertThat(accepted).isBetween(30_000, 70_000);
  }

  @Test
  void itAcceptsWhatPythonWritesByDefault() {
    String line =
        "{\"op\": \"launch\", \"stream\": 7, \"reads\": [{\"buffer\": \"x\", \"assumed\": true}, {\"buffer\": 2}], \"waits\": []}\r";
    byte[] bytes =
        Arrays.copyOf((line + "\n").getBytes(ISO_8859_1), line.length() + 1 + LineBuffer.PADDING);

    assertThat(fastParser.parse(bytes, 0, new EventFields())).isEqualTo(line.length());
  }

  /** The parser benchmark relies on this to measure Jackson alone. */
  @Test
  void itDeclinesALineThatStartsWithATab() {
    byte[] bytes =
        Arrays.copyOf("\t{\"op\":\"exit\"}\n".getBytes(ISO_8859_1), 2 * LineBuffer.PADDING);

    assertThat(fastParser.parse(bytes, 0, new EventFields())).isEqualTo(FastLineParser.DECLINED);
  }

  private interface Parse {
    EventFields get() throws MalformedLineException;
  }

  private static String outcome(Parse parse) {
    try {
      return EventDecoder.decode(parse.get()).toString();
    } catch (MalformedLineException malformed) {
      return malformed.reason();
    }
  }
}
