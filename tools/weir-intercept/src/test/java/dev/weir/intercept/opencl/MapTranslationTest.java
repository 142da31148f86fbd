package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.xyz;

/** Maps and unmaps of buffers and images. */
class MapTranslationTest extends TranslationFixture {
  private static final long READ = 1;
  private static final long WRITE = 2;
  private static final long HALF = BYTES / 2;

  @BugAndFix
  void noCommandMayUseAnyPartOfABufferThatIsMappedForWriting(boolean fixed) {
    map(queueA, x, WRITE, 0, 4);
    if (fixed) {
      unmap(queueA, x);
    }
    cl.enqueue("CopyBuffer", queueA, x, y, HALF, 0, 4, NO_WAITS);

    assertBugOnly(
        fixed,
        "error mapped-access: `clEnqueueCopyBuffer` reads buffer1 while it is mapped for writing; OpenCL forbids that even for other bytes");
  }

  @BugAndFix
  void aBufferThatIsMappedForReadingMayBeReadButNotWritten(boolean fixed) {
    map(queueA, x, READ, 0, BYTES);
    cl.copy(queueA, fixed ? x : y, fixed ? y : x);

    assertBugOnly(fixed, "error mapped-access");
  }

  @BugAndFix
  void twoMapsForWritingMustShareNoByte(boolean fixed) {
    map(queueA, x, WRITE, 0, HALF);
    map(queueA, x, WRITE, fixed ? HALF : HALF - 1, 4);

    assertBugOnly(fixed, "error mapped-access: `clEnqueueMapBuffer` writes");
  }

  @BugAndFix
  void aMappedSubBufferForbidsOnlyObjectsThatOverlapIt(boolean fixed) {
    map(queueA, cl.subBuffer(x, 0, HALF), WRITE, 0, HALF);
    cl.enqueue("FillBuffer", queueA, fixed ? cl.subBuffer(x, HALF, HALF) : x, 0, HALF, NO_WAITS);

    assertBugOnly(fixed, "error mapped-access");
  }

  @BugAndFix
  void anImageIsMappedLikeABuffer(boolean fixed) {
    long image = cl.image();
    cl.map(
        "MapImage",
        HOST,
        queueA,
        image,
        fixed ? READ : WRITE,
        xyz(0, 0, 0),
        xyz(4, 4, 1),
        NO_WAITS);
    cl.enqueue("CopyImageToBuffer", queueA, image, x, xyz(0, 0, 0), xyz(4, 4, 1), 0, NO_WAITS);

    assertBugOnly(fixed, "error mapped-access");
  }

  @BugAndFix
  void aMapReadsWhatAnotherQueueWrites(boolean fixed) {
    cl.fill(fixed ? queueB : queueA, x);
    map(queueB, x, READ, 0, BYTES);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void anUnmapWritesWhatAnotherQueueReads(boolean fixed) {
    map(queueA, x, WRITE, 0, BYTES);
    cl.copy(queueB, x, y, waitIf(fixed, unmap(queueA, x)));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aTransferFromAMappedPointerUsesTheMappedBuffer(boolean fixed) {
    map(queueA, z, WRITE, 0, BYTES);
    cl.transfer("WriteBuffer", fixed, queueB, x, 0, BYTES, HOST, NO_WAITS);
    unmap(queueA, z);

    assertBugOnly(fixed, "error race: `clEnqueueUnmapMemObject` writes buffer3");
  }

  @BugAndFix
  void anUnmapThatIsRejectedLeavesTheMappingForTheNext(boolean fixed) {
    map(queueA, x, WRITE, 0, BYTES);
    cl.returnFrom(cl.enter("clEnqueueUnmapMemObject", false, queueA, x, HOST, NO_WAITS), -30);
    if (fixed) {
      unmap(queueA, x);
    }
    cl.copy(queueA, x, y);

    assertBugOnly(fixed, "error mapped-access");
  }

  private void map(long queue, long buffer, long flags, long offset, long bytes) {
    cl.map("MapBuffer", HOST + offset, queue, buffer, flags, offset, bytes, NO_WAITS);
  }

  private long unmap(long queue, long buffer) {
    return cl.enqueue("UnmapMemObject", queue, buffer, HOST, NO_WAITS);
  }
}
