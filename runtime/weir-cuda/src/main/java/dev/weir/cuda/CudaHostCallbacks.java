package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.vendor.VendorApi;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeLibrary;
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
 * One stream's host code. CUDA may run all streams' host functions on one thread, where one that
 * blocks would stop the rest. So the host function is only libc's {@code sem_post}. That wakes a
 * thread of this stream's, which runs the code and then raises a counter that the stream waits on.
 *
 * <p>That thread never calls CUDA, whose locks may be held by a call that waits for this stream.
 */
final class CudaHostCallbacks implements VendorApi.HostSteps {
  private static final NativeFunction SEM_INIT =
      new NativeFunction(NativeLibrary.C, "sem_init", "ipii");
  private static final NativeFunction SEM_WAIT =
      new NativeFunction(NativeLibrary.C, "sem_wait", "ip");
  private static final NativeFunction SEM_POST =
      new NativeFunction(NativeLibrary.C, "sem_post", "ip");
  private static final long POST = NativeLibrary.C.addressOf(SEM_POST.symbol).address();

  /** More than any libc's {@code sem_t}. */
  private static final int SEMAPHORE_BYTES = 128;

  private static final VarHandle WORD = JAVA_INT.varHandle();

  private static final Executor THREADS =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("weir-cuda-", 0).factory());

  /** The semaphores of streams that were destroyed while a post might still come. */
  private static final Set<MemorySegment> ABANDONED = ConcurrentHashMap.newKeySet();

  private final long stream;
  private final WaitFlagPool counters;
  private final MemorySegment counter;
  private final MemorySegment semaphore = Arena.ofAuto().allocate(SEMAPHORE_BYTES, Long.BYTES);

  // Guarded by this. The first step is running or about to; the counter is short by their number.
  private final Queue<Runnable> steps = new ArrayDeque<>();
  private int given;
  private boolean closed;

  CudaHostCallbacks(long stream, WaitFlagPool counters) {
    this.stream = stream;
    this.counters = counters;
    var _ = SEM_INIT.invoke(semaphore.address(), 0, 0);
    counter = counters.take();
    given = counter.get(JAVA_INT, 0);
  }

  @Override
  public void add(Runnable code) {
    Cu.LAUNCH_HOST_FUNCTION.call(stream, POST, semaphore.address());
    Runnable step = () -> {};
    try {
      Cu.WAIT_FOR_VALUE.call(
          stream, counter.address(), given + 1, Constants.CU_STREAM_WAIT_VALUE_GEQ);
      step = code;
    } finally {
      // The post will come in any case, and must not be taken for the next step's.
      expect(step);
    }
  }

  /** Lets the stream past whatever has not run. */
  @Override
  public synchronized void close() {
    closed = true;
    WORD.setVolatile(counter, 0L, given);
    counters.giveBack(counter);
    if (!steps.isEmpty()) {
      ABANDONED.add(semaphore);
      var _ = SEM_POST.invoke(semaphore.address());
    }
  }

  private synchronized void expect(Runnable step) {
    given++;
    steps.add(step);
    if (steps.size() == 1) {
      THREADS.execute(this::work);
    }
  }

  private void work() {
    do {
      while (SEM_WAIT.invoke(semaphore.address()) != 0) {
        // A signal ended the wait.
      }
      next().run();
    } while (advance());
  }

  private synchronized Runnable next() {
    return closed ? () -> {} : steps.element();
  }

  /** Says whether another step is to come. */
  private synchronized boolean advance() {
    if (closed) {
      return false;
    }
    steps.remove();
    WORD.setVolatile(counter, 0L, given - steps.size());
    return !steps.isEmpty();
  }
}
