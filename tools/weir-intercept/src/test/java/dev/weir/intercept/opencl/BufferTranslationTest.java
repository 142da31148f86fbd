package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;
import static dev.weir.intercept.opencl.ScriptedProcess.xyz;

/** Buffers, sub-buffers, rectangles and the host memory of transfers. */
class BufferTranslationTest extends TranslationFixture {
  private static final long HALF = BYTES / 2;
  private static final long USE_HOST_PTR = 1 << 3;
  private static final long COPY_HOST_PTR = 1 << 5;

  @BugAndFix
  void copiesRaceOnlyWhereTheirRangesOverlap(boolean fixed) {
    cl.enqueue("CopyBuffer", queueA, y, x, 8, 100, 100, NO_WAITS);
    cl.enqueue("CopyBuffer", queueB, x, z, fixed ? 200 : 199, 8, 100, NO_WAITS);

    assertBugOnly(fixed, "error race: `clEnqueueCopyBuffer` reads buffer1[199, 200)");
  }

  @BugAndFix
  void subBuffersShareTheirParentsBytes(boolean fixed) {
    cl.enqueue("FillBuffer", queueA, cl.subBuffer(x, 0, HALF), 0, HALF, NO_WAITS);
    cl.enqueue(
        "FillBuffer", queueB, cl.subBuffer(x, fixed ? HALF : HALF - 4, HALF), 0, HALF, NO_WAITS);

    assertBugOnly(fixed, "error race: `clEnqueueFillBuffer` writes buffer1[2044, 2048)");
  }

  @BugAndFix
  void aSubBufferRacesWithItsParent(boolean fixed) {
    cl.enqueue("FillBuffer", queueA, cl.subBuffer(x, HALF, HALF), 0, HALF, NO_WAITS);
    cl.enqueue("FillBuffer", queueB, x, 0, fixed ? HALF : HALF + 4, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aNonBlockingReadStillWritesTheHostsMemory(boolean fixed) {
    cl.transfer("ReadBuffer", fixed, queueA, x, 0, BYTES, HOST, NO_WAITS);
    cl.enqueue("WriteBuffer", queueB, y, 0, 4, HOST + BYTES - 4, NO_WAITS);

    assertBugOnly(fixed, "error race: `clEnqueueWriteBuffer` reads host memory");
  }

  @BugAndFix
  void aBlockingReadWaitsForEarlierCommandsOnlyInOrder(boolean fixed) {
    long queue = fixed ? queueA : outOfOrder;
    cl.fill(queue, x);
    cl.transfer("ReadBuffer", true, queue, z, 0, BYTES, HOST, NO_WAITS);
    cl.copy(queueB, x, y);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void creatingABufferFromACopyReadsTheHostsMemory(boolean fixed) {
    cl.transfer("ReadBuffer", fixed, queueA, x, 0, BYTES, HOST, NO_WAITS);
    cl.buffer(BYTES, COPY_HOST_PTR, HOST);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void twoBuffersOverOneHostPointerShareItsBytes(boolean fixed) {
    cl.fill(queueA, cl.buffer(BYTES, USE_HOST_PTR, HOST));
    cl.fill(queueB, cl.buffer(BYTES, USE_HOST_PTR, fixed ? HOST + BYTES : HOST + HALF));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aMigrationReadsUnlessItDiscardsTheContents(boolean fixed) {
    long contentUndefined = 1 << 1;
    cl.copy(queueA, x, y);
    cl.enqueue("MigrateMemObjects", queueB, list(x), fixed ? 0 : contentUndefined, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void theLeftAndRightHalvesOfTheSameRowsShareNoByte(boolean fixed) {
    Object[] zero = xyz(0, 0, 0);
    Object[] region = xyz(32, 4, 2);
    Object[] right = xyz(fixed ? 32 : 31, 0, 0);
    cl.enqueue("WriteBufferRect", queueA, x, zero, zero, region, 64, 512, 0, 0, HOST, NO_WAITS);
    cl.enqueue("CopyBufferRect", queueB, x, y, right, zero, region, 64, 512, 0, 0, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aRectangleHasItsOwnPitchesOnTheHost(boolean fixed) {
    Object[] zero = xyz(0, 0, 0);
    Object[] region = xyz(32, 4, 1);
    Object[] lastRow = xyz(fixed ? 32 : 0, 3, 0);
    cl.enqueue("ReadBufferRect", queueA, x, zero, zero, region, 0, 0, 64, 0, HOST, NO_WAITS);
    cl.enqueue("ReadBufferRect", queueB, y, zero, lastRow, region, 0, 0, 64, 0, HOST, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }
}
