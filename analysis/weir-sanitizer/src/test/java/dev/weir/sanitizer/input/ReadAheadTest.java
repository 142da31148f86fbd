package dev.weir.sanitizer.input;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@SuppressWarnings("InputStreamSlowMultibyteRead") // Its streams give only a little.
class ReadAheadTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "\n\n", "{\"op\":\"ex", "{\"op\":\"unknown\"}\n{\"op\":\"exit\"}\n"})
  void givesTheEventsLinesAndEndingOfAPlainRead(String ending) {
    // No batch, exactly one, and more than the ring holds.
    for (int events : List.of(0, 2048, 9000)) {
      var text = new StringBuilder();
      for (int i = 0; i < events; i++) {
        text.append("{\"op\":\"stream_sync\",\"stream\":" + i + (i % 7 == 0 ? "}\n\n" : "}\n"));
      }
      text.append(ending);

      try (var ahead = ReadAhead.start(stream(text), "t")) {
        assertThat(drain(ahead))
            .isEqualTo(drain(new EventSource.Direct(new TraceReader(stream(text), "t"))));
      }
    }
  }

  @Test
  void anErrorOfTheParserComesAfterTheEventsBeforeIt() throws TraceException {
    var error = new OutOfMemoryError();
    var failing =
        new InputStream() {
          @Override
          public int read() {
            throw error;
          }
        };

    try (var ahead =
        ReadAhead.start(new SequenceInputStream(stream("{\"op\":\"exit\"}\n"), failing), "t")) {
      assertThat(ahead.next()).isInstanceOf(TraceEvent.Exit.class);
      assertThatThrownBy(ahead::next).isSameAs(error);
    }
  }

  @Test
  void readsOnlyALittleOfAnEndlessTraceOfLongLinesAndEndsWhenClosed() throws Exception {
    byte[] line = ("{\"op\":\"test\",\"name\":\"" + "x".repeat(10_000) + "\"}\n").getBytes(UTF_8);
    var bytesRead = new AtomicLong();
    var parser = new AtomicReference<Thread>();
    var endless =
        new InputStream() {
          @Override
          public int read() {
            parser.set(Thread.currentThread());
            return line[(int) (bytesRead.getAndIncrement() % line.length)];
          }
        };

    try (var ahead = ReadAhead.start(endless, "t")) {
      assertThat(ahead.next()).isInstanceOf(TraceEvent.CurrentTest.class);
    }

    assertThat(parser.get().join(Duration.ofSeconds(30))).isTrue();
    assertThat(bytesRead.get()).isLessThan(2 << 20);
  }

  @Test
  void anInterruptLosesNoEventAndIsKept() {
    Thread.currentThread().interrupt();
    try (var ahead = ReadAhead.start(stream("{\"op\":\"exit\"}\n"), "t")) {
      assertThat(drain(ahead)).hasSize(4);
    }

    assertThat(Thread.interrupted()).isTrue();
  }

  private static InputStream stream(CharSequence text) {
    return new ByteArrayInputStream(text.toString().getBytes(UTF_8));
  }

  private static List<Object> drain(EventSource source) {
    var seen = new ArrayList<>();
    try {
      for (TraceEvent event = source.next(); event != null; event = source.next()) {
        seen.addAll(List.of(event, source.line()));
      }
      seen.addAll(List.of(source.isTruncated(), source.line()));
    } catch (TraceException malformed) {
      seen.add(malformed.getMessage());
    }
    return seen;
  }
}
