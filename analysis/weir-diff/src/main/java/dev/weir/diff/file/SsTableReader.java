package dev.weir.diff.file;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import org.apache.commons.compress.compressors.snappy.SnappyCompressorInputStream;

/** Reads the LevelDB table in which TensorFlow keeps a checkpoint's index. */
final class SsTableReader {
  private static final int FOOTER_BYTES = 48;
  private static final long MAGIC = 0xDB47_7524_8B80_FB57L;
  private static final int TRAILER_BYTES = 5;
  private static final int MASK = 0xA282_EAD8;
  private static final int SNAPPY_WINDOW = 1 << 16;

  /** Blocks are compressed and keys share prefixes, so a small file can claim far more. */
  private static final long MAX_BYTES = 256 << 20;

  /** A key has a char for each of its bytes. */
  record Row(String key, ByteBuffer value) {}

  private final FileStorage file;
  private long budget = MAX_BYTES;

  private SsTableReader(FileStorage file) {
    this.file = file;
  }

  static List<Row> read(FileStorage file) throws IOException {
    if (!isOne(file)) {
      throw new IllegalArgumentException(
          "does not end as a TensorFlow checkpoint's index does; it may be cut short");
    }
    ByteBuffer footer = file.slice(file.size() - FOOTER_BYTES, FOOTER_BYTES).bytes();
    // The place and size of a block of metadata, which is of no use here.
    var _ = Proto.varint(footer) + Proto.varint(footer);
    var table = new SsTableReader(file);
    var rows = new ArrayList<Row>();
    for (Row block : table.block(footer)) {
      rows.addAll(table.block(block.value));
    }
    return rows;
  }

  static boolean isOne(FileStorage file) throws IOException {
    return file.size() >= FOOTER_BYTES
        && file.slice(file.size() - Long.BYTES, Long.BYTES).bytes().getLong() == MAGIC;
  }

  /** The CRC-32C behind a stored checksum. */
  static int unmask(int stored) {
    return Integer.rotateLeft(stored - MASK, 15);
  }

  private List<Row> block(ByteBuffer handle) throws IOException {
    long offset = Proto.varint(handle);
    FileStorage place = file.slice(offset, Proto.varint(handle));
    spend(place.size() + TRAILER_BYTES);
    byte[] stored = place.bytes().array();
    ByteBuffer trailer = file.slice(offset + place.size(), TRAILER_BYTES).bytes();
    var crc = new CRC32C();
    crc.update(stored);
    crc.update(trailer.get(0));
    if (trailer.getInt(1) != 0 && unmask(trailer.getInt(1)) != (int) crc.getValue()) {
      throw new IllegalArgumentException(
          "the block at " + offset + " is damaged: its checksum does not match");
    }
    return rows(ByteBuffer.wrap(expand(stored, trailer.get(0))).order(ByteOrder.LITTLE_ENDIAN));
  }

  private byte[] expand(byte[] stored, int compression) {
    if (compression == 0) {
      return stored;
    }
    if (compression != 1) {
      throw new IllegalArgumentException("a block has the unknown compression " + compression);
    }
    long size = Proto.varint(ByteBuffer.wrap(stored));
    spend(size);
    try (var in =
        new SnappyCompressorInputStream(new ByteArrayInputStream(stored), SNAPPY_WINDOW)) {
      return in.readNBytes((int) size);
    } catch (IOException | RuntimeException failure) {
      throw new IllegalArgumentException("a compressed block is damaged", failure);
    }
  }

  private List<Row> rows(ByteBuffer block) {
    int end = block.limit() - Integer.BYTES;
    long restarts = end < 0 ? 1 : Integer.toUnsignedLong(block.getInt(end));
    ByteBuffer in = Proto.take(block, end - restarts * Integer.BYTES);
    var rows = new ArrayList<Row>();
    String key = "";
    while (in.hasRemaining()) {
      long shared = Proto.varint(in);
      long fresh = Proto.varint(in);
      long valueBytes = Proto.varint(in);
      if (shared < 0 || shared > key.length()) {
        throw new IllegalArgumentException("a key shares more than the one before it has");
      }
      key =
          key.substring(0, (int) shared)
              + StandardCharsets.ISO_8859_1.decode(Proto.take(in, fresh));
      spend(key.length() + 100L);
      rows.add(new Row(key, Proto.take(in, valueBytes)));
    }
    return rows;
  }

  private void spend(long bytes) {
    if (bytes < 0 || bytes > budget) {
      throw new IllegalArgumentException(
          "claims more than 256 MiB, which is the most for an index");
    }
    budget -= bytes;
  }
}
