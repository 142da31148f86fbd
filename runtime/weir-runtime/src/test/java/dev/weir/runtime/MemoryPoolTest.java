package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.blockedIn;
import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MemoryPoolTest extends OnStrictDriver {
  /** A size that has a segment to itself, so that reuse is the only way to avoid a new one. */
  private static final int WHOLE = 12 * MIB;

  private MemoryPool pool;
  private Stream a;
  private Stream b;

  @BeforeEach
  void makeStreams() {
    pool = device.memoryPool();
    a = device.stream("a");
    b = device.stream("b");
  }

  @Test
  void aStreamHasItsOwnFreedMemoryAgainAtOnceWithNoDriverCall() {
    hold(a);
    long address = useAndFree(a, KIB);
    long calls = strict.calls();
    var x = a.allocate("x", INT8, KIB);
    a.free(x);
    var y = a.allocate("y", INT8, KIB);

    assertThat(strict.calls()).isEqualTo(calls);
    assertThat(address(y)).isEqualTo(address);
  }

  @Test
  void blocksAreSplitMergedAndChosenByBestFit() {
    List<DeviceBuffer> row =
        IntStream.of(8, 1, 2, 2, 1).mapToObj(kib -> a.allocate("x", INT8, kib * 1024L)).toList();
    long start = address(row.getFirst());
    assertThat(row)
        .extracting(x -> (address(x) - start) / KIB)
        .containsExactly(0L, 8L, 9L, 11L, 13L);
    a.free(row.get(3));
    a.free(row.get(0));
    a.free(row.get(2));

    assertThat(address(a.allocate("merged", INT8, 4 * KIB))).isEqualTo(start + 9 * KIB);
    assertThat(pool.statistics())
        .isEqualTo(
            new MemoryStatistics(6 * KIB, 3, 2 * MIB - 6 * KIB, 2 * MIB, 14 * KIB, 2 * MIB, 6, 1));
  }

  @Test
  void anotherStreamHasItOnlyOnceItHasWaitedForTheFree() {
    hold(a);
    Event tooEarly = a.record();
    long address = useAndFree(a, WHOLE);
    b.waitFor(tooEarly);
    assertThat(address(b.allocate("other", INT8, WHOLE))).isNotEqualTo(address);

    b.waitFor(a.record());
    assertThat(useAndFree(b, WHOLE)).isEqualTo(address);
    assertThat(traced(TraceEvent.Reclaim.class)).isEmpty();
  }

  @Test
  void anotherStreamGetsABlockThatThePoolSawCompleteWhichIsTracedAsAReclaim() {
    expectFindings(FindingKind.RACE);
    pool.setLimit(WHOLE + KIB);
    var unrelated = device.hostBuffer("unrelated", INT8, 1);
    Hold hold = hold(a);
    a.fill(unrelated, 1);
    long address = useAndFree(a, WHOLE);
    var waiting = blockedIn(() -> assertThat(useAndFree(b, WHOLE)).isEqualTo(address));
    assertThat(waiting).isNotDone();
    hold.release();
    waiting.join();
    b.fill(unrelated, 2);

    assertThat(traced(TraceEvent.Reclaim.class))
        .extracting(TraceEvent.Reclaim::address)
        .containsExactly(address);
    assertThat(traced(TraceEvent.Sync.class)).isEmpty();
  }

  @Test
  void aRecordedStreamKeepsTheMemoryEvenFromTheStreamThatFreedIt() {
    Hold hold = hold(b);
    var x = a.allocate("x", INT8, WHOLE);
    long address = address(x);
    b.waitFor(a.record());
    b.fill(x, 1);
    x.slice(0, 1).recordStream(b);
    a.free(x);
    x.recordStream(b);

    assertThat(address(a.allocate("y", INT8, WHOLE))).isNotEqualTo(address);
    hold.release();
    device.synchronize();
    assertThat(useAndFree(a, WHOLE)).isEqualTo(address);
  }

  @Test
  void anErasedStreamDoesNotAndIsAnEarlyFreeThatNoTrimTurnsIntoACrash() {
    expectFindings(FindingKind.EARLY_FREE);
    Hold hold = hold(b);
    var x = a.allocate("x", INT8, WHOLE);
    b.waitFor(a.record());
    b.fill(x, 1);
    x.recordStream(b);
    x.eraseStream(b);
    a.free(x);
    a.synchronize();

    assertThat(pool.trim()).isZero();
    hold.release();
    b.synchronize();
    assertThat(pool.trim()).isEqualTo(WHOLE);
  }

  @Test
  void aBufferThatWasNeverUsedStillWaitsForItsBlocksPreviousBuffer() {
    hold(a);
    long address = useAndFree(a, WHOLE);
    b.free(a.allocate("unused", INT8, WHOLE));

    assertThat(useAndFree(b, WHOLE)).isNotEqualTo(address);
  }

  @Test
  void useOnAnotherStreamWithoutAWaitIsAFindingWhicheverBlockItGot() {
    expectFindings(FindingKind.USE_BEFORE_ALLOC);
    a.fill(device.buffer("earlier", INT8, 1), 0);
    var x = a.allocate("x", INT8, 1);
    b.fill(x, 1);

    assertThat(traced(TraceEvent.Alloc.class).getLast().stream()).isEqualTo("a");
  }

  @Test
  void aSyncOnABlockingStreamMakesItsAllocationValidEverywhere() {
    Stream blocking = device.stream("blocking", StreamOptions.of(StreamKind.BLOCKING));
    device.stream("default", StreamOptions.of(StreamKind.DEFAULT))
        .fill(device.buffer("other", INT8, 1), 0);
    var x = blocking.allocate("x", INT32, 1);
    blocking.synchronize();
    a.fill(x, 1);

    assertThat(download(a, x).toIntArray()).containsExactly(1);
  }

  @Test
  void atTheLimitItWaitsForNoStreamThatItDoesNotNeed() {
    pool.setLimit(WHOLE + MIB);
    hold(b);
    useAndFree(b, 4);
    Hold hold = hold(a);
    long address = useAndFree(a, WHOLE);
    var waiting =
        blockedIn(() -> assertThat(address(device.buffer("y", INT8, WHOLE))).isEqualTo(address));
    hold.release();

    waiting.join();
  }

  @Test
  void pinnedMemoryIsPooledButNeverReusedWhileAStreamUsesIt() {
    Hold hold = hold(a);
    long address;
    try (var staging = device.hostBuffer("staging", INT8, WHOLE)) {
      address = address(staging);
      a.fill(staging, 1);
    }
    assertThat(address(device.hostBuffer("second", INT8, WHOLE))).isNotEqualTo(address);
    hold.release();
    a.synchronize();

    assertThat(address(device.hostBuffer("third", INT8, WHOLE))).isEqualTo(address);
    assertThat(strict.calls("Context.allocateHost")).isEqualTo(2);
  }

  @Test
  void aHostBufferThatIsClosedUnderAViewIsNobodyElsesUntilThatEnds() {
    var host = device.hostBuffer("host", INT8, WHOLE);
    long address = address(host);
    var inside = new CountDownLatch(1);
    var leave = new CountDownLatch(1);
    var viewing =
        CompletableFuture.runAsync(
            () ->
                host.write(
                    _ -> {
                      inside.countDown();
                      await(leave);
                    }));
    await(inside);
    host.close();

    assertThat(address(device.hostBuffer("second", INT8, WHOLE))).isNotEqualTo(address);
    leave.countDown();
    viewing.join();
    assertThat(address(device.hostBuffer("third", INT8, WHOLE))).isEqualTo(address);
  }

  @Test
  void aFullDeviceFirstGetsBackTheCacheOfBothPools() {
    strict.byteCapacity = 30 * MIB;
    device.hostBuffer("pinned", INT8, WHOLE).close();
    useAndFree(a, WHOLE);
    b.allocate("big", INT8, 30 * MIB);

    assertThat(pool.statistics().reservedBytes()).isEqualTo(30 * MIB);
    assertThat(device.hostMemoryPool().statistics().reservedBytes()).isZero();
    assertThatThrownBy(() -> b.allocate("more", INT8, 1))
        .hasMessageContaining("the driver says: no room for 64 bytes");
  }

  @Test
  void outOfMemorySaysWhatWasAskedWhatIsLiveAndCachedAndWhoHoldsIt() {
    pool.setLimit(32 * MIB);
    Model model = device.model("m");
    int line = thisLine() + 1;
    model.buffer("bias", INT8, 512 * KIB);
    for (int i = 0; i < 2; i++) {
      model.buffer("layer" + i, INT8, WHOLE);
    }

    assertThatThrownBy(() -> a.allocate("act", INT32, 2 * MIB))
        .isInstanceOf(DeviceException.class)
        .hasMessage(
            """
            device strict:0 is out of device memory: `act` asks for 8 MiB (8388608 bytes), and the pool's \
            limit is 32 MiB. 24.5 MiB is live in 3 buffers, and 1.5 MiB is cached, in pieces of at most \
            1.5 MiB. The most is held by:
              24 MiB in 2 buffers (layer0, layer1) of model m, made at dev/weir/runtime/MemoryPoolTest.java:%s
              512 KiB in 1 buffer (bias) of model m, made at dev/weir/runtime/MemoryPoolTest.java:%s""",
            line + 2, line);
  }

  @Test
  void outOfMemoryStatesASmallRequestOnce() {
    pool.setLimit(0);

    assertThatThrownBy(() -> a.allocate("flag", INT32, 16))
        .hasMessageContaining("`flag` asks for 64 bytes, and the pool's limit is 0 bytes.");
  }

  @Test
  void withNoListenerItStillNamesTheLinesAndSaysWhereItInfersThem() {
    try (Device quiet = Device.open("cpu", new Tracer())) {
      quiet.memoryPool().setLimit(MIB);
      Stream stream = quiet.stream("s");
      int line = thisLine() + 1;
      Runnable allocate = () -> stream.allocate("x", INT8, 512);

      assertThatThrownBy(() -> IntStream.range(0, 9_999).forEach(_ -> allocate.run()))
          .hasMessageContainingAll(
              "(x), made at dev/weir/runtime/MemoryPoolTest.java:" + line,
              "(x), made where others of that name were, at dev/weir/runtime/MemoryPoolTest.java:"
                  + line,
              "1 MiB is live in 2048 buffers");
    }
  }

  @Test
  void trimmingReleasesOnlyWholeIdleSegmentsDownToWhatIsAsked() {
    List<DeviceBuffer> three =
        IntStream.range(0, 3).mapToObj(_ -> device.buffer("x", INT8, WHOLE)).toList();
    device.buffer("pin", INT8, 1);
    three.forEach(Buffer::close);

    assertThat(pool.trimTo(30 * MIB)).isEqualTo(WHOLE);
    pool.setLimit(20 * MIB);
    assertThat(pool.statistics().reservedBytes()).isEqualTo(WHOLE + 2 * MIB);
    assertThat(pool.trim()).isEqualTo(WHOLE);
    pool.resetPeaks();
    assertThat(pool.statistics().peakReservedBytes()).isEqualTo(2 * MIB);
  }

  @Test
  void moreSizesThanAreKeptUnmergedStillComeBackAsOneSegment() {
    hold(a);
    List<DeviceBuffer> row =
        IntStream.rangeClosed(1, 200).mapToObj(i -> a.allocate("x", INT8, 64L * i)).toList();
    long start = address(row.getFirst());
    row.reversed().forEach(a::free);

    assertThat(List.of(a.allocate("low", INT8, MIB), a.allocate("high", INT8, MIB)))
        .extracting(this::address)
        .containsExactlyInAnyOrder(start, start + MIB);
  }

  @Test
  void alignmentAndPaddingAreTheDrivers() {
    var ascendLike = new StrictDriver();
    ascendLike.answers.put("Context.padding", 32);
    try (Device other = Device.open(ascendLike, 1, tracer)) {
      Model model = other.model("m");
      List<Long> starts =
          IntStream.of(32, 33, 0, 1).mapToObj(n -> address(model.buffer("x", INT8, n))).toList();
      assertThat(starts)
          .extracting(start -> start - starts.getFirst())
          .containsExactly(0L, 64L, 192L, 256L);
      assertThat(address(model.value("v", INT8, 40)) - address(model.value("w"))).isEqualTo(-128);
    }
  }

  @Test
  void aSecondFreeIsRefusedAndAFindingAndSlicesCannotBeFreed() {
    expectFindings(FindingKind.DOUBLE_FREE);
    var x = a.allocate("x", INT8, 8);
    assertThatThrownBy(() -> a.free(x.slice(0, 8))).hasMessageContaining("free the whole buffer");
    a.free(x);
    x.close();

    assertThatThrownBy(() -> a.free(x))
        .hasMessageContaining("buffer x is freed after it was closed at");
    assertThat(pool.statistics().liveBuffers()).isZero();
  }

  private long useAndFree(Stream stream, int bytes) {
    var x = stream.allocate("x", INT8, bytes);
    stream.fill(x, 1);
    long address = address(x);
    stream.free(x);
    return address;
  }
}
