package dev.weir.trace.file;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The JSON of the call sites that were written lately. A site is most of a line, and a program has
 * few of them. When it is full it starts again, so its memory is bounded.
 */
final class EncodedSites {
  private static final int MAX_BYTES = 256 << 10;

  /** Roughly what the map and the key take for each site. */
  private static final int ENTRY_BYTES = 128;

  private final Map<List<String>, byte[]> encoded = new HashMap<>();
  private long bytes;

  byte @Nullable [] get(List<String> frames) {
    return encoded.get(frames);
  }

  void put(List<String> frames, byte[] json) {
    bytes += ENTRY_BYTES + json.length;
    if (bytes > MAX_BYTES) {
      encoded.clear();
      bytes = 0;
    } else {
      encoded.put(frames, json);
    }
  }
}
