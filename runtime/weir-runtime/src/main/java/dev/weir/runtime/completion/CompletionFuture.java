package dev.weir.runtime.completion;

import dev.weir.runtime.DeviceException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The future that the program holds. It notices each way in which the program can learn that the
 * work has ended: a query or a wait by its method, and a dependent stage by the count of
 * dependents.
 *
 * <p>A <em>relay</em> is a stage that runs no action when the work succeeds, such as one from
 * {@code exceptionally}. It tells the program nothing by itself, so it is one of these futures too.
 */
final class CompletionFuture extends StageTrackingFuture {
  /** The future of which this thread is making a relay. */
  private static final ScopedValue<CompletionFuture> RELAYED = ScopedValue.newInstance();

  private final Completion completion;
  private final boolean isRelay;

  CompletionFuture(Completion completion, boolean isRelay) {
    this.completion = completion;
    this.isRelay = isRelay;
  }

  /** Completes it as the work ended, and runs its dependents on this thread. */
  void publish() {
    DeviceException failure = completion.failure();
    if (failure == null) {
      complete(null);
    } else {
      completeExceptionally(new DeviceException(failure.getMessage(), failure));
    }
    forgetStages();
  }

  /** Whether publishing it would wake a thread or run a stage. */
  boolean hasObserver() {
    return hasDependentBesides(this::tellsNothing);
  }

  /** A stage that the program has cancelled, completed or timed out never runs its action. */
  private boolean tellsNothing(CompletableFuture<?> stage) {
    if (stage instanceof CompletionFuture relay) {
      return relay.isPublished() || (completion.failure() == null && !relay.hasObserver());
    }
    return stage.isDone();
  }

  @Override
  public Void join() {
    refresh();
    return super.join();
  }

  @Override
  public Void get() throws InterruptedException, ExecutionException {
    refresh();
    return super.get();
  }

  @Override
  public Void get(long timeout, TimeUnit unit)
      throws InterruptedException, ExecutionException, TimeoutException {
    // With no time to wait, the caller never becomes a dependent, so shake must see it as a query.
    if (timeout <= 0) {
      query();
    } else {
      refresh();
    }
    return super.get(timeout, unit);
  }

  @Override
  public boolean isDone() {
    query();
    return super.isDone();
  }

  @Override
  public Void getNow(Void valueIfAbsent) {
    query();
    return super.getNow(null);
  }

  @Override
  public State state() {
    query();
    return super.state();
  }

  @Override
  public Void resultNow() {
    query();
    return super.resultNow();
  }

  @Override
  public Throwable exceptionNow() {
    queryFailure();
    return super.exceptionNow();
  }

  @Override
  public boolean isCompletedExceptionally() {
    queryFailure();
    return super.isCompletedExceptionally();
  }

  /** The JDK calls this for each new stage, which then runs at once if the work has ended. */
  @Override
  @SuppressWarnings("unchecked") // A relay has its source's type.
  public <U> CompletableFuture<U> newIncompleteFuture() {
    // Once it is published, a handler may run within `relay`, and make a stage of any type.
    if (!isPublished() && RELAYED.isBound() && equals(RELAYED.get())) {
      return (CompletableFuture<U>) track(new CompletionFuture(completion, true));
    }
    if (completion.hasEnded()) {
      refresh();
    }
    return new CompletableFuture<>();
  }

  @Override
  public CompletableFuture<Void> copy() {
    return relay(super::copy);
  }

  @Override
  public CompletableFuture<Void> exceptionally(Function<Throwable, ? extends Void> action) {
    return relay(() -> super.exceptionally(action));
  }

  @Override
  public CompletableFuture<Void> exceptionallyAsync(Function<Throwable, ? extends Void> action) {
    return relay(() -> super.exceptionallyAsync(action));
  }

  @Override
  public CompletableFuture<Void> exceptionallyAsync(
      Function<Throwable, ? extends Void> action, Executor executor) {
    return relay(() -> super.exceptionallyAsync(action, executor));
  }

  @Override
  public CompletableFuture<Void> exceptionallyCompose(
      Function<Throwable, ? extends CompletionStage<Void>> action) {
    return relay(() -> super.exceptionallyCompose(action));
  }

  @Override
  public CompletableFuture<Void> exceptionallyComposeAsync(
      Function<Throwable, ? extends CompletionStage<Void>> action) {
    return relay(() -> super.exceptionallyComposeAsync(action));
  }

  @Override
  public CompletableFuture<Void> exceptionallyComposeAsync(
      Function<Throwable, ? extends CompletionStage<Void>> action, Executor executor) {
    return relay(() -> super.exceptionallyComposeAsync(action, executor));
  }

  @Override
  public CompletableFuture<Void> orTimeout(long timeout, TimeUnit unit) {
    return onTimeout(timeout, unit, this::completeExceptionally);
  }

  @Override
  public CompletableFuture<Void> completeOnTimeout(Void value, long timeout, TimeUnit unit) {
    return onTimeout(timeout, unit, _ -> complete(null));
  }

  /** The JDK's own timer adds a dependent and calls {@code isDone}, and either would be order. */
  private CompletableFuture<Void> onTimeout(
      long timeout, TimeUnit unit, Consumer<Throwable> expire) {
    var timer = new CompletableFuture<Boolean>().orTimeout(timeout, unit);
    var _ = completion.succeeded.thenAccept(timer::complete);
    var _ =
        timer.exceptionally(
            expired -> {
              // After a failure, a relay's own action may be what takes too long. After a success,
              // this may run under the device's lock, so it must complete nothing.
              if (!completion.hasEnded() || (isRelay && completion.failure() != null)) {
                expire.accept(expired);
              }
              return false;
            });
    return this;
  }

  private CompletableFuture<Void> relay(Supplier<CompletableFuture<Void>> stage) {
    return ScopedValue.where(RELAYED, this).call(stage::get);
  }

  private void refresh() {
    if (!isPublished()) {
      completion.watcher().refresh(completion);
    }
  }

  private void query() {
    if (!isPublished()) {
      completion.watcher().query(completion);
    }
  }

  /** Work that has not failed may be running or complete, so only a failure tells anything. */
  private void queryFailure() {
    if (!isPublished() && completion.watcher().hasFailed(completion)) {
      refresh();
    }
  }
}
