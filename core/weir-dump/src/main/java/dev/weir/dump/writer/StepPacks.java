package dev.weir.dump.writer;

import dev.weir.dump.format.DumpLayout;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The files that one step's small tensors share. Thread-safe, and takes no other lock. */
final class StepPacks {
  private static final int MAX_SMALL_BYTES = 256 << 10;

  /** A step's first small tensors have their own files, since a pack for a few wastes space. */
  private static final int UNPACKED_TENSORS = 16;

  private static final int MAX_DOUBLINGS = 4;

  // Within these, any tensor's entry fits in the header of an empty pack.
  private static final int MAX_NAME_CHARS = 512;
  private static final int MAX_AXES = 32;

  private final Path folder;

  /** The open pack for each size of element. A file may have no gaps to align the others. */
  private final Map<Integer, PackFile> packs = new HashMap<>();

  private long smallTensors;
  private int packCount;

  StepPacks(Path folder) {
    this.folder = folder;
  }

  /** Counts the step's next tensor, and returns whether it is to go into a pack. */
  synchronized boolean admit(TensorHeader header) {
    if (header.bytes() > MAX_SMALL_BYTES) {
      return false;
    }
    smallTensors++;
    return smallTensors > UNPACKED_TENSORS
        && header.keyType() == null
        && header.name().length() <= MAX_NAME_CHARS
        && header.shape().size() <= MAX_AXES
        && !header.name().equals(DumpLayout.UNUSED);
  }

  /** Stores a tensor, and returns the name of its file. */
  synchronized String add(TensorHeader header, byte[] data) throws IOException {
    int alignment = Math.min(header.type().bytes(), Long.BYTES);
    PackFile pack = packs.get(alignment);
    while (pack == null || !pack.tryAdd(header, data)) {
      int doublings = pack == null ? 0 : Math.min(pack.doublings + 1, MAX_DOUBLINGS);
      if (pack != null) {
        packs.remove(alignment);
        pack.finish();
      }
      packCount++;
      pack = new PackFile(folder.resolve(DumpLayout.packName(packCount)), doublings);
      packs.put(alignment, pack);
    }
    return pack.path.getFileName().toString();
  }

  synchronized void finish() throws IOException {
    for (PackFile pack : packs.values()) {
      pack.finish();
    }
    packs.clear();
  }
}
