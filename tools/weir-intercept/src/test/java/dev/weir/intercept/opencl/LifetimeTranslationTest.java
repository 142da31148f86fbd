package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.ring.ExitState;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Retains, releases and the end of the process. */
class LifetimeTranslationTest extends TranslationFixture {
  @BugAndFix
  void aBufferThatIsRetainedOnceMoreThanReleasedLeaks(boolean fixed) {
    cl.call("clRetainMemObject", x);
    if (fixed) {
      cl.call("clReleaseMemObject", x);
    }
    releaseFixture();

    assertThat(findings(ExitState.EXITED))
        .hasSize(fixed ? 0 : 1)
        .allMatch(finding -> finding.startsWith("warning leak") && finding.contains("buffer1"));
  }

  @BugAndFix
  void aLeakedEventDoesNotMakeItsQueueALeak(boolean fixed) {
    long filled = cl.fill(queueA, x);
    if (fixed) {
      cl.call("clReleaseEvent", filled);
    }
    releaseFixture();

    assertThat(findings(ExitState.EXITED))
        .hasSize(fixed ? 0 : 1)
        .allMatch(finding -> finding.startsWith("warning leak") && finding.contains("event1"));
  }

  @ParameterizedTest
  @CsvSource({
    "EXITED, true, true",
    "EXITED_WITHOUT_CLEANUP, true, false",
    "NOT_EXITED, false, false"
  })
  void onlyAnOrdinaryExitHasLeaksAndOnlyAKillIsIncomplete(
      ExitState exit, boolean complete, boolean leaks) {
    cl.svm(0);
    var verdict = cl.end(exit);

    assertThat(verdict.complete()).isEqualTo(complete);
    assertThat(!verdict.findings().isEmpty()).isEqualTo(leaks);
  }

  @BugAndFix
  void aSecondReleaseNeedsARetain(boolean fixed) {
    cl.call("clRetainMemObject", fixed ? x : y);
    cl.call("clReleaseMemObject", x);
    cl.call("clReleaseMemObject", x);

    assertBugOnly(fixed, "error double-free");
  }

  @BugAndFix
  void aBufferMayBeReleasedAfterItsLastEnqueueButNotBefore(boolean fixed) {
    long go = cl.userEvent();
    cl.call("clReleaseMemObject", fixed ? y : x);
    cl.fill(queueA, x, go);
    if (fixed) {
      cl.call("clReleaseMemObject", x);
    }
    cl.setUserEvent(go, COMPLETE);

    assertBugOnly(fixed, "error use-after-free");
  }

  @BugAndFix
  void aSubBufferKeepsItsParentAlive(boolean fixed) {
    cl.subBuffer(fixed ? x : y, 0, 8);
    cl.call("clReleaseMemObject", x);
    cl.fill(queueA, x);

    assertBugOnly(fixed, "error use-after-free");
  }

  @Test
  void aHandleThatIsReusedNamesANewObject() {
    long buffer = 0x10F0;
    cl.fill(queueA, x);
    cl.call("clReleaseMemObject", x);
    cl.call("clCreateBuffer", 0, x, buffer, 0, BYTES, 0, 0);
    cl.fill(queueB, x);

    assertThat(findings()).isEmpty();
  }

  @Test
  void aCommandIsCheckedEvenIfTheProcessDiesInsideItsCall() {
    cl.fill(queueA, x);
    cl.enter("clEnqueueReadBuffer", true, queueB, x, 0, BYTES, HOST, NO_WAITS);

    assertThat(findings(ExitState.NOT_EXITED)).singleElement().asString().startsWith("error race");
  }

  private void releaseFixture() {
    LongStream.of(x, y, z).forEach(buffer -> cl.call("clReleaseMemObject", buffer));
    LongStream.of(queueA, queueB, outOfOrder)
        .forEach(queue -> cl.call("clReleaseCommandQueue", queue));
  }
}
