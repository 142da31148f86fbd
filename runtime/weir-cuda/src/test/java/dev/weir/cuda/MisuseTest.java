package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.vendor.binding.NativeLibrary;
import dev.weir.vendor.binding.Upcalls;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The stand-in fails each misuse, so that its silence elsewhere means something. */
@Timeout(
    value = 60,
    threadMode = Timeout.ThreadMode.SAME_THREAD) // A context is current for one thread.
class MisuseTest {
  private long context;
  private long stream;
  private long memory;

  @BeforeEach
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SAME_THREAD)
  void open() {
    OnCuda.driver();
    context = Cu.RETAIN_CONTEXT.make(0);
    Cu.SET_CURRENT.call(context);
    stream = Cu.CREATE_STREAM.make(0, 0);
    memory = CudaMemories.pin(64);
  }

  @AfterEach
  void close() {
    Cu.SET_CURRENT.call(context);
    Cu.SYNCHRONIZE_STREAM.call(stream);
    Cu.DESTROY_STREAM.call(stream);
    Cu.FREE_HOST.call(memory);
    Cu.RELEASE_CONTEXT.call(0);
    OnCuda.STAND_IN.assertClean();
  }

  @Test
  void aCallWithNoContextOrAnothers() {
    Cu.SET_CURRENT.call(0);
    assertRefused("no context is current", () -> Cu.QUERY_STREAM.call(stream));
    Cu.SET_CURRENT.call(Cu.RETAIN_CONTEXT.make(1));
    assertRefused("of another context", () -> Cu.SET_8.call(memory, 0, 1, stream));
    Cu.RELEASE_CONTEXT.call(1);
  }

  @Test
  void aFreeUnderPendingWork() {
    MemorySegment word = NativeLibrary.view(memory, 4, Arena.global()).fill((byte) 0);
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
    assertThatThrownBy(() -> Cu.END_CAPTURE.ask(stream)).hasMessageContaining("CAPTURE");
  }

  @Test
  void aCallInAHostFunction() {
    var status = new AtomicInteger();
    Cu.LAUNCH_HOST_FUNCTION.call(
        stream, Upcalls.FUNCTION, Upcalls.ticket(() -> status.set(Cu.FREE_HOST.status(memory))));
    Cu.SYNCHRONIZE_STREAM.call(stream);

    assertRefused("in a callback", () -> Cu.FREE_HOST.check(status.get()));
  }

  private static void assertRefused(String misuse, Runnable call) {
    assertThatThrownBy(call::run).hasMessageContaining("failed with CUDA_ERROR_");
    assertThat(OnCuda.STAND_IN.misuses()).singleElement().asString().contains(misuse);
  }
}
