package dev.weir.benchmarks;

import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.OptionalLong;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/**
 * Wraps the CPU driver with queues that drop their launches and device memory that has no storage,
 * so that only the runtime is measured.
 */
final class DroppingDriver implements Driver {
  private final Driver cpu =
      ServiceLoader.load(Driver.class).stream()
          .map(ServiceLoader.Provider::get)
          .filter(driver -> driver.name().equals("cpu"))
          .findFirst()
          .orElseThrow();

  @Override
  public String name() {
    return "dropping";
  }

  @Override
  public List<String> devices() {
    return cpu.devices();
  }

  @Override
  public Context open(int index) {
    Context context = cpu.open(index);
    return (Context)
        Proxy.newProxyInstance(
            Context.class.getClassLoader(),
            new Class<?>[] {Context.class},
            (_, method, arguments) -> {
              if (method.getName().equals("allocate")) {
                return new UnbackedMemory();
              }
              Object result = method.invoke(context, arguments);
              return result instanceof CommandQueue queue ? new DroppingQueue(queue) : result;
            });
  }

  private static final class UnbackedMemory implements Memory {
    @Override
    public OptionalLong address() {
      return OptionalLong.empty();
    }

    @Override
    public MemorySegment nativeHandle() {
      return MemorySegment.NULL;
    }

    @Override
    public Memory part(long offset, long bytes) {
      return this;
    }

    @Override
    public void close() {}
  }

  private static final class DroppingQueue implements CommandQueue {
    private final CommandQueue queue;

    /** Where the arguments escape to, as they would into a real driver. */
    @SuppressWarnings("UnusedVariable")
    @Nullable List<Object> lastArguments;

    DroppingQueue(CommandQueue queue) {
      this.queue = queue;
    }

    @Override
    public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
      lastArguments = arguments;
    }

    @Override
    public void copy(Region from, Region to, Observer observer) {
      queue.copy(from, to, observer);
    }

    @Override
    public void fill(Region region, byte[] pattern, Observer observer) {
      queue.fill(region, pattern, observer);
    }

    @Override
    public void callback(Runnable action, Observer observer) {
      queue.callback(action, observer);
    }

    @Override
    public void call(Runnable library, Observer observer) {
      queue.call(library, observer);
    }

    @Override
    public Fence mark() {
      return queue.mark();
    }

    @Override
    public void await(Fence fence) {
      queue.await(fence);
    }

    @Override
    public boolean isIdle() {
      return queue.isIdle();
    }

    @Override
    public MemorySegment nativeHandle() {
      return queue.nativeHandle();
    }

    @Override
    public void close() {
      queue.close();
    }
  }
}
