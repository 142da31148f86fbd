package dev.weir.trace.file;

import dev.weir.trace.Origin;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Remembers call stacks by their JSON text. They are most of a trace's bytes and a program has few,
 * so each is parsed once, and its events share one object.
 *
 * <p>A remembered text is one whole JSON list. So wherever a value starts with the same bytes, it
 * is that list. When the cache is full it is cleared.
 */
final class SiteCache {
  /** A call stack's text, from bracket to bracket, and the origin that has only that stack. */
  @SuppressWarnings("ArrayRecordComponent") // Sites are never compared, and the text never changes.
  record Site(byte[] text, int hash, Origin origin) {
    private boolean isAt(byte[] bytes, int start) {
      return text.length <= bytes.length - start
          && Arrays.equals(text, 0, text.length, bytes, start, start + text.length);
    }
  }

  private static final int BITS = 13;
  private static final int MAX_ENTRIES = 1 << (BITS - 1);
  private static final int MAX_TEXT_BYTES = 2 << 20;

  /** Bounds the search, whatever the hashes are. */
  private static final int MAX_PROBES = 8;

  // A hash table with linear probing. The extra slots save wrapping around.
  private final @Nullable Site[] sites = new Site[(1 << BITS) + MAX_PROBES];
  private @Nullable Site latest;
  private int size;
  private int textBytes;

  /** The site whose text starts at {@code bracket}, in a line of a {@link LineBuffer}. */
  @Nullable Site find(byte[] bytes, int bracket) {
    // One call often gives several events, such as an allocation and a launch.
    if (latest != null && latest.isAt(bytes, bracket)) {
      return latest;
    }
    int hash = Swar.hashList(bytes, bracket);
    for (int index = hash >>> -BITS, end = index + MAX_PROBES; index < end; index++) {
      Site site = sites[index];
      if (site == null) {
        break;
      }
      if (site.hash == hash && site.isAt(bytes, bracket)) {
        latest = site;
        return site;
      }
    }
    return null;
  }

  /** Remembers that {@code bytes[bracket, end)} is the call stack of {@code origin}. */
  void add(byte[] bytes, int bracket, int end, Origin origin) {
    if (size == MAX_ENTRIES || textBytes > MAX_TEXT_BYTES) {
      Arrays.fill(sites, null);
      size = 0;
      textBytes = 0;
    }
    latest =
        new Site(Arrays.copyOfRange(bytes, bracket, end), Swar.hashList(bytes, bracket), origin);
    int first = latest.hash >>> -BITS;
    int index = first;
    while (sites[index] != null && index < first + MAX_PROBES - 1) {
      index++;
    }
    sites[index] = latest;
    size++;
    textBytes += end - bracket;
  }
}
