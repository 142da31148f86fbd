package dev.weir.intercept.opencl;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.List;

/**
 * A part of an object that the host has been given. While any part is mapped for writing no command
 * may touch the object, and while any is mapped for reading none may write it. SVM is mapped by
 * region alone.
 */
final class Mapping {
  private final MemoryObject object;
  final StridedRegion region;
  final boolean write;

  /** Its unmap is in the trace, which a map that waits for a user event may not be yet. */
  boolean ended;

  private final Origin origin;

  Mapping(MemoryObject object, StridedRegion region, boolean write, Origin origin) {
    this.object = object;
    this.region = region;
    this.write = write;
    this.origin = origin;
  }

  MemoryObject object() {
    return object;
  }

  /**
   * Reports the first mapping that forbids some work which has just been written. The trace is
   * causal, so work between a map and its unmap neither precedes the one nor follows the other.
   */
  static void check(MemoryEffects work, TraceBuilder out) {
    for (MemoryEffects.Touch touch : work.touches) {
      for (Mapping mapping : touch.object().root().mappings) {
        if (!touch.asHost() && mapping.forbids(touch)) {
          out.write(mapping.report(work, touch));
          return;
        }
      }
    }
  }

  /** Its map has been written. OpenCL forbids two maps for writing that share a byte. */
  void begin(MemoryEffects map, TraceBuilder out) {
    List<Mapping> others = object.root().mappings;
    others.stream()
        .filter(this::clashesWith)
        .findFirst()
        .ifPresent(other -> out.write(other.report(map, map.touches.getFirst())));
    others.add(this);
  }

  private boolean clashesWith(Mapping other) {
    return write
        && other.write
        && object.sort == MemoryObject.Sort.BUFFER
        && other.object.sort == MemoryObject.Sort.BUFFER
        && object.inRoot(region).overlaps(other.object.inRoot(other.region));
  }

  private boolean forbids(MemoryEffects.Touch touch) {
    MemoryObject other = touch.object();
    boolean byRegion = object.sort == MemoryObject.Sort.SVM;
    return (write || touch.write())
        && object
            .inRoot(byRegion ? region : object.all())
            .overlaps(other.inRoot(byRegion ? touch.box() : other.all()));
  }

  private TraceEvent report(MemoryEffects work, MemoryEffects.Touch touch) {
    MemoryObject other = touch.object();
    String what = other == object ? "it" : object.id + ", which overlaps it,";
    boolean apart = !object.inRoot(region).overlaps(other.inRoot(touch.box()));
    return new TraceEvent.Report(
        Fault.MAPPED_ACCESS,
        touch.assumed() ? Severity.WARNING : Severity.ERROR,
        "`%s` %s %s while %s is mapped for %s%s; %sunmap it first"
            .formatted(
                work.name,
                touch.assumed() ? "may touch" : touch.write() ? "writes" : "reads",
                other.id,
                what,
                write ? "writing" : "reading",
                origin.site().isEmpty() ? "" : " at " + origin.site().getFirst(),
                apart ? "OpenCL forbids that even for other bytes, so " : ""),
        other.id,
        work.origin);
  }
}
