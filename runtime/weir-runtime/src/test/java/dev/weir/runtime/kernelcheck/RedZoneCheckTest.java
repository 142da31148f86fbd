package dev.weir.runtime.kernelcheck;

import static dev.weir.tensor.DataType.FLOAT32;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** The red zones reveal the stray writes that kernels usually make. */
class RedZoneCheckTest {
  @Test
  void addingOneBehindAnyOfManyArgumentsIsSeen() {
    RedZoneLayout layout = layoutOf(100, 16);

    for (RedZoneLayout.PlacedArgument argument : layout.arguments()) {
      assertThat(afterAddingOne(layout, argument.end())).hasMessageContaining(argument.toString());
    }
    assertThat(layout.groups).extracting(RedZoneLayout.AliasGroup::guard).doesNotHaveDuplicates();
  }

  @Test
  void aWriteToTheLastElementOfOneRowTooManyIsSeen() {
    long rowBytes = 4_096 * Float.BYTES;
    RedZoneLayout layout = layoutOf(1, 16 * rowBytes);
    long at = layout.arguments().getFirst().end() + rowBytes - Float.BYTES;

    assertThat(afterAddingOne(layout, at)).hasMessageContaining("index 69631 is written");
  }

  private static RedZoneLayout layoutOf(int count, long bytes) {
    try (Context context = new CpuDriver().open(0);
        Memory memory = context.allocate(count * bytes)) {
      Kernel.Builder kernel = Kernel.named("k");
      var values = new ArrayList<Object>();
      for (int i = 0; i < count; i++) {
        kernel = kernel.updates("p" + i, FLOAT32);
        values.add(new Region(memory, i * bytes, bytes, "x"));
      }
      return new RedZoneLayout(kernel.build(), values, context.alignment());
    }
  }

  private static @Nullable KernelViolation afterAddingOne(RedZoneLayout layout, long at) {
    MemorySegment before = MemorySegment.ofArray(new byte[(int) layout.bytes()]);
    for (RedZoneLayout.AliasGroup group : layout.groups) {
      before.asSlice(group.from(), group.to() - group.from()).fill(group.guard());
    }
    MemorySegment after = MemorySegment.ofArray(new byte[(int) layout.bytes()]).copyFrom(before);
    after.set(JAVA_FLOAT_UNALIGNED, at, after.get(JAVA_FLOAT_UNALIGNED, at) + 1);
    return new RedZoneCheck(layout, List.of(), before, after).strayWrite();
  }
}
