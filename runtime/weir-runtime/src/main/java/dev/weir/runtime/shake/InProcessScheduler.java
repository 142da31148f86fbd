package dev.weir.runtime.shake;

import dev.weir.schedule.CommandKey;
import dev.weir.schedule.CommandKeys;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.ScheduledCommand;
import dev.weir.schedule.Scheduler;
import dev.weir.trace.TraceEvent;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The one {@link Scheduler} of a process under {@code weir shake}, shared by all its devices and
 * threads.
 *
 * <p>Its lock is the innermost, so a caller may hold any other lock. But only a thread that holds
 * none may {@link #pause}.
 */
public final class InProcessScheduler {
  /** Null unless the process is being shaken. */
  public static final @Nullable InProcessScheduler OF_PROCESS =
      start(SchedulePlan.from(System.getenv()));

  private static final long TICK_NANOS = 1_000_000;

  /** What one thread's call in progress has done. */
  private static final class CallState {
    CommandKey key = CommandKey.NONE;
    boolean changed;
    boolean polling;
    boolean granted;

    /** Set during a wait with a timeout, which a pause must not outlast. */
    @Nullable BooleanSupplier isOver;
  }

  private final Scheduler scheduler;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition becameIdle = lock.newCondition();
  private final CommandKeys keys = new CommandKeys();

  @SuppressWarnings("ThreadLocalUsage") // A process has one shaker, but a test has many.
  private final ThreadLocal<CallState> calls = ThreadLocal.withInitial(CallState::new);

  private long idleCount;

  private InProcessScheduler(SchedulePlan plan) {
    scheduler = new Scheduler(plan, ProcessHandle.current().pid());
    scheduler.expectCallbacks();
  }

  /**
   * Starts a scheduler for a plan, or returns null for no plan. Its clock thread runs for as long
   * as the scheduler is reachable.
   */
  public static @Nullable InProcessScheduler start(@Nullable SchedulePlan plan) {
    if (plan == null) {
      return null;
    }
    var scheduler = new InProcessScheduler(plan);
    var weak = new WeakReference<>(scheduler);
    Thread.ofPlatform().daemon().name("weir-shake").start(() -> runClock(weak));
    return scheduler;
  }

  /** Receives each trace event. A command's event comes just before the command is enqueued. */
  void onTraceEvent(TraceEvent event) {
    if (event instanceof TraceEvent.KernelStart || event instanceof TraceEvent.KernelFinish) {
      return;
    }
    CommandKey key;
    synchronized (keys) {
      key = keys.keyOf(event);
    }
    if (key != null && event instanceof TraceEvent.Launch) {
      calls.get().key = key;
    } else if (key != null) {
      updateForHost(locked -> locked.hostAccess(key));
    }
  }

  /** Blocks at the end of a call, until all the commands that the call released have run. */
  void pause() {
    CallState call = calls.get();
    call.key = CommandKey.NONE;
    if (!call.changed) {
      return;
    }
    call.changed = false;
    lock.lock();
    try {
      for (long seen = idleCount; seen == idleCount && !scheduler.isQuiescent(); ) {
        if (call.isOver == null) {
          becameIdle.awaitUninterruptibly();
        } else if (call.isOver.getAsBoolean()) {
          return;
        } else {
          var _ = becameIdle.awaitNanos(TICK_NANOS);
        }
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    } finally {
      lock.unlock();
    }
  }

  /** Runs a wait of the program's, whose {@link #pause} ends early once {@code isOver} holds. */
  boolean timedWait(BooleanSupplier isOver, BooleanSupplier wait) {
    CallState call = calls.get();
    call.isOver = isOver;
    try {
      return wait.getAsBoolean();
    } finally {
      call.isOver = null;
    }
  }

  /**
   * Answers a query of the program's. The queried work runs first, unless the plan chooses to
   * answer false.
   */
  boolean query(BooleanSupplier query) {
    CallState call = calls.get();
    call.polling = true;
    call.granted = false;
    try {
      if (query.getAsBoolean()) {
        return true;
      }
    } finally {
      call.polling = false;
    }
    updateForHost(Scheduler::polled);
    pause();
    return call.granted && query.getAsBoolean();
  }

  /**
   * Whether a command is finished. A query of the program's may release the command, but the
   * runtime's own polls never do.
   */
  boolean isFinished(ScheduledCommand command) {
    boolean finished = withScheduler(_ -> command.isFinished());
    CallState call = calls.get();
    if (!finished && call.polling) {
      updateForHost(locked -> call.granted |= locked.poll(command));
    }
    return finished;
  }

  /** The key of the command that this thread is enqueueing. */
  CommandKey currentKey() {
    return calls.get().key;
  }

  /** Updates the scheduler on behalf of the current call, which must then {@link #pause}. */
  void updateForHost(Consumer<Scheduler> change) {
    calls.get().changed = true;
    update(change);
  }

  void update(Consumer<Scheduler> action) {
    var _ =
        withScheduler(
            locked -> {
              action.accept(locked);
              return true;
            });
  }

  ScheduledCommand enqueue(
      ScheduledCommand.Behavior behavior,
      CommandKey key,
      List<ScheduledCommand> after,
      Runnable start) {
    calls.get().changed = true;
    return withScheduler(locked -> locked.enqueue(behavior, key, after, start));
  }

  <T> T withScheduler(Function<Scheduler, T> action) {
    lock.lock();
    try {
      return action.apply(scheduler);
    } finally {
      if (scheduler.isQuiescent()) {
        idleCount++;
        becameIdle.signalAll();
      }
      lock.unlock();
    }
  }

  private static void runClock(WeakReference<InProcessScheduler> weak) {
    long last = System.nanoTime();
    while (true) {
      LockSupport.parkNanos(TICK_NANOS);
      InProcessScheduler scheduler = weak.get();
      if (scheduler == null) {
        return;
      }
      long now = System.nanoTime();
      long passed = now - last;
      scheduler.update(locked -> locked.advanceTime(passed));
      last = now;
    }
  }
}
