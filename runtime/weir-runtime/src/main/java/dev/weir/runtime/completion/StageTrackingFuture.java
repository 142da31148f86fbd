package dev.weir.runtime.completion;

import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * A future that knows the stages which depend on it alone. Such a stage stays one of its dependents
 * until it completes, even if the stage was cancelled or timed out and so will never run.
 */
abstract class StageTrackingFuture extends CompletableFuture<Void> {
  private final Queue<CompletableFuture<?>> stages = new ConcurrentLinkedQueue<>();

  /** Whether it has a result, which may be one that the program gave it. */
  final boolean isPublished() {
    return super.isDone();
  }

  /** Adds a stage that is one of its dependents. */
  final <S extends CompletableFuture<?>> S track(S stage) {
    if (!isPublished()) {
      stages.add(stage);
    }
    return stage;
  }

  /** Drops its stages, so that a future which the program keeps does not keep their results. */
  final void forgetStages() {
    stages.clear();
  }

  /**
   * Whether it has a dependent besides the stages that pass a test. A race with a new stage can
   * only postpone a true answer, since a stage is tracked before the test can hold for it.
   */
  final boolean hasDependentBesides(Predicate<CompletableFuture<?>> ignored) {
    int dependents = getNumberOfDependents();
    return dependents > 0 && dependents > stages.stream().filter(ignored).count();
  }

  @Override
  public <U> CompletableFuture<U> thenApply(Function<? super Void, ? extends U> action) {
    return track(super.thenApply(action));
  }

  @Override
  public <U> CompletableFuture<U> thenApplyAsync(Function<? super Void, ? extends U> action) {
    return track(super.thenApplyAsync(action));
  }

  @Override
  public <U> CompletableFuture<U> thenApplyAsync(
      Function<? super Void, ? extends U> action, Executor executor) {
    return track(super.thenApplyAsync(action, executor));
  }

  @Override
  public CompletableFuture<Void> thenAccept(Consumer<? super Void> action) {
    return track(super.thenAccept(action));
  }

  @Override
  public CompletableFuture<Void> thenAcceptAsync(Consumer<? super Void> action) {
    return track(super.thenAcceptAsync(action));
  }

  @Override
  public CompletableFuture<Void> thenAcceptAsync(Consumer<? super Void> action, Executor executor) {
    return track(super.thenAcceptAsync(action, executor));
  }

  @Override
  public CompletableFuture<Void> thenRun(Runnable action) {
    return track(super.thenRun(action));
  }

  @Override
  public CompletableFuture<Void> thenRunAsync(Runnable action) {
    return track(super.thenRunAsync(action));
  }

  @Override
  public CompletableFuture<Void> thenRunAsync(Runnable action, Executor executor) {
    return track(super.thenRunAsync(action, executor));
  }

  @Override
  public <U> CompletableFuture<U> thenCompose(
      Function<? super Void, ? extends CompletionStage<U>> action) {
    return track(super.thenCompose(action));
  }

  @Override
  public <U> CompletableFuture<U> thenComposeAsync(
      Function<? super Void, ? extends CompletionStage<U>> action) {
    return track(super.thenComposeAsync(action));
  }

  @Override
  public <U> CompletableFuture<U> thenComposeAsync(
      Function<? super Void, ? extends CompletionStage<U>> action, Executor executor) {
    return track(super.thenComposeAsync(action, executor));
  }

  @Override
  public <U> CompletableFuture<U> handle(BiFunction<? super Void, Throwable, ? extends U> action) {
    return track(super.handle(action));
  }

  @Override
  public <U> CompletableFuture<U> handleAsync(
      BiFunction<? super Void, Throwable, ? extends U> action) {
    return track(super.handleAsync(action));
  }

  @Override
  public <U> CompletableFuture<U> handleAsync(
      BiFunction<? super Void, Throwable, ? extends U> action, Executor executor) {
    return track(super.handleAsync(action, executor));
  }

  @Override
  public CompletableFuture<Void> whenComplete(BiConsumer<? super Void, ? super Throwable> action) {
    return track(super.whenComplete(action));
  }

  @Override
  public CompletableFuture<Void> whenCompleteAsync(
      BiConsumer<? super Void, ? super Throwable> action) {
    return track(super.whenCompleteAsync(action));
  }

  @Override
  public CompletableFuture<Void> whenCompleteAsync(
      BiConsumer<? super Void, ? super Throwable> action, Executor executor) {
    return track(super.whenCompleteAsync(action, executor));
  }
}
