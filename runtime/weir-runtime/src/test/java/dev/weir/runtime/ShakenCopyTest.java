package dev.weir.runtime;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.shake.InProcessScheduler;
import dev.weir.runtime.spi.Driver;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies between devices under {@code weir shake}'s schedules. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ShakenCopyTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void onlyAMissingWaitChangesTheResult(boolean sameDriver) throws IOException {
    Set<Integer> ordered = new HashSet<>();
    Set<Integer> racing = new HashSet<>();
    for (long seed = 0; seed < 12; seed++) {
      ordered.add(run(seed, sameDriver, true));
      racing.add(run(seed, sameDriver, false));
    }

    assertThat(ordered).containsExactly(2);
    assertThat(racing).containsExactlyInAnyOrder(1, 2);
  }

  private int run(long seed, boolean sameDriver, boolean waits) throws IOException {
    var environment = new HashMap<String, String>();
    Path journal = Files.createTempFile(folder, "journal", "");
    SchedulePlan.writeTo(
        new SchedulePlan(seed, List.of(), false, Duration.ZERO, journal), environment);
    var scheduler = InProcessScheduler.start(SchedulePlan.from(environment));
    var tracer = new Tracer();
    tracer.subscribe("shake", TraceEvent.class, _ -> {});
    Driver one = sameDriver ? new StrictDriver().withOpaqueMemory() : new CpuDriver();
    Driver other = new StrictDriver().withOpaqueMemory();
    try (var here = Device.open(new ShakeTest.ShakenDriver(one, scheduler), 0, tracer);
        var there = Device.open(new ShakeTest.ShakenDriver(other, scheduler), 1, tracer)) {
      var producer = there.stream("producer");
      var consumer = here.stream("consumer");
      var far = there.buffer("far", INT32, 4);
      var near = here.buffer("near", INT32, 2);
      var result = here.hostBuffer("result", INT32, 2);
      producer.fill(far, 1);
      producer.synchronize();

      producer.fill(far, 2);
      if (waits) {
        consumer.waitFor(producer.record());
      }
      consumer.copy2D(far, 2, near, 1, 1, 2);
      consumer.copy(near, result);
      consumer.synchronize();
      return result.toIntArray()[0];
    }
  }
}
