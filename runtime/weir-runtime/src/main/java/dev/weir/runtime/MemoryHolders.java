package dev.weir.runtime;

import static java.util.stream.Collectors.joining;

import dev.weir.base.text.Units;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Words which lines of the program hold the most memory. Guarded by the gate. */
final class MemoryHolders {
  private static final int SITES_NAMED = 8;
  private static final int NAMES_NAMED = 3;

  private static final class Holding {
    final Set<String> names = new LinkedHashSet<>();
    final Set<String> models = new LinkedHashSet<>();
    long bytes;
    long count;
  }

  private final Map<String, Holding> bySite = new LinkedHashMap<>();

  private MemoryHolders() {}

  /** A lead and a line for each site, or nothing if nothing is held. */
  static String of(List<Holdings> owners, Predicate<Allocator> pools, String lead) {
    var holders = new MemoryHolders();
    for (Holdings owner : owners) {
      for (Allocation each : owner.allocations().reversed()) {
        Allocator pool = each.pool();
        if (pool != null && pools.test(pool)) {
          holders.add(each.madeAt(), each.label.name, owner, each.bytes);
        }
      }
      for (Reserve each : owner.reserves) {
        if (pools.test(owner.core.memory) && each.bytes() > 0) {
          holders.add("made at " + each.site, each.name, owner, each.bytes());
        }
      }
    }
    return holders.bySite.isEmpty() ? "" : lead + holders.lines();
  }

  private void add(String madeAt, String name, Holdings owner, long bytes) {
    Holding holding = bySite.computeIfAbsent(madeAt, _ -> new Holding());
    holding.bytes += bytes;
    holding.count++;
    holding.names.add(name);
    if (owner.model != null) {
      holding.models.add(owner.model);
    }
  }

  private String lines() {
    int unnamed = bySite.size() - SITES_NAMED;
    return bySite.entrySet().stream()
            .sorted(Comparator.comparingLong(entry -> -entry.getValue().bytes))
            .limit(SITES_NAMED)
            .map(entry -> line(entry.getKey(), entry.getValue()))
            .collect(joining())
        + (unnamed > 0 ? "\n  and " + unnamed + " more sites" : "");
  }

  private static String line(String madeAt, Holding holding) {
    return "\n  %s in %s (%s)%s, %s"
        .formatted(
            Units.size(holding.bytes),
            Units.count(holding.count, "buffer"),
            some(holding.names),
            holding.models.isEmpty() ? "" : " of model " + some(holding.models),
            madeAt);
  }

  private static String some(Set<String> names) {
    return names.stream()
        .limit(NAMES_NAMED)
        .collect(joining(", ", "", names.size() > NAMES_NAMED ? ", ..." : ""));
  }
}
