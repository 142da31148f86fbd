package dev.weir.sanitizer.handle;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The handles that one model owns. For the program as a whole, it holds only the displaced ones.
 */
final class OwnedHandles {
  /** Displaced handles of one type from one call site: the first, and how many there are. */
  record DisplacedGroup(Handle first, long count) {}

  record GroupKey(String typeName, List<String> site, @Nullable String buffer) {}

  final Set<Handle> live = new LinkedHashSet<>();

  /**
   * Handles whose id was reused while they were live. They are only counted, so that they take no
   * memory.
   */
  final Map<GroupKey, DisplacedGroup> displacedGroups = new LinkedHashMap<>();

  void addDisplaced(Handle handle, long count) {
    var key =
        new GroupKey(
            handle.typeName(),
            handle.creation().site(),
            handle.allocation() == null ? null : handle.id());
    displacedGroups.merge(
        key,
        new DisplacedGroup(handle, count),
        (old, more) -> new DisplacedGroup(old.first, old.count + more.count));
  }
}
