package dev.weir.trace.file;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;

/** Undoes what may wrap a trace's UTF-8 text: gzip, and a byte-order mark. */
final class Encoding {
  private static final int MARK_BYTES = 3;

  private Encoding() {}

  static InputStream unwrap(InputStream raw) throws IOException, BadLine {
    try {
      var in = new Rewindable(raw);
      byte[] head = in.peek();
      if (startsWith(head, 0x1F, 0x8B)) {
        in = new Rewindable(WholeGzip.of(in));
        head = in.peek();
      }
      if (startsWith(head, 0xEF, 0xBB, 0xBF)) {
        in.skipNBytes(MARK_BYTES);
      } else if (startsWith(head, 0xFF, 0xFE)
          || startsWith(head, 0xFE, 0xFF)
          || startsWith(head, '{', 0)
          || startsWith(head, 0, '{')) {
        throw new BadLine("the text is UTF-16 or UTF-32; save the trace as UTF-8");
      }
      return in;
    } catch (EOFException _) {
      throw new BadLine("the gzip data ends before its first event");
    }
  }

  private static boolean startsWith(byte[] head, int... prefix) {
    for (int i = 0; i < prefix.length; i++) {
      if (i == head.length || (head[i] & 0xFF) != prefix[i]) {
        return false;
      }
    }
    return true;
  }

  private static final class Rewindable extends PushbackInputStream {
    Rewindable(InputStream in) {
      super(in, MARK_BYTES);
    }

    byte[] peek() throws IOException {
      byte[] head = readNBytes(MARK_BYTES);
      unread(head);
      return head;
    }

    /** Hands over what was peeked without reading on, where a failure would lose it. */
    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      int held = buf.length - pos;
      return super.read(into, offset, held > 0 ? Math.min(held, length) : length);
    }
  }
}
