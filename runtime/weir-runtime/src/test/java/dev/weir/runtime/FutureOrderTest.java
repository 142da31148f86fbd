package dev.weir.runtime;

import static dev.weir.tensor.DataType.INT32;
import static java.util.concurrent.CompletableFuture.allOf;
import static java.util.concurrent.CompletableFuture.anyOf;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A future counts as order exactly when the program learns through it that its work is done. */
class FutureOrderTest extends OnStrictDriver {
  interface FutureUse extends ThrowingConsumer<CompletableFuture<Void>> {}

  private Stream producer;
  private Stream consumer;
  private DeviceBuffer x;

  @BeforeEach
  void make() {
    producer = device.stream("producer");
    consumer = device.stream("consumer");
    x = device.buffer("x", INT32, 4);
  }

  static List<Named<FutureUse>> waysToLearn() {
    return List.of(
        Named.of("join", CompletableFuture::join),
        Named.of("get", CompletableFuture::get),
        Named.of("a timed get", future -> future.get(30, SECONDS)),
        Named.of("isDone", future -> pollUntil(future::isDone)),
        Named.of("state", future -> pollUntil(() -> future.state() == Future.State.SUCCESS)),
        Named.of("a stage", future -> future.thenRun(() -> {}).join()),
        Named.of("an asynchronous stage", future -> future.thenRunAsync(() -> {}).join()),
        Named.of("allOf", future -> allOf(future, completedFuture(1)).join()),
        Named.of("anyOf", future -> anyOf(new CompletableFuture<>(), future).join()),
        Named.of("thenCompose", future -> completedFuture(1).thenCompose(_ -> future).join()),
        Named.of(
            "another's thenCombine",
            future -> completedFuture(1).thenCombine(future, (one, _) -> one).join()),
        Named.of("orTimeout", future -> future.orTimeout(30, SECONDS).join()),
        Named.of("a copy's isDone", future -> pollUntil(future.copy()::isDone)),
        Named.of(
            "a handler's allOf", future -> allOf(future.exceptionally(_ -> null).copy()).join()),
        Named.of(
            "a minimal stage",
            future -> future.minimalCompletionStage().toCompletableFuture().join()));
  }

  static List<Named<FutureUse>> waysToLearnNothing() {
    return List.of(
        Named.of("ignoring it", _ -> {}),
        Named.of("printing it", future -> assertThat(future.toString()).isNotEmpty()),
        Named.of("cancelling it", future -> assertThat(future.cancel(true)).isTrue()),
        Named.of(
            "completing it",
            future -> {
              future.complete(null);
              future.join();
            }),
        Named.of("a timeout", future -> future.orTimeout(1, MILLISECONDS)),
        Named.of("a default", future -> future.completeOnTimeout(null, 1, MILLISECONDS)),
        Named.of(
            "a handler of failures",
            future -> {
              var _ = future.exceptionally(_ -> null).copy();
            }),
        Named.of(
            "asking for a failure",
            future -> assertThat(future.isCompletedExceptionally()).isFalse()),
        Named.of("losing an anyOf", future -> anyOf(future, completedFuture(1)).join()));
  }

  @ParameterizedTest
  @MethodSource("waysToLearn")
  void learningIsOrderWhetherTheWorkEndsEarlierOrLater(FutureUse use) throws Throwable {
    use.accept(endedFuture(producer, x));
    consumer.fill(x, 2);
    use.accept(consumer.completion());
    producer.fill(x, 3);

    assertThat(traced(TraceEvent.Sync.class)).hasSize(3);
  }

  @ParameterizedTest
  @MethodSource("waysToLearnNothing")
  void nothingElseIsOrder(FutureUse use) throws Throwable {
    expectFindings(FindingKind.RACE);
    use.accept(endedFuture(producer, x));
    letThePollerLook();
    consumer.fill(x, 2);
  }

  @Test
  void getNowIsOrderOnceTheWorkHasEnded() {
    CompletableFuture<Void> future = endedFuture(producer, x);
    future.getNow(null);
    consumer.fill(x, 2);

    assertThat(future.toString()).contains("Completed normally");
  }

  @Test
  void aWaitThatTimedOutOrLostIsNoOrderWhenTheWorkEndsLater() {
    expectFindings(FindingKind.RACE);
    Hold hold = hold(producer);
    producer.fill(x, 1);
    CompletableFuture<Void> future = producer.completion();
    assertThatThrownBy(() -> future.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    anyOf(future, consumer.completion()).join();
    future.acceptEither(consumer.completion(), _ -> {}).join();
    hold.release();
    awaitSilently(producer);
    letThePollerLook();
    consumer.fill(x, 2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStageThatWillNeverRunIsNoOrderAndHoldsUpNoOtherStage(boolean hasOtherStage) {
    Hold hold = hold(producer);
    producer.fill(x, 1);
    CompletableFuture<Void> future = producer.completion();
    future.thenRunAsync(() -> {}).cancel(true);
    future.exceptionally(_ -> null).thenRun(() -> {}).complete(null);
    for (var stage : List.of(future.thenApply(_ -> 1), future.copy())) {
      assertThatThrownBy(stage.orTimeout(1, MILLISECONDS)::join)
          .hasCauseInstanceOf(TimeoutException.class);
    }
    // A wait that times out makes the JDK drop the dependents that it knows to be dead.
    assertThatThrownBy(() -> future.get(1, MILLISECONDS)).isInstanceOf(TimeoutException.class);
    hold.release();
    awaitSilently(producer);
    letThePollerLook();
    if (hasOtherStage) {
      allOf(future).join();
    } else {
      expectFindings(FindingKind.RACE);
    }
    consumer.fill(x, 2);
  }

  @Test
  void aHandlerMayMakeAStageOfItsOwnFuture() {
    CompletableFuture<Void> future = producer.completion();
    future.cancel(true);

    assertThat(
            future.exceptionally(
                _ -> {
                  assertThat(future.handle((_, _) -> "failed").join()).isEqualTo("failed");
                  return null;
                }))
        .isCompleted();
  }

  @Test
  void onlyOneOfTwoEndedFuturesWinsAnAnyOf() {
    expectFindings(FindingKind.RACE);
    DeviceBuffer y = device.buffer("y", INT32, 4);
    anyOf(endedFuture(producer, x), endedFuture(consumer, y)).join();
    letThePollerLook();
    Stream third = device.stream("third");
    third.fill(x, 2);
    third.fill(y, 2);
  }

  @Test
  void aCallbackMayPollAFuture() {
    CompletableFuture<Void> future = endedFuture(producer, x);
    consumer.silentCallback("poll", () -> pollUntil(future::isDone));
    consumer.synchronize();
    consumer.fill(x, 2);
  }

  @Test
  void theFutureOfAWrappedEventEndsWithItsWorkOrWhenItIsClosed() {
    Hold hold = hold(producer);
    Event kept = wrapPendingEvent("kept");
    Event closed = wrapPendingEvent("closed");
    CompletableFuture<Void> ofKept = allOf(kept.completion());
    CompletableFuture<Void> ofClosed = closed.completion();
    closed.close();

    assertThatThrownBy(ofClosed::join).hasMessageContaining("event closed was closed");
    assertThat(ofKept).isNotDone();
    hold.release();
    ofKept.join();
  }

  @Test
  void manyFuturesShareAFewThreads() {
    try (Device untraced = Device.open("cpu", new Tracer())) {
      Stream stream = untraced.stream("s");
      Set<Thread> threads = ConcurrentHashMap.newKeySet();
      Hold hold = hold(stream);
      var stages =
          IntStream.range(0, 1_000)
              .mapToObj(_ -> stream.completion().thenRun(() -> threads.add(Thread.currentThread())))
              .toArray(CompletableFuture<?>[]::new);
      hold.release();
      allOf(stages).join();

      assertThat(threads).hasSizeLessThan(100);
    }
  }

  @Test
  @Tag("slow")
  void tooManyUnusedFuturesAreNeverClean() {
    expectFindings(FindingKind.NOT_MODELLED);
    producer.fill(x, 1);
    CompletableFuture<Void> oldest = producer.completion();
    for (int i = 0; i < 16_384; i++) {
      var _ = producer.completion();
    }
    pollUntil(() -> oldest.toString().contains("Completed normally"));
    consumer.fill(x, 2);
  }

  /** Nobody else makes events on the CPU, but a stream keeps a closed one until it is done. */
  private Event wrapPendingEvent(String name) {
    Event original = producer.record();
    var handle = original.nativeHandle();
    original.close();
    return device.wrapEvent(name, handle);
  }

  /** A future whose work is complete, which the trace does not show. */
  private CompletableFuture<Void> endedFuture(Stream stream, Buffer buffer) {
    stream.fill(buffer, 1);
    CompletableFuture<Void> future = stream.completion();
    awaitSilently(stream);
    letThePollerLook();
    return future;
  }

  private static void awaitSilently(Stream stream) {
    var ran = new CountDownLatch(1);
    stream.silentCallback("ran", ran::countDown);
    await(ran);
  }

  /** Waits for an unrelated future that only the poller can complete. */
  private void letThePollerLook() {
    Stream unrelated = device.stream("unrelated");
    unrelated.silentCallback("nothing", () -> {});
    allOf(unrelated.completion()).join();
  }

  private static void pollUntil(BooleanSupplier condition) {
    while (!condition.getAsBoolean() && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(100_000);
    }
  }
}
