package dev.weir.diff.file;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;

/** The bytes of pickles, which never reads or allocates past what there is. */
final class PickleInput {
  /** No name is longer, and a longer text is kept as a digest. */
  private static final int MAX_TEXT_BYTES = 1 << 16;

  private static final int MAX_NUMBER_BYTES = 64;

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

  /** A signed number of any width; one that is wider than any setting is a blob. */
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
      return blob(bytes);
    }
    require(bytes);
    return textOf(in.readNBytes((int) bytes));
  }

  /** A line that must be short, such as a number or a name. */
  String line() throws IOException {
    return textLine() instanceof String text ? text : "";
  }

  /** A line of any length, which is a text or a blob. */
  Object textLine() throws IOException {
    var line = new ByteArrayOutputStream();
    MessageDigest sum = null;
    for (int next = next(); next != '\n'; next = next()) {
      if (line.size() == MAX_TEXT_BYTES) {
        sum = sum == null ? sha256() : sum;
        sum.update(line.toByteArray());
        line.reset();
      }
      line.write(next);
    }
    return sum == null ? textOf(line.toByteArray()) : blobOf(sum.digest(line.toByteArray()));
  }

  Object blob(long bytes) throws IOException {
    require(bytes);
    MessageDigest sum = sha256();
    byte[] buffer = new byte[(int) Math.min(bytes, MAX_TEXT_BYTES)];
    for (long left = bytes; left > 0; left -= buffer.length) {
      int count = (int) Math.min(left, buffer.length);
      if (in.readNBytes(buffer, 0, count) < count) {
        throw cutShort();
      }
      sum.update(buffer, 0, count);
    }
    return bytes == 0 ? PickleValue.OPAQUE : blobOf(sum.digest());
  }

  Object skip(long bytes) throws IOException {
    require(bytes);
    try {
      in.skipNBytes(bytes);
    } catch (EOFException _) {
      throw cutShort();
    }
    return PickleValue.OPAQUE;
  }

  static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException absent) {
      throw new AssertionError("every JDK has SHA-256", absent);
    }
  }

  /** Python 2 kept an array's bytes in a string, and decoding those would lose some. */
  private static Object textOf(byte[] bytes) {
    String text = new String(bytes, StandardCharsets.UTF_8);
    return text.indexOf('\uFFFD') < 0 ? text : blobOf(sha256().digest(bytes));
  }

  private static PickleValue.Blob blobOf(byte[] digest) {
    return new PickleValue.Blob(HexFormat.of().formatHex(digest));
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
