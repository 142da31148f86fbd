package dev.weir.diff.format.hdf5;

import dev.weir.tensor.data.Storage;
import io.jhdf.Superblock;
import io.jhdf.SymbolTableEntry;
import io.jhdf.Utils;
import io.jhdf.checksum.ChecksumUtils;
import io.jhdf.exceptions.HdfException;
import io.jhdf.storage.HdfBackingStorage;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;

/**
 * An open HDF5 file, as jHDF's parsers read it. Their buffers are views of one mapping, so a
 * damaged length allocates nothing. All reads share a budget, so records that point at each other
 * cannot be followed forever.
 */
final class MappedHdf5 implements HdfBackingStorage {
  static final int CHECKSUM_BYTES = 4;

  private static final int MAX_SUPERBLOCK_BYTES = 256;

  private final Hdf5Source source;
  private final MemorySegment bytes;
  private final Superblock superblock;
  private long budget;

  /**
   * Reads the superblock.
   *
   * @param passes how many times the file's size may be read in all
   */
  MappedHdf5(Hdf5Source source, MemorySegment bytes, int passes) {
    this.source = source;
    this.bytes = bytes;
    budget = passes * bytes.byteSize();
    superblock =
        Superblock.readSuperblock(
            view(source.base(), Math.min(MAX_SUPERBLOCK_BYTES, size() - source.base())));
  }

  Hdf5Source source() {
    return source;
  }

  /** The address of the root group's header. */
  long rootAddress() {
    return superblock instanceof Superblock.SuperblockV0V1 old
        ? new SymbolTableEntry(this, old.getRootGroupSymbolTableAddress()).getObjectHeaderAddress()
        : ((Superblock.SuperblockV2V3) superblock).getRootGroupObjectHeaderAddress();
  }

  /** The address after the last that the file uses. */
  long endAddress() {
    return superblock.getEndOfFileAddress() - superblock.getBaseAddressByte();
  }

  long readAddress(ByteBuffer from) {
    return Utils.readBytesAsUnsignedLong(from, getSizeOfOffsets());
  }

  long readLength(ByteBuffer from) {
    return Utils.readBytesAsUnsignedLong(from, getSizeOfLengths());
  }

  /** Whether an address points anywhere. One that does not has all its bits set. */
  boolean isDefined(long address) {
    return Long.bitCount(address) != Byte.SIZE * getSizeOfOffsets();
  }

  /** What lies between a record's signature and its checksum, after both are verified. */
  ByteBuffer checkedRecord(long address, String signature, long contentBytes) {
    ByteBuffer record = map(address, signature.length() + contentBytes + CHECKSUM_BYTES);
    ByteBuffer found = Utils.createSubBuffer(record, signature.length());
    if (!signature.contentEquals(StandardCharsets.ISO_8859_1.decode(found))) {
      throw new HdfException("the record at address " + address + " should start " + signature);
    }
    int end = record.limit() - CHECKSUM_BYTES;
    if (ChecksumUtils.checksum(record.slice(0, end)) != record.getInt(end)) {
      throw new HdfException("the checksum of the record at address " + address + " is wrong");
    }
    return Utils.createSubBuffer(record, Math.toIntExact(contentBytes));
  }

  /** What remains of a buffer that came from this file, in a form that outlives the mapping. */
  Storage storageOf(ByteBuffer buffer) {
    long offset = MemorySegment.ofBuffer(buffer).address() - bytes.address();
    return source.slice(offset, buffer.remaining());
  }

  /** Counts work against the budget. */
  void charge(long work) {
    budget -= work;
    if (budget < 0) {
      throw new HdfException("its records lead to the same bytes again and again");
    }
  }

  @Override
  public ByteBuffer readBufferFromAddress(long address, int length) {
    return map(address, length);
  }

  @Override
  public ByteBuffer map(long address, long length) {
    source.checkRange(address, length);
    charge(length + 1);
    return view(source.base() + address, length);
  }

  @Override
  public ByteBuffer mapNoOffset(long offset, long length) {
    return view(offset, length);
  }

  @Override
  public long getUserBlockSize() {
    return source.base();
  }

  @Override
  public Superblock getSuperblock() {
    return superblock;
  }

  @Override
  public FileChannel getFileChannel() {
    throw new UnsupportedOperationException("jHDF's parsers read through buffers");
  }

  @Override
  public int getSizeOfOffsets() {
    return superblock.getSizeOfOffsets();
  }

  @Override
  public int getSizeOfLengths() {
    return superblock.getSizeOfLengths();
  }

  @Override
  public void close() {}

  @Override
  public long size() {
    return bytes.byteSize();
  }

  @Override
  public boolean inMemory() {
    return true;
  }

  private ByteBuffer view(long offset, long length) {
    return bytes.asSlice(offset, length).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
  }
}
