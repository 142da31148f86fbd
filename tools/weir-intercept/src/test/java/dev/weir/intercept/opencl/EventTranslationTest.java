package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;

/** Waits, polls and user events. */
class EventTranslationTest extends TranslationFixture {
  @BugAndFix
  void aWaitCoversOnlyItsEvents(boolean fixed) {
    long earlier = cl.fill(queueA, z);
    long filled = cl.fill(queueA, x);
    cl.returnFrom(cl.enter("clWaitForEvents", false, list(fixed ? filled : earlier)), 0);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aWaitCountsIfSomeEventFailedButNotIfItWasRejected(boolean fixed) {
    int someEventFailed = -14;
    int invalidContext = -34;
    long wait = cl.enter("clWaitForEvents", false, list(cl.fill(queueA, x)));
    cl.returnFrom(wait, fixed ? someEventFailed : invalidContext);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aPollThatShowsCompletionIsAWait(boolean fixed) {
    long earlier = cl.fill(queueA, z);
    long filled = cl.fill(queueA, x);
    cl.call("clGetEventInfo", fixed ? filled : earlier);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aUserEventPassesOnWhatTheHostHasWaitedFor(boolean fixed) {
    long go = cl.userEvent();
    cl.copy(queueB, x, y, go);
    cl.fill(queueA, x);
    cl.finish(fixed ? queueA : outOfOrder);
    cl.setUserEvent(go, COMPLETE);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aUserEventHoldsBackTheRestOfAnInOrderQueue(boolean fixed) {
    long go = cl.userEvent();
    cl.fill(fixed ? queueB : outOfOrder, z, go);
    cl.copy(queueB, x, y);
    cl.fill(queueA, x);
    cl.finish(queueA);
    cl.setUserEvent(go, COMPLETE);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aDeferredMarkerCoversNoLaterCommand(boolean fixed) {
    long go = cl.userEvent();
    cl.fill(outOfOrder, fixed ? x : z, go);
    long marker = cl.enqueue("MarkerWithWaitList", outOfOrder, NO_WAITS);
    cl.fill(outOfOrder, fixed ? z : x);
    cl.copy(queueB, x, y, marker);
    cl.setUserEvent(go, COMPLETE);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aDeferredCommandDoesNotWaitForALaterBarrier(boolean fixed) {
    long go = cl.userEvent();
    long filled = cl.fill(queueA, x);
    cl.enqueue("BarrierWithWaitList", outOfOrder, waitIf(fixed, filled));
    cl.copy(outOfOrder, x, y, go);
    cl.enqueue("BarrierWithWaitList", outOfOrder, list(filled));
    cl.setUserEvent(go, COMPLETE);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aFinishCoversCommandsThatAnotherThreadReleasesMeanwhile(boolean fixed) {
    long go = cl.userEvent();
    cl.fill(queueA, x, go);
    long finish = cl.enter("clFinish", false, fixed ? queueA : outOfOrder);
    cl.setUserEvent(go, COMPLETE);
    cl.returnFrom(finish, 0);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aCommandThatWaitsForAFailedEventNeverRuns(boolean fixed) {
    long go = cl.userEvent();
    cl.fill(queueA, x);
    cl.copy(outOfOrder, x, y, cl.fill(queueB, z, go));
    cl.setUserEvent(go, fixed ? -1 : COMPLETE);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aUserEventThatIsNeverSetLeavesCommandsUnchecked(boolean fixed) {
    long go = cl.userEvent();
    cl.fill(queueA, x, go);
    cl.fill(queueA, y);
    if (fixed) {
      cl.setUserEvent(go, COMPLETE);
    }

    assertBugOnly(
        fixed,
        "warning not-modelled: `clEnqueueFillBuffer` waits for a user event that is never set, so it does not run and is not checked; nor are 1 more");
  }

  @BugAndFix
  void anEventOfTheGraphicsApiNeedsNoSetting(boolean fixed) {
    long event = cl.newHandle();
    cl.call(fixed ? "clCreateEventFromGLsyncKHR" : "clCreateUserEvent", event);
    cl.fill(queueA, x, event);

    assertBugOnly(fixed, "warning not-modelled");
  }
}
