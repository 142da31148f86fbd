package dev.weir.intercept.opencl;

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
 * Says what a host address points at: SVM, a mapped buffer, or the rest of host memory, which is
 * one buffer whose offsets are addresses. The first two are kept apart from it, since a driver
 * gives their addresses back to {@code malloc} at a time that no call shows.
 */
final class PointerResolver {
  private static final int FREED_REMEMBERED = 4_096;

  /** On aarch64 the top byte may be a tag. */
  private static final long ADDRESS = -1L >>> Byte.SIZE;

  private final TraceBuilder out;
  private final NavigableMap<Long, MemoryObject> svm = new TreeMap<>();
  private final Deque<Map.Entry<Long, MemoryObject>> freed = new ArrayDeque<>();
  private final NavigableMap<Long, List<Mapping>> mapped = new TreeMap<>();
  private @Nullable MemoryObject host;

  /** No mapping reaches further than this from its start. */
  private long longestMapping;

  PointerResolver(TraceBuilder out) {
    this.out = out;
  }

  /** Takes the place of whatever was freed there. */
  void addSvm(long pointer, MemoryObject object) {
    ResolvedPointer before = svm(pointer);
    svm.subMap(pointer - (before == null ? 0 : before.offset()), pointer + object.bytes).clear();
    svm.put(pointer, object);
  }

  /** A place in SVM that is alive, or was freed lately. */
  @Nullable ResolvedPointer svm(long pointer) {
    Map.Entry<Long, MemoryObject> below = svm.floorEntry(pointer);
    return below == null || pointer - below.getKey() >= below.getValue().bytes
        ? null
        : new ResolvedPointer(below.getValue(), pointer - below.getKey());
  }

  void noteFreed(long pointer, MemoryObject object) {
    freed.add(Map.entry(pointer, object));
    keepFreed(FREED_REMEMBERED);
  }

  /** For when a freed address may have been given out by a call that is not known here. */
  void forgetFreed() {
    keepFreed(0);
  }

  void map(long pointer, Mapping mapping) {
    longestMapping = Math.max(mapped.isEmpty() ? 0 : longestMapping, mapping.region.span());
    List<Mapping> here = mapped.computeIfAbsent(pointer, _ -> new ArrayList<>());
    here.removeIf(old -> old.object().isFreed());
    here.add(mapping);
  }

  /** The latest mapping of an object at this address. */
  @Nullable Mapping mapping(long pointer, MemoryObject object) {
    for (Mapping mapping : mapped.getOrDefault(pointer, List.of()).reversed()) {
      if (mapping.object() == object) {
        return mapping;
      }
    }
    return null;
  }

  void unmap(long pointer, Mapping mapping) {
    mapped.computeIfPresent(pointer, (_, all) -> all.remove(mapping) && all.isEmpty() ? null : all);
  }

  /** Where the bytes from a host pointer on lie. */
  ResolvedPointer host(long pointer, long bytes) {
    ResolvedPointer shared = svm(pointer);
    if (shared != null && !shared.object().isFreed()) {
      return shared;
    }
    // Mappings may nest, so the nearest need not be the one.
    for (Map.Entry<Long, List<Mapping>> below = mapped.floorEntry(pointer);
        below != null && pointer - below.getKey() < longestMapping;
        below = mapped.lowerEntry(below.getKey())) {
      long into = pointer - below.getKey();
      for (Mapping mapping : below.getValue()) {
        MemoryObject object = mapping.object();
        if (object.sort == MemoryObject.Sort.BUFFER
            && !object.isFreed()
            && into + bytes <= mapping.region.span()) {
          return new ResolvedPointer(object, mapping.region.start() + into);
        }
      }
    }
    if (host == null) {
      host =
          new MemoryObject(
              out, "host memory", MemoryObject.Sort.HOST, Long.MAX_VALUE, 0, Origin.NONE);
    }
    return new ResolvedPointer(host, pointer & ADDRESS);
  }

  /** Host memory is not the program's to leak. */
  void endAtExit(boolean leaksCount) {
    for (MemoryObject object : svm.values()) {
      if (!leaksCount && !object.isFreed()) {
        object.free(null, true, Origin.NONE);
      }
    }
    if (host != null) {
      host.free(null, true, Origin.NONE);
    }
  }

  private void keepFreed(int count) {
    while (freed.size() > count) {
      Map.Entry<Long, MemoryObject> oldest = freed.remove();
      svm.remove(oldest.getKey(), oldest.getValue());
    }
  }
}
