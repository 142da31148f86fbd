package dev.weir.runtime.timeline;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Words who holds a device's streams, for the error at its limit. */
final class QueueUsageReport {
  private static final int HOLDERS_NAMED = 32;
  private static final int STREAMS_NAMED = 6;

  private QueueUsageReport() {}

  static String of(Collection<PooledQueue> streams) {
    Map<QueueLease.Holder, List<QueueLease>> byHolder =
        streams.stream()
            .flatMap(physical -> physical.leases.stream())
            .collect(groupingBy(lease -> lease.holder, LinkedHashMap::new, toList()));
    if (byHolder.isEmpty()) {
      return " Weir holds no stream there.";
    }
    int unnamed = byHolder.size() - HOLDERS_NAMED;
    return " Close a stream or a model. The holders are:"
        + byHolder.entrySet().stream()
            .sorted(Comparator.comparingLong(entry -> -count(entry.getValue())))
            .limit(HOLDERS_NAMED)
            .map(entry -> "\n  " + entry.getKey() + " holds " + holdings(entry.getValue()))
            .collect(joining())
        + (unnamed > 0 ? "\n  and " + unnamed + " more" : "");
  }

  private static String holdings(List<QueueLease> leases) {
    return count(leases)
        + leases.stream()
            .limit(STREAMS_NAMED)
            .map(QueueUsageReport::name)
            .collect(joining(", ", ": ", leases.size() > STREAMS_NAMED ? ", ..." : ""));
  }

  private static String name(QueueLease lease) {
    String name = Objects.requireNonNullElse(lease.stream, "a graph's branch");
    if (lease.orphaned) {
      return name + " (aborted, and still running)";
    }
    boolean asked = lease.timeline.pooledQueue.exclusive && lease.holder.model() != null;
    return asked ? name + " (exclusive)" : name;
  }

  private static long count(List<QueueLease> leases) {
    return leases.stream().map(lease -> lease.timeline.pooledQueue).distinct().count();
  }
}
