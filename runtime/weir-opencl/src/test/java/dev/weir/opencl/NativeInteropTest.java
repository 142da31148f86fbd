package dev.weir.opencl;

import static dev.weir.tensor.DataType.FLOAT32;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.Stream;
import dev.weir.runtime.conformance.Needs;
import dev.weir.sanitizer.FindingKind;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import org.junit.jupiter.api.Test;

/** Native libraries can use Weir's objects, and Weir can wrap theirs. */
@SuppressWarnings("restricted")
class NativeInteropTest extends OpenClTestBase {
  private static final int QUEUE_CONTEXT = 0x1090;

  @Test
  void aClBlastCallOnWeirsStreamAndBuffersWorksAndIsChecked() {
    MemorySegment saxpy = clblast().findOrThrow("CLBlastSaxpy");
    expectFindings(FindingKind.RACE);
    Stream stream = device.stream("s");
    var x = device.buffer("x", FLOAT32, 1_000);
    var y = device.buffer("y", FLOAT32, 2_000).slice(3, 1_000);
    stream.fill(x, 2);
    stream.fill(y, 1);
    stream.call("saxpy", queue -> axpy(saxpy, queue, x, y), x.reading(), y.writing());
    device.stream("careless").copy(y, device.buffer("z", FLOAT32, 1_000));

    assertThat(download(stream, y).toFloatArray()).containsOnly(7f);
  }

  @Test
  void aLibrarysObjectsAreWrappedOnlyInTheDevicesOwnContext() {
    Stream own = device.stream("own");
    long context = Cl.GET_QUEUE_INFO.queryLong(own.nativeHandle().address(), QUEUE_CONTEXT);
    long buffer = Cl.CREATE_BUFFER.create(context, 1, 16, 0);
    long userEvent = Cl.CREATE_USER_EVENT.create(context);
    var x = device.wrapBuffer("x", FLOAT32, 4, MemorySegment.ofAddress(buffer));
    own.waitFor(device.wrapEvent("gate", MemorySegment.ofAddress(userEvent)));
    own.fill(x, 3);

    assertThat(own.query()).isFalse();
    Cl.SET_USER_EVENT.call(userEvent, 0);
    assertThat(download(own, x).toFloatArray()).containsOnly(3f);
    assertThatThrownBy(() -> device.wrapBuffer("y", FLOAT32, 5, MemorySegment.ofAddress(buffer)))
        .hasMessageContaining("20 bytes in a buffer of 16");
    try (Device other = Device.open(driver(), 0, tracer)) {
      assertThatThrownBy(() -> other.wrapBuffer("y", FLOAT32, 4, MemorySegment.ofAddress(buffer)))
          .hasMessageContaining("another OpenCL context");
    }
    Cl.RELEASE_EVENT.release(userEvent);
    Cl.RELEASE_MEMORY.release(buffer);
  }

  private static SymbolLookup clblast() {
    try {
      return SymbolLookup.libraryLookup("libclblast.so.1", Arena.global());
    } catch (IllegalArgumentException absent) {
      Needs.that(false, "CLBlast (the package libclblast1) is not installed");
      throw absent;
    }
  }

  private static void axpy(MemorySegment function, MemorySegment queue, Buffer x, Buffer y) {
    var type =
        FunctionDescriptor.of(
            JAVA_INT,
            JAVA_LONG,
            JAVA_FLOAT,
            ADDRESS,
            JAVA_LONG,
            JAVA_LONG,
            ADDRESS,
            JAVA_LONG,
            JAVA_LONG,
            ADDRESS,
            ADDRESS);
    try (Arena arena = Arena.ofConfined()) {
      Object status =
          Linker.nativeLinker()
              .downcallHandle(function, type)
              .invokeWithArguments(
                  x.length(),
                  3f,
                  x.nativeHandle(),
                  x.byteOffset() / Float.BYTES,
                  1L,
                  y.nativeHandle(),
                  y.byteOffset() / Float.BYTES,
                  1L,
                  arena.allocateFrom(ADDRESS, queue),
                  MemorySegment.NULL);
      assertThat(status).isEqualTo(0);
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
  }
}
