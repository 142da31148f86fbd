package dev.weir.runtime;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The callback rule: a callback that has run counts as a sync only for a host access that needs it,
 * however many callbacks have run.
 */
class CallbackOrderTest extends OnCpu {
  private static final int MANY = 2_500;

  private Stream producer;
  private Stream consumer;
  private DeviceBuffer x;
  private DeviceBuffer y;
  private HostBuffer host;

  @BeforeEach
  void make() {
    producer = device.stream("producer");
    consumer = device.stream("consumer");
    x = device.buffer("x", INT32, 4);
    y = device.buffer("y", INT32, 4);
    host = device.hostBuffer("host", INT32, 4);
  }

  @ParameterizedTest
  @EnumSource(names = {"INDEPENDENT", "UNORDERED"})
  void aMissingWaitIsFoundBehindManyCallbacksOfWhichFewAreKept(StreamKind kind) {
    expectFindings(FindingKind.RACE);
    producer.fill(x, 1);
    Stream logger = device.stream("logger", StreamOptions.of(kind));
    logger.waitFor(producer.record());
    runCallbacks(logger, MANY);
    consumer.copy(x, y);

    assertThat(liveCallbackEvents()).isLessThanOrEqualTo(1_024);
  }

  @Test
  void aMissingWaitIsFoundBehindCallbacksOnManyStreams() {
    expectFindings(FindingKind.RACE);
    producer.fill(x, 1);
    runCallbacks(producer, 1);
    runCallbacksOnShortLivedStreams();
    consumer.copy(x, y);

    assertThat(liveCallbackEvents()).isLessThanOrEqualTo(1_024);
  }

  @Test
  void aMissingWaitIsFoundBehindCallbacksThatDeclareBuffers() {
    expectFindings(FindingKind.RACE);
    host.copyFrom(new int[4]);
    producer.fill(x, 1);
    runCallbacks(producer, MANY, host.reading());
    consumer.copy(x, y);
  }

  @Test
  void aSyncOfOneDeviceDoesNotCoverAnothersMergedCallbacks() {
    expectFindings(FindingKind.RACE);
    producer.fill(x, 1);
    runCallbacks(producer, 1);
    try (Device other = Device.open("cpu:1", tracer)) {
      runCallbacks(other.stream("logger", StreamOptions.of(StreamKind.UNORDERED)), MANY);
      other.synchronize();
      consumer.copy(x, y);
    }
  }

  @Test
  void theHostMayReadAResultThatACallbackAnnouncedLongAgo() {
    producer.fill(host, 1);
    runCallbacks(producer, 1);
    runCallbacksOnShortLivedStreams();

    assertThat(host.toIntArray()).containsOnly(1);
  }

  @Test
  void theHostMayReadAResultAnnouncedOnAStreamThatWaitedForIt() {
    producer.fill(host, 1);
    consumer.waitFor(producer.record());
    runCallbacks(consumer, MANY);

    assertThat(host.toIntArray()).containsOnly(1);
  }

  @Test
  void touchingABufferThatIsSynchronizedAlreadyHidesNoRace() {
    expectFindings(FindingKind.RACE);
    host.copyFrom(new int[4]);
    Stream upload = device.stream("upload");
    Stream between = device.stream("between");
    upload.copy(host, y);
    between.waitFor(upload.record());
    consumer.waitFor(between.record());
    consumer.record().synchronize();
    producer.fill(x, 1);
    runCallbacks(producer, 1);
    host.copyFrom(new int[4]);
    consumer.copy(x, y);
  }

  @Test
  void aCallbackOnAnotherStreamHidesNoRace() {
    expectFindings(FindingKind.RACE);
    producer.fill(x, 1);
    runCallbacks(producer, 1);
    consumer.fill(host, 1);
    runCallbacks(consumer, 1);
    assertThat(host.toIntArray()).containsOnly(1);
    consumer.copy(x, y);
  }

  @Test
  void aSyncOfEarlierWorkDoesNotStandForALaterWait() {
    Event early = consumer.record();
    producer.fill(host, 1);
    consumer.waitFor(producer.record());
    runCallbacks(consumer, 1);
    early.synchronize();

    assertThat(host.toIntArray()).containsOnly(1);
  }

  @Test
  void aRandomProgramThatWaitsOnItsOwnLatchesIsClean() {
    var random = new SplittableRandom(20261229);
    List<Stream> streams =
        Arrays.stream(StreamKind.values())
            .map(kind -> device.stream("s", StreamOptions.of(kind)))
            .toList();
    List<HostBuffer> buffers = List.of(host, device.hostBuffer("other", INT32, 4));
    List<Event> lastUses = List.of(producer.record(), producer.record());
    Event earlier = device.event("earlier");
    for (int i = 0; i < 3_000; i++) {
      Stream stream = streams.get(random.nextInt(streams.size()));
      int which = random.nextInt(buffers.size());
      switch (random.nextInt(8)) {
        case 0 -> stream.synchronize();
        case 1 -> stream.record(earlier);
        case 2 -> earlier.synchronize();
        case 3 -> stream.callback("log", () -> {});
        case 4 -> {
          stream.waitFor(lastUses.get(which));
          runCallbacks(stream, 1);
          buffers.get(which).copyFrom(new int[4]);
        }
        case 5 -> {
          stream.waitFor(lastUses.get(which));
          stream.callback("use", () -> {}, buffers.get(which).writing());
          stream.record(lastUses.get(which));
        }
        default -> {
          stream.waitFor(lastUses.get(which));
          stream.fill(buffers.get(which), i);
          stream.record(lastUses.get(which));
        }
      }
    }

    assertThat(List.copyOf(events))
        .filteredOn(TraceEvent.HostAccess.class::isInstance)
        .hasSizeGreaterThan(300);
  }

  private void runCallbacksOnShortLivedStreams() {
    for (int i = 0; i < 1_100; i++) {
      try (Stream logger = device.stream("logger")) {
        logger.callback("log", () -> {});
      }
    }
  }

  /** Returns once they have run, which the trace does not show. */
  private static void runCallbacks(Stream stream, int count, Use... uses) {
    var ran = new CountDownLatch(count);
    for (int i = 0; i < count; i++) {
      stream.callback("log", ran::countDown, uses);
    }
    await(ran);
  }

  private int liveCallbackEvents() {
    List<TraceEvent> trace = new ArrayList<>(events);
    var live = new HashSet<String>();
    for (TraceEvent event : trace) {
      if (event instanceof TraceEvent.Launch launch && launch.signals() != null) {
        live.add(launch.signals());
      } else if (event instanceof TraceEvent.EventDestroy destroy) {
        live.remove(destroy.event());
      }
    }
    return live.size();
  }
}
