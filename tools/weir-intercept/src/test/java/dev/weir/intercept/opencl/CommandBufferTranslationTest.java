package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** {@code cl_khr_command_buffer}. */
class CommandBufferTranslationTest extends TranslationFixture {
  private static final long FILLED = 1;

  @BugAndFix
  void recordedCommandsWaitForTheListOfTheirEnqueue(boolean fixed) {
    long commands = create(queueB);
    recordCopy(commands, x, y);
    long done = replay(commands, waitIf(fixed, cl.fill(queueA, x)));
    cl.copy(queueA, y, z, done);

    assertBugOnly(fixed, "error race: `clCommandCopyBufferKHR` reads buffer1");
  }

  @BugAndFix
  void theEventOfAnEnqueueCoversEveryRecordedCommand(boolean fixed) {
    long commands = create(outOfOrder);
    recordFill(commands, x);
    recordFill(commands, z);
    cl.copy(queueA, x, y, waitIf(fixed, replay(commands)));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void outOfOrderTheyAreOrderedBySyncPoints(boolean fixed) {
    long commands = create(outOfOrder);
    recordFill(commands, x);
    recordCopy(commands, x, y, waitIf(fixed, FILLED));
    replay(commands);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void orByABarrier(boolean fixed) {
    long commands = create(outOfOrder);
    recordFill(commands, x);
    if (fixed) {
      cl.call("clCommandBarrierWithWaitListKHR", commands, 0, NO_WAITS, list());
    }
    recordCopy(commands, x, y);
    replay(commands);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void anEnqueueMayNameOtherQueues(boolean fixed) {
    long commands = create(queueA);
    recordFill(commands, x);
    replay(commands);
    cl.enqueue("CommandBufferKHR", list(fixed ? queueA : queueB), commands, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @Test
  void aRecordedCommandKeepsItsBufferAlive() {
    long commands = create(queueA);
    recordFill(commands, x);
    cl.call("clReleaseMemObject", x);
    replay(commands);

    assertThat(findings()).isEmpty();
  }

  @Test
  void afterAnUnknownUpdateItsAccessesAreGuesses() {
    long commands = create(queueB);
    recordFill(commands, x);
    cl.call("", "clUpdateMutableCommandsKHR");
    cl.fill(queueA, x);
    replay(commands);

    assertThat(findings())
        .map(finding -> finding.split(":", -1)[0])
        .containsExactlyInAnyOrder("warning not-modelled", "warning race");
  }

  private long create(long queue) {
    long commands = cl.newHandle();
    cl.call("clCreateCommandBufferKHR", list(queue), commands);
    return commands;
  }

  /** Its sync point is {@link #FILLED}. */
  private void recordFill(long commands, long buffer) {
    cl.call("clCommandFillBufferKHR", commands, 0, buffer, 0, BYTES, NO_WAITS, list(FILLED));
  }

  private void recordCopy(long commands, long from, long to, long... syncPoints) {
    cl.call("clCommandCopyBufferKHR", commands, 0, from, to, 0, 0, BYTES, syncPoints, list());
  }

  private long replay(long commands, long... waits) {
    return cl.enqueue("CommandBufferKHR", list(), commands, waits);
  }
}
