package dev.weir.intercept.opencl;

import static dev.weir.intercept.opencl.ScriptedProcess.BYTES;
import static dev.weir.intercept.opencl.ScriptedProcess.NO_WAITS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The order in which gates open, under {@code --kernel-check} and {@code weir shake}. */
class GatingTest extends TranslationFixture {
  @Override
  @BeforeEach
  void start() throws IOException {
    start(BlockingWrites.AUTO, "", true, null);
  }

  @Test
  void aGateOpensOnlyWhenTheCommandBeforeItHasFinished() {
    long first = cl.fill(queueA, x);
    long second = cl.fill(queueB, y);
    assertThat(cl.openedGates).containsExactly(first);

    cl.record(RecordKind.FINISHED, first, COMPLETE);
    assertThat(cl.openedGates).containsExactly(first, second);
  }

  @Test
  void thatOrderHidesNoRace() {
    cl.record(RecordKind.FINISHED, cl.fill(queueA, x), COMPLETE);
    cl.copy(queueB, x, y);

    assertThat(findings()).singleElement().asString().startsWith("error race");
  }

  @Test
  void aCommandBehindAUserEventBlocksNoOther() {
    cl.fill(queueA, x, cl.userEvent());
    long free = cl.fill(queueB, y);

    assertThat(cl.openedGates).containsExactly(free);
  }

  @Test
  void aCrashNamesOnlyTheKernelThatWasRunning() {
    long finished = launch("finished");
    launch("running");
    launch("waiting");
    cl.record(RecordKind.FINISHED, finished, COMPLETE);

    assertThat(cl.end(ExitState.NOT_EXITED).interrupted())
        .map(kernel -> kernel.name())
        .containsExactly("running");
  }

  @Test
  void aFailureOnTheDeviceIsAFindingAndOpensEveryGate() {
    List<Long> launches = List.of(launch("broken"), cl.fill(queueA, x), cl.fill(queueA, y));
    cl.record(RecordKind.FINISHED, launches.getFirst(), -5);

    assertThat(cl.openedGates).isEqualTo(launches);
    assertThat(findings())
        .containsExactly("error kernel-fault: `broken` failed on the device with status -5");
  }

  @Test
  void aCallThatStallsInTheDriverGetsItsGateOpened() {
    long stalled = cl.enter("clEnqueueFillBuffer", false, queueA, x, 0, BYTES, NO_WAITS);
    assertThat(cl.openedGates).isEmpty();

    cl.translator.onStall();
    assertThat(cl.openedGates).containsExactly(stalled);
  }

  @Test
  void aShakenThreadPausesUntilWhatTheSchedulerStartedHasFinished() throws IOException {
    Path log = Files.createFile(folder.resolve("log"));
    start(
        BlockingWrites.AUTO,
        "",
        true,
        new SchedulePlan(0, List.of(), false, 1, Duration.ZERO, log));
    long command = cl.fill(queueA, x);
    long thread = cl.newHandle();
    cl.record(RecordKind.PAUSE, thread, 0);
    assertThat(cl.openedGates).containsExactly(command);

    cl.record(RecordKind.FINISHED, command, COMPLETE);
    assertThat(cl.openedGates).containsExactly(command, thread);
  }

  private long launch(String name) {
    long kernel = cl.newHandle();
    cl.call("clCreateKernel", 0, kernel, name, 0);
    return cl.enqueue("NDRangeKernel", queueA, kernel, NO_WAITS);
  }
}
