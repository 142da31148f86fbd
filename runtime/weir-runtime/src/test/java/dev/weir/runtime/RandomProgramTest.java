package dev.weir.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

class RandomProgramTest {
  @Property(tries = 150, seed = "20261225", shrinking = ShrinkingMode.OFF)
  void aCorrectProgramOnThePoolsIsCleanAndGivesASerialRunsResults(
      @ForAll long seed, @ForAll boolean addresses, @ForAll boolean graphs) {
    var driver = addresses ? new StrictDriver() : new StrictDriver().withoutAddresses();
    var tracer = new Tracer();
    var sanitizer = new Sanitizer();
    tracer.subscribe("sanitizer", TraceEvent.class, sanitizer);

    try (Device device = Device.open(graphs ? driver : driver.withoutGraphs(), 0, tracer)) {
      new RandomProgram(device, seed).run(400);
    }

    tracer.emit(new TraceEvent.Exit(Origin.NONE));
    assertThat(sanitizer.finish().findings()).isEmpty();
    assertThat(driver.violations).isEmpty();
    assertThat(driver.live()).isEmpty();
  }
}
