package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.vendor.binding.NativeMemory;
import dev.weir.vendor.binding.Upcalls;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The virtual device detects each misuse, so its silence in other tests is evidence. */
@Timeout(
    value = 60,
    threadMode = Timeout.ThreadMode.SAME_THREAD) // A context is current for one thread.
class CudaMisuseTest {
  private long context;
  private long stream;
  private long memory;

  @BeforeEach
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SAME_THREAD)
  void open() {
    CudaFixture.driver();
    context = Cu.RETAIN_CONTEXT.callOutFirst(0);
    Cu.SET_CURRENT.call(context);
    stream = Cu.CREATE_STREAM.callOutFirst(0, 0);
    memory = CudaMemoryApi.allocatePinned(64);
  }

  @AfterEach
  void close() {
    Cu.SET_CURRENT.call(context);
    Cu.SYNCHRONIZE_STREAM.call(stream);
    Cu.DESTROY_STREAM.call(stream);
    Cu.FREE_HOST.call(memory);
    Cu.RELEASE_CONTEXT.call(0);
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }

  @Test
  void aCallWithNoContextOrTheWrongOne() {
    Cu.SET_CURRENT.call(0);
    assertRefused("no context is current", () -> Cu.QUERY_STREAM.call(stream));
    Cu.SET_CURRENT.call(Cu.RETAIN_CONTEXT.callOutFirst(1));
    assertRefused("belongs to another context", () -> Cu.SET_8.call(memory, 0, 1, stream));
    Cu.RELEASE_CONTEXT.call(1);
  }

  @Test
  void aFreeUnderPendingWork() {
    MemorySegment word = NativeMemory.view(memory, 4, Arena.global()).fill((byte) 0);
    Cu.WAIT_FOR_VALUE.call(stream, memory, 1, 0);

    assertRefused("pending work uses", () -> Cu.FREE_HOST.call(memory));
    word.set(JAVA_INT, 0, 1);
  }

  @Test
  void anAddressThatIsMisalignedOrOutside() {
    assertRefused("not aligned", () -> Cu.SET_32.call(memory + 2, 0, 1, stream));
    assertRefused("not within one allocation", () -> Cu.SET_32.call(memory, 0, 17, stream));
  }

  @Test
  void aSyncDuringACapture() {
    Cu.BEGIN_CAPTURE.call(stream, 0);

    assertRefused("being captured", () -> Cu.SYNCHRONIZE_STREAM.call(stream));
    assertThatThrownBy(() -> Cu.END_CAPTURE.callOutLast(stream)).hasMessageContaining("CAPTURE");
  }

  @Test
  void aCallInAHostFunction() {
    var status = new AtomicInteger();
    Cu.LAUNCH_HOST_FUNCTION.call(
        stream,
        Upcalls.ENTRY_POINT,
        Upcalls.register(() -> status.set(Cu.FREE_HOST.status(memory))));
    Cu.SYNCHRONIZE_STREAM.call(stream);

    assertRefused("in a callback", () -> Cu.FREE_HOST.check(status.get()));
  }

  private static void assertRefused(String misuse, Runnable call) {
    assertThatThrownBy(call::run).hasMessageContaining("failed with CUDA_ERROR_");
    assertThat(CudaFixture.VIRTUAL_DEVICE.misuses()).singleElement().asString().contains(misuse);
  }
}
