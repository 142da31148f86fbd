package dev.weir.runtime.cpu;

import static dev.weir.runtime.conformance.CallStacks.thisLine;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.OnCpu;
import dev.weir.runtime.Priority;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.StreamKind;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class CpuDriverTest extends OnCpu {
  @Test
  void aLaunchRunsOnEveryCoreAtOnce() {
    int cores = Runtime.getRuntime().availableProcessors();
    var together = new CountDownLatch(cores);
    Stream stream = device.stream("s");
    stream.launch(meeting(together), Grid.of(cores));
    stream.synchronize();

    assertThat(together.getCount()).isZero();
  }

  @Test
  void anUnorderedStreamRunsTwoCommandsAtOnce() {
    var together = new CountDownLatch(2);
    Stream queue = device.stream("q", StreamOptions.of(StreamKind.UNORDERED));
    queue.launch(meeting(together), Grid.of(1));
    queue.launch(meeting(together), Grid.of(1));
    queue.synchronize();

    assertThat(together.getCount()).isZero();
  }

  @Test
  void aSerialStreamRunsGroupsInOrder() {
    var order = new ArrayList<Long>();
    Stream stream =
        device.stream("s", StreamOptions.of(StreamKind.INDEPENDENT).withFlags("serial"));
    stream.launch(
        Kernel.named("k").cpu(group -> order.add(group.index(0))).build(),
        Grid.of(10_000).inGroupsOf(1));
    stream.synchronize();

    assertThat(order).isEqualTo(LongStream.range(0, 10_000).boxed().toList());
  }

  @Test
  void aSpareCoreTakesTheHighestPriorityFirst() {
    var hired = new ArrayList<Runnable>();
    var workers = new WorkerPool(hired::add, 1);
    var order = new ArrayList<Priority>();
    for (Priority priority : List.of(Priority.NORMAL, Priority.LOW, Priority.HIGH)) {
      var program = new CpuProgram(Kernel.named("k").build(), _ -> order.add(priority));
      workers.offer(new CpuLaunch(program, Grid.of(2), List.of(), 2, priority));
    }
    hired.forEach(Runnable::run);

    assertThat(order)
        .containsExactly(
            Priority.HIGH,
            Priority.HIGH,
            Priority.NORMAL,
            Priority.NORMAL,
            Priority.LOW,
            Priority.LOW);
  }

  @Test
  void aStepOutsideASliceNamesTheKernelTheArgumentAndTheLine() {
    expectFindings(FindingKind.OUT_OF_BOUNDS);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 8);
    stream.fill(x, 0);
    int line = thisLine() + 1;
    stream.launch(ADD, Grid.of(4), x.slice(0, 4), x.slice(4, 3), 1);

    assertThatThrownBy(stream::synchronize)
        .hasMessage(
            "kernel `add`, launched at dev/weir/runtime/cpu/CpuDriverTest.java:%s, failed on stream s: index 3 is outside argument `out` (buffer x), which has 3 elements",
            line);
  }

  @Test
  void aWriteToAReadOnlyArgumentFailsAndChangesNothing() {
    expectFindings(FindingKind.READ_ONLY_WRITE);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    stream.fill(x, 5);
    stream.launch(
        Kernel.named("liar")
            .reads("in", INT32)
            .cpu(group -> group.buffer("in").setInt(0, 6))
            .build(),
        Grid.of(1),
        x);

    assertThatThrownBy(stream::synchronize)
        .hasMessageContaining("argument `in` (buffer x) is written, but that is read-only");
    assertThat(download(device.stream("other"), x).toIntArray()).containsExactly(5);
  }

  @Test
  void aLibraryCallOnWrappedMemoryIsCheckedLikeAKernelAlsoThroughAnAlias() {
    expectFindings(FindingKind.RACE);
    try (Arena arena = Arena.ofShared()) {
      MemorySegment memory = arena.allocate(ValueLayout.JAVA_INT, 4);
      try (var whole = device.wrapBuffer("whole", INT32, 4, memory);
          var tail = device.wrapBuffer("tail", INT32, 1, memory.asSlice(12))) {
        device.stream("a")
            .call("memset", _ -> whole.nativeHandle().fill((byte) 1), whole.writing());
        device.stream("b").call("peek", _ -> {}, tail.reading());
      }

      assertThat(memory.toArray(ValueLayout.JAVA_INT)).containsOnly(0x01010101);
    }
  }

  @Test
  void memoryThatItsThreadsCouldNotUseIsNotWrapped() {
    try (Arena confined = Arena.ofConfined()) {
      for (MemorySegment segment :
          List.of(
              confined.allocate(4),
              MemorySegment.ofArray(new int[1]),
              Arena.ofAuto().allocate(4).asReadOnly(),
              Arena.ofAuto().allocate(3))) {
        assertThatThrownBy(() -> device.wrapBuffer("x", INT32, 1, segment))
            .isInstanceOf(DeviceException.class);
      }
    }
  }

  @Test
  void aLongChainOfWaitsNeedsNeitherStackNorThreads() {
    Stream ping = device.stream("ping");
    Stream pong = device.stream("pong");
    Hold hold = hold(ping);
    for (int i = 0; i < 5_000; i++) {
      pong.waitFor(ping.record());
      ping.waitFor(pong.record());
    }
    hold.release();
    ping.synchronize();

    assertThat(pong.query()).isTrue();
  }

  @Test
  void theStreamLimitIsStatedAndClosingMakesRoom() {
    Stream first = device.stream("first");
    for (int i = 1; i < 2_048; i++) {
      device.stream("s");
    }

    assertThatThrownBy(() -> device.stream("extra")).hasMessageContaining("limit of 2048 streams");
    first.close();
    assertThat(device.stream("extra").query()).isTrue();
  }

  private static Kernel meeting(CountDownLatch together) {
    return Kernel.named("meet")
        .cpu(
            _ -> {
              together.countDown();
              await(together);
            })
        .build();
  }
}
