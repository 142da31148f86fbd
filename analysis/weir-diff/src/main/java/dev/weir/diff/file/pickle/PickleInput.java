package dev.weir.diff.file.pickle;

import dev.weir.base.text.Sha256;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Reads the operands of pickle opcodes, and never reads or allocates beyond the input's size. */
public final class PickleInput {
  /** No name is longer than this. A longer string is kept only as a digest. */
  private static final int MAX_TEXT_BYTES = 1 << 16;

  private static final int MAX_NUMBER_BYTES = 64;

  private final InputStream in;
  private final long size;
  private long position;

  /** Reads from a stream that holds {@code size} bytes. */
  public PickleInput(InputStream in, long size) {
    this.in = in;
    this.size = size;
  }

  /** The number of bytes consumed. */
  public long position() {
    return position;
  }

  int next() throws IOException {
    consume(1);
    int next = in.read();
    if (next < 0) {
      throw truncated();
    }
    return next;
  }

  /** Reads a little-endian integer, which is unsigned unless it has eight bytes. */
  public long number(int bytes) throws IOException {
    long value = 0;
    for (int i = 0; i < bytes; i++) {
      value |= (long) next() << (Byte.SIZE * i);
    }
    return value;
  }

  /** Reads a signed integer of any width. One that is too wide to be a setting becomes a blob. */
  Object signed(long bytes) throws IOException {
    if (bytes > MAX_NUMBER_BYTES) {
      return blob(bytes);
    }
    if (bytes > Long.BYTES) {
      byte[] bigEndian = new byte[(int) bytes];
      for (int i = bigEndian.length - 1; i >= 0; i--) {
        bigEndian[i] = (byte) next();
      }
      return new BigInteger(bigEndian);
    }
    int spare = Long.SIZE - Byte.SIZE * (int) bytes;
    return number((int) bytes) << spare >> spare;
  }

  Object text(long bytes) throws IOException {
    if (bytes > MAX_TEXT_BYTES) {
      return textBlob(bytes);
    }
    long start = position;
    consume(bytes);
    return textOf(in.readNBytes((int) bytes), start);
  }

  /** Reads a string as a blob, whatever its length. */
  Object textBlob(long bytes) throws IOException {
    return blob(bytes, new Latin1Storage.Counter());
  }

  /** Reads a line that must be short, such as a number or a name. */
  String line() throws IOException {
    return textLine() instanceof String text ? text : "";
  }

  /** Reads a line of any length, as a string or a blob. */
  Object textLine() throws IOException {
    long start = position;
    var line = new ByteArrayOutputStream();
    MessageDigest sum = null;
    for (int next = next(); next != '\n'; next = next()) {
      if (line.size() == MAX_TEXT_BYTES) {
        sum = sum == null ? Sha256.newDigest() : sum;
        sum.update(line.toByteArray());
        line.reset();
      }
      line.write(next);
    }
    return sum == null
        ? textOf(line.toByteArray(), start)
        : blobOf(sum.digest(line.toByteArray()), start, position - start - 1, -1);
  }

  Object blob(long bytes) throws IOException {
    return blob(bytes, null);
  }

  private Object blob(long bytes, Latin1Storage.@Nullable Counter chars) throws IOException {
    long start = position;
    consume(bytes);
    MessageDigest sum = Sha256.newDigest();
    byte[] buffer = new byte[(int) Math.min(bytes, MAX_TEXT_BYTES)];
    for (long left = bytes; left > 0; left -= buffer.length) {
      int count = (int) Math.min(left, buffer.length);
      if (in.readNBytes(buffer, 0, count) < count) {
        throw truncated();
      }
      sum.update(buffer, 0, count);
      if (chars != null) {
        chars.update(buffer, count);
      }
    }
    return bytes == 0
        ? PickleValue.OPAQUE
        : blobOf(sum.digest(), start, bytes, chars == null ? -1 : chars.total());
  }

  /** Skips bytes, and returns {@link PickleValue#OPAQUE} in their place. */
  public Object skip(long bytes) throws IOException {
    consume(bytes);
    try {
      in.skipNBytes(bytes);
    } catch (EOFException _) {
      throw truncated();
    }
    return PickleValue.OPAQUE;
  }

  /**
   * Python 2 stored an array's bytes in a string. Decoding those would lose data, so they become a
   * blob.
   */
  private static Object textOf(byte[] bytes, long start) {
    String text = new String(bytes, StandardCharsets.UTF_8);
    return text.indexOf('\uFFFD') < 0
        ? text
        : blobOf(Sha256.newDigest().digest(bytes), start, bytes.length, -1);
  }

  private static PickleValue.Blob blobOf(byte[] digest, long start, long size, long latin1Chars) {
    return new PickleValue.Blob(HexFormat.of().formatHex(digest), start, size, latin1Chars);
  }

  private void consume(long bytes) {
    if (bytes < 0 || bytes > size - position) {
      throw truncated();
    }
    position += bytes;
  }

  private static IllegalArgumentException truncated() {
    return new IllegalArgumentException("it ends too soon, and may be cut short");
  }
}
