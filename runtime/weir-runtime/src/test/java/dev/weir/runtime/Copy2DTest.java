package dev.weir.runtime;

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** What the runtime accepts and traces of a two-dimensional copy, whatever the driver. */
class Copy2DTest extends OnStrictDriver {
  @Test
  void twoStreamsOnDifferentColumnsDoNotRace() {
    var matrix = device.buffer("matrix", INT32, 12);
    writeColumns("a", matrix, 0);
    writeColumns("b", matrix, 2);

    assertThat(AccessList.compact(traced(TraceEvent.Launch.class).getLast().writes()))
        .containsExactly(new StridedAccess("matrix", 8, 8, List.of(3L), List.of(16L), false));
  }

  @Test
  void twoStreamsThatShareAColumnRace() {
    expectFindings(FindingKind.RACE);
    var matrix = device.buffer("matrix", INT32, 12);
    writeColumns("a", matrix, 0);
    writeColumns("b", matrix, 1);
  }

  @Test
  void theGapsBetweenRowsStayUnwritten() {
    expectFindings(FindingKind.UNINITIALIZED_READ);
    var matrix = device.buffer("matrix", INT32, 10);

    download(writeColumns("a", matrix, 0), matrix);
  }

  @Test
  void aShapeThatDoesNotFitIsRefused() {
    var stream = device.stream("s");
    var x = device.buffer("x", INT32, 12);
    var y = device.buffer("y", INT32, 12);

    refused(() -> stream.copy2D(x, 4, device.buffer("f", FLOAT32, 12), 4, 2, 3), "need one type");
    refused(() -> stream.copy2D(x, 4, y, 4, 2, -1), "neither may be negative");
    refused(() -> stream.copy2D(x, 4, y, 1, 2, 3), "the stride of buffer y (12 int32) is 1");
    refused(() -> stream.copy2D(x.slice(3, 9), 4, y, 4, 2, 3), "do not fit in buffer x[3, 12)");
    refused(() -> stream.copy2D(x, 1L << 62, y, 4, 2, 5), "do not fit in buffer x");
    assertThat(traced(TraceEvent.Launch.class)).isEmpty();
  }

  @Test
  void blocksOfOneBufferAreRefusedExactlyIfTheyShareAnElement() {
    var stream = device.stream("s");
    var x = device.buffer("x", INT32, 64);
    stream.fill(x, 0);
    var random = new Random(20);
    for (int i = 0; i < 300; i++) {
      int columns = random.nextInt(1, 4);
      int rows = random.nextInt(1, 5);
      int from = random.nextInt(20);
      int to = random.nextInt(20);
      int fromStride = random.nextInt(columns, 10);
      int toStride = random.nextInt(columns, 10);
      var read = new BitSet();
      var written = new BitSet();
      for (int row = 0; row < rows; row++) {
        read.set(from + row * fromStride, from + row * fromStride + columns);
        written.set(to + row * toStride, to + row * toStride + columns);
      }

      Throwable refusal =
          catchThrowable(
              () ->
                  stream.copy2D(
                      x.slice(from, 44), fromStride, x.slice(to, 44), toStride, columns, rows));
      assertThat(refusal != null).as("%s to %s", read, written).isEqualTo(read.intersects(written));
    }
  }

  @Test
  void aDriverThatKnowsOnlyPlainCopiesReplaysOneForEachRow() {
    var counting = new StrictDriver();
    try (var old = Device.open(withDefaults(Driver.class, counting), 1, tracer)) {
      var model = old.model("m");
      var stream = model.stream("s");
      var x = model.hostBuffer("x", INT32, 6);
      x.copyFrom(new int[] {1, 0, 2, 0, 3, 0});
      stream.replay(model.capture("g", stream, () -> stream.copy2D(x, 2, x.slice(1, 5), 2, 1, 3)));
      stream.synchronize();

      assertThat(x.toIntArray()).containsExactly(1, 1, 2, 2, 3, 3);
      assertThat(counting.calls("CommandQueue.copy")).isEqualTo(3);
      assertThat(counting.calls("Context.compile")).isZero();
    }
  }

  private Stream writeColumns(String streamName, Buffer matrix, int first) {
    var stream = device.stream(streamName);
    var block = device.buffer("block", INT32, 6);
    stream.fill(block, 1);
    stream.copy2D(block, 2, matrix.slice(first, matrix.length() - first), 4, 2, 3);
    return stream;
  }

  private static void refused(Runnable call, String message) {
    assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(message);
  }

  /** Wraps an object of a driver, and its contexts and queues, so that none overrides a default. */
  private static <T> T withDefaults(Class<T> type, Object target) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (method.isDefault() && !method.getName().equals("compile")) {
            return InvocationHandler.invokeDefault(proxy, method, arguments);
          }
          Object result = method.invoke(target, arguments);
          return result instanceof Context || result instanceof CommandQueue
              ? withDefaults(method.getReturnType(), result)
              : result;
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
