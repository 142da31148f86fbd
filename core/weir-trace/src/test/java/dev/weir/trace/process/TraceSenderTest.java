package dev.weir.trace.process;

import static dev.weir.trace.Origin.NONE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.producer.TraceProducer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceSenderTest {
  @Test
  void aProcessThatCannotConnectLeavesAWarningInTheRun(@TempDir Path run) throws IOException {
    var header =
        new TraceEvent.Header(TraceEvent.VERSION, TraceProducer.JAVA.source(), 3, 77L, NONE);

    assertThat(TraceSender.connect(run.resolve("gone").toString(), run.toString(), header))
        .isEmpty();
    assertThat(Files.readString(run.resolve("rank3/unreachable-77.jsonl")))
        .contains("not-modelled", "process 77 could not reach `weir run`");
  }

  @Test
  void aTraceThatLostAnEventHasNoExit() {
    var sent =
        new ByteArrayOutputStream() {
          private int writes;

          @Override
          public synchronized void write(byte[] bytes, int offset, int length) {
            if (++writes == 2) {
              throw new OutOfMemoryError("planted");
            }
            super.write(bytes, offset, length);
          }
        };
    var tracer = new Tracer();
    try (var _ = tracer.subscribe("weir run", TraceEvent.class, new TraceSender(sent))) {
      tracer.emit(new TraceEvent.StreamSync("kept", NONE));
      tracer.emit(new TraceEvent.StreamSync("lost", NONE));
      tracer.emit(new TraceEvent.Exit(NONE));
    }

    assertThat(sent.toString(UTF_8)).contains("kept").doesNotContain("exit");
  }
}
