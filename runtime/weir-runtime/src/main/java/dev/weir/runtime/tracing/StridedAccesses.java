package dev.weir.runtime.tracing;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import java.util.List;

/** Converts the accesses of a command that has a two-dimensional one to the trace's form. */
final class StridedAccesses {
  private StridedAccesses() {}

  /** The writes among the accesses, or the reads. */
  static List<Access> select(List<? extends TracedAccess> accesses, boolean writes) {
    return AccessList.of(
        accesses.stream()
            .filter(access -> access.writes() == writes)
            .map(StridedAccesses::convert)
            .toList());
  }

  private static StridedAccess convert(TracedAccess access) {
    RowLayout layout = access.rows();
    if (layout == null) {
      return StridedAccess.of(Access.of(access.bufferId(), access.byteOffset(), access.bytes()));
    }
    return new StridedAccess(
        access.bufferId(),
        access.byteOffset(),
        layout.rowBytes(),
        List.of(layout.rows()),
        List.of(layout.pitch()),
        false);
  }
}
