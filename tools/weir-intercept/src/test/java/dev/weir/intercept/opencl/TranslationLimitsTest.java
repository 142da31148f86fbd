package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static dev.weir.intercept.opencl.ScriptedProcess.list;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the translator promises, and reports, at the edges of what it knows. */
class TranslationLimitsTest extends TranslationFixture {
  @ParameterizedTest
  @CsvSource({
    "OpenCL 1.2 CUDA, AUTO, true",
    "OpenCL 2.1 AMD-APP, AUTO, true",
    "OpenCL 2.2, AUTO, false",
    "OpenCL 3.0 PoCL 1.8, AUTO, false",
    "OpenCL 1.2, COMPLETE, false",
    "OpenCL 3.0, ENQUEUED, true"
  })
  void aBlockingWriteOrdersAnotherQueueOnlyWhereThatIsPromised(
      String version, BlockingWrites rule, boolean warns) throws IOException {
    start(rule, "", false, null);
    long buffer = cl.buffer(BYTES);
    write(cl.queue(version, true), buffer, true);
    cl.fill(cl.queue(), buffer);

    assertThat(findings()).hasSize(warns ? 1 : 0).allMatch(each -> each.startsWith("warning race"));
  }

  @ParameterizedTest
  @CsvSource({"true", "false"})
  void anIncompleteWriteFreesTheHostsBytesAndItsEventStandsForAllOfIt(boolean inOrder) {
    long buffer = cl.buffer(BYTES);
    long other = cl.queue();
    long event = write(cl.queue("OpenCL 1.2", inOrder), buffer, true);
    cl.transfer("ReadBuffer", true, other, cl.buffer(BYTES), 0, BYTES, HOST, NO_WAITS);
    cl.enqueue("FillBuffer", other, buffer, 0, BYTES, list(event));

    assertThat(findings()).isEmpty();
  }

  @Test
  void aRealRaceWithAnIncompleteWriteIsStillAnError() {
    long buffer = cl.buffer(BYTES);
    cl.fill(cl.queue(), buffer);
    write(cl.queue("OpenCL 1.2", true), buffer, true);

    assertThat(findings()).anyMatch(each -> each.startsWith("error race"));
  }

  @Test
  void onlyACommandThatUsesHostMemoryAfterItsCallIsObserved() {
    long queue = cl.queue();
    long buffer = cl.buffer(BYTES);
    cl.fill(queue, buffer);
    write(queue, buffer, true);
    assertThat(cl.context.observations().hostMemoryCommand()).isEmpty();

    write(queue, buffer, false);
    assertThat(cl.context.observations().hostMemoryCommand()).contains("clEnqueueWriteBuffer");
  }

  @ParameterizedTest
  @CsvSource({"1, error race", "1100, warning not-modelled"})
  void aDestructorCallbackHidesNoRaceBecauseItsObjectsQueuesAreGone(int queues, String expected) {
    long brief = cl.buffer(BYTES);
    long shared = cl.buffer(BYTES);
    for (int i = 0; i < queues; i++) {
      long queue = cl.queue();
      long event = cl.enqueue("FillBuffer", queue, brief, i, 1, NO_WAITS);
      cl.call("clReleaseEvent", event);
      cl.call("clReleaseCommandQueue", queue);
    }
    cl.fill(cl.queue(), shared);
    Runnable destructor = cl.setCallback("clSetMemObjectDestructorCallback", brief);
    cl.call("clReleaseMemObject", brief);
    destructor.run();
    cl.fill(cl.queue(), shared);

    assertThat(findings()).singleElement().asString().startsWith(expected);
  }

  @Test
  void aPointerIsFoundInAMappingPastAnotherThatLiesInsideIt() {
    long queue = cl.queue();
    long staging = cl.buffer(BYTES);
    cl.map("MapBuffer", HOST, queue, staging, 1, 0, BYTES, NO_WAITS);
    cl.enqueue("ReadBuffer", queue, cl.buffer(BYTES), 0, 8, HOST + 64, NO_WAITS);
    cl.map("MapBuffer", HOST + 8, cl.queue(), staging, 1, 8, 8, NO_WAITS);
    cl.enqueue("WriteBuffer", cl.queue(), cl.buffer(BYTES), 0, 8, HOST + 64, NO_WAITS);

    assertThat(findings()).singleElement().asString().startsWith("error race");
  }

  @Test
  void aSecondReleaseLongAfterTheFirstIsReported() {
    long first = cl.queue();
    cl.call("clReleaseCommandQueue", first);
    for (int i = 0; i < 1_024; i++) {
      cl.call("clReleaseCommandQueue", cl.queue());
    }
    cl.call("clReleaseCommandQueue", first);

    assertThat(findings()).singleElement().asString().contains("may be released twice");
  }

  @Test
  void whatTheDriverOrAnExtensionLeavesUnknownIsReported() {
    long queue = cl.queue();
    long kernel = 900;
    cl.call("clCreateKernel", 0, kernel, "k", 0);
    cl.call("clSetKernelArg", kernel, 0, list(cl.buffer(0)));
    cl.call("clSetKernelExecInfo", kernel, 0x11B6, list(HOST));
    cl.enqueue("Task", queue, kernel, NO_WAITS);
    cl.transfer("SVMMap", true, queue, 1, HOST, 8, NO_WAITS);
    cl.call("clSVMFree", HOST);
    cl.call("", "clEnqueueAllocAndFillVENDOR");

    assertThat(String.join("\n", findings()))
        .contains(
            "does not give the size of buffer4",
            "does not describe argument 0 of `k`",
            "`k` is given a pointer that is not from clSVMAlloc",
            "clEnqueueSVMMap is given a pointer",
            "clSVMFree is given a pointer",
            "clEnqueueAllocAndFillVENDOR is an extension");
  }

  @Test
  void anObjectFromBeforeTracingIsReportedAndNotGuessedAt() {
    cl.fill(998, 999, 997);

    assertThat(String.join("\n", findings()))
        .contains(
            "is given a queue that", "is given a memory object that", "is given an event that")
        .doesNotContain("error");
  }

  @Test
  void anUnknownExtensionThatMayOrderCausesNoFalseAlarm() {
    cl.fill(queueA, x);
    cl.call("", "clEnqueueWaitSemaphoresKHR");
    cl.copy(queueB, x, y);

    assertThat(findings())
        .singleElement()
        .asString()
        .endsWith("all work before it is taken as complete");
  }

  private long write(long queue, long buffer, boolean blocks) {
    return cl.transfer("WriteBuffer", blocks, queue, buffer, 0, BYTES, HOST, NO_WAITS);
  }
}
