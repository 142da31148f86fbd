package dev.weir.runtime.memory;

import dev.weir.base.text.Units;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.trace.Space;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Lists the call sites that hold the most pooled memory, for out-of-memory and leak messages. */
public final class MemoryUsageReport {
  private static final int MAX_CALL_SITES = 8;
  private static final int MAX_NAMES = 3;

  private static final class CallSiteUsage {
    final Set<String> names = new LinkedHashSet<>();
    final Set<String> models = new LinkedHashSet<>();
    long bytes;
    long buffers;
  }

  private final Map<String, CallSiteUsage> byCreation = new LinkedHashMap<>();

  private MemoryUsageReport() {}

  /**
   * The heading and one line for each call site, or an empty string if the owners hold nothing in
   * those spaces. Call it under the device's lock.
   */
  public static String format(String heading, List<OwnedMemory> owners, Set<Space> spaces) {
    var report = new MemoryUsageReport();
    for (OwnedMemory owned : owners) {
      for (BufferAllocation each : owned.allocations().reversed()) {
        if (each.isPooled() && spaces.contains(each.space())) {
          report.add(each.describeCreation(), each.name(), owned.owner, each.bytes());
        }
      }
      if (spaces.contains(Space.DEVICE)) {
        for (MemoryArena each : owned.arenas) {
          report.add("made at " + each.callSite, each.name, owned.owner, each.bytes());
        }
      }
    }
    return report.byCreation.isEmpty() ? "" : heading + report.lines();
  }

  private void add(String creation, String name, OwnerStatus owner, long bytes) {
    CallSiteUsage usage = byCreation.computeIfAbsent(creation, _ -> new CallSiteUsage());
    usage.bytes += bytes;
    usage.buffers++;
    usage.names.add(name);
    String model = owner.model();
    if (model != null) {
      usage.models.add(model);
    }
  }

  private String lines() {
    int omitted = byCreation.size() - MAX_CALL_SITES;
    return byCreation.entrySet().stream()
            .sorted(Comparator.comparingLong(entry -> -entry.getValue().bytes))
            .limit(MAX_CALL_SITES)
            .map(entry -> line(entry.getKey(), entry.getValue()))
            .collect(Collectors.joining())
        + (omitted > 0 ? "\n  and " + omitted + " more call sites" : "");
  }

  private static String line(String creation, CallSiteUsage usage) {
    return "\n  %s in %s (%s)%s, %s"
        .formatted(
            Units.size(usage.bytes),
            Units.count(usage.buffers, "buffer"),
            firstFew(usage.names),
            usage.models.isEmpty() ? "" : " of model " + firstFew(usage.models),
            creation);
  }

  private static String firstFew(Set<String> names) {
    return names.stream()
        .limit(MAX_NAMES)
        .collect(Collectors.joining(", ", "", names.size() > MAX_NAMES ? ", ..." : ""));
  }
}
