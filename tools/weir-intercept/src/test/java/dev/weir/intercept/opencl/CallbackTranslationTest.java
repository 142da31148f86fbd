package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.ring.RecordKind;
import org.junit.jupiter.api.Test;

/** What the program learns from a callback, which is ordered before its later calls. */
class CallbackTranslationTest extends TranslationFixture {
  private static final int SUBMITTED = 2;

  @BugAndFix
  void onlyACallbackForCompletionIsAWait(boolean fixed) {
    cl.setCallback("clSetEventCallback", cl.fill(queueA, x), fixed ? COMPLETE : SUBMITTED).run();
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aCallbackCountsOnlyOnceItRuns(boolean fixed) {
    Runnable callback = cl.setCallback("clSetEventCallback", cl.fill(queueA, x), COMPLETE);
    if (fixed) {
      callback.run();
    }
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @Test
  void aCallbackKeepsItsEventAlivePastItsRelease() {
    long filled = cl.fill(queueA, x);
    Runnable callback = cl.setCallback("clSetEventCallback", filled, COMPLETE);
    cl.call("clReleaseEvent", filled);
    callback.run();
    cl.copy(queueB, x, y);

    assertThat(findings()).isEmpty();
  }

  @BugAndFix
  void aDestructorCallbackCoversTheUsesOfItsObjectAndNoLaterCommand(boolean fixed) {
    long brief = cl.buffer(BYTES);
    Runnable destructor = cl.setCallback("clSetMemObjectDestructorCallback", brief);
    cl.fill(queueA, fixed ? x : brief);
    cl.fill(queueA, fixed ? brief : x);
    cl.call("clReleaseMemObject", brief);
    destructor.run();
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void itCoversUsesThroughASubBufferBeforeItWasSet(boolean fixed) {
    long useHostPointer = 1 << 3;
    long wrapper = cl.buffer(BYTES, useHostPointer, HOST);
    long view = cl.subBuffer(wrapper, 0, BYTES);
    cl.fill(queueA, view);
    Runnable destructor = cl.setCallback("clSetMemObjectDestructorCallback", wrapper);
    cl.call("clReleaseMemObject", view);
    cl.call("clReleaseMemObject", wrapper);
    if (fixed) {
      destructor.run();
    }
    cl.enqueue("WriteBuffer", queueB, x, 0, BYTES, HOST, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @Test
  void aCallbackThatTheParentProcessSetIsIgnored() {
    cl.record(RecordKind.CALLBACK, 999, 0);
    cl.record(RecordKind.CALLBACK_END, 999, 0);

    assertThat(findings()).isEmpty();
  }
}
