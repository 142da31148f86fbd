package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.vendor.api.HostCallbackQueue;
import dev.weir.vendor.binding.CLibrary;
import dev.weir.vendor.binding.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/**
 * Runs host callbacks in one CUDA stream's order.
 *
 * <p>CUDA may run the host functions of all streams on one thread, where one that blocks would stop
 * the rest. So the host function is only libc's {@code sem_post}. It wakes a thread for this
 * stream, which runs the callback and then increments a counter that the stream waits on.
 *
 * <p>That thread never calls CUDA, whose locks may be held by a call that waits for this stream.
 */
final class CudaHostCallbacks implements HostCallbackQueue {
  private static final NativeFunction SEM_INIT = CLibrary.function("sem_init", "ipii");
  private static final NativeFunction SEM_WAIT = CLibrary.function("sem_wait", "ip");
  private static final NativeFunction SEM_POST = CLibrary.function("sem_post", "ip");
  private static final long SEM_POST_ADDRESS = SEM_POST.address();

  /** Larger than any libc's {@code sem_t}. */
  private static final int SEMAPHORE_BYTES = 128;

  private static final VarHandle COUNTER = JAVA_INT.varHandle();

  private static final Executor THREADS =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("weir-cuda-", 0).factory());

  /** Keeps alive the semaphores of streams that were destroyed while a post might still come. */
  private static final Set<MemorySegment> ABANDONED = ConcurrentHashMap.newKeySet();

  private final long stream;
  private final WaitCounterPool counters;
  private final MemorySegment counter;
  private final MemorySegment semaphore = Arena.ofAuto().allocate(SEMAPHORE_BYTES, Long.BYTES);

  // Guarded by this. The first pending callback is running or about to run. Until the close, the
  // counter equals target - pending.size().
  private final Queue<Runnable> pending = new ArrayDeque<>();
  private int target;
  private boolean closed;

  CudaHostCallbacks(long stream, WaitCounterPool counters) {
    this.stream = stream;
    this.counters = counters;
    var _ = SEM_INIT.invoke(semaphore.address(), 0, 0);
    counter = counters.acquire();
    target = counter.get(JAVA_INT, 0);
  }

  @Override
  public void enqueue(Runnable code) {
    Cu.LAUNCH_HOST_FUNCTION.call(stream, SEM_POST_ADDRESS, semaphore.address());
    Runnable callback = () -> {};
    try {
      Cu.WAIT_FOR_VALUE.call(
          stream, counter.address(), target + 1, CudaConstants.CU_STREAM_WAIT_VALUE_GEQ);
      callback = code;
    } finally {
      // The post comes even if enqueueing the wait failed. An empty callback then consumes it.
      addPending(callback);
    }
  }

  /** Unblocks the stream. Callbacks that have not started never run. */
  @Override
  public synchronized void close() {
    closed = true;
    COUNTER.setVolatile(counter, 0L, target);
    counters.release(counter);
    if (!pending.isEmpty()) {
      ABANDONED.add(semaphore);
      var _ = SEM_POST.invoke(semaphore.address());
    }
  }

  private synchronized void addPending(Runnable callback) {
    target++;
    pending.add(callback);
    if (pending.size() == 1) {
      THREADS.execute(this::drain);
    }
  }

  private void drain() {
    do {
      while (SEM_WAIT.invoke(semaphore.address()) != 0) {
        // A signal interrupted the wait.
      }
      nextCallback().run();
    } while (completeCallback());
  }

  private synchronized Runnable nextCallback() {
    return closed ? () -> {} : pending.element();
  }

  /**
   * Lets the stream continue past the callback that has just run. Returns whether another is
   * pending.
   */
  private synchronized boolean completeCallback() {
    if (closed) {
      return false;
    }
    pending.remove();
    COUNTER.setVolatile(counter, 0L, target - pending.size());
    return !pending.isEmpty();
  }
}
