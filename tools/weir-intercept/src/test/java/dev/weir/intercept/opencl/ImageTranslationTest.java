package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.SIDE;
import static dev.weir.intercept.opencl.ScriptedProcess.xyz;

/** Images, whose regions are in pixels. */
class ImageTranslationTest extends TranslationFixture {
  private final Object[] zero = xyz(0, 0, 0);
  private final Object[] tile = xyz(4, 4, 1);
  private final Object[] corner = xyz(4, 4, 0);

  @BugAndFix
  void tilesRaceOnlyIfTheyShareAPixel(boolean fixed) {
    long image = cl.image();
    cl.enqueue("FillImage", queueA, image, zero, tile, NO_WAITS);
    cl.enqueue("WriteImage", queueB, image, xyz(fixed ? 4 : 3, 0, 0), tile, 0, 0, HOST, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aReadLeavesTheGapsBetweenTheHostsRowsAlone(boolean fixed) {
    long gapAfterSecondRow = HOST + 64 + 16;
    cl.enqueue("ReadImage", queueA, cl.image(), zero, tile, 64, 0, HOST, NO_WAITS);
    cl.enqueue("ReadBuffer", queueB, x, 0, 48, gapAfterSecondRow - (fixed ? 0 : 1), NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aCopyBetweenImagesReadsItsSourceRegion(boolean fixed) {
    long image = cl.image();
    cl.enqueue("CopyBufferToImage", queueA, x, image, 0, corner, tile, NO_WAITS);
    cl.enqueue("CopyImage", queueB, image, cl.image(), fixed ? zero : corner, zero, tile, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void pixelsArePackedInABuffer(boolean fixed) {
    cl.enqueue("CopyBufferToImage", queueA, x, cl.image(), 64, corner, tile, NO_WAITS);
    cl.enqueue("CopyImageToBuffer", queueB, cl.image(), x, zero, tile, fixed ? 128 : 124, NO_WAITS);

    assertBugOnly(fixed, "error race: `clEnqueueCopyImageToBuffer` writes buffer1[124, 128)");
  }

  @BugAndFix
  void anImageOverABufferSharesItsBytesByItsRowPitch(boolean fixed) {
    long padding = SIDE * 4;
    cl.enqueue("FillImage", queueA, cl.image(x, 128, 0), zero, xyz(SIDE, SIDE, 1), NO_WAITS);
    cl.enqueue("FillBuffer", queueB, x, fixed ? padding : 128, 64, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aPartOfAMipmappedImageIsAGuessAtTheWhole(boolean fixed) {
    long image = cl.image(0, 0, fixed ? 1 : 3);
    cl.enqueue("FillImage", queueA, image, zero, tile, NO_WAITS);
    cl.enqueue("FillImage", queueB, image, corner, tile, NO_WAITS);

    assertBugOnly(fixed, "warning race");
  }
}
