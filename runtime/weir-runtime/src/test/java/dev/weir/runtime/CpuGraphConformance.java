package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.GraphConformance;
import dev.weir.runtime.spi.Driver;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** The kit's graph tests on {@link StrictDriver}, and those that need kernels written in Java. */
abstract class CpuGraphConformance extends GraphConformance {
  final StrictDriver strict;

  CpuGraphConformance(StrictDriver strict) {
    this.strict = strict;
  }

  @Override
  protected Driver driver() {
    return strict;
  }

  @Override
  protected void afterClose() {
    assertThat(strict.violations).isEmpty();
    assertThat(strict.live()).isEmpty();
  }

  @Test
  void eachReplayedKernelIsTracedAsItFinishes() {
    Graph graph = forked(() -> side.launch(ADD, ONE, x, x, 1));
    side.close();
    main.replay(graph);
    main.replay(graph);
    main.synchronize();

    assertThat(traced(TraceEvent.KernelFinish.class)).hasSize(2);
  }

  @Test
  void aLibraryCallGetsTheHandleOfATemporaryAtEachReplay() {
    var bytes = new AtomicInteger();
    Graph graph =
        forked(
            () -> {
              var t = side.allocate("t", INT32, 1);
              side.call(
                  "lib", _ -> bytes.addAndGet((int) t.nativeHandle().byteSize()), t.writing());
              side.free(t);
            });
    main.replay(graph);
    main.replay(graph);
    main.synchronize();

    assertThat(bytes).hasValue(2 * 4);
  }

  @Test
  void branchesRunAtOnce() {
    var together = new CountDownLatch(2);
    Kernel meet =
        Kernel.named("meet")
            .cpu(
                _ -> {
                  together.countDown();
                  await(together);
                })
            .build();
    main.replay(forked(() -> List.of(main, side).forEach(stream -> stream.launch(meet, ONE))));
    main.synchronize();

    assertThat(together.getCount()).isZero();
  }

  @Test
  void anAbortInTheMiddleOfAReplayDropsTheRest() {
    var started = new CountDownLatch(1);
    var aborted = new CountDownLatch(1);
    Kernel stall =
        Kernel.named("stall")
            .cpu(
                _ -> {
                  started.countDown();
                  await(aborted);
                })
            .build();
    Stream victim = model.stream("victim");
    victim.replay(
        forked(
            () -> {
              side.launch(stall, ONE);
              side.fill(x, 1);
            }));
    await(started);
    victim.abort();
    aborted.countDown();
    model.synchronize();

    assertThat(read(x)).isZero();
  }

  @Test
  void aFailureOnABranchIsTheReplayingStreamsAndTheGraphStaysGood() {
    expectFindings(FindingKind.KERNEL_FAULT);
    var runs = new AtomicInteger();
    Kernel once =
        Kernel.named("once").cpu(_ -> assertThat(runs.incrementAndGet()).isNotEqualTo(1)).build();
    int line = thisLine() + 4;
    Graph graph =
        forked(
            () -> {
              side.launch(once, ONE);
              side.launch(ADD, ONE, x, x, 1);
            });
    Stream first = model.stream("first");
    first.replay(graph);
    main.replay(graph);

    refused(
        first::synchronize,
        "kernel `once` of graph g, captured at " + here(line) + ", failed on stream side#2");
    assertThat(read(x)).isOne();
  }

  @Test
  void abortingTheReplayingStreamDropsEveryBranch() {
    Graph graph = forked(() -> side.fill(x, 1));
    Stream victim = model.stream("victim");
    Hold hold = hold(victim);
    victim.replay(graph);
    victim.abort();
    hold.release();
    model.synchronize();

    assertThat(read(x)).isZero();
  }

  private static String here(int line) {
    return "dev/weir/runtime/CpuGraphConformance.java:" + line;
  }
}
