package dev.weir.report.timeline;

import dev.weir.sanitizer.Finding;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Gives a timeline's live buffers the names that findings use. A label may come long after its
 * buffer's first use, so a buffer that a finding is about has its name from its allocation on.
 */
final class BufferNames {
  private final Map<Long, String> byAllocationLine = new HashMap<>();
  private final Map<String, String> byId = new HashMap<>();

  void addFindings(List<Finding> findings) {
    for (Finding finding : findings) {
      if (finding.allocation() != null && finding.buffer() != null) {
        byAllocationLine.put(finding.allocation().call().line(), finding.buffer());
      }
    }
  }

  void observe(TraceEvent event, long line) {
    if (event instanceof TraceEvent.Label label) {
      byId.put(label.buffer(), label.name());
    } else if (event instanceof TraceEvent.Alloc alloc) {
      byId.compute(alloc.buffer(), (_, _) -> byAllocationLine.get(line));
    }
  }

  void forget(String id) {
    byId.remove(id);
  }

  String of(String id) {
    return byId.getOrDefault(id, id);
  }

  TraceEvent applyTo(TraceEvent.Launch launch) {
    return byId.isEmpty()
        ? launch
        : new TraceEvent.Launch(
            launch.stream(),
            launch.name(),
            applyTo(launch.reads()),
            applyTo(launch.writes()),
            launch.waits(),
            launch.signals(),
            launch.origin());
  }

  TraceEvent applyTo(TraceEvent.HostAccess access) {
    return new TraceEvent.HostAccess(
        access.name(), applyTo(access.reads()), applyTo(access.writes()), access.origin());
  }

  private List<Access> applyTo(List<Access> accesses) {
    return AccessList.of(AccessList.compact(accesses).stream().map(this::applyTo).toList());
  }

  private StridedAccess applyTo(StridedAccess access) {
    return new StridedAccess(
        of(access.buffer()),
        access.offset(),
        access.run(),
        access.counts(),
        access.strides(),
        access.assumed());
  }
}
