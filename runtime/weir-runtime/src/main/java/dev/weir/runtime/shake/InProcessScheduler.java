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
 * The one {@link Scheduler} of a process under {@code weir shake}, for all its devices and threads.
 * Its lock is taken last, so any other may be held; but only a thread that holds none may {@link
 * #pause}.
 */
public final class InProcessScheduler {
  /** Null unless the process is being shaken. */
  public static final @Nullable InProcessScheduler OF_PROCESS =
      start(SchedulePlan.from(System.getenv()));

  private static final long TICK_NANOS = 1_000_000;

  /** What one thread's call in progress has done. */
  private static final class CallState {
    CommandKey tag = CommandKey.NONE;
    boolean changed;
    boolean polling;
    boolean granted;
  }

  private final Scheduler scheduler;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition settled = lock.newCondition();
  private final CommandKeys tags = new CommandKeys();

  @SuppressWarnings("ThreadLocalUsage") // A process has one shaker, but a test has many.
  private final ThreadLocal<CallState> calls = ThreadLocal.withInitial(CallState::new);

  private long settlings;

  private InProcessScheduler(SchedulePlan plan) {
    scheduler = new Scheduler(plan, ProcessHandle.current().pid());
    scheduler.expectCallbacks();
  }

  /** One that follows a plan, with a thread that lasts as long as it is reachable. */
  public static @Nullable InProcessScheduler start(@Nullable SchedulePlan plan) {
    if (plan == null) {
      return null;
    }
    var shaker = new InProcessScheduler(plan);
    var weak = new WeakReference<>(shaker);
    Thread.ofPlatform().daemon().name("weir-shake").start(() -> runClock(weak));
    return shaker;
  }

  /** Takes each event as it is traced. A command's comes just before its queue is given it. */
  void onTraceEvent(TraceEvent event) {
    if (event instanceof TraceEvent.KernelStart || event instanceof TraceEvent.KernelFinish) {
      return;
    }
    CommandKey tag;
    synchronized (tags) {
      tag = tags.hear(event);
    }
    if (tag != null && event instanceof TraceEvent.Launch) {
      calls.get().tag = tag;
    } else if (tag != null) {
      updateForHost(scheduler -> scheduler.hostCalls(tag));
    }
  }

  /** At the end of a call, waits until all that the call has let go has run. */
  void pause() {
    CallState call = calls.get();
    call.tag = CommandKey.NONE;
    if (!call.changed) {
      return;
    }
    call.changed = false;
    lock.lock();
    try {
      for (long seen = settlings; seen == settlings && !scheduler.isSettled(); ) {
        settled.awaitUninterruptibly();
      }
    } finally {
      lock.unlock();
    }
  }

  /** Answers a query of the program's. Unless the plan lets it fail, its work is run first. */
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

  /** Whether a task is finished. Weir's own looks, unlike the program's, hurry nothing. */
  boolean isFinished(ScheduledCommand task) {
    boolean finished = withScheduler(_ -> task.isFinished());
    CallState call = calls.get();
    if (!finished && call.polling) {
      updateForHost(scheduler -> call.granted |= scheduler.poll(task));
    }
    return finished;
  }

  /** The tag of the command that this thread is giving. */
  CommandKey currentKey() {
    return calls.get().tag;
  }

  /** Does something after which this thread must {@link #pause}. */
  void updateForHost(Consumer<Scheduler> change) {
    calls.get().changed = true;
    update(change);
  }

  void update(Consumer<Scheduler> news) {
    var _ =
        withScheduler(
            scheduler -> {
              news.accept(scheduler);
              return true;
            });
  }

  ScheduledCommand enqueue(
      ScheduledCommand.Sort sort, CommandKey tag, List<ScheduledCommand> after, Runnable start) {
    calls.get().changed = true;
    return withScheduler(scheduler -> scheduler.give(sort, tag, after, start));
  }

  <T> T withScheduler(Function<Scheduler, T> question) {
    lock.lock();
    try {
      return question.apply(scheduler);
    } finally {
      if (scheduler.isSettled()) {
        settlings++;
        settled.signalAll();
      }
      lock.unlock();
    }
  }

  private static void runClock(WeakReference<InProcessScheduler> weak) {
    long last = System.nanoTime();
    while (true) {
      LockSupport.parkNanos(TICK_NANOS);
      InProcessScheduler shaker = weak.get();
      if (shaker == null) {
        return;
      }
      long now = System.nanoTime();
      long passed = now - last;
      shaker.update(scheduler -> scheduler.tick(passed));
      last = now;
    }
  }
}
