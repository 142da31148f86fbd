package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.View;
import dev.weir.runtime.WorkGroup;
import dev.weir.runtime.element.BoundedView;
import dev.weir.runtime.element.SegmentScope;
import dev.weir.runtime.spi.Region;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Halves;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@link WorkGroup} that a kernel's body receives. One instance moves through a batch's groups,
 * on one thread.
 */
final class CpuGroup implements WorkGroup, AutoCloseable {
  private final Kernel kernel;
  private final Grid grid;
  private final List<Object> arguments;
  private final Tiling tiling;
  private final @Nullable BoundedView[] views;
  private final long[] index = new long[3];
  private final @Nullable Arena arena;
  private final MemorySegment local;

  @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
  CpuGroup(Kernel kernel, Grid grid, List<Object> arguments, Tiling tiling, SegmentScope segments) {
    this.kernel = kernel;
    this.grid = grid;
    this.arguments = arguments;
    this.tiling = tiling;
    views = new BoundedView[arguments.size()];
    for (int i = 0; i < views.length; i++) {
      if (arguments.get(i) instanceof Region region) {
        Kernel.Parameter parameter = kernel.parameters().get(i);
        views[i] =
            new BoundedView(
                CpuMemory.bytesOf(region),
                parameter.type(),
                parameter.role().writes(),
                parameter.name(),
                region.name(),
                segments);
      }
    }
    arena = grid.localBytes() == 0 ? null : Arena.ofConfined();
    local = arena == null ? MemorySegment.NULL : arena.allocate(grid.localBytes(), Long.BYTES);
  }

  void moveTo(long group, byte localFill) {
    for (int axis = 0; axis < index.length; axis++) {
      index[axis] = tiling.index(group, axis);
    }
    local.fill(localFill);
  }

  @Override
  public long from(int axis) {
    return index(axis) * tiling.groupSize(axis);
  }

  @Override
  public long to(int axis) {
    return from(axis) + Math.min(tiling.groupSize(axis), grid.size(axis) - from(axis));
  }

  @Override
  public long index(int axis) {
    if (axis < 0 || axis >= index.length) {
      throw new IllegalArgumentException("there is no axis " + axis + ", only 0, 1 and 2");
    }
    return index[axis];
  }

  @Override
  public Grid grid() {
    return grid;
  }

  @Override
  public View buffer(String parameter) {
    View view = views[position(parameter)];
    if (view == null) {
      throw new IllegalArgumentException("argument `" + parameter + "` is a number, not a buffer");
    }
    return view;
  }

  @Override
  public View local(DataType type) {
    return new BoundedView(local, type, true, null, null, null);
  }

  @Override
  public int getInt(String parameter) {
    return scalar(parameter, Integer.class, DataType.INT32);
  }

  @Override
  public long getLong(String parameter) {
    return scalar(parameter, Long.class, DataType.INT64);
  }

  @Override
  public float getFloat(String parameter) {
    int position = position(parameter);
    return switch (arguments.get(position)) {
      case Float value -> value;
      case Short bits -> Halves.toFloat(kernel.parameters().get(position).type(), bits);
      default -> throw wrongType(parameter, DataType.FLOAT32);
    };
  }

  @Override
  public double getDouble(String parameter) {
    return scalar(parameter, Double.class, DataType.FLOAT64);
  }

  @Override
  public void close() {
    for (BoundedView view : views) {
      if (view != null) {
        view.expire();
      }
    }
    if (arena != null) {
      arena.close();
    }
  }

  private <T> T scalar(String parameter, Class<T> carrier, DataType type) {
    Object argument = arguments.get(position(parameter));
    if (!carrier.isInstance(argument)) {
      throw wrongType(parameter, type);
    }
    return carrier.cast(argument);
  }

  private static IllegalArgumentException wrongType(String parameter, DataType type) {
    return new IllegalArgumentException(
        "argument `" + parameter + "` is read as one " + type + ", which it is not");
  }

  private int position(String parameter) {
    List<Kernel.Parameter> parameters = kernel.parameters();
    for (int i = 0; i < parameters.size(); i++) {
      if (parameters.get(i).name().equals(parameter)) {
        return i;
      }
    }
    throw new IllegalArgumentException(
        "there is no argument `%s`, only %s"
            .formatted(parameter, parameters.stream().map(Kernel.Parameter::name).toList()));
  }
}
