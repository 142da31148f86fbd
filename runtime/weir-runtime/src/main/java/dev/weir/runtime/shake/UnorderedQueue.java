package dev.weir.runtime.shake;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Emulates an unordered queue with several in-order queues, which take its commands in turn. So one
 * command can be held while the next runs. The main queue has the native handle, the fences and the
 * library calls.
 */
final class UnorderedQueue implements CommandQueue {
  /** A prime, so that no short loop puts its racing commands on one queue every time. */
  private static final int WIDTH = 7;

  private final ShakenQueue main;
  private final List<ShakenQueue> sides = new ArrayList<>();

  /** The side queues that have received work since the last fence. */
  private final Set<ShakenQueue> unmarked = new LinkedHashSet<>();

  private long commands;

  UnorderedQueue(Supplier<ShakenQueue> make) {
    main = make.get();
    try {
      while (sides.size() < WIDTH) {
        sides.add(make.get());
      }
    } catch (DeviceException _) {
      // With fewer queues, more commands run in order, which is still correct.
    }
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    next().launch(program, grid, arguments, observer);
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    next().copy(from, to, observer);
  }

  @Override
  public void copy2D(Command.Copy2D copy, Observer observer) {
    next().copy2D(copy, observer);
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    next().fill(region, pattern, observer);
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    next().callback(action, observer);
  }

  @Override
  public void call(Runnable library, Observer observer) {
    main.call(library, observer);
  }

  @Override
  public Fence mark() {
    for (ShakenQueue side : unmarked) {
      try (Fence end = side.mark()) {
        main.await(end);
      }
    }
    unmarked.clear();
    return main.mark();
  }

  @Override
  public void await(Fence fence) {
    main.await(fence);
    sides.forEach(side -> side.await(fence));
    unmarked.addAll(sides);
  }

  @Override
  public boolean isIdle() {
    mark().close();
    return main.isIdle();
  }

  @Override
  public MemorySegment nativeHandle() {
    return main.nativeHandle();
  }

  @Override
  public OptionalLong id() {
    return main.id();
  }

  @Override
  public void closeByForce() {
    end(CommandQueue::closeByForce);
  }

  @Override
  public void close() {
    end(CommandQueue::close);
  }

  private CommandQueue next() {
    if (sides.isEmpty()) {
      return main;
    }
    ShakenQueue side = sides.get((int) (commands++ % sides.size()));
    unmarked.add(side);
    return side;
  }

  private void end(Consumer<CommandQueue> closing) {
    var failures = new FailureCollector();
    failures.attemptEach(sides, closing::accept);
    failures.attempt(() -> closing.accept(main));
    failures.throwIfAny();
  }
}
