package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;

import dev.weir.intercept.ring.RecordKind;

/** Queues, wait lists, markers and barriers. */
class QueueTranslationTest extends TranslationFixture {
  @BugAndFix
  void twoQueuesAreOrderedByAWaitList(boolean fixed) {
    long filled = cl.fill(queueA, x);
    cl.copy(queueB, x, y, waitIf(fixed, filled));

    assertBugOnly(
        fixed,
        "error race: `clEnqueueCopyBuffer` reads buffer1[0, 4096) while `clEnqueueFillBuffer`");
  }

  @BugAndFix
  void twoReadsDoNotRace(boolean fixed) {
    cl.copy(queueA, x, y);
    cl.copy(queueB, x, fixed ? z : y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void onlyAnInOrderQueueOrdersItsOwnCommands(boolean fixed) {
    long queue = fixed ? queueA : outOfOrder;
    cl.fill(queue, x);
    cl.copy(queue, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aFinishThatFailsOrdersNothing(boolean fixed) {
    cl.fill(queueA, x);
    cl.returnFrom(cl.enter("clFinish", false, queueA), fixed ? 0 : -5);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aFinishDoesNotCoverWhatAnotherThreadEnqueuesMeanwhile(boolean fixed) {
    cl.fill(queueA, fixed ? x : z);
    long finish = cl.enter("clFinish", false, queueA);
    cl.fill(queueA, fixed ? z : x);
    cl.returnFrom(finish, 0);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void norDoesABlockingRead(boolean fixed) {
    cl.fill(queueA, fixed ? x : z);
    long read = cl.enter("clEnqueueReadBuffer", true, queueA, z, 0, BYTES, HOST, NO_WAITS);
    cl.fill(queueA, fixed ? z : x);
    cl.returnFrom(read, 0);
    cl.record(RecordKind.UNBLOCKED, read, 1);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aCommandThatTheDriverRejectsDoesNothing(boolean fixed) {
    cl.fill(queueA, x);
    long read = cl.enter("clEnqueueReadBuffer", true, queueB, x, 0, BYTES, HOST, NO_WAITS);
    cl.returnFrom(read, fixed ? -30 : 0);
    cl.fill(queueB, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aMarkerIsNoBarrier(boolean fixed) {
    cl.fill(outOfOrder, x);
    cl.enqueue(fixed ? "BarrierWithWaitList" : "MarkerWithWaitList", outOfOrder, NO_WAITS);
    cl.copy(outOfOrder, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aMarkerWithAWaitListCoversOnlyThatList(boolean fixed) {
    cl.fill(outOfOrder, x);
    long unrelated = cl.fill(outOfOrder, z);
    long marker = cl.enqueue("MarkerWithWaitList", outOfOrder, fixed ? NO_WAITS : list(unrelated));
    cl.copy(queueB, x, y, marker);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void soDoesABarrier(boolean fixed) {
    long filled = cl.fill(outOfOrder, x);
    long unrelated = cl.fill(outOfOrder, z);
    cl.enqueue("BarrierWithWaitList", outOfOrder, list(fixed ? filled : unrelated));
    cl.copy(outOfOrder, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void theMarkerAndTheBarrierOfVersionOneOrderToo(boolean fixed) {
    cl.fill(queueA, x);
    cl.enqueue("WaitForEvents", outOfOrder, list(cl.enqueue("Marker", queueA)));
    cl.copy(outOfOrder, x, y);
    cl.enqueue(fixed ? "Barrier" : "Marker", outOfOrder);
    cl.copy(outOfOrder, y, z);

    assertBugOnly(fixed, "error race: `clEnqueueCopyBuffer` reads buffer2");
  }

  @BugAndFix
  void acquiringGlObjectsWaitsOnlyForItsList(boolean fixed) {
    long filled = cl.fill(outOfOrder, x);
    cl.copy(queueB, x, y, cl.enqueue("AcquireGLObjects", outOfOrder, waitIf(fixed, filled)));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void changingAQueuesOrderIsNotModelled(boolean fixed) {
    long profiling = 2;
    cl.call("clSetCommandQueueProperty", queueA, fixed ? profiling : 1);

    assertBugOnly(fixed, "warning not-modelled: clSetCommandQueueProperty");
  }
}
