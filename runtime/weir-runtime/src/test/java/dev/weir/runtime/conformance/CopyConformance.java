package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Owner;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * What two-dimensional copies, and copies and waits between devices, must do on every driver. A
 * driver's test extends this class and supplies the driver.
 */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class CopyConformance extends SanitizedDevice {
  /** The device whose stream copies, and the other one. */
  public enum Pairing {
    WITH_ITS_OWN_KIND,
    WITH_THE_CPU,
    DRIVEN_BY_THE_CPU
  }

  private final List<Device> others = new ArrayList<>();
  private final List<Hold> holds = new ArrayList<>();

  protected Device local;
  protected Device remote;

  @AfterEach
  final void closeOtherDevices() {
    holds.forEach(Hold::release);
    others.forEach(Device::close);
  }

  /** The driver of a second device. With only one device, that is opened twice. */
  protected Driver peerDriver() {
    return driver();
  }

  @Test
  void aBlockIsCopiedInEveryDirectionAndNothingElseIsWritten() {
    assertCopiesWithinTheDevice();
  }

  @Test
  void columnsOfOneBufferAreCopiedBesideEachOther() {
    var stream = device.stream("s");
    var x = device.buffer("x", INT32, 12);
    write(device, x, ramp(12));
    stream.copy2D(x, 4, x.slice(2, 10), 4, 2, 3);
    assertThat(download(stream, x).toIntArray())
        .containsExactly(0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9);

    stream.copy2D(x.slice(3, 9), 4, x, 2, 1, 3);
    assertThat(download(stream, x).toIntArray())
        .containsExactly(1, 1, 5, 1, 9, 5, 4, 5, 8, 9, 8, 9);
  }

  @Test
  void aGraphReplaysATwoDimensionalCopy() {
    assertReplaysOfABlock();
  }

  @ParameterizedTest
  @EnumSource
  void everyKindOfBufferIsCopiedBothWays(Pairing pairing) {
    assertCopiesBetweenDevices(pairing);
  }

  @ParameterizedTest
  @EnumSource
  void aLargeCopyArrivesWholeAndIsTracedAsOneCommand(Pairing pairing) {
    open(pairing);
    int length = (1 << 20) + 1_000;
    var stream = local.stream("s", StreamOptions.of(StreamKind.UNORDERED));
    var near = local.buffer("near", INT32, length);
    var far = remote.buffer("far", INT32, length);
    var back = local.buffer("back", INT32, length);
    write(local, near, ramp(length));
    events.clear();

    stream.copy(near, far);
    stream.waitFor(stream.record());
    stream.copy(far, back);
    stream.synchronize();

    assertThat(List.copyOf(events)).filteredOn(TraceEvent.Launch.class::isInstance).hasSize(2);
    assertThat(Arrays.mismatch(read(local, back), ramp(length))).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource
  void aCopyRunsInItsStreamsOrderAndBothPoolsKeepItsMemory(Pairing pairing) {
    open(pairing);
    var stream = local.stream("s");
    var model = remote.model("m");
    var near = local.buffer("near", INT32, 4);
    var far = model.buffer("far", INT32, 4);
    var result = local.hostBuffer("result", INT32, 4);
    Hold hold = pause(stream);
    stream.fill(near, 7);
    stream.copy(near, far);
    stream.copy(far, result);
    near.close();
    model.close();

    for (Device each : List.of(local, remote)) {
      assertThat(each.memoryPool().trim()).isZero();
    }
    var nextNear = local.buffer("next", INT32, 4);
    var nextFar = remote.buffer("next", INT32, 4);
    write(local, nextNear, ramp(4));
    write(remote, nextFar, ramp(4));
    hold.release();
    stream.synchronize();

    assertThat(result.toIntArray()).containsOnly(7);
    assertThat(read(local, nextNear)).containsExactly(ramp(4));
    assertThat(read(remote, nextFar)).containsExactly(ramp(4));
    nextFar.close();
    remote.memoryPool().trim();
    assertThat(remote.memoryPool().statistics().reservedBytes()).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void eachDeviceWaitsForTheOthersEvents(Pairing pairing) {
    open(pairing);
    var producer = remote.stream("producer");
    var stream = local.stream("s", StreamOptions.of(StreamKind.UNORDERED));
    var far = remote.buffer("far", INT32, 4);
    var result = local.hostBuffer("result", INT32, 4);
    Hold hold = pause(producer);
    producer.fill(far, 1);
    try (var filled = producer.record()) {
      stream.waitFor(filled);
    }
    stream.copy(far, result);
    producer.waitFor(stream.record());
    producer.fill(far, 2);

    assertThat(stream.query()).isFalse();
    hold.release();
    producer.synchronize();
    assertThat(result.toIntArray()).containsOnly(1);
  }

  @ParameterizedTest
  @EnumSource
  void aFailureReachesAWaitingStreamWhoseCopiesAreThenSkipped(Pairing pairing) {
    open(pairing);
    var producer = remote.stream("producer");
    var stream = local.stream("s");
    var near = local.buffer("near", INT32, 4);
    var far = remote.buffer("far", INT32, 4);
    write(local, near, new int[4]);
    write(remote, far, ramp(4));
    Hold hold = pause(producer);
    stream.waitFor(producer.record());
    producer.abort();

    stream.copy(near, far);
    assertThatThrownBy(stream::synchronize)
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("stream producer was aborted");
    hold.release();
    stream.abort();
    local.synchronize();
    assertThat(read(remote, far)).containsExactly(ramp(4));
  }

  @ParameterizedTest
  @EnumSource
  void closingTheOtherDeviceWaitsForTheCopy(Pairing pairing) {
    open(pairing);
    var stream = local.stream("s");
    var far = remote.buffer("far", INT32, 4);
    var result = local.hostBuffer("result", INT32, 4);
    write(remote, far, ramp(4));
    Hold hold = pause(stream);
    stream.copy(far, result);

    var freed = new CountDownLatch(1);
    tracer.subscribe("frees", TraceEvent.Free.class, _ -> freed.countDown());
    var closed = CompletableFuture.runAsync(remote::close, Thread::startVirtualThread);
    await(freed);
    assertThat(closed).isNotDone();
    hold.release();
    closed.join();
    stream.synchronize();
    assertThat(result.toIntArray()).containsExactly(ramp(4));
  }

  @ParameterizedTest
  @EnumSource
  void theOtherDeviceOutlivesTheCopyingOne(Pairing pairing) {
    open(pairing);
    var near = local.buffer("near", INT32, 4);
    var far = remote.buffer("far", INT32, 4);
    write(local, near, ramp(4));
    local.stream("s").copy(near, far);
    local.close();

    assertThat(read(remote, far)).containsExactly(ramp(4));
  }

  @Test
  void theNextDeviceMayHaveAClosedOnesAddresses() {
    var stream = device.stream("s");
    var near = device.buffer("near", INT32, 4);
    stream.fill(near, 1);
    for (int opening = 0; opening < 2; opening++) {
      open(Pairing.WITH_ITS_OWN_KIND);
      var far = remote.buffer("far", INT32, 4);
      write(remote, far, ramp(4));
      stream.copy(near, far);
      events.clear();
      remote.close();

      assertThat(List.copyOf(events)).hasAtLeastOneElementOfType(TraceEvent.Reclaim.class);
    }
  }

  @Test
  void aCopyIsNotOrderedWithTheOtherDevicesStreams() {
    expectFindings(FindingKind.RACE);
    open(Pairing.WITH_ITS_OWN_KIND);
    var near = local.buffer("near", INT32, 4);
    var far = remote.buffer("far", INT32, 4);
    write(local, near, ramp(4));

    local.stream("s").copy(near, far);
    remote.synchronize();
    remote.stream("t").fill(far, 0);
  }

  protected final void assertCopiesWithinTheDevice() {
    var stream = device.stream("s");
    for (Buffer from : bothKinds(device, 60)) {
      for (Buffer to : bothKinds(device, 60)) {
        assertBlocksAreCopied(stream, from, device, to, device);
      }
    }
  }

  protected final void assertReplaysOfABlock() {
    var model = device.model("m");
    var stream = model.stream("s");
    var x = model.buffer("x", INT32, 6);
    var column = model.buffer("column", INT32, 3);
    var graph = model.capture("g", stream, () -> stream.copy2D(x.slice(1, 5), 2, column, 1, 1, 3));

    for (int[] values : List.of(ramp(6), new int[] {0, 7, 0, 8, 0, 9})) {
      write(device, x, values);
      stream.replay(graph);
      assertThat(download(stream, column).toIntArray())
          .containsExactly(values[1], values[3], values[5]);
    }
  }

  protected final void assertCopiesBetweenDevices(Pairing pairing) {
    open(pairing);
    var stream = local.stream("s");
    for (Buffer near : bothKinds(local, 60)) {
      for (Buffer far : bothKinds(remote, 60)) {
        assertBlocksAreCopied(stream, near, local, far, remote);
        assertBlocksAreCopied(stream, far, remote, near, local);
      }
    }
  }

  protected final void open(Pairing pairing) {
    Device other;
    if (pairing == Pairing.WITH_ITS_OWN_KIND) {
      Driver driver = peerDriver();
      other = Device.open(driver, Math.min(1, driver.devices().size() - 1), tracer);
    } else {
      other = Device.open("cpu", tracer);
    }
    others.add(other);
    local = pairing == Pairing.DRIVEN_BY_THE_CPU ? other : device;
    remote = pairing == Pairing.DRIVEN_BY_THE_CPU ? device : other;
  }

  protected static int[] ramp(int length) {
    return IntStream.range(0, length).toArray();
  }

  protected static void write(Owner owner, Buffer buffer, int[] values) {
    try (var stream = owner.stream("write");
        var host = owner.hostBuffer("values", INT32, values.length)) {
      host.copyFrom(values);
      stream.copy(host, buffer);
    }
  }

  protected static int[] read(Owner owner, Buffer buffer) {
    try (var stream = owner.stream("read");
        var host = owner.hostBuffer("values", INT32, buffer.length())) {
      stream.copy(buffer, host);
      stream.synchronize();
      return host.toIntArray();
    }
  }

  /** A hold that is released before the other devices close, even if the test fails. */
  protected final Hold pause(Stream stream) {
    holds.add(hold(stream));
    return holds.getLast();
  }

  private static List<Buffer> bothKinds(Device owner, int length) {
    return List.of(owner.buffer("d", INT32, length), owner.hostBuffer("h", INT32, length));
  }

  /** Each block starts at element 3 of the source and 1 of the target, which have 60 elements. */
  private static void assertBlocksAreCopied(
      Stream stream, Buffer from, Device source, Buffer to, Device target) {
    record Shape(int fromStride, int toStride, int columns, int rows) {}
    write(source, from, ramp(60));
    for (Shape shape :
        List.of(
            new Shape(11, 14, 2, 5),
            new Shape(9, 9, 3, 7),
            new Shape(7, 4, 4, 6),
            new Shape(5, 5, 5, 11),
            new Shape(8, 8, 0, 3))) {
      int[] expected = new int[60];
      Arrays.fill(expected, -1);
      write(target, to, expected);
      stream.copy2D(
          from.slice(3, 57),
          shape.fromStride,
          to.slice(1, 59),
          shape.toStride,
          shape.columns,
          shape.rows);
      stream.synchronize();

      for (int row = 0; row < shape.rows; row++) {
        for (int column = 0; column < shape.columns; column++) {
          expected[1 + row * shape.toStride + column] = 3 + row * shape.fromStride + column;
        }
      }
      assertThat(read(target, to))
          .as("%s from %s to %s", shape, from, to)
          .containsExactly(expected);
    }
  }
}
