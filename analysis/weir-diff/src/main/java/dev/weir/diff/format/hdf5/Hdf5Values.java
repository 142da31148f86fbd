package dev.weir.diff.format.hdf5;

import dev.weir.base.cache.LruCache;
import dev.weir.base.text.Sha256;
import dev.weir.diff.format.hdf5.Hdf5Type.Reference;
import dev.weir.tensor.data.MemoryStorage;
import dev.weir.tensor.data.Storage;
import io.jhdf.GlobalHeap;
import io.jhdf.Utils;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.Map;

/**
 * Follows the addresses in strings, lists and references, so that they are compared by what they
 * point to, and not by where a save happened to put it.
 */
final class Hdf5Values {
  private static final int CACHED_HEAPS = 256;
  private static final int BUFFER_BYTES = 64 << 10;

  /** Strings that were written in random order have their heaps read many times. */
  private static final int MAX_PASSES = 4096;

  private final MappedHdf5 file;
  private final Map<Long, String> pathByAddress;
  private final LruCache<Long, GlobalHeap> heaps = new LruCache<>(CACHED_HEAPS);

  /** The SHA-256 digest of a dataset's elements, which is computed when it is read. */
  record Digest(
      Hdf5Source source, Map<Long, String> paths, String name, Hdf5Type type, Storage elements)
      implements Storage {
    @Override
    public long size() {
      return 32;
    }

    @Override
    public Reader open() throws IOException {
      try (Reader reader = source.bytes().open()) {
        MemorySegment whole = reader.whole();
        byte[] digest =
            source.interpret(
                () -> name,
                () ->
                    new Hdf5Values(new MappedHdf5(source, whole, MAX_PASSES), paths)
                        .digest(type, elements));
        return new MemoryStorage(MemorySegment.ofArray(digest));
      }
    }

    /** A record's own would hash every path in the file. */
    @Override
    public int hashCode() {
      return name.hashCode();
    }

    @Override
    public boolean equals(Object other) {
      return this == other;
    }
  }

  Hdf5Values(MappedHdf5 file, Map<Long, String> pathByAddress) {
    this.file = file;
    this.pathByAddress = pathByAddress;
  }

  /** An attribute's strings, or a digest of any other values. */
  String text(Hdf5Type type, ByteBuffer elements) {
    if (!type.isText()) {
      MessageDigest digest = Sha256.newDigest();
      update(digest, type, elements);
      return "(digest " + HexFormat.of().formatHex(digest.digest(), 0, 8) + ")";
    }
    var strings = new ArrayList<String>();
    while (elements.hasRemaining()) {
      ByteBuffer element = Utils.createSubBuffer(elements, type.size());
      ByteBuffer bytes =
          withoutPadding(type instanceof Hdf5Type.Sequence list ? follow(list, element) : element);
      String decoded = StandardCharsets.UTF_8.decode(bytes.duplicate()).toString();
      boolean valid = decoded.indexOf('\ufffd') < 0;
      strings.add(valid ? decoded : StandardCharsets.ISO_8859_1.decode(bytes).toString());
    }
    return strings.size() == 1 ? strings.getFirst() : strings.toString();
  }

  /** Drops the zeros at the end of a buffer. */
  static ByteBuffer withoutPadding(ByteBuffer bytes) {
    while (bytes.hasRemaining() && bytes.get(bytes.limit() - 1) == 0) {
      bytes.limit(bytes.limit() - 1);
    }
    return bytes;
  }

  private byte[] digest(Hdf5Type type, Storage elements) throws IOException {
    MessageDigest digest = Sha256.newDigest();
    long step = (long) Math.ceilDiv(BUFFER_BYTES, type.size()) * type.size();
    try (Storage.Reader reader = elements.open();
        Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = arena.allocate(Math.min(step, elements.size()));
      for (long at = 0; at < elements.size(); at += step) {
        MemorySegment piece = buffer.asSlice(0, Math.min(step, elements.size() - at));
        reader.read(at, piece);
        update(digest, type, piece.asByteBuffer().order(ByteOrder.LITTLE_ENDIAN));
      }
    }
    return digest.digest();
  }

  private void update(MessageDigest digest, Hdf5Type type, ByteBuffer elements) {
    if (!(type instanceof Hdf5Type.Compound) && !type.hasAddresses()) {
      digest.update(elements);
    }
    while (elements.hasRemaining()) {
      ByteBuffer element = Utils.createSubBuffer(elements, type.size());
      switch (type) {
        case Hdf5Type.Sequence list -> {
          ByteBuffer items = follow(list, element);
          updateText(digest, Integer.toString(items.remaining()));
          update(digest, list.element(), items);
        }
        case Hdf5Type.Array array -> update(digest, array.element(), element);
        case Hdf5Type.Compound compound -> {
          for (Hdf5Type.Member member : compound.members()) {
            element.position(member.offset());
            update(digest, member.type(), Utils.createSubBuffer(element, member.type().size()));
          }
        }
        case Reference(_, int kind) when kind == Reference.OBJECT -> updatePath(digest, element);
        case Reference(_, int kind) when kind == Reference.REGION -> {
          ByteBuffer region = heapObject(element);
          if (region.hasRemaining()) {
            updatePath(digest, region);
          }
          updateText(digest, Integer.toString(region.remaining()));
          digest.update(region);
        }
        default -> digest.update(element);
      }
    }
  }

  private void updatePath(MessageDigest digest, ByteBuffer reference) {
    long address = file.readAddress(reference);
    updateText(digest, pathByAddress.getOrDefault(address, "address " + address));
  }

  private static void updateText(MessageDigest digest, String text) {
    digest.update((text + "\0").getBytes(StandardCharsets.UTF_8));
  }

  private ByteBuffer follow(Hdf5Type.Sequence list, ByteBuffer element) {
    int bytes = Math.multiplyExact(element.getInt(), list.element().size());
    return bytes == 0 ? ByteBuffer.allocate(0) : Utils.createSubBuffer(heapObject(element), bytes);
  }

  private ByteBuffer heapObject(ByteBuffer id) {
    long address = file.readAddress(id);
    if (address == 0) {
      return ByteBuffer.allocate(0);
    }
    GlobalHeap heap = heaps.get(address);
    if (heap == null) {
      heap = new GlobalHeap(file, address);
      heaps.put(address, heap);
    }
    ByteBuffer object = heap.getObjectData(id.getInt()).order(ByteOrder.LITTLE_ENDIAN);
    file.charge(object.remaining());
    return object;
  }
}
