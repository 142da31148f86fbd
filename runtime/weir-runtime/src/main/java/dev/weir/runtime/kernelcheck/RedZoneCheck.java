package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.element.ScalarArguments;
import dev.weir.runtime.kernelcheck.RedZoneLayout.AliasGroup;
import dev.weir.runtime.kernelcheck.RedZoneLayout.PlacedArgument;
import dev.weir.tensor.DataType;
import dev.weir.trace.Fault;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds a kernel's faults by comparing its shadow memory before and after the launch. */
record RedZoneCheck(
    RedZoneLayout layout, List<Object> values, MemorySegment before, MemorySegment after) {
  @FunctionalInterface
  private interface ElementFilter {
    boolean accepts(long at, long bits);
  }

  /** A write into a red zone, or into an argument that is declared read-only. */
  @Nullable KernelViolation strayWrite() {
    for (AliasGroup group : layout.groups) {
      long above = firstChange(group.end(), group.to());
      if (above >= 0) {
        return outside(
            group.arguments().stream()
                .max(Comparator.comparingLong(PlacedArgument::end))
                .orElseThrow(),
            above);
      }
      long below = firstChange(group.from(), group.start());
      if (below >= 0) {
        return outside(group.arguments().getFirst(), below);
      }
    }
    for (AliasGroup group : layout.groups) {
      for (PlacedArgument argument : group.arguments()) {
        long at = argument.parameter().role().writes() ? -1 : firstForbiddenChange(argument, group);
        if (at >= 0) {
          return new KernelViolation(
              Fault.READ_ONLY_WRITE,
              argument,
              "index %s of %s is written, but that is read-only"
                  .formatted(index(argument, at), argument));
        }
      }
    }
    return null;
  }

  /**
   * A NaN or an infinity that the kernel wrote although its inputs had none. Poison in an input may
   * be mere padding. It excuses a NaN in the output, but not an infinity.
   */
  @Nullable KernelViolation newNonFinite() {
    for (int i = 0; i < values.size(); i++) {
      if (values.get(i) instanceof Number number
          && !Double.isFinite(
              ScalarArguments.valueOf(layout.parameters.get(i).type(), number).doubleValue())) {
        return null;
      }
    }
    boolean poisoned = false;
    for (PlacedArgument input : layout.arguments()) {
      if (input.parameter().role() != Kernel.Role.WRITE) {
        if (firstNonFinite(before, input, (_, bits) -> bits != CheckedContext.POISON) >= 0) {
          return null;
        }
        poisoned |= firstNonFinite(before, input, (_, _) -> true) >= 0;
      }
    }
    boolean nanExcused = poisoned;
    for (PlacedArgument output : layout.arguments()) {
      DataType type = output.parameter().type();
      ElementFilter made =
          (at, bits) ->
              firstChange(at, at + type.bytes()) >= 0
                  && !(nanExcused && FloatBits.isNan(type, bits));
      long at = output.parameter().role().writes() ? firstNonFinite(after, output, made) : -1;
      if (at >= 0) {
        return new KernelViolation(
            Fault.NON_FINITE,
            output,
            "index %s of %s becomes %s, though no input that was ever written holds a NaN or an infinity"
                .formatted(
                    index(output, at),
                    output,
                    FloatBits.describe(type, FloatBits.read(after, at, type))));
      }
    }
    return null;
  }

  private static long firstNonFinite(
      MemorySegment memory, PlacedArgument argument, ElementFilter filter) {
    DataType type = argument.parameter().type();
    boolean floating = FloatBits.isFloating(type);
    for (long at = argument.start(); floating && at < argument.end(); at += type.bytes()) {
      long bits = FloatBits.read(memory, at, type);
      if (!FloatBits.isFinite(type, bits) && filter.accepts(at, bits)) {
        return at;
      }
    }
    return -1;
  }

  /** Changes to bytes that are also part of a writable argument are allowed. */
  private long firstForbiddenChange(PlacedArgument readOnly, AliasGroup group) {
    long at = firstChange(readOnly.start(), readOnly.end());
    for (PlacedArgument other : group.arguments()) {
      if (other.parameter().role().writes() && other.start() <= at && at < other.end()) {
        at = firstChange(Math.min(other.end(), readOnly.end()), readOnly.end());
      }
    }
    return at;
  }

  private long firstChange(long from, long to) {
    long offset = MemorySegment.mismatch(before, from, to, after, from, to);
    return offset < 0 ? -1 : from + offset;
  }

  private static KernelViolation outside(PlacedArgument argument, long at) {
    return new KernelViolation(
        Fault.OUT_OF_BOUNDS,
        argument,
        "index %s is written, which is outside %s, which has %s elements"
            .formatted(index(argument, at), argument, index(argument, argument.end())));
  }

  private static long index(PlacedArgument argument, long at) {
    return Math.floorDiv(at - argument.start(), argument.parameter().type().bytes());
  }
}
