package dev.weir.diff.format.hdf5;

import io.jhdf.Utils;
import io.jhdf.exceptions.HdfException;
import io.jhdf.exceptions.UnsupportedHdfException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the links or attributes that are too many for a header: a B-tree lists them, and a fractal
 * heap holds them. jHDF's classes for both fail on a group of more than about 10,000 links.
 */
final class DenseMessages {
  /** A node's signature, version, type and checksum. */
  private static final int NODE_OVERHEAD = 10;

  private static final int HUGE_OBJECT = 0x10;

  private final MappedHdf5 file;
  private final long address;
  private final int width;
  private final long firstBlockBytes;
  private final long maxDirectBytes;
  private final int offsetBytes;
  private final long root;
  private final boolean rootIsDirect;
  private final Map<Long, ByteBuffer> hugeObjects = new HashMap<>();

  private DenseMessages(MappedHdf5 file, long address) {
    this.file = file;
    this.address = address;
    if (file.map(address + 7, Character.BYTES).getChar() != 0) {
      throw new UnsupportedHdfException("compressed links");
    }
    int lengthBytes = file.getSizeOfLengths();
    int addressBytes = file.getSizeOfOffsets();
    ByteBuffer header =
        file.checkedRecord(address, "FRHP", 18 + 12L * lengthBytes + 3L * addressBytes);
    for (ByteBuffer huge : records(file.readAddress(header.position(10 + lengthBytes)))) {
      ByteBuffer object = file.map(file.readAddress(huge), file.readLength(huge));
      hugeObjects.put(file.readLength(huge), object);
    }
    width = header.position(10 + 10 * lengthBytes + 2 * addressBytes).getChar();
    firstBlockBytes = file.readLength(header);
    maxDirectBytes = file.readLength(header);
    offsetBytes = Math.ceilDiv(header.getChar(), Byte.SIZE);
    root = file.readAddress(header.position(header.position() + Character.BYTES));
    rootIsDirect = header.getChar() == 0;
  }

  /** The messages that a link info message leads to. */
  static List<ByteBuffer> links(MappedHdf5 file, ByteBuffer info) {
    return read(file, info, Long.BYTES, 4, 7);
  }

  /** The messages that an attribute info message leads to. */
  static List<ByteBuffer> attributes(MappedHdf5 file, ByteBuffer info) {
    return read(file, info, Short.BYTES, 0, 8);
  }

  private static List<ByteBuffer> read(
      MappedHdf5 file, ByteBuffer info, int counterBytes, int idOffset, int idBytes) {
    boolean hasCounter = (info.get(1) & 1) != 0;
    long address = file.readAddress(info.position(hasCounter ? 2 + counterBytes : 2));
    if (!file.isDefined(address)) {
      return List.of();
    }
    var heap = new DenseMessages(file, address);
    return heap.records(file.readAddress(info)).stream()
        .map(entry -> heap.object(Utils.createSubBuffer(entry.position(idOffset), idBytes)))
        .toList();
  }

  /** A block is a table of smaller blocks, whose size doubles with each row after the second. */
  private ByteBuffer object(ByteBuffer id) {
    if (id.get() == HUGE_OBJECT) {
      return hugeObjects.computeIfAbsent(
          Utils.readBytesAsUnsignedLong(id, id.remaining()),
          _ -> {
            throw new HdfException("a large attribute is missing");
          });
    }
    long offset = Utils.readBytesAsUnsignedLong(id, offsetBytes);
    int addressBytes = file.getSizeOfOffsets();
    long block = root;
    for (boolean direct = rootIsDirect; !direct; ) {
      int row = Long.SIZE - Long.numberOfLeadingZeros(offset / (width * firstBlockBytes));
      long blockBytes = firstBlockBytes << Math.max(0, row - 1);
      long cell = (long) row * width + offset / blockBytes % width;
      long table = block + 5 + addressBytes + offsetBytes;
      block = file.readAddress(file.map(table + cell * addressBytes, addressBytes));
      offset %= blockBytes;
      direct = blockBytes <= maxDirectBytes;
    }
    if (file.readAddress(file.map(block + 5, addressBytes)) != address) {
      throw new HdfException("the block at address " + block + " is not of its heap");
    }
    return file.map(block + offset, Utils.readBytesAsUnsignedLong(id, id.remaining()));
  }

  /** The records of a version 2 B-tree, in no order. */
  private List<ByteBuffer> records(long tree) {
    var records = new ArrayList<ByteBuffer>();
    if (!file.isDefined(tree)) {
      return records;
    }
    int addressBytes = file.getSizeOfOffsets();
    ByteBuffer header =
        file.checkedRecord(tree, "BTHD", 14L + addressBytes + file.getSizeOfLengths());
    int room = header.getInt(2) - NODE_OVERHEAD;
    int recordBytes = header.getChar(6);
    // A pointer has a child's address, its number of records, and the number in all its subtree.
    int[] pointerBytes = new int[header.getChar(8) + 1];
    long capacity = room / recordBytes;
    int countBytes = Utils.bytesNeededToHoldNumber(capacity);
    for (int depth = 1; depth < pointerBytes.length; depth++) {
      int bytes =
          addressBytes + countBytes + (depth > 1 ? Utils.bytesNeededToHoldNumber(capacity) : 0);
      capacity += (room - bytes) / (recordBytes + bytes) * (capacity + 1);
      pointerBytes[depth] = bytes;
    }
    record Node(long address, int count, int depth) {}
    var pending = new ArrayList<Node>();
    pending.add(
        new Node(file.readAddress(header.position(12)), header.getChar(), pointerBytes.length - 1));
    while (!pending.isEmpty()) {
      Node node = pending.removeLast();
      if (!file.isDefined(node.address)) {
        continue;
      }
      long bytes =
          2 + (long) node.count * recordBytes + (node.count + 1L) * pointerBytes[node.depth];
      ByteBuffer in =
          file.checkedRecord(node.address, node.depth == 0 ? "BTLF" : "BTIN", bytes).position(2);
      for (int i = 0; i < node.count; i++) {
        records.add(Utils.createSubBuffer(in, recordBytes));
      }
      while (in.hasRemaining()) {
        ByteBuffer pointer = Utils.createSubBuffer(in, pointerBytes[node.depth]);
        long child = file.readAddress(pointer);
        pending.add(
            new Node(child, Utils.readBytesAsUnsignedInt(pointer, countBytes), node.depth - 1));
      }
    }
    return records;
  }
}
