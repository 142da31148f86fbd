package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;

import dev.weir.intercept.ring.RecordKind;

/** Shared virtual memory. */
class SvmTranslationTest extends TranslationFixture {
  private static final long FINE_GRAINED = 1 << 10;
  private static final long MAP_WRITE = 2;
  private static final long HALF = BYTES / 2;

  @BugAndFix
  void addressesAreResolvedToRangesOfAnAllocation(boolean fixed) {
    long svm = cl.svm(0);
    fill(queueA, svm, HALF);
    cl.enqueue("SVMMemcpy", queueB, svm + HALF - (fixed ? 0 : 4), HOST, 8, NO_WAITS);

    assertBugOnly(fixed, "error race: `clEnqueueSVMMemcpy` writes svm1[2044, 2048)");
  }

  @BugAndFix
  void aMappingForbidsOnlyItsOwnRegion(boolean fixed) {
    long svm = cl.svm(0);
    cl.transfer("SVMMap", true, queueA, MAP_WRITE, svm + HALF, HALF, NO_WAITS);
    fill(queueA, svm, fixed ? HALF : BYTES);
    cl.enqueue("SVMUnmap", queueA, svm + HALF, NO_WAITS);
    fill(queueA, svm, BYTES);

    assertBugOnly(fixed, "error mapped-access");
  }

  @BugAndFix
  void fineGrainedMemoryMayBeUsedWhileItIsMapped(boolean fixed) {
    long svm = cl.svm(fixed ? FINE_GRAINED : 0);
    cl.transfer("SVMMap", true, queueA, MAP_WRITE, svm, BYTES, NO_WAITS);
    fill(queueA, svm, BYTES);

    assertBugOnly(fixed, "error mapped-access");
  }

  @BugAndFix
  void aFreeDoesNotWait(boolean fixed) {
    long svm = cl.svm(0);
    fill(queueA, svm, BYTES);
    cl.finish(fixed ? queueA : queueB);
    cl.call("clSVMFree", svm);

    assertBugOnly(fixed, "error early-free");
  }

  @BugAndFix
  void anEnqueuedFreeIsInItsQueuesOrder(boolean fixed) {
    long svm = cl.svm(0);
    fill(queueA, svm, BYTES);
    cl.enqueue("SVMFree", fixed ? queueA : queueB, list(svm), 0, NO_WAITS);

    assertBugOnly(fixed, "error early-free");
  }

  @BugAndFix
  void outOfOrderItNeedsAWaitList(boolean fixed) {
    long svm = cl.svm(0);
    long filled = fill(outOfOrder, svm, BYTES);
    cl.enqueue("SVMFree", outOfOrder, list(svm), 0, waitIf(fixed, filled));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aCallbackThatFreesHappensAfterItsCommand(boolean fixed) {
    long svm = cl.svm(0);
    long callback = 1;
    fill(queueA, svm, BYTES);
    long free = cl.enqueue("SVMFree", fixed ? queueA : queueB, list(svm), callback, NO_WAITS);
    cl.record(RecordKind.CALLBACK, free, 0);
    cl.call("clSVMFree", svm);

    assertBugOnly(fixed, "error early-free");
  }

  @BugAndFix
  void aFreedAddressIsRecognizedUntilItIsAllocatedAgain(boolean fixed) {
    long svm = cl.svm(0);
    cl.call("clSVMFree", svm);
    if (fixed) {
      cl.call("clSVMAlloc", 0, BYTES, svm);
    }
    fill(queueA, svm, BYTES);

    assertBugOnly(fixed, "error use-after-free");
  }

  private long fill(long queue, long address, long bytes) {
    return cl.enqueue("SVMMemFill", queue, address, bytes, NO_WAITS);
  }
}
