package dev.weir.runtime;

import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.COMPLEX64;
import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT16;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.UINT8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.FindingKind;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.trace.TraceEvent;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The parts of moving data that are the same on every driver. */
class TensorTransferTest extends OnStrictDriver {
  /** Stands for a file, whose every read runs the test's code. */
  private record ScriptedStorage(long size, Read onRead) implements Storage, Storage.Reader {
    interface Read {
      void run(long offset) throws IOException;
    }

    Tensor tensor() {
      return StoredTensor.packed(UINT8, List.of(size), this);
    }

    @Override
    public Reader open() {
      return this;
    }

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      onRead.run(offset);
      into.fill((byte) 1);
    }

    @Override
    public MemorySegment whole() {
      throw new AssertionError("it is read in order");
    }

    @Override
    public void close() {}
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2, 5_000})
  void aSnapshotOutlivesItsBuffer(int length) {
    int[] values = IntStream.range(0, length).toArray();
    HostBuffer host = device.hostBuffer("host", INT32, length + 1).slice(1, length);
    host.copyFrom(Tensor.of(values));

    Tensor snapshot = host.toTensor(1, length);
    host.copyFrom(new int[length]);
    device.close();

    assertThat(snapshot.shape()).containsExactly(1L, (long) length);
    assertThat(snapshot.toDoubleArray()).isEqualTo(Tensor.of(values).toDoubleArray());
  }

  @Test
  void aByteBufferIsUsedFromItsPositionToItsLimit() {
    var host = device.hostBuffer("host", UINT8, 2);
    ByteBuffer source = ByteBuffer.wrap(new byte[] {1, 2, 3, 4}, 1, 2).asReadOnlyBuffer();
    ByteBuffer destination = ByteBuffer.allocateDirect(3).position(1);

    host.copyFrom(source);
    host.copyTo(destination);

    assertThat(source.position()).isEqualTo(3);
    assertThat(destination.flip()).isEqualTo(ByteBuffer.wrap(new byte[] {0, 2, 3}));
  }

  @ParameterizedTest
  @CsvSource({"FLOAT16, 0x2E66, 0.0999755859375", "BFLOAT16, 0x3DCD, 0.10009765625"})
  void floatsAreConvertedForTheSixteenBitTypes(DataType type, short bits, float rounded) {
    var host = device.hostBuffer("host", type, 2);

    host.copyFrom(new float[] {0.1f, 0});
    host.write(view -> view.setFloat(1, 0.1f));

    assertThat(host.toShortArray()).containsExactly(bits, bits);
    assertThat(host.toFloatArray()).containsExactly(rounded, rounded);
    host.read(view -> assertThat(view.getFloat(1)).isEqualTo(rounded));
    assertThatThrownBy(() -> host.as(INT16).read(view -> view.getFloat(0)))
        .hasMessageContaining("holds int16");
  }

  @Test
  void aCallbackMayTakeASnapshotOfWhatItDeclares() {
    Stream stream = device.stream("s");
    var host = device.hostBuffer("host", BFLOAT16, 1);
    var snapshot = new Tensor[1];

    stream.fill(host, 3);
    stream.callback("keep", () -> snapshot[0] = host.toTensor(), host.reading());
    stream.synchronize();

    assertThat(snapshot[0].toDoubleArray()).containsExactly(3);
  }

  @Test
  void aSnapshotIsAReadOfTheHosts() {
    var host = device.hostBuffer("host", INT32, 1);
    device.stream("s").fill(host, 1);

    var _ = host.toTensor();

    expectFindings(FindingKind.RACE);
  }

  @Test
  void theSiteOfEveryTransferIsTheProgramsLine() {
    Stream stream = device.stream("s");
    var host = device.hostBuffer("host", FLOAT16, 1);

    host.copyFrom(new float[1]);
    host.copyFrom(ByteBuffer.allocate(2));
    host.copyTo(ByteBuffer.allocate(2));
    var _ = host.toFloatArray();
    stream.upload(host.toTensor(), host);
    host.copyFrom(stream.download(host));

    assertThat(traced(TraceEvent.HostAccess.class)).hasSize(6);
    assertThat(traced(TraceEvent.Launch.class)).hasSize(2);
    assertThat(traced(TraceEvent.class))
        .filteredOn(
            each -> each instanceof TraceEvent.HostAccess || each instanceof TraceEvent.Launch)
        .allSatisfy(
            each -> assertThat(each.origin().site().getFirst()).contains("TensorTransferTest"));
  }

  @Test
  void misuseIsRejectedBeforeAnyAccess() {
    Stream stream = device.stream("s");
    var x = device.hostBuffer("x", FLOAT16, 3);

    assertThatThrownBy(() -> x.copyFrom(Tensor.of(new float[3])))
        .hasMessage(
            "cannot copy a tensor of float32 into buffer x (3 float16); convert it with tensor.to(FLOAT16)");
    assertThatThrownBy(() -> stream.upload(Tensor.of(new int[3]), x))
        .hasMessageContaining("use a buffer of int32");
    assertThatThrownBy(() -> x.copyFrom(Tensor.of(COMPLEX64, MemorySegment.ofArray(new long[3]))))
        .hasMessageContaining("two floats for each element");
    assertThatThrownBy(() -> stream.upload(Tensor.of(new float[2]).to(FLOAT16), x))
        .hasMessageContaining("a tensor of 2 elements");
    assertThatThrownBy(() -> stream.download(x, 2, 2)).hasMessageContaining("shape [2, 2]");
    assertThatThrownBy(() -> x.copyFrom(ByteBuffer.allocate(7)))
        .hasMessageContaining("from 7 bytes");
    assertThatThrownBy(() -> x.copyTo(ByteBuffer.allocate(6).asReadOnlyBuffer()))
        .hasMessageContaining("read-only");
    assertThatThrownBy(() -> x.as(FLOAT32)).hasMessageContaining("6 bytes from byte 0");
    assertThatThrownBy(() -> x.slice(1, 2).as(FLOAT32)).hasMessageContaining("4 bytes from byte 2");
    assertThatThrownBy(() -> x.as(COMPLEX64)).hasMessageContaining("for tensors only");
    assertThat(traced(TraceEvent.HostAccess.class)).isEmpty();
    assertThat(traced(TraceEvent.Launch.class)).isEmpty();
  }

  @Test
  void aFailedReadIsThrownAndLeavesTheStreamUsable() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", UINT8, 5 * MIB);
    var file =
        new ScriptedStorage(
            x.length(),
            offset -> {
              if (offset > 0) {
                throw new IOException("cut short");
              }
            });

    assertThatThrownBy(() -> stream.upload(file.tensor(), x))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessage("cut short");

    assertThat(stream.download(x.slice(0, 1)).toDoubleArray()).containsExactly(1);
    assertThat(device.hostMemoryPool().statistics().liveBytes()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void closingTheDeviceWaitsForAReadIntoItsMemory(boolean staged) throws Exception {
    Stream stream = device.stream("s");
    var x = device.hostBuffer("x", UINT8, 8);
    var reading = new CountDownLatch(1);
    var closing = new CountDownLatch(1);
    var file =
        new ScriptedStorage(
            x.length(),
            _ -> {
              reading.countDown();
              await(closing);
            });
    Runnable load =
        staged ? () -> stream.upload(file.tensor(), x) : () -> x.copyFrom(file.tensor());
    var loaded = new FutureTask<>(load, "loaded");
    Thread.startVirtualThread(loaded);
    await(reading);

    try (var _ =
        tracer.subscribe("close", TraceEvent.StreamDestroy.class, _ -> closing.countDown())) {
      device.close();
    }

    if (staged) {
      assertThatThrownBy(() -> loaded.get(30, SECONDS)).hasMessageContaining(":0 is closed");
    } else {
      assertThat(loaded.get(30, SECONDS)).isEqualTo("loaded");
    }
  }

  @Test
  void anAbortEndsAnUploadThatWaitsForStaging() {
    Stream stream = device.stream("s");
    var x = device.buffer("x", UINT8, 36 * MIB);
    var full = new CountDownLatch(8);
    var file = new ScriptedStorage(x.length(), _ -> full.countDown());
    var _ = hold(stream);
    var upload = new FutureTask<>(() -> stream.upload(file.tensor(), x), true);
    Thread.startVirtualThread(upload);
    await(full);

    // Another stream's uploads do not wait for this one's.
    device.stream("other").upload(Tensor.of(new int[1]), device.buffer("y", INT32, 1));
    stream.abort();

    assertThatThrownBy(() -> upload.get(30, SECONDS)).hasMessageContaining("stream s was aborted");
  }
}
