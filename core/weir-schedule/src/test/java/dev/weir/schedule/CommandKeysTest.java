package dev.weir.schedule;

import static dev.weir.trace.Origin.NONE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.Space;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class CommandKeysTest {
  private final CommandKeys keys = new CommandKeys();

  @Test
  void columnsConflictOnlyWhereTheyShareAByte() {
    var address = OptionalLong.of(Long.MAX_VALUE - 100);
    keys.keyOf(new TraceEvent.Alloc("x", 1L << 30, null, address, Space.DEVICE, 0, null, NONE));
    CommandKey column = columnAt(8);

    assertThat(column.spans()).hasSize(1);
    assertThat(column.conflictsWith(columnAt(0))).isFalse();
    assertThat(column.conflictsWith(columnAt(16))).isFalse();
    assertThat(column.conflictsWith(columnAt(1))).isTrue();
    assertThat(column.conflictsWith(write(List.of(Access.of("x", 272, 248))))).isFalse();
    assertThat(column.conflictsWith(write(List.of(Access.of("x", 272, 249))))).isTrue();
  }

  private CommandKey columnAt(long offset) {
    var column = new StridedAccess("x", offset, 8, List.of(1_000_000L), List.of(256L), false);
    return write(AccessList.of(List.of(column)));
  }

  private CommandKey write(List<Access> writes) {
    return keys.keyOf(new TraceEvent.Launch("s", "k", List.of(), writes, List.of(), null, NONE));
  }
}
