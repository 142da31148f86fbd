package dev.weir.diff.file.zip;

import dev.weir.diff.file.FileStorage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;

/**
 * Finds the bytes of a zip file that belong to none of its members. A zip reader follows one
 * directory, and so does not see another archive before or after that one.
 */
final class ZipGaps {
  /** A data descriptor's sizes: with or without its signature, and with fields of 4 or 8 bytes. */
  private static final Set<Long> DESCRIPTOR_BYTES = Set.of(12L, 16L, 20L, 24L);

  private static final int DIRECTORY_ENTRY = 0x0201_4B50;
  private static final int ZIP64_END = 0x0606_4B50;
  private static final int ZIP64_LOCATOR = 0x0706_4B50;
  private static final int END = 0x0605_4B50;

  /** The fixed part of the longest record. */
  private static final int RECORD_BYTES = 46;

  private ZipGaps() {}

  static List<FileStorage> of(
      FileStorage file, SeekableByteChannel channel, List<ZipArchiveEntry> entries)
      throws IOException {
    var gaps = new ArrayList<FileStorage>();
    long end = 0;
    boolean descriptor = false;
    for (ZipArchiveEntry entry :
        entries.stream()
            .sorted(Comparator.comparingLong(ZipArchiveEntry::getLocalHeaderOffset))
            .toList()) {
      long gap = entry.getLocalHeaderOffset() - end;
      if (gap > 0 && !(descriptor && DESCRIPTOR_BYTES.contains(gap))) {
        gaps.add(file.slice(end, gap));
      }
      FileStorage data = file.slice(entry.getDataOffset(), entry.getCompressedSize());
      if (entry.isDirectory() && entry.getSize() > 0) {
        gaps.add(data);
      }
      end = Math.max(end, entry.getDataOffset() + data.size());
      descriptor = entry.getGeneralPurposeBit().usesDataDescriptor();
    }
    long last = endOfDirectory(channel, descriptor ? afterDescriptor(channel, end) : end);
    gaps.add(file.slice(last, file.size() - last));
    return gaps;
  }

  private static long afterDescriptor(SeekableByteChannel channel, long start) throws IOException {
    for (long bytes : DESCRIPTOR_BYTES.stream().sorted().toList()) {
      if (recordAt(channel, start + bytes).getInt(0) == DIRECTORY_ENTRY) {
        return start + bytes;
      }
    }
    return start;
  }

  /**
   * Follows the central directory to its end record, or to the first bytes that are not a record.
   */
  private static long endOfDirectory(SeekableByteChannel channel, long start) throws IOException {
    long at = start;
    for (int kind = 0; kind != END; ) {
      ByteBuffer record = recordAt(channel, at);
      kind = record.getInt(0);
      long length =
          switch (kind) {
            case DIRECTORY_ENTRY ->
                (long) RECORD_BYTES + record.getChar(28) + record.getChar(30) + record.getChar(32);
            case ZIP64_END -> 56;
            case ZIP64_LOCATOR -> 20;
            case END -> 22L + record.getChar(20);
            default -> Long.MAX_VALUE;
          };
      if (length > channel.size() - at) {
        break;
      }
      at += length;
    }
    return at;
  }

  /** The bytes at an offset, with zeros for those past the end. */
  private static ByteBuffer recordAt(SeekableByteChannel channel, long offset) throws IOException {
    byte[] bytes = Channels.newInputStream(channel.position(offset)).readNBytes(RECORD_BYTES);
    return ByteBuffer.allocate(RECORD_BYTES).order(ByteOrder.LITTLE_ENDIAN).put(bytes);
  }
}
