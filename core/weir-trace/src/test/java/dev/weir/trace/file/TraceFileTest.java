package dev.weir.trace.file;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.TraceEvent;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TraceFileTest {
  private static final String EXIT = "{\"op\":\"exit\"}\n";

  @Test
  void everyTypeOfEventReadsBackAsItWasWritten() throws IOException {
    assertThat(Samples.readAll(stream(Samples.write(Samples.EVENTS)))).isEqualTo(Samples.EVENTS);
    assertThat(Samples.EVENTS.stream().map(Object::getClass).distinct())
        .hasSize(
            TraceEvent.class.getPermittedSubclasses().length
                - 3
                + RankEvent.class.getPermittedSubclasses().length
                + TraceEvent.Sync.class.getPermittedSubclasses().length
                + TraceEvent.Measurement.class.getPermittedSubclasses().length);
  }

  @Test
  void gzipInSeveralMembersReadsThoughItArrivesAByteAtATime() throws IOException {
    var members =
        new SequenceInputStream(
            stream(gzip(Samples.write(Samples.EVENTS))), stream(gzip(EXIT.getBytes(UTF_8))));
    var trickle =
        new FilterInputStream(members) {
          @Override
          public int read(byte[] into, int offset, int length) throws IOException {
            return super.read(into, offset, Math.min(1, length));
          }
        };

    assertThat(Samples.readAll(trickle))
        .hasSize(Samples.EVENTS.size() + 1)
        .startsWith(Samples.EVENTS.toArray(TraceEvent[]::new));
  }

  @Test
  void moreDistinctIdsThanTheReaderRemembersStayDistinct() throws IOException {
    List<TraceEvent> events =
        IntStream.range(0, 30_000)
            .<TraceEvent>mapToObj(
                i -> new TraceEvent.EventSync("x".repeat(i % 40) + i % 9_000, Origin.NONE))
            .toList();

    assertThat(Samples.readAll(stream(Samples.write(events)))).isEqualTo(events);
  }

  @Test
  void aByteOrderMarkCrlfBlankLinesKeyOrderAndUnknownFieldsAreAcceptedAndLinesStillCount()
      throws IOException {
    String text =
        """
        \uFEFF{"stream":7,"op":"stream_sync"}\r
        \r
         \t
        { "op" : "stream_sync", "stream": "7", "extra": {"a": [1e999, null]}, "kind": 3, "site": null }
        {"op":"stream_sync","stream":18446744073709551615}""";
    var reader = new TraceReader(stream(text), "t.jsonl");
    var lines = new ArrayList<String>();
    for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
      lines.add(reader.line() + ":" + ((TraceEvent.StreamSync) event).stream());
    }

    assertThat(lines).containsExactly("1:7", "4:7", "5:18446744073709551615");
    assertThat(reader.isTruncated()).isFalse();
  }

  @Test
  void aFileCutAtAnyByteGivesItsWholeLinesAndSaysWhetherOneWasCut() throws IOException {
    byte[] whole = Samples.write(Samples.EVENTS);
    int lines = 0;
    for (int length = 1; length < whole.length; length++) {
      lines += whole[length] == '\n' ? 1 : 0;
      boolean cut = whole[length] != '\n' && whole[length - 1] != '\n';
      var reader = new TraceReader(stream(Arrays.copyOf(whole, length)), "t.jsonl");

      assertThat(Samples.readAll(reader))
          .as("%s bytes", length)
          .isEqualTo(Samples.EVENTS.subList(0, lines));
      assertThat(reader.isTruncated()).as("%s bytes", length).isEqualTo(cut);
      assertThat(reader.line()).isEqualTo(lines + (cut ? 1 : 0));
    }
  }

  @Test
  void cutGzipAndATailOfZerosAreTruncationToo() throws IOException {
    byte[] packed = gzip(Samples.write(Samples.EVENTS));
    for (byte[] bytes :
        List.of(
            Arrays.copyOf(packed, packed.length - 100),
            Arrays.copyOf(packed, packed.length - 2),
            (EXIT + "\0\0\0").getBytes(UTF_8))) {
      var reader = new TraceReader(stream(bytes), "t.jsonl");

      assertThat(Samples.readAll(reader)).isNotEmpty();
      assertThat(reader.isTruncated()).isTrue();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
      {"op":"lunch"}                                         | field `op` has the unknown value "lunch"
      {"stream":1}                                           | field `op` is missing
      {"op":"launch"}                                        | field `stream` is missing
      {"op":"launch","stream":1,"stream":2}                  | field `stream` is given twice
      {"op":"launch","stream":1.5}                           | field `stream` must be a string or an integer from 0 to 2^64-1, but is 1.5
      {"op":"launch","stream":18446744073709551616}          | but is 18446744073709551616
      {"op":"launch","stream":1,"reads":{"buffer":1}}        | field `reads` must be a list, but is an object
      {"op":"launch","stream":1,"reads":["x"]}               | field `reads` must be a list of objects
      {"op":"launch","stream":1,"waits":[null]}              | field `waits` must be a string or an integer from 0 to 2^64-1, but is null
      {"op":"host_access","writes":[{"buffer":1,"bytes":-1}]}| in `writes`[0], field `bytes` must be an integer from 0 to 2^63-1, but is -1
      {"op":"alloc","buffer":1,"bytes":"8"}                  | field `bytes` must be an integer from 0 to 2^63-1, but is "8"
      {"op":"alloc","buffer":1,"bytes":9223372036854775808}  | but is 9223372036854775808
      {"op":"alloc","buffer":1,"bytes":1e999999999}          | field `bytes` must be an integer
      {"op":"alloc","buffer":1,"bytes":1e-999999999}         | field `bytes` must be an integer
      {"op":"alloc","buffer":1,"bytes":2,"address":18446744073709551615} | runs past 2^64
      {"op":"stream_create","stream":1,"kind":"fast"}        | field `kind` must be one of independent, default, blocking, unordered, but is "fast"
      {"op":"free","buffer":1,"deferred":"yes"}              | field `deferred` must be true or false, but is "yes"
      {"op":"exit","time":1,"time":2}                        | field `time` is given twice
      {"op":"group_join","group":0,"rank":2,"members":[0,1]} | `members` must include `rank`, which is 2
      {"op":"group_join","group":0,"rank":1,"members":[1,1]} | `members` must list each rank once
      {"op":"collective_enter","call":1,"group":0,"kind":"barrier"} | kind `barrier` needs a `seq` of at least 1
      {"op":"collective_enter","call":1,"group":0,"kind":"send"} | a send needs its destination in `peer`
      {"op":"stall","threads":[{"waits":["x"]}]}             | in `threads`[0], field `waits` must be an integer
      {"op":"trace","version":2}                             | field `version` is 2
      {"op":"trace","version":1}                             | may only be the first event
      [1]                                                    | must be one JSON object
      {"op":"exit"}{"op":"exit"}                             | there is more after the JSON object
      {"op":"exit",}                                         | not valid JSON at column
      """)
  void aBrokenLineIsNamedWithItsFieldAndValueEvenWhenItIsLast(String line, String cause) {
    for (String ending : List.of("", "\n" + EXIT)) {
      assertRefused(stream(EXIT + line + ending), "t.jsonl: line 2: ", cause);
    }
  }

  @Test
  void aShortLineThatIsNotTheLastIsBroken() {
    assertRefused(stream("{\"op\":\"ex\n" + EXIT), "t.jsonl: line 1: ", "not valid JSON");
  }

  @Test
  void otherEncodingsAreRefusedByName() {
    assertRefused(stream(EXIT.getBytes(UTF_16)), "t.jsonl: line 1: ", "UTF-16");
    assertRefused(
        stream(new byte[] {'{', '"', (byte) 0xE9, '"', ':', '1', '}', '\n'}),
        "t.jsonl: line 1: ",
        "0xE9, is not UTF-8");
  }

  @Test
  void damagedGzipIsRefused() throws IOException {
    byte[] packed = gzip(Samples.write(Samples.EVENTS));
    packed[packed.length - 6]++;
    assertRefused(stream(packed), "t.jsonl: line ", "the gzip data is damaged");
  }

  @Test
  void whatFollowsAWholeGzipMemberIsNeverIgnored() throws IOException {
    byte[] member = gzip(EXIT.getBytes(UTF_8));
    for (int length = 0; length <= member.length; length++) {
      var reader =
          new TraceReader(
              new SequenceInputStream(stream(member), stream(Arrays.copyOf(member, length))),
              "t.jsonl");

      assertThat(Samples.readAll(reader)).isNotEmpty();
      assertThat(reader.isTruncated())
          .as("%s bytes more", length)
          .isEqualTo(length > 0 && length < member.length);
    }
    assertRefused(
        new SequenceInputStream(stream(member), stream(EXIT)), "t.jsonl: line 2: ", "is not gzip");
  }

  @Test
  void aLineAtTheLimitIsReadAndAnEndlessOneIsRefused() throws IOException {
    String head = "{\"op\":\"exit\",\"pad\":\"";
    String line = head + "x".repeat(TraceReader.MAX_LINE_BYTES - head.length() - 2) + "\"}\n";
    assertThat(Samples.readAll(stream(EXIT + line + EXIT))).hasSize(3);

    var endless =
        new InputStream() {
          @Override
          public int read() {
            return ' ';
          }

          @Override
          public int read(byte[] into, int offset, int length) {
            Arrays.fill(into, offset, offset + length, (byte) ' ');
            return length;
          }
        };
    assertRefused(endless, "t.jsonl: line 1: ", "limit of 16 MiB");
  }

  @Test
  void nestingAtTheLimitIsReadAndDeeperIsRefused() throws IOException {
    int inner = TraceReader.MAX_DEPTH - 1;
    assertThat(
            Samples.readAll(
                stream("{\"op\":\"exit\",\"x\":" + "[".repeat(inner) + "]".repeat(inner) + "}")))
        .hasSize(1);
    assertRefused(
        stream("{\"op\":\"exit\",\"site\":" + "[".repeat(1_000_000)),
        "t.jsonl: line 1: ",
        "limit of 256 levels");
  }

  private static void assertRefused(InputStream in, String place, String cause) {
    assertThatThrownBy(() -> Samples.readAll(in))
        .isInstanceOf(TraceException.class)
        .hasMessageStartingWith(place)
        .hasMessageContaining(cause);
  }

  private static InputStream stream(String text) {
    return stream(text.getBytes(UTF_8));
  }

  private static InputStream stream(byte[] bytes) {
    return new ByteArrayInputStream(bytes);
  }

  private static byte[] gzip(byte[] plain) throws IOException {
    var packed = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(packed)) {
      out.write(plain);
    }
    return packed.toByteArray();
  }
}
