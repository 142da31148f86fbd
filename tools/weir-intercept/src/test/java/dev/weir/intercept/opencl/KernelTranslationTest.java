package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;

import java.io.IOException;

/** Kernels, and how the access modes of their arguments become a launch's accesses. */
class KernelTranslationTest extends TranslationFixture {
  private static final long GLOBAL = 0x119B;
  private static final long CONST = 1;
  private static final long WRITE_ONLY_MEMORY = 1 << 1;
  private static final long READ_ONLY_MEMORY = 1 << 2;
  private static final long NO_PROGRAM = 0;

  // Parameters as the driver describes them: address, access and type qualifiers, and the name.
  private final Object[] globalConst = {GLOBAL, 0, CONST, "p"};
  private final Object[] global = {GLOBAL, 0, 0, "p"};
  private final Object[] writeOnlyImage = {GLOBAL, 0x11A1, 0, "p"};
  private final Object[] byValue = {0x119E, 0, 0, "p"};
  private final Object[] undescribed = {0, 0, 0, ""};

  @BugAndFix
  void aPointerThatIsNotConstIsGuessedToBeWritten(boolean fixed) {
    cl.copy(queueA, x, y);
    launch(queueB, kernel(fixed ? globalConst : global, x));

    assertBugOnly(fixed, "warning race: `k` writes buffer1");
  }

  @BugAndFix
  void theFlagsOfItsBufferSettleThatGuess(boolean fixed) {
    long buffer = cl.buffer(BYTES, fixed ? READ_ONLY_MEMORY : WRITE_ONLY_MEMORY, 0);
    cl.copy(queueA, buffer, y);
    launch(queueB, kernel(global, buffer));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void soDoesAnOverride(boolean fixed) throws IOException {
    start(BlockingWrites.AUTO, fixed ? "k p read" : "k 0 write", false, null);
    cl.copy(queueA, x, y);
    launch(queueB, kernel(global, x));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aWriteOnlyImageIsWritten(boolean fixed) {
    long kernel = kernel(writeOnlyImage, cl.image());
    launch(queueA, kernel);
    launch(fixed ? queueA : queueB, kernel);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aNumberThatEqualsAHandleIsNoAccess(boolean fixed) {
    cl.fill(queueA, x);
    launch(queueB, kernel(fixed ? byValue : globalConst, x));

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aLinkedProgramsSourceSaysWhatTheDriverDoesNot(boolean fixed) {
    long unit = cl.newHandle();
    long linked = cl.newHandle();
    String source = "kernel void k(global const int *p) { printf(\"%d\", *p); }";
    Object[] buildContext = {folder.toString(), "OpenCL 3.0", "", 0, 0};
    cl.call("clCreateProgramWithSource", unit, 1, source);
    cl.call("clCompileProgram", unit, "", list(), 0, buildContext);
    cl.call("clLinkProgram", list(unit), linked);
    cl.copy(queueA, x, y);
    launch(queueB, kernel(fixed ? linked : NO_PROGRAM, undescribed, x));

    assertBugOnly(fixed, "warning race");
  }

  @BugAndFix
  void argumentsAreTakenWhenTheLaunchIsEnqueued(boolean fixed) {
    long kernel = kernel(globalConst, x);
    long go = cl.userEvent();
    launch(queueA, kernel, go);
    cl.call("clSetKernelArg", kernel, 0, list(y));
    cl.fill(queueB, fixed ? y : x);
    cl.setUserEvent(go, COMPLETE);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void aCloneKeepsItsOwnArguments(boolean fixed) {
    long kernel = kernel(globalConst, x);
    long clone = cl.newHandle();
    cl.call("clCloneKernel", kernel, clone);
    cl.call("clSetKernelArg", kernel, 0, list(y));
    cl.fill(queueA, x);
    cl.enqueue("Task", queueB, fixed ? kernel : clone, NO_WAITS);

    assertBugOnly(fixed, "error race");
  }

  @BugAndFix
  void anArgumentDoesNotKeepItsBufferAlive(boolean fixed) {
    long kernel = kernel(globalConst, x);
    cl.call("clReleaseMemObject", fixed ? y : x);
    launch(queueA, kernel);

    assertBugOnly(fixed, "error use-after-free");
  }

  @BugAndFix
  void aPointerIntoSvmIsGuessedToReachItsEnd(boolean fixed) {
    long svm = cl.svm(0);
    long kernel = kernel(globalConst, 0);
    cl.call("clSetKernelArgSVMPointer", kernel, 0, svm + 64);
    cl.enqueue("SVMMemFill", queueA, fixed ? svm : svm + BYTES - 64, 64, NO_WAITS);
    launch(queueB, kernel);

    assertBugOnly(fixed, "warning race");
  }

  @BugAndFix
  void svmThatIsReachedIndirectlyIsGuessedToBeWritten(boolean fixed) {
    long svm = cl.svm(0);
    long svmPointers = 0x11B6;
    long kernel = kernel(globalConst, x);
    cl.call("clSetKernelExecInfo", kernel, svmPointers, list(svm));
    cl.enqueue("SVMMemcpy", queueA, HOST, svm, 8, NO_WAITS);
    launch(fixed ? queueA : queueB, kernel);

    assertBugOnly(fixed, "warning race");
  }

  @BugAndFix
  void aNativeKernelIsGuessedToWriteAllThatItCan(boolean fixed) {
    long buffer = cl.buffer(BYTES, fixed ? READ_ONLY_MEMORY : 0, 0);
    cl.copy(queueA, buffer, y);
    cl.enqueue("NativeKernel", queueB, list(buffer), NO_WAITS);

    assertBugOnly(fixed, "warning race");
  }

  private long kernel(Object[] parameter, long argument) {
    return kernel(NO_PROGRAM, parameter, argument);
  }

  /** A kernel named {@code k} with one parameter. */
  private long kernel(long program, Object[] parameter, long argument) {
    long kernel = cl.newHandle();
    cl.call("clCreateKernel", program, kernel, "k", 1, parameter);
    cl.call("clSetKernelArg", kernel, 0, list(argument));
    return kernel;
  }

  private void launch(long queue, long kernel, long... waits) {
    cl.enqueue("NDRangeKernel", queue, kernel, waits);
  }
}
