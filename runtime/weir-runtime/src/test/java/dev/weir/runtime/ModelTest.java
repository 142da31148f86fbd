package dev.weir.runtime;

import static dev.weir.runtime.conformance.CallStacks.blockedIn;
import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Test;

class ModelTest extends OnStrictDriver {
  @Test
  void closingWaitsForItsWorkAndReleasesAllThatItMade() {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    Event event = model.event("e");
    var x = model.buffer("x", INT32, 8);
    HostBuffer result = device.hostBuffer("result", INT32, 8);
    var scratch = stream.allocate("scratch", INT32, 8);
    Graph graph = model.capture("g", stream, () -> stream.launch(ADD, Grid.of(8), x, scratch, 1));
    model.hostBuffer("staging", INT32, 8);
    model.value("count");
    Hold hold = hold(stream);
    stream.fill(x, 6);
    stream.replay(graph);
    stream.copy(scratch, result);
    stream.record(event);

    var closing = blockedIn(model::close);
    assertThat(closing).isNotDone();
    hold.release();
    closing.join();

    assertThat(result.toIntArray()).containsOnly(7);
    assertThat(device.memoryPool().statistics().liveBytes()).isZero();
    assertThat(device.hostMemoryPool().statistics().liveBuffers()).isOne();
    assertThat(strict.live()).doesNotContainKeys("Fence", "Program", "Executable");
    assertThat(traced(TraceEvent.Alloc.class))
        .extracting(TraceEvent.Alloc::model)
        .containsExactly("m", null, "m", "m", "m");
    assertThat(traced(TraceEvent.ModelDestroy.class)).hasSize(1);
    for (Runnable use :
        List.<Runnable>of(
            stream::query,
            event::query,
            x::nativeHandle,
            () -> model.stream("late"),
            () -> model.value("late"),
            () -> model.onClose(() -> {}))) {
      assertThatThrownBy(use::run)
          .isInstanceOf(IllegalStateException.class)
          .hasMessageContainingAll("model m", "closed");
    }
  }

  @Test
  void closingWaitsForNoOtherModelAndKeepsWhatThatStillUses() {
    Model lender = device.model("lender");
    Stream stream = device.model("borrower").stream("s");
    var weights = lender.buffer("weights", INT32, 8);
    var y = device.buffer("y", INT32, 8);
    Hold hold = hold(stream);
    stream.fill(weights, 3);
    stream.copy(weights, y);
    long address = address(weights);
    lender.close();

    assertThat(address(device.buffer("next", INT32, 8))).isNotEqualTo(address);
    hold.release();
    assertThat(download(stream, y).toIntArray()).containsOnly(3);
  }

  @Test
  void callbacksRunOnceLastFirstAfterTheWorkAndBeforeTheBuffersGo() {
    Model model = device.model("m");
    HostBuffer host = model.hostBuffer("host", INT32, 1);
    model.stream("s").fill(host, 5);
    var calls = new ArrayList<String>();
    Runnable first = () -> calls.add("first saw " + host.toIntArray()[0]);
    Runnable removed = () -> calls.add("removed");
    model.onClose(first);
    model.onClose(removed);
    model.onClose(() -> calls.add("second"));
    model.onClose(first);
    model.onClose(model::close);

    assertThat(model.removeOnClose(removed)).isTrue();
    model.close();
    model.close();
    assertThat(calls).containsExactly("second", "first saw 5");
  }

  @Test
  void everyFailureOfACloseIsReportedAndStopsNothing() {
    expectFindings(FindingKind.KERNEL_FAULT);
    Model model = device.model("m");
    var x = model.buffer("x", INT32, 1);
    model.load(ADD);
    model.stream("s").callback("bad", () -> Integer.parseInt("work"));
    model.onClose(() -> Integer.parseInt("callback"));
    model.onClose(() -> assertThat("an error").isEmpty());
    strict.fails = "Program.close"::equals;

    assertThatThrownBy(model::close)
        .hasMessageContaining("\"work\"")
        .satisfies(
            first ->
                assertThat(first.getSuppressed())
                    .extracting(Object::getClass)
                    .containsExactly(
                        AssertionError.class, NumberFormatException.class, DeviceException.class));
    assertThatThrownBy(x::nativeHandle).hasMessageContaining("closed");
    model.close();
  }

  @Test
  void aDeviceClosesItsModelsNewestFirstButNotFromTheirCallbacks() {
    var closed = new ArrayList<String>();
    Model older = device.model("a");
    older.onClose(() -> closed.add("a"));
    device.model("b").onClose(() -> closed.add(older.stream("b").name()));
    Model greedy = device.model("greedy");
    greedy.onClose(device::close);

    assertThatThrownBy(greedy::close)
        .hasMessageContaining("from a destroy callback of model greedy");
    device.close();
    assertThat(closed).containsExactly("b", "a");
    assertThatThrownBy(() -> device.model("late")).hasMessage("device strict:0 is closed");
  }

  @Test
  void modelsWhoseCallbacksCloseEachOtherDoNotHang() {
    var both = new CountDownLatch(2);
    List<Model> models = List.of(device.model("a"), device.model("b"));
    for (int i = 0; i < 2; i++) {
      Model other = models.get(1 - i);
      models
          .get(i)
          .onClose(
              () -> {
                both.countDown();
                await(both);
                other.close();
              });
    }
    var first = blockedIn(models.get(0)::close);
    models.get(1).close();
    first.join();

    assertThat(traced(TraceEvent.ModelDestroy.class)).hasSize(2);
  }

  @Test
  void aKernelIsLoadedOnceAndLastsUntilItsLastModelGoes() {
    Model first = device.model("first");
    Model second = device.model("second");
    first.load(ADD);
    var x = second.buffer("x", INT32, 1);
    Stream stream = second.stream("s");
    stream.fill(x, 0);
    stream.launch(ADD, Grid.of(1), x, x, 1);
    first.close();

    assertThat(strict.calls("Context.load")).isOne();
    assertThat(strict.calls("Program.close")).isZero();
    second.close();
    assertThat(strict.calls("Program.close")).isOne();
  }

  @Test
  void aSlowLoadHoldsUpNoOtherModelAndIsReleasedIfItsOwnClosesMeanwhile() {
    Model model = device.model("m");
    var built = new CountDownLatch(1);
    strict.fails =
        call -> {
          if (call.equals("Context.load")) {
            await(built);
          }
          return false;
        };
    var loads = List.of(blockedIn(() -> model.load(ADD)), blockedIn(() -> model.load(ADD)));
    device.model("other").stream("s").synchronize();
    model.close();
    built.countDown();

    loads.forEach(load -> assertThatThrownBy(load::join).hasMessageContaining("model m is closed"));
    assertThat(strict.live()).doesNotContainKey("Program");
  }

  @Test
  void libraryCodeAllocatesForTheInnermostCurrentModel() {
    Model outer = device.model("outer");
    Model inner = device.model("inner");
    outer.run(
        () -> {
          inner.call(() -> Model.current().buffer("a", INT32, 1));
          Model.current().buffer("b", INT32, 1);
          outer.close();
          assertThatThrownBy(Model::current)
              .hasMessage("this thread's current model, outer, is closed");
        });

    assertThat(traced(TraceEvent.Alloc.class))
        .extracting(TraceEvent.Alloc::model)
        .containsExactly("inner", "outer");
    assertThatThrownBy(Model::current).hasMessageContainingAll("no current model", "model.run");
  }

  @Test
  void valuesAreZeroApartAndCostNoDriverCallEach() {
    Model model = device.model("m");
    Stream stream = model.stream("s");
    List<DeviceBuffer> values = IntStream.range(0, 1_000).mapToObj(_ -> model.value("v")).toList();
    assertThat(strict.calls("Context.allocate") + strict.calls("Context.fill")).isLessThan(8);

    stream.fill(values.get(500), -1);
    values.get(499).close();
    assertThat(values.getFirst())
        .extracting(Buffer::type, Buffer::bytes)
        .containsExactly(INT64, 8L);
    assertThat(values.subList(499, 502))
        .extracting(value -> download(stream, value).toLongArray()[0])
        .containsExactly(0L, -1L, 0L);
    assertThat(download(stream, model.value("table", INT32, 100_000)).toIntArray()).containsOnly(0);
    assertThatThrownBy(() -> stream.free(values.getLast()))
        .hasMessageContaining("as long as its model");
  }

  @Test
  void anAllocationThatIsInTheDriverWhenItsModelClosesIsRefused() {
    Model model = device.model("m");
    var closed = new CountDownLatch(1);
    strict.fails =
        call -> {
          if (call.equals("Context.allocate")) {
            await(closed);
          }
          return false;
        };
    var allocating = blockedIn(() -> model.buffer("x", INT32, 1));
    model.close();
    closed.countDown();

    assertThatThrownBy(allocating::join).hasMessageContaining("model m is closed");
    assertThat(device.memoryPool().statistics().liveBuffers()).isZero();
  }

  @RepeatedTest(10)
  void whatRacesWithCloseIsRefusedOrReleased(RepetitionInfo repetition) {
    Model model = device.model("m");
    Stream shared = model.stream("shared");
    var warm = new CountDownLatch(5 * repetition.getCurrentRepetition());
    List<Runnable> makers =
        List.of(
            () -> model.buffer("x", INT32, 100_000),
            () -> shared.fill(shared.allocate("t", INT32, 1_000), 1),
            () -> model.hostBuffer("h", INT32, 1_000),
            () -> model.value("v", INT64, 500),
            () -> shared.record(model.event("e")),
            () -> {
              try (Stream own = model.stream("own")) {
                own.replay(model.capture("g", own, () -> own.fill(own.allocate("c", INT32, 9), 1)));
              }
            });
    try (var threads = Executors.newFixedThreadPool(makers.size())) {
      var refusals = new ArrayList<CompletableFuture<Void>>();
      for (Runnable maker : makers) {
        refusals.add(
            CompletableFuture.runAsync(
                () -> {
                  while (true) {
                    maker.run();
                    warm.countDown();
                  }
                },
                threads));
      }
      await(warm);
      model.close();
      refusals.forEach(refusal -> assertThatThrownBy(refusal::join).hasMessageContaining("closed"));
    }

    assertThat(device.memoryPool().statistics().liveBuffers()).isZero();
    assertThat(device.hostMemoryPool().statistics().liveBuffers()).isZero();
    assertThat(device.streamPool().streams()).allMatch(each -> each.models().isEmpty());
  }
}
