package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.List;

/**
 * A region of a memory object that is mapped for the host. While any part of an object is mapped
 * for writing, no command may access the object; while any is mapped for reading, none may write
 * it. For SVM the rule covers only the mapped region.
 */
public final class MappedRegion {
  private final MemoryObject object;
  private final StridedRegion region;
  private final boolean forWriting;
  private final Origin origin;

  /** Its unmap is in the trace. That can come before its map, if the map waits for a user event. */
  private boolean unmapped;

  /** It forbids nothing until {@link #begin}. */
  public MappedRegion(
      MemoryObject object, StridedRegion region, boolean forWriting, Origin origin) {
    this.object = object;
    this.region = region;
    this.forWriting = forWriting;
    this.origin = origin;
  }

  MemoryObject object() {
    return object;
  }

  StridedRegion region() {
    return region;
  }

  /** The access of both its map and its unmap, which stands for what the host does between them. */
  public RegionAccess hostAccess() {
    return new RegionAccess(object, region, forWriting, false, true);
  }

  /**
   * Reports the first mapping that forbids an access of a command which has just been emitted. The
   * trace is in causal order, so a command that comes between a map and its unmap neither happens
   * before the map nor happens after the unmap.
   */
  public static void check(
      String command, Origin origin, List<RegionAccess> accesses, TraceBuilder trace) {
    for (RegionAccess access : accesses) {
      for (MappedRegion mapping : access.object().activeMappings()) {
        if (!access.viaHostPointer() && mapping.forbids(access)) {
          trace.emit(mapping.report(command, origin, access));
          return;
        }
      }
    }
  }

  /** Its map has been emitted. OpenCL forbids two maps for writing that share a byte. */
  public void begin(String command, TraceBuilder trace) {
    if (object.isFineGrained() || unmapped) {
      return;
    }
    List<MappedRegion> others = object.activeMappings();
    others.stream()
        .filter(this::conflictsWith)
        .findFirst()
        .ifPresent(other -> trace.emit(other.report(command, origin, hostAccess())));
    others.add(this);
  }

  /** Its unmap has been emitted. */
  public void end() {
    unmapped = true;
    object.activeMappings().remove(this);
  }

  private boolean conflictsWith(MappedRegion other) {
    return forWriting
        && other.forWriting
        && object.type() == MemoryObjectType.BUFFER
        && other.object.type() == MemoryObjectType.BUFFER
        && object.inRoot(region).overlaps(other.object.inRoot(other.region));
  }

  private boolean forbids(RegionAccess access) {
    MemoryObject other = access.object();
    boolean byRegion = object.type() == MemoryObjectType.SVM;
    return (forWriting || access.write())
        && object
            .inRoot(byRegion ? region : object.all())
            .overlaps(other.inRoot(byRegion ? access.region() : other.all()));
  }

  private TraceEvent report(String command, Origin commandOrigin, RegionAccess access) {
    MemoryObject other = access.object();
    String what = other == object ? "it" : object.id() + ", which overlaps it,";
    boolean disjoint = !object.inRoot(region).overlaps(other.inRoot(access.region()));
    return new TraceEvent.Report(
        Fault.MAPPED_ACCESS,
        access.assumed() ? Severity.WARNING : Severity.ERROR,
        "`%s` %s %s while %s is mapped for %s%s; %sunmap it first"
            .formatted(
                command,
                access.assumed() ? "may touch" : access.write() ? "writes" : "reads",
                other.id(),
                what,
                forWriting ? "writing" : "reading",
                origin.site().isEmpty() ? "" : " at " + origin.site().getFirst(),
                disjoint ? "OpenCL forbids that even for other bytes, so " : ""),
        other.id(),
        commandOrigin);
  }
}
