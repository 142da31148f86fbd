package dev.weir.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.dump.settings.DumpSettings;
import dev.weir.intercept.HookSet;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.SuppressionSet;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.process.TraceInput;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A Java process's connection, from its sender to the verdict and the stored trace. */
@EnabledOnOs(OS.LINUX)
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LiveTraceCheckTest {
  private static final String START =
      """
      {"op":"trace","version":1,"rank":3}
      {"op":"alloc","buffer":"x","bytes":64}
      """;
  private static final String WRITE =
      """
      {"op":"launch","stream":"%s","name":"%s","writes":[{"buffer":"x"}]}
      """;

  @TempDir Path run;
  private final StringBuilder sent = new StringBuilder();

  @Test
  void aRaceInTheLastLineThatAKilledProcessLeftInItsRingIsFound() throws Exception {
    try (var socket = new TraceSocket(1)) {
      Path rings = TraceInput.ringFolder(socket.path(0));
      String ringsName = rings.toRealPath().toString();
      FutureTask<LiveTraceCheck.ProcessResult> checking;
      try (OutputStream process = connect(socket.path(0))) {
        checking =
            new FutureTask<>(new LiveTraceCheck(socket.accept(0), 1, 0, true, scope())::check);
        Thread.ofPlatform().daemon().start(checking);
        send(process, START);
        // This is more than a ring and a socket hold, so the sender has to wait for the check.
        for (int i = 0; i < 2_000; i++) {
          send(process, WRITE.formatted("a", "k".repeat(1_000) + i));
        }
        send(process, WRITE.formatted("b", "last"));
        assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
            .filteredOn(mapping -> mapping.contains(ringsName))
            .as("the mappings of the ring, one for each side")
            .hasSize(2);
      }
      CheckedTrace trace = checking.get().trace();

      assertThat(trace.verdict().findings())
          .extracting(Finding::kind)
          .containsExactly(FindingKind.RACE);
      assertThat(trace.verdict().complete()).isFalse();
      assertThat(run.resolve("rank3/process-1.jsonl")).hasBinaryContent(bytesOf(sent));
      assertThat(rings).isEmptyDirectory();
    }
  }

  /** A process gets its sender from its environment, which a test cannot set in this one. */
  private static OutputStream connect(Path socket) throws ReflectiveOperationException {
    Method connect =
        Class.forName("dev.weir.trace.process.RingOutput").getDeclaredMethod("connect", Path.class);
    connect.setAccessible(true);
    return (OutputStream) connect.invoke(null, socket);
  }

  private LiveTraceCheck.RunScope scope() throws IOException {
    var hooks = new HookSet(List.of());
    var options =
        new RunOptions(
            SuppressionSet.NONE, null, false, 1 << 30, hooks, DumpSettings.OFF, null, null, null);
    var match = new LiveMatch(SuppressionSet.NONE, true, false, new LiveNotices(_ -> {}));
    return new LiveTraceCheck.RunScope(run, options, hooks.attach(null), match, _ -> null);
  }

  private void send(OutputStream process, String lines) throws IOException {
    process.write(bytesOf(lines));
    sent.append(lines);
  }

  private static byte[] bytesOf(CharSequence text) {
    return text.toString().getBytes(UTF_8);
  }
}
