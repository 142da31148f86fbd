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

/** Lists who holds a device's queues, for the error at the stream limit. */
final class QueueUsageReport {
  private static final int MAX_HOLDERS = 32;
  private static final int MAX_STREAMS = 6;

  private QueueUsageReport() {}

  static String of(Collection<PooledQueue> queues) {
    Map<QueueLease.Holder, List<QueueLease>> byHolder =
        queues.stream()
            .flatMap(queue -> queue.leases.stream())
            .collect(groupingBy(lease -> lease.holder, LinkedHashMap::new, toList()));
    if (byHolder.isEmpty()) {
      return " Weir holds no stream there.";
    }
    int omitted = byHolder.size() - MAX_HOLDERS;
    return " Close a stream or a model. The holders are:"
        + byHolder.entrySet().stream()
            .sorted(Comparator.comparingLong(entry -> -count(entry.getValue())))
            .limit(MAX_HOLDERS)
            .map(entry -> "\n  " + entry.getKey() + " holds " + describe(entry.getValue()))
            .collect(joining())
        + (omitted > 0 ? "\n  and " + omitted + " more" : "");
  }

  private static String describe(List<QueueLease> leases) {
    return count(leases)
        + leases.stream()
            .limit(MAX_STREAMS)
            .map(QueueUsageReport::name)
            .collect(joining(", ", ": ", leases.size() > MAX_STREAMS ? ", ..." : ""));
  }

  private static String name(QueueLease lease) {
    String name = Objects.requireNonNullElse(lease.stream, "a graph's branch");
    if (lease.orphaned) {
      return name + " (aborted, and still running)";
    }
    boolean requested = lease.timeline.pooledQueue.exclusive && lease.holder.model() != null;
    return requested ? name + " (exclusive)" : name;
  }

  private static long count(List<QueueLease> leases) {
    return leases.stream().map(lease -> lease.timeline.pooledQueue).distinct().count();
  }
}
