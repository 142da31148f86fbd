package dev.weir.diff.file;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** The bytes of pickles, which never reads or allocates past what there is. */
final class PickleInput {
  /** No name is longer, and a longer text is passed over. */
  private static final int MAX_TEXT_BYTES = 1 << 16;

  private final InputStream in;
  private final long size;
  private long position;

  PickleInput(InputStream in, long size) {
    this.in = in;
    this.size = size;
  }

  long position() {
    return position;
  }

  int next() throws IOException {
    require(1);
    int next = in.read();
    if (next < 0) {
      throw cutShort();
    }
    return next;
  }

  /** Little-endian, and unsigned unless it has eight bytes. */
  long number(int bytes) throws IOException {
    long value = 0;
    for (int i = 0; i < bytes; i++) {
      value |= (long) next() << (Byte.SIZE * i);
    }
    return value;
  }

  /** A signed number of any width; one too wide for a long is opaque. */
  Object signed(long bytes) throws IOException {
    if (bytes > Long.BYTES) {
      return skip(bytes);
    }
    int spare = Long.SIZE - Byte.SIZE * (int) bytes;
    return number((int) bytes) << spare >> spare;
  }

  Object text(long bytes) throws IOException {
    if (bytes > MAX_TEXT_BYTES) {
      return skip(bytes);
    }
    require(bytes);
    return new String(in.readNBytes((int) bytes), StandardCharsets.UTF_8);
  }

  String line() throws IOException {
    var line = new ByteArrayOutputStream();
    for (int next = next(); next != '\n'; next = next()) {
      if (line.size() < MAX_TEXT_BYTES) {
        line.write(next);
      }
    }
    return line.toString(StandardCharsets.UTF_8);
  }

  Object skip(long bytes) throws IOException {
    require(bytes);
    try {
      in.skipNBytes(bytes);
    } catch (EOFException _) {
      throw cutShort();
    }
    return Pickled.OPAQUE;
  }

  private void require(long bytes) {
    if (bytes < 0 || bytes > size - position) {
      throw cutShort();
    }
    position += bytes;
  }

  private static IllegalArgumentException cutShort() {
    return new IllegalArgumentException("it ends too soon, and may be cut short");
  }
}
