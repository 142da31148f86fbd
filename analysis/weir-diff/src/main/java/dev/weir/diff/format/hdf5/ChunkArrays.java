package dev.weir.diff.format.hdf5;

import io.jhdf.Utils;
import java.nio.ByteBuffer;
import java.util.function.IntPredicate;

/**
 * Reads the two chunk indexes that are arrays. jHDF's readers of them stop or fail at the first
 * chunk that was never written, and misplace the chunks of a dataset that can grow.
 */
final class ChunkArrays {
  /** Each record's version, and whether its entries are of filtered chunks. */
  private static final int RECORD_PREFIX = 2;

  /** Receives each chunk that was written. */
  interface Visitor {
    void accept(long position, long address, long size, int skippedFilters);
  }

  private final MappedHdf5 file;
  private final long chunkBytes;
  private final Visitor visitor;
  private final int addressBytes;
  private int entryBytes;
  private long pageLength;

  ChunkArrays(MappedHdf5 file, long chunkBytes, Visitor visitor) {
    this.file = file;
    this.chunkBytes = chunkBytes;
    this.visitor = visitor;
    addressBytes = file.getSizeOfOffsets();
  }

  void readFixed(long address) {
    ByteBuffer header = record(address, "FAHD", 2L + file.getSizeOfLengths() + addressBytes);
    entryBytes = header.get();
    pageLength = 1L << header.get();
    long length = file.readLength(header);
    long blockAddress = file.readAddress(header);
    if (!file.isDefined(blockAddress)) {
      return;
    }
    long pages = pageCount(length);
    long content = pages == 0 ? length * entryBytes : Math.ceilDiv(pages, Byte.SIZE);
    ByteBuffer block = block(blockAddress, "FADB", 0, content);
    if (pages == 0) {
      readEntries(block, 0, length);
    } else {
      readPages(blockAddress + blockBytes(content), 0, length, page -> isSet(block, page));
    }
  }

  /**
   * The first entries are in the index block. The others are in levels of data blocks, whose number
   * and length double in turn. The index block points to the blocks of the first levels itself, and
   * to a secondary block for each later level.
   */
  void readExtensible(long address) {
    int statisticsBytes = 6 * file.getSizeOfLengths();
    ByteBuffer header = record(address, "EAHD", 6L + statisticsBytes + addressBytes);
    entryBytes = header.get();
    int positionBits = header.get();
    int inIndex = header.get();
    int firstLength = header.get();
    int firstPointers = header.get();
    pageLength = 1L << header.get();
    long indexAddress = file.readAddress(header.position(header.position() + statisticsBytes));
    if (!file.isDefined(indexAddress)) {
      return;
    }
    int levels = 1 + positionBits - Integer.numberOfTrailingZeros(firstLength);
    int directLevels = 2 * Integer.numberOfTrailingZeros(firstPointers);
    long pointers = 2L * (firstPointers - 1) + levels - directLevels;
    ByteBuffer index =
        block(indexAddress, "EAIB", 0, (long) inIndex * entryBytes + pointers * addressBytes);
    readEntries(index, 0, inIndex);
    int positionBytes = Math.ceilDiv(positionBits, Byte.SIZE);
    long first = inIndex;
    for (int level = 0; level < levels; level++) {
      long blocks = 1L << (level / 2);
      long length = (long) firstLength << ((level + 1) / 2);
      if (level < directLevels) {
        readLevel(index, ByteBuffer.allocate(0), positionBytes, first, blocks, length);
      } else {
        readSecondary(file.readAddress(index), positionBytes, first, blocks, length);
      }
      first += blocks * length;
    }
  }

  private void readSecondary(
      long address, int positionBytes, long first, long blocks, long length) {
    if (file.isDefined(address)) {
      int bitmapBytes = Math.toIntExact(blocks * Math.ceilDiv(pageCount(length), Byte.SIZE));
      ByteBuffer secondary =
          block(address, "EASB", positionBytes, bitmapBytes + blocks * addressBytes);
      ByteBuffer written = Utils.createSubBuffer(secondary, bitmapBytes);
      readLevel(secondary, written, positionBytes, first, blocks, length);
    }
  }

  private void readLevel(
      ByteBuffer pointers,
      ByteBuffer written,
      int positionBytes,
      long first,
      long blocks,
      long length) {
    long pages = pageCount(length);
    for (long i = 0; i < blocks; i++) {
      long address = file.readAddress(pointers);
      long start = first + i * length;
      long firstPage = i * pages;
      if (file.isDefined(address) && pages == 0) {
        readEntries(block(address, "EADB", positionBytes, length * entryBytes), start, length);
      } else if (file.isDefined(address)) {
        readPages(
            address + blockBytes(positionBytes),
            start,
            length,
            page -> isSet(written, firstPage + page));
      }
    }
  }

  private void readPages(long address, long first, long length, IntPredicate isWritten) {
    long pageBytes = pageLength * entryBytes + MappedHdf5.CHECKSUM_BYTES;
    for (int page = 0; page < pageCount(length); page++) {
      long count = Math.min(pageLength, length - page * pageLength);
      if (isWritten.test(page)) {
        ByteBuffer entries = file.checkedRecord(address + page * pageBytes, "", count * entryBytes);
        readEntries(entries, first + page * pageLength, count);
      }
    }
  }

  private void readEntries(ByteBuffer entries, long first, long count) {
    int sizeBytes = entryBytes - addressBytes - Integer.BYTES;
    for (long i = 0; i < count; i++) {
      long address = file.readAddress(entries);
      long size = sizeBytes > 0 ? Utils.readBytesAsUnsignedLong(entries, sizeBytes) : chunkBytes;
      int skipped = sizeBytes > 0 ? entries.getInt() : 0;
      if (file.isDefined(address)) {
        visitor.accept(first + i, address, size, skipped);
      }
    }
  }

  /** Zero for a block that is not divided into pages. */
  private long pageCount(long length) {
    return length > pageLength ? Math.ceilDiv(length, pageLength) : 0;
  }

  private ByteBuffer record(long address, String signature, long contentBytes) {
    return file.checkedRecord(address, signature, RECORD_PREFIX + contentBytes)
        .position(RECORD_PREFIX);
  }

  /** A block's content, which follows its header's address and its own position in the array. */
  private ByteBuffer block(long address, String signature, int positionBytes, long contentBytes) {
    ByteBuffer block = record(address, signature, addressBytes + positionBytes + contentBytes);
    return Utils.createSubBuffer(
        block.position(block.position() + addressBytes + positionBytes), (int) contentBytes);
  }

  private long blockBytes(long contentBytes) {
    return 4 + RECORD_PREFIX + addressBytes + contentBytes + MappedHdf5.CHECKSUM_BYTES;
  }

  private static boolean isSet(ByteBuffer bitmap, long bit) {
    return (bitmap.get(Math.toIntExact(bit / Byte.SIZE)) & (0x80 >>> (bit % Byte.SIZE))) != 0;
  }
}
