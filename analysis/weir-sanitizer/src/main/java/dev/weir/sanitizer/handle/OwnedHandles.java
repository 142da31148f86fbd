package dev.weir.sanitizer.handle;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What one model must release, or for the program as a whole, what it no longer can. */
final class OwnedHandles {
  /** One object that stands for all that were lost alike. */
  record Lost(Handle first, long count) {}

  record Likeness(String sort, List<String> site, @Nullable String buffer) {}

  final Set<Handle> live = new LinkedHashSet<>();

  /** Objects whose id was given to another while they lived. Counted, so that they take no room. */
  final Map<Likeness, Lost> lost = new LinkedHashMap<>();

  void lose(Handle handle, long count) {
    var likeness =
        new Likeness(
            handle.sort(),
            handle.creation().site(),
            handle.allocation() == null ? null : handle.id());
    lost.merge(
        likeness,
        new Lost(handle, count),
        (old, more) -> new Lost(old.first, old.count + more.count));
  }
}
