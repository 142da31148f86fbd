package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ArgumentOverrides;
import dev.weir.intercept.ring.ExitState;
import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A scripted process with three queues and three buffers, for tests of the translator. */
abstract class TranslationFixture {
  /** An address in host memory. */
  static final long HOST = 1L << 32;

  static final int COMPLETE = 0;

  @TempDir Path folder;

  ScriptedProcess cl;
  long queueA;
  long queueB;
  long outOfOrder;
  long x;
  long y;
  long z;

  @BeforeEach
  void start() throws IOException {
    start(BlockingWrites.AUTO, "", false, null);
  }

  /** Replaces the process. {@code kernelArgs} is the text of a {@code --kernel-args} file. */
  void start(BlockingWrites rule, String kernelArgs, boolean gated, SchedulePlan plan)
      throws IOException {
    Path file = Files.writeString(folder.resolve("kernel-args"), kernelArgs);
    var analysis = new ArgumentAccessAnalysis(ArgumentOverrides.read(List.of(file)), folder);
    cl = new ScriptedProcess(new TranslationContext(analysis, rule), gated, plan);
    queueA = cl.queue();
    queueB = cl.queue();
    outOfOrder = cl.queue("OpenCL 3.0", false);
    x = cl.buffer(BYTES);
    y = cl.buffer(BYTES);
    z = cl.buffer(BYTES);
  }

  /** A wait list that has the event only in the fixed calls. */
  static long[] waitIf(boolean fixed, long event) {
    return fixed ? list(event) : NO_WAITS;
  }

  /** The fixed calls have no finding, and the buggy ones exactly one, which starts like this. */
  void assertBugOnly(boolean fixed, String finding) {
    if (fixed) {
      assertThat(findings()).isEmpty();
    } else {
      assertThat(findings()).singleElement().asString().startsWith(finding);
    }
  }

  /** Ends the process by {@code _exit}, so that nothing needs releasing. */
  List<String> findings() {
    return findings(ExitState.EXITED_WITHOUT_CLEANUP);
  }

  /** Each as {@code error race: ...}. */
  List<String> findings(ExitState exit) {
    return cl.end(exit).findings().stream()
        .map(each -> each.severity() + " " + each.kind() + ": " + each.message())
        .toList();
  }
}
