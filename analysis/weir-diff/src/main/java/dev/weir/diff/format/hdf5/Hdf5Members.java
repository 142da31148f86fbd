package dev.weir.diff.format.hdf5;

import io.jhdf.GroupSymbolTableNode;
import io.jhdf.LocalHeap;
import io.jhdf.SymbolTableEntry;
import io.jhdf.Utils;
import io.jhdf.btree.BTreeV1;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.message.DataSpace;
import io.jhdf.object.message.LinkMessage;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Lists the links of a group, and the attributes of a group or a dataset, in order of name. */
final class Hdf5Members {
  private static final int CACHED_SOFT_LINK = 2;
  private static final int SHARED_TYPE = 1;
  private static final int SHARED_SPACE = 2;

  /** What a name in a group stands for. */
  sealed interface Target {}

  record HardLink(long address) implements Target {}

  record SoftLink(String path) implements Target {}

  record ExternalLink(String file, String path) implements Target {}

  record Attribute(Hdf5Type type, DataSpace space, ByteBuffer values) {}

  private Hdf5Members() {}

  static SortedMap<String, Target> links(MappedHdf5 file, Hdf5Header group) {
    if (group.has(Hdf5Header.SYMBOL_TABLE)) {
      return symbolTable(file, group.get(Hdf5Header.SYMBOL_TABLE));
    }
    List<ByteBuffer> messages = group.all(Hdf5Header.LINK);
    messages.addAll(DenseMessages.links(file, group.get(Hdf5Header.LINK_INFO)));
    var links = new TreeMap<String, Target>();
    for (ByteBuffer message : messages) {
      LinkMessage link = LinkMessage.fromBuffer(message, file.getSuperblock());
      Target target =
          switch (link.getLinkType()) {
            case HARD -> new HardLink(link.getHardLinkAddress());
            case SOFT -> new SoftLink(link.getSoftLink());
            case EXTERNAL -> new ExternalLink(link.getExternalFile(), link.getExternalPath());
          };
      putOnce(links, link.getLinkName(), target);
    }
    return links;
  }

  static SortedMap<String, Attribute> attributes(MappedHdf5 file, Hdf5Header object) {
    List<ByteBuffer> messages = object.all(Hdf5Header.ATTRIBUTE);
    for (ByteBuffer info : object.all(Hdf5Header.ATTRIBUTE_INFO)) {
      messages.addAll(DenseMessages.attributes(file, info));
    }
    var attributes = new TreeMap<String, Attribute>();
    messages.forEach(message -> addAttribute(file, message, attributes));
    return attributes;
  }

  private static SortedMap<String, Target> symbolTable(MappedHdf5 file, ByteBuffer message) {
    BTreeV1 tree = BTreeV1.createGroupBTree(file, file.readAddress(message));
    ByteBuffer names = new LocalHeap(file, file.readAddress(message)).getDataBuffer();
    var links = new TreeMap<String, Target>();
    for (long node : tree.getChildAddresses()) {
      for (SymbolTableEntry entry : new GroupSymbolTableNode(file, node).getSymbolTableEntries()) {
        Target target =
            entry.getCacheType() == CACHED_SOFT_LINK
                ? new SoftLink(Utils.readUntilNull(names.position(entry.getLinkValueOffset())))
                : new HardLink(entry.getObjectHeaderAddress());
        putOnce(links, Utils.readUntilNull(names.position(entry.getLinkNameOffset())), target);
      }
    }
    return links;
  }

  private static void addAttribute(
      MappedHdf5 file, ByteBuffer message, SortedMap<String, Attribute> attributes) {
    int version = message.get();
    int flags = message.get();
    int[] sizes = {message.getChar(), message.getChar(), message.getChar()};
    message.position(version < 3 ? 8 : 9);
    var parts = new ArrayList<ByteBuffer>();
    for (int size : sizes) {
      parts.add(Utils.createSubBuffer(message, size));
      if (version == 1) {
        Utils.seekBufferToNextMultipleOfEight(message);
      }
    }
    if (version > 1 && (flags & SHARED_TYPE) != 0) {
      parts.set(1, Hdf5Header.resolve(file, parts.get(1), Hdf5Header.DATATYPE));
    }
    if (version > 1 && (flags & SHARED_SPACE) != 0) {
      parts.set(2, Hdf5Header.resolve(file, parts.get(2), Hdf5Header.DATASPACE));
    }
    Hdf5Type type = Hdf5TypeParser.parse(parts.get(1));
    DataSpace space = DataSpace.readDataSpace(parts.get(2), file.getSuperblock());
    int bytes = Math.toIntExact(Math.multiplyExact(space.getTotalLength(), type.size()));
    var attribute = new Attribute(type, space, Utils.createSubBuffer(message, bytes));
    putOnce(attributes, Utils.readUntilNull(parts.getFirst()), attribute);
  }

  private static <V> void putOnce(SortedMap<String, V> members, String name, V member) {
    if (members.put(name, member) != null) {
      throw new HdfException("it has two members named `" + name + "`");
    }
  }
}
