package dev.weir.sanitizer.order;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.order.ClockCompactor.Timestamp;
import dev.weir.trace.StreamKind;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The two worked examples of {@code docs/internals/sanitizer.md}. */
class HappensBeforeTest {
  private final EpochTable epochTable = new EpochTable(24);
  private final HappensBefore happensBefore = new HappensBefore(epochTable);

  @Test
  void aWaitOrdersOnlyWhatWasEnqueuedBeforeTheRecord() {
    StreamOrder copy = newStream();
    StreamOrder compute = newStream();
    var event = new CausalPast(epochTable);

    assertThat(launch(copy)).isEqualTo(new Timestamp(0, 1));
    happensBefore.record(event, copy);
    assertThat(launch(copy)).isEqualTo(new Timestamp(0, 2));
    happensBefore.await(compute, event);
    assertThat(launch(compute)).isEqualTo(new Timestamp(1, 3));

    assertThat(clock(compute, 2)).containsExactly(1, 3);
    assertThat(compute.enqueued().contains(0, 1)).isTrue();
    assertThat(compute.enqueued().contains(0, 2)).isFalse();

    happensBefore.sync(copy);
    assertThat(compute.enqueued().contains(0, 2)).as("once the host has waited").isTrue();
  }

  @Test
  void commandsThatLieInTheSameRootsShareATimestampAndFreeASlot() {
    StreamOrder main = newStream();
    List<StreamOrder> workers = List.of(newStream(), newStream(), newStream());
    launch(main);
    workers.forEach(this::launch);
    happensBefore.await(main, workers.get(0).enqueued());
    happensBefore.await(main, workers.get(1).enqueued());
    workers.forEach(happensBefore::retire);
    assertThat(clock(main, 4)).containsExactly(1, 2, 3, 0);

    var compactor = new ClockCompactor(epochTable);
    happensBefore.addRoots(compactor);
    main.addRoots(compactor);
    compactor.chooseRepresentatives();

    assertThat(compactor.representative(1, 2)).isEqualTo(new Timestamp(1, 2));
    assertThat(compactor.representative(2, 3)).isEqualTo(new Timestamp(1, 2));
    assertThat(compactor.representative(3, 4)).isEqualTo(new Timestamp(3, 4));
    assertThat(launch(newStream())).as("the freed slot is reused").isEqualTo(new Timestamp(2, 5));
  }

  private StreamOrder newStream() {
    return happensBefore.newStream(0, StreamKind.INDEPENDENT);
  }

  private Timestamp launch(StreamOrder stream) {
    CausalPast command = happensBefore.launch(stream, List.of());
    return new Timestamp(command.slot(), command.epoch());
  }

  private static long[] clock(StreamOrder stream, int slots) {
    return IntStream.range(0, slots).mapToLong(stream.enqueued().toClock()::get).toArray();
  }
}
