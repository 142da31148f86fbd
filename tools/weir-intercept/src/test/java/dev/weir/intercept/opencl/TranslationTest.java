package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the translator promises, and says, at the edges of what it knows. */
class TranslationTest {
  private static final long HOST = 1L << 32;

  private ScriptedProcess process = new ScriptedProcess(BlockingWrites.AUTO);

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
      String version, BlockingWrites rule, boolean warns) {
    process = new ScriptedProcess(rule);
    long buffer = process.buffer(BYTES);
    write(process.queue(version, true), buffer, true);
    process.fill(process.queue(), buffer);

    assertThat(findings()).hasSize(warns ? 1 : 0).allMatch(each -> each.startsWith("warning race"));
  }

  @ParameterizedTest
  @CsvSource({"true", "false"})
  void anIncompleteWriteFreesTheHostsBytesAndItsEventStandsForAllOfIt(boolean inOrder) {
    long buffer = process.buffer(BYTES);
    long other = process.queue();
    long event = write(process.queue("OpenCL 1.2", inOrder), buffer, true);
    process.around("clEnqueueReadBuffer", true, 0, other, process.buffer(BYTES), 0, BYTES, HOST, 0);
    process.around("clEnqueueFillBuffer", false, 0, other, buffer, 0, BYTES, 1, event);

    assertThat(findings()).isEmpty();
  }

  @Test
  void aRealRaceWithAnIncompleteWriteIsStillAnError() {
    long buffer = process.buffer(BYTES);
    process.fill(process.queue(), buffer);
    write(process.queue("OpenCL 1.2", true), buffer, true);

    assertThat(findings()).anyMatch(each -> each.startsWith("error race"));
  }

  @Test
  void onlyACommandThatUsesHostMemoryAfterItsCallIsObserved() {
    long queue = process.queue();
    long buffer = process.buffer(BYTES);
    process.fill(queue, buffer);
    write(queue, buffer, true);
    assertThat(process.context.observations().hostMemoryCommand()).isEmpty();

    write(queue, buffer, false);
    assertThat(process.context.observations().hostMemoryCommand()).contains("clEnqueueWriteBuffer");
  }

  @ParameterizedTest
  @CsvSource({"1, error race", "1100, warning not-modelled"})
  void aDestructorCallbackHidesNoRaceBecauseItsObjectsQueuesAreGone(int queues, String expected) {
    long brief = process.buffer(BYTES);
    long shared = process.buffer(BYTES);
    for (int i = 0; i < queues; i++) {
      long queue = process.queue();
      long event = process.around("clEnqueueFillBuffer", false, 0, queue, brief, i, 1, 0);
      process.call("clReleaseEvent", event);
      process.call("clReleaseCommandQueue", queue);
    }
    process.fill(process.queue(), shared);
    long callback = process.around("clSetMemObjectDestructorCallback", false, 0, brief);
    process.call("clReleaseMemObject", brief);
    process.record(RecordKind.CALLBACK, callback, 0);
    process.fill(process.queue(), shared);

    assertThat(findings()).singleElement().asString().startsWith(expected);
  }

  @Test
  void aPointerIsFoundInAMappingPastAnotherThatLiesInsideIt() {
    long queue = process.queue();
    long staging = process.buffer(BYTES);
    process.around("clEnqueueMapBuffer", true, HOST, queue, staging, 1, 0, BYTES, 0);
    process.around(
        "clEnqueueReadBuffer", false, 0, queue, process.buffer(BYTES), 0, 8, HOST + 64, 0);
    process.around("clEnqueueMapBuffer", true, HOST + 8, process.queue(), staging, 1, 8, 8, 0);
    process.around(
        "clEnqueueWriteBuffer",
        false,
        0,
        process.queue(),
        process.buffer(BYTES),
        0,
        8,
        HOST + 64,
        0);

    assertThat(findings()).singleElement().asString().startsWith("error race");
  }

  @Test
  void aSecondReleaseLongAfterTheFirstIsNotPassedOver() {
    long first = process.queue();
    process.call("clReleaseCommandQueue", first);
    for (int i = 0; i < 1_024; i++) {
      process.call("clReleaseCommandQueue", process.queue());
    }
    process.call("clReleaseCommandQueue", first);

    assertThat(findings()).singleElement().asString().contains("may be released twice");
  }

  @Test
  void whatTheDriverOrAnExtensionLeavesUnknownIsSaid() {
    long queue = process.queue();
    long kernel = 900;
    process.call("clCreateKernel", 0, kernel, "k", 0);
    process.call("clSetKernelArg", kernel, 0, 1, process.buffer(0));
    process.call("clSetKernelExecInfo", kernel, 0x11B6, 1, HOST);
    process.around("clEnqueueTask", false, 0, queue, kernel, 0);
    process.around("clEnqueueSVMMap", true, 0, queue, 1, HOST, 8, 0);
    process.call("clSVMFree", HOST);
    process.call("", "clEnqueueAllocAndFillVENDOR");

    assertThat(String.join("\n", findings()))
        .contains(
            "does not give the size of buffer1",
            "does not describe argument 0 of `k`",
            "`k` is given a pointer that is not from clSVMAlloc",
            "clEnqueueSVMMap is given a pointer",
            "clSVMFree is given a pointer",
            "clEnqueueAllocAndFillVENDOR is an extension");
  }

  private long write(long queue, long buffer, boolean blocks) {
    return process.around("clEnqueueWriteBuffer", blocks, 0, queue, buffer, 0, BYTES, HOST, 0);
  }

  private List<String> findings() {
    return process.end().findings().stream()
        .map(each -> each.severity() + " " + each.kind() + ": " + each.message())
        .toList();
  }
}
