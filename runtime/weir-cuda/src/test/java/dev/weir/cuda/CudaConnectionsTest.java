package dev.weir.cuda;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.Stream;
import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.spi.Driver;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A callback that blocks delays at most the streams that share its hardware connection. */
class CudaConnectionsTest extends SanitizedDevice {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }

  @ParameterizedTest
  @CsvSource({"24, 0", "40, 1"})
  void otherStreamsContinuePastABlockedCallback(int count, int maxBlocked) {
    List<Stream> streams = IntStream.range(0, count).mapToObj(_ -> device.stream("s")).toList();
    DeviceBuffer cells = device.buffer("cells", INT32, count);
    var finished = new CountDownLatch(count - 1 - maxBlocked);
    Hold hold = hold(streams.getFirst());
    for (int i = 0; i < count; i++) {
      streams.get(i).fill(cells.slice(i, 1), i);
      streams.get(i).callback("finished", finished::countDown);
    }
    await(finished);
    hold.release();
    device.synchronize();

    assertThat(download(streams.getFirst(), cells).toIntArray())
        .isEqualTo(IntStream.range(0, count).toArray());
  }
}
