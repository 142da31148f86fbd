package dev.weir.runtime.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.conformance.LifetimeConformance;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.FindingKind;
import dev.weir.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;

class CpuLifetimeTest extends LifetimeConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }

  @Test
  void aKernelsSegmentsEndWithItsLaunchInAGraphToo() {
    var kept = new ConcurrentLinkedQueue<MemorySegment>();
    Kernel keep =
        Kernel.named("keep")
            .writes("x", DataType.INT8)
            .cpu(
                group -> {
                  MemorySegment own = group.buffer("x").segment().asSlice(group.from(0), 1);
                  CompletableFuture.runAsync(() -> own.fill((byte) 1)).join();
                  kept.add(own);
                  kept.add(group.local(DataType.INT8).segment());
                })
            .build();
    var model = device.model("net");
    var stream = model.stream("s");
    var x = model.hostBuffer("x", DataType.INT8, 4);
    Runnable launch = () -> stream.launch(keep, Grid.of(4).inGroupsOf(1).withLocalBytes(8), x);

    launch.run();
    stream.replay(model.capture("step", stream, launch));
    stream.synchronize();

    assertThat(x.toByteArray()).containsExactly(1, 1, 1, 1);
    assertThat(kept).hasSize(16).noneMatch(segment -> segment.scope().isAlive());
  }

  @Test
  @SuppressWarnings("MustBeClosedChecker") // The kernel closes the arena.
  void aKernelsSegmentEndsWithTheArenaOfAWrappedBuffer() {
    var arena = Arena.ofShared();
    var x = device.wrapBuffer("x", DataType.INT8, 4, arena.allocate(4));
    Kernel outlive =
        Kernel.named("outlive")
            .writes("x", DataType.INT8)
            .cpu(
                group -> {
                  MemorySegment segment = group.buffer("x").segment();
                  arena.close();
                  segment.fill((byte) 1);
                })
            .build();
    var stream = device.stream("s");

    stream.launch(outlive, Grid.of(1), x);

    assertThatThrownBy(stream::synchronize).hasRootCauseInstanceOf(IllegalStateException.class);
    expectFindings(FindingKind.KERNEL_FAULT);
  }
}
