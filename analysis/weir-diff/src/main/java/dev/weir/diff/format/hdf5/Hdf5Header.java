package dev.weir.diff.format.hdf5;

import io.jhdf.Utils;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.message.SharedMessage;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;

/**
 * The messages in the header of a group or a dataset, each still unparsed. jHDF's own class parses
 * them all at once, so one that it does not know would hide the rest of the group, and it takes a
 * pointer to a committed datatype for the type itself.
 */
final class Hdf5Header {
  static final int DATASPACE = 1;
  static final int LINK_INFO = 2;
  static final int DATATYPE = 3;
  static final int OLD_FILL_VALUE = 4;
  static final int FILL_VALUE = 5;
  static final int LINK = 6;
  static final int EXTERNAL_FILES = 7;
  static final int LAYOUT = 8;
  static final int FILTERS = 11;
  static final int ATTRIBUTE = 12;
  static final int SYMBOL_TABLE = 17;
  static final int ATTRIBUTE_INFO = 21;

  private static final int CONTINUATION = 16;
  private static final int LAST_KIND = 24;

  private static final int SHARED = 0x02;
  private static final int HAS_CREATION_ORDER = 0x04;
  private static final int HAS_ATTRIBUTE_LIMITS = 0x10;
  private static final int HAS_TIMES = 0x20;

  private record Message(int kind, boolean shared, ByteBuffer content) {}

  private final MappedHdf5 file;
  private final List<Message> messages = new ArrayList<>();

  Hdf5Header(MappedHdf5 file, long address) {
    this.file = file;
    ByteBuffer prefix = file.map(address, 6);
    boolean old = prefix.get(0) == 1;
    int flags = prefix.get(5);
    var blocks = new ArrayDeque<ByteBuffer>();
    blocks.add(old ? firstOldBlock(address) : firstBlock(address, flags));
    int messagePrefix = old ? 8 : (flags & HAS_CREATION_ORDER) == 0 ? 4 : 6;
    var seen = new HashSet<Long>();
    while (!blocks.isEmpty()) {
      for (ByteBuffer block = blocks.pop(); block.remaining() >= messagePrefix; ) {
        Message message = readMessage(block, old ? 2 : 1, messagePrefix);
        if (message.kind == CONTINUATION) {
          long next = file.readAddress(message.content);
          long size = file.readLength(message.content);
          if (!seen.add(next)) {
            throw new HdfException("its header continues in itself");
          }
          blocks.add(old ? file.map(next, size) : file.checkedRecord(next, "OCHK", size - 8));
        } else {
          messages.add(message);
        }
      }
    }
  }

  /** The message that a shared one points to. */
  static ByteBuffer resolve(MappedHdf5 file, ByteBuffer pointer, int kind) {
    long owner = new SharedMessage(pointer, file.getSuperblock()).getObjectHeaderAddress();
    return new Hdf5Header(file, owner)
        .messages.stream()
            .filter(message -> message.kind == kind && !message.shared)
            .map(Message::content)
            .findFirst()
            .orElseThrow(() -> new HdfException("a shared message is missing"));
  }

  boolean has(int kind) {
    return messages.stream().anyMatch(message -> message.kind == kind);
  }

  List<ByteBuffer> all(int kind) {
    var found = new ArrayList<ByteBuffer>();
    for (Message message : messages) {
      if (message.kind == kind) {
        ByteBuffer content = message.content.slice().order(ByteOrder.LITTLE_ENDIAN);
        found.add(message.shared ? resolve(file, content, kind) : content);
      }
    }
    return found;
  }

  Optional<ByteBuffer> find(int kind) {
    return all(kind).stream().findFirst();
  }

  ByteBuffer get(int kind) {
    return find(kind).orElseThrow(() -> new HdfException("its header is incomplete"));
  }

  private ByteBuffer firstOldBlock(long address) {
    return file.map(address + 16, file.map(address + 8, Integer.BYTES).getInt());
  }

  private ByteBuffer firstBlock(long address, int flags) {
    int skipped =
        2 + ((flags & HAS_TIMES) == 0 ? 0 : 16) + ((flags & HAS_ATTRIBUTE_LIMITS) == 0 ? 0 : 4);
    int sizeBytes = 1 << (flags & 3);
    long size =
        Utils.readBytesAsUnsignedLong(file.map(address + 4 + skipped, sizeBytes), sizeBytes);
    return file.checkedRecord(address, "OHDR", skipped + sizeBytes + size)
        .position(skipped + sizeBytes);
  }

  private static Message readMessage(ByteBuffer block, int kindBytes, int prefixBytes) {
    ByteBuffer prefix = Utils.createSubBuffer(block, prefixBytes);
    int kind = Utils.readBytesAsUnsignedInt(prefix, kindBytes);
    if (kind > LAST_KIND) {
      throw new HdfException("its header has a message of the unknown type " + kind);
    }
    ByteBuffer content = Utils.createSubBuffer(block, prefix.getChar());
    return new Message(kind, (prefix.get() & SHARED) != 0, content);
  }
}
