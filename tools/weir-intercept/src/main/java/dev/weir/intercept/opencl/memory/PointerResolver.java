package dev.weir.intercept.opencl.memory;

import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Resolves a host address to SVM, a mapped buffer, or the rest of host memory, which is one buffer
 * whose offsets are addresses. The first two are kept apart from it, since a driver returns their
 * addresses to {@code malloc} at a time that no call shows.
 */
public final class PointerResolver {
  private static final int FREED_REMEMBERED = 4_096;

  /** On aarch64 the top byte may be a tag. */
  private static final long ADDRESS = -1L >>> Byte.SIZE;

  private final TraceBuilder trace;
  private final NavigableMap<Long, MemoryObject> svm = new TreeMap<>();
  private final Deque<Map.Entry<Long, MemoryObject>> freed = new ArrayDeque<>();
  private final NavigableMap<Long, List<MappedRegion>> mapped = new TreeMap<>();
  private @Nullable MemoryObject host;

  /** No mapping reaches further than this from its start. */
  private long longestMapping;

  /** Starts with no SVM and no mapping. */
  public PointerResolver(TraceBuilder trace) {
    this.trace = trace;
  }

  /** Adds an SVM allocation, which replaces whatever was freed at its addresses. */
  public void addSvm(long pointer, MemoryObject object) {
    ResolvedPointer before = resolveSvm(pointer);
    svm.subMap(pointer - (before == null ? 0 : before.offset()), pointer + object.bytes()).clear();
    svm.put(pointer, object);
  }

  /** Resolves an address in SVM that is alive, or was freed recently. */
  public @Nullable ResolvedPointer resolveSvm(long pointer) {
    Map.Entry<Long, MemoryObject> below = svm.floorEntry(pointer);
    return below == null || pointer - below.getKey() >= below.getValue().bytes()
        ? null
        : new ResolvedPointer(below.getValue(), pointer - below.getKey());
  }

  /** Keeps a freed allocation for a while, so that a use after the free is recognized. */
  public void rememberFreed(long pointer, MemoryObject object) {
    freed.add(Map.entry(pointer, object));
    trimFreed(FREED_REMEMBERED);
  }

  /** Call when an unknown function may have reused a freed address. */
  public void forgetFreed() {
    trimFreed(0);
  }

  /** The host has received this address for a mapping. */
  public void addMapping(long pointer, MappedRegion mapping) {
    longestMapping = Math.max(mapped.isEmpty() ? 0 : longestMapping, mapping.region().span());
    List<MappedRegion> here = mapped.computeIfAbsent(pointer, _ -> new ArrayList<>());
    here.removeIf(old -> old.object().isFreed());
    here.add(mapping);
  }

  /** The latest mapping of an object at this address. */
  public @Nullable MappedRegion findMapping(long pointer, MemoryObject object) {
    for (MappedRegion mapping : mapped.getOrDefault(pointer, List.of()).reversed()) {
      if (mapping.object() == object) {
        return mapping;
      }
    }
    return null;
  }

  /** Undoes {@link #addMapping}. */
  public void removeMapping(long pointer, MappedRegion mapping) {
    mapped.computeIfPresent(pointer, (_, all) -> all.remove(mapping) && all.isEmpty() ? null : all);
  }

  /** Resolves a range of bytes from any host address. */
  public ResolvedPointer resolve(long pointer, long bytes) {
    ResolvedPointer shared = resolveSvm(pointer);
    if (shared != null && !shared.object().isFreed()) {
      return shared;
    }
    // Mappings may nest, so the nearest need not be the one.
    for (Map.Entry<Long, List<MappedRegion>> below = mapped.floorEntry(pointer);
        below != null && pointer - below.getKey() < longestMapping;
        below = mapped.lowerEntry(below.getKey())) {
      long offset = pointer - below.getKey();
      for (MappedRegion mapping : below.getValue()) {
        MemoryObject object = mapping.object();
        if (object.type() == MemoryObjectType.BUFFER
            && !object.isFreed()
            && offset + bytes <= mapping.region().span()) {
          return new ResolvedPointer(object, mapping.region().start() + offset);
        }
      }
    }
    if (host == null) {
      host =
          new MemoryObject(
              trace, "host memory", MemoryObjectType.HOST, Long.MAX_VALUE, 0, Origin.NONE);
    }
    return new ResolvedPointer(host, pointer & ADDRESS);
  }

  /** These host addresses belong to another allocation from now on. */
  public void onHostFree(long pointer, long bytes) {
    if (host != null) {
      host.reuse(pointer & ADDRESS, bytes);
    }
  }

  /** Frees host memory, which cannot leak, and SVM too unless leaks are reported. */
  public void freeAtExit(boolean reportsLeaks) {
    for (MemoryObject object : svm.values()) {
      if (!reportsLeaks && !object.isFreed()) {
        object.free(null, true, Origin.NONE);
      }
    }
    if (host != null) {
      host.free(null, true, Origin.NONE);
    }
  }

  private void trimFreed(int count) {
    while (freed.size() > count) {
      Map.Entry<Long, MemoryObject> oldest = freed.remove();
      svm.remove(oldest.getKey(), oldest.getValue());
    }
  }
}
