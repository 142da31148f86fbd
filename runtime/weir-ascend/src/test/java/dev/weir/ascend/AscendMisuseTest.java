package dev.weir.ascend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Priority;
import dev.weir.vendor.api.HostCallbackQueue;
import dev.weir.vendor.binding.NativeFunction;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The virtual device detects each misuse, so its silence in other tests is evidence. */
@Timeout(
    value = 60,
    threadMode = Timeout.ThreadMode.SAME_THREAD) // A context is current for one thread.
class AscendMisuseTest {
  private final CountDownLatch released = new CountDownLatch(1);
  private DefaultContext context;
  private AscendStreamApi streams;
  private HostCallbackQueue host;
  private long stream;
  private long memory;

  @BeforeEach
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SAME_THREAD)
  void open() {
    AscendFixture.driver();
    context = DefaultContext.open(0);
    var _ = context.enter();
    streams =
        new AscendStreamApi(context, new AscendEventApi(CaptureLock.of(0)), CaptureLock.of(0));
    stream = streams.create(Priority.NORMAL, Set.of());
    host = streams.createCallbackQueue(stream);
    memory = Acl.ALLOCATE.callOutFirst(64, 0);
  }

  @AfterEach
  void close() {
    released.countDown();
    var _ = context.enter();
    synchronize();
    host.close();
    streams.destroy(stream, false);
    streams.close();
    Acl.FREE.call(memory);
    context.release();
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }

  @Test
  void aCallWithNoContextOrTheWrongOne() throws InterruptedException {
    var status = new AtomicInteger();
    Thread.ofPlatform().start(() -> status.set(Acl.FREE.status(memory))).join();
    assertRefused(
        "no context is current", "CONTEXT_NULL (107002)", () -> Acl.FREE.check(status.get()));
    Acl.SET_DEVICE.call(1);
    assertRefused(
        "another context",
        "STREAM_CONTEXT (107003)",
        () -> Acl.SET_8.call(memory, 1, 0, 1, stream));
    Acl.RESET_DEVICE.call(1);
  }

  @Test
  void aFreeUnderPendingWork() {
    host.enqueue(() -> assertThatCode(released::await).doesNotThrowAnyException());
    Acl.SET_8.call(memory, 1, 0, 1, stream);

    assertRefused("pending work uses", "PARAM_INVALID", () -> Acl.FREE.call(memory));
  }

  @Test
  void anAddressThatIsMisaligned() {
    var setWords = new NativeFunction(AclLibrary.INSTANCE, "aclrtMemsetD32Async", "ippipp");

    assertRefused(
        "not aligned",
        "ADDR_UNALIGNED",
        () -> Acl.SET_8.check((int) setWords.invoke(memory + 2, 4, 0, 1, stream)));
  }

  @Test
  void aSyncOrAQueryDuringACapture() {
    Acl.BEGIN_CAPTURE.call(stream, 0);

    assertRefused("capture", "STREAM_CAPTURED", this::synchronize);
    assertRefused("capture", "STREAM_CAPTURED", () -> Acl.QUERY_STREAM.callOutLast(stream));
    Acl.DESTROY_MODEL.call(Acl.END_CAPTURE.callOutLast(stream));
  }

  @Test
  void aFreeInACallback() {
    var status = new AtomicInteger();
    host.enqueue(() -> status.set(Acl.FREE.status(memory)));
    synchronize();

    assertRefused("in a callback", "NO_PERMISSION", () -> Acl.FREE.check(status.get()));
  }

  private void synchronize() {
    Acl.QUERY_STREAM.check(
        (int)
            new NativeFunction(AclLibrary.INSTANCE, "aclrtSynchronizeStream", "ip").invoke(stream));
  }

  private static void assertRefused(String misuse, String code, Runnable call) {
    assertThatThrownBy(call::run).hasMessageContaining("failed with ACL_ERROR_RT_" + code);
    assertThat(AscendFixture.VIRTUAL_DEVICE.misuses()).singleElement().asString().contains(misuse);
  }
}
