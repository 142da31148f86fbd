package dev.weir.diff.format.tensorflow;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.protobuf.ProtoMessage;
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

  /**
   * Limits the expanded size: blocks are compressed and keys share prefixes, so a small file can
   * claim far more.
   */
  private static final long MAX_BYTES = 256 << 20;

  /** A table entry. The key has one char per byte. */
  record KeyValue(String key, ByteBuffer value) {}

  private final FileStorage file;
  private long budget = MAX_BYTES;

  private SsTableReader(FileStorage file) {
    this.file = file;
  }

  static List<KeyValue> read(FileStorage file) throws IOException {
    if (!hasMagic(file)) {
      throw new IllegalArgumentException(
          "does not end as a TensorFlow checkpoint's index does; it may be cut short");
    }
    ByteBuffer footer = file.slice(file.size() - FOOTER_BYTES, FOOTER_BYTES).bytes();
    // Skips the offset and size of the metadata block.
    var _ = ProtoMessage.varint(footer) + ProtoMessage.varint(footer);
    var table = new SsTableReader(file);
    var rows = new ArrayList<KeyValue>();
    for (KeyValue block : table.block(footer)) {
      rows.addAll(table.block(block.value));
    }
    return rows;
  }

  static boolean hasMagic(FileStorage file) throws IOException {
    return file.size() >= FOOTER_BYTES
        && file.slice(file.size() - Long.BYTES, Long.BYTES).bytes().getLong() == MAGIC;
  }

  /** Recovers the CRC-32C from LevelDB's masked form. */
  static int unmask(int stored) {
    return Integer.rotateLeft(stored - MASK, 15);
  }

  private List<KeyValue> block(ByteBuffer handle) throws IOException {
    long offset = ProtoMessage.varint(handle);
    FileStorage place = file.slice(offset, ProtoMessage.varint(handle));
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
    return rows(ByteBuffer.wrap(decompress(stored, trailer.get(0))).order(ByteOrder.LITTLE_ENDIAN));
  }

  private byte[] decompress(byte[] stored, int compression) {
    if (compression == 0) {
      return stored;
    }
    if (compression != 1) {
      throw new IllegalArgumentException("a block has the unknown compression " + compression);
    }
    long size = ProtoMessage.varint(ByteBuffer.wrap(stored));
    spend(size);
    try (var in =
        new SnappyCompressorInputStream(new ByteArrayInputStream(stored), SNAPPY_WINDOW)) {
      return in.readNBytes((int) size);
    } catch (IOException | RuntimeException failure) {
      throw new IllegalArgumentException("a compressed block is damaged", failure);
    }
  }

  private List<KeyValue> rows(ByteBuffer block) {
    int end = block.limit() - Integer.BYTES;
    long restarts = end < 0 ? 1 : Integer.toUnsignedLong(block.getInt(end));
    ByteBuffer in = ProtoMessage.take(block, end - restarts * Integer.BYTES);
    var rows = new ArrayList<KeyValue>();
    String key = "";
    while (in.hasRemaining()) {
      long shared = ProtoMessage.varint(in);
      long fresh = ProtoMessage.varint(in);
      long valueBytes = ProtoMessage.varint(in);
      if (shared < 0 || shared > key.length()) {
        throw new IllegalArgumentException("a key shares more than the one before it has");
      }
      key =
          key.substring(0, (int) shared)
              + StandardCharsets.ISO_8859_1.decode(ProtoMessage.take(in, fresh));
      spend(key.length() + 100L);
      rows.add(new KeyValue(key, ProtoMessage.take(in, valueBytes)));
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
