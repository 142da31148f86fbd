package dev.weir.runtime.conformance;

import static dev.weir.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Buffer;
import dev.weir.runtime.Event;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.sanitizer.FindingKind;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens to a buffer after its model's close, and to a view's segment after its call. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public abstract class LifetimeConformance extends SanitizedDevice {
  @Test
  void aCallThatIsRefusedBecauseItsModelClosedIsNoFinding() {
    Model model = device.model("net");
    HostBuffer io = model.hostBuffer("io", INT32, 1);
    var weights = model.buffer("weights", INT32, 1);
    Stream own = model.stream("own");
    var outputs = new ArrayList<Buffer>();
    Graph _ =
        model.capture(
            "produce",
            own,
            () -> {
              outputs.add(own.allocate("output", INT32, 1));
              own.fill(outputs.getFirst(), 1);
            });
    Model other = device.model("other");
    Stream stream = other.stream("s");
    Graph graph = other.capture("step", stream, () -> stream.fill(weights, 1));
    model.close();

    List<Runnable> calls =
        List.of(
            () -> io.copyFrom(new int[] {1}),
            () -> io.slice(0, 1).toIntArray(),
            () -> io.write(view -> view.setInt(0, 1)),
            () -> stream.copy(weights, io),
            () -> stream.fill(outputs.getFirst(), 1),
            () -> stream.launch(Kernels.ADD, Grid.of(1), weights, io, 1),
            () -> stream.callback("read", () -> {}, io.reading()),
            () -> stream.dump("weights", weights),
            () -> stream.free(weights),
            () -> stream.replay(graph));
    for (Runnable call : calls) {
      assertThatThrownBy(call::run)
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContaining("closed with model net");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aUseAfterTheProgramsOwnCloseIsStillAFinding(boolean inDestroyCallback) {
    Model model = device.model("net");
    HostBuffer io = model.hostBuffer("io", INT32, 1);
    if (inDestroyCallback) {
      model.onClose(io::close);
    } else {
      io.close();
    }
    model.close();

    assertThatThrownBy(() -> io.copyFrom(new int[] {1})).hasMessageContaining("closed at ");
    expectFindings(FindingKind.USE_AFTER_FREE);
  }

  @Test
  void requestsThatRaceWithTheCloseAreServedOrRefused() throws Exception {
    device.load(Kernels.ADD);
    for (int round = 0; round < 10; round++) {
      Model model = device.model("net");
      var serving = new CountDownLatch(2);
      var workers = new ArrayList<FutureTask<Void>>();
      for (int i = 0; i < 2; i++) {
        Stream stream = model.stream("s");
        workers.add(new FutureTask<>(() -> serveForEver(model, stream, serving)));
        Thread.startVirtualThread(workers.getLast());
      }
      await(serving);

      model.close();

      for (FutureTask<Void> worker : workers) {
        assertThatThrownBy(worker::get)
            .cause()
            .isInstanceOf(IllegalStateException.class)
            .hasMessageContaining("closed");
      }
    }
  }

  private static Void serveForEver(Model model, Stream stream, CountDownLatch serving)
      throws InterruptedException {
    while (true) {
      try (HostBuffer io = model.hostBuffer("io", INT32, 1);
          Event done = model.event("done")) {
        io.copyFrom(new int[] {1});
        var x = stream.allocate("x", INT32, 1);
        stream.launch(Kernels.ADD, Grid.of(1), io, x, 1);
        stream.copy(x, io);
        stream.free(x);
        assertThat(stream.record(done).synchronize(Duration.ofSeconds(30))).isTrue();
        assertThat(io.toIntArray()).containsExactly(2);
      }
      serving.countDown();
    }
  }

  @Test
  void aSegmentStopsWorkingWhenItsViewDoes() {
    HostBuffer host = device.hostBuffer("host", INT32, 2);
    host.copyFrom(new int[] {1, 2});
    var uses = new ArrayList<Runnable>();

    host.write(
        view -> {
          MemorySegment segment = view.segment();
          MemorySegment slice = segment.asSlice(4);
          ByteBuffer bytes = segment.asByteBuffer();
          uses.add(() -> view.setInt(0, 9));
          uses.add(view::segment);
          uses.add(() -> segment.set(ValueLayout.JAVA_INT, 0, 9));
          uses.add(() -> slice.fill((byte) 9));
          uses.add(() -> bytes.putInt(0, 9));
        });

    uses.forEach(use -> assertThatThrownBy(use::run).isInstanceOf(IllegalStateException.class));
    assertThat(host.toIntArray()).containsExactly(1, 2);
  }

  @Test
  void aSegmentAlsoEndsWhenTheActionThrows() {
    HostBuffer host = device.hostBuffer("host", INT32, 1);
    var kept = new AtomicReference<MemorySegment>();

    assertThatThrownBy(
            () ->
                host.write(
                    view -> {
                      kept.set(view.segment());
                      throw new ArithmeticException();
                    }))
        .isInstanceOf(ArithmeticException.class);

    assertThat(kept.get().scope().isAlive()).isFalse();
  }

  @Test
  void otherThreadsMayUseASegmentDuringTheCall() {
    HostBuffer host = device.hostBuffer("host", INT32, 3);
    host.copyFrom(new int[3]);

    host.slice(1, 1)
        .write(view -> CompletableFuture.runAsync(() -> view.segment().fill((byte) -1)).join());

    assertThat(host.toIntArray()).containsExactly(0, -1, 0);
    host.read(view -> assertThat(view.segment().isReadOnly()).isTrue());
    host.slice(3, 0).write(view -> assertThat(view.segment().byteSize()).isZero());
  }

  @Test
  void aSegmentEndsBeforeItsDeviceFreesTheMemory() {
    device
        .hostBuffer("host", INT32, 1)
        .write(
            view -> {
              MemorySegment segment = view.segment();
              CompletableFuture.runAsync(device::close).join();
              assertThat(segment.scope().isAlive()).isFalse();
            });
  }
}
