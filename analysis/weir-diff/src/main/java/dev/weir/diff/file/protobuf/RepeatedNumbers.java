package dev.weir.diff.file.protobuf;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.protobuf.ProtoMessage.Field;
import dev.weir.diff.file.protobuf.ProtoMessage.WireType;
import dev.weir.tensor.data.Spool;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;

/**
 * The numbers of a repeated field, which may be packed, written one by one, or both. A float gives
 * its bits.
 */
public record RepeatedNumbers(ProtoMessage message, int field, WireType type) {
  /** The numbers, which are decoded as they are needed. */
  public LongStream stream() {
    return StreamSupport.longStream(
        Spliterators.spliteratorUnknownSize(new Cursor(), Spliterator.ORDERED), false);
  }

  /**
   * The low {@code width} bytes of each number, in little-endian order.
   *
   * @param file the bytes of the outermost message
   */
  public Storage storage(FileStorage file, int width) {
    List<Field> first = message.fields(field).limit(2).toList();
    if (first.isEmpty()) {
      return file.slice(0, 0);
    }
    Field head = first.getFirst();
    if (first.size() == 1 && head.type() == WireType.BYTES && type != WireType.VARINT) {
      return file.slice(head.bytesStart(), head.value());
    }
    int end = message.fields(field).mapToInt(Field::end).max().orElseThrow();
    FileStorage fields = file.slice(head.start(), end - head.start());
    return new DecodedStorage(fields, field, type, width, stream().count() * width);
  }

  private final class Cursor implements PrimitiveIterator.OfLong {
    private final Iterator<Field> fields = message.fields(field).iterator();
    private ByteBuffer packed = ByteBuffer.allocate(0);
    private boolean hasSingle;
    private long single;

    @Override
    public boolean hasNext() {
      while (!hasSingle && !packed.hasRemaining() && fields.hasNext()) {
        Field next = fields.next();
        if (next.type() == WireType.BYTES) {
          packed = message.bytes(next);
        } else if (next.type() == type) {
          hasSingle = true;
          single = next.value();
        } else {
          throw new IllegalArgumentException("has a damaged list of numbers");
        }
      }
      return hasSingle || packed.hasRemaining();
    }

    @Override
    public long nextLong() {
      if (hasNext() && hasSingle) {
        hasSingle = false;
        return single;
      }
      return type.read(packed);
    }
  }

  /** Numbers that have no fixed place, so that each reader decodes them from the first. */
  private record DecodedStorage(FileStorage fields, int field, WireType type, int width, long size)
      implements Storage {
    @Override
    public boolean isSeekable() {
      return false;
    }

    @Override
    public Reader open() throws IOException {
      return new DecodingReader(fields.open());
    }

    private final class DecodingReader implements Reader {
      private final Reader source;
      private final Spool spool = new Spool();
      private PrimitiveIterator.OfLong numbers = LongStream.empty().iterator();
      private long position = Long.MAX_VALUE;

      DecodingReader(Reader source) {
        this.source = source;
      }

      @Override
      public void read(long offset, MemorySegment into) throws IOException {
        position = MalformedFileException.whileReading(fields.file(), () -> decode(offset, into));
      }

      @Override
      public MemorySegment whole() throws IOException {
        return spool.contents(this, size);
      }

      @Override
      public void close() throws IOException {
        try (spool) {
          source.close();
        }
      }

      /** Returns the offset of the next number. */
      private long decode(long offset, MemorySegment into) throws IOException {
        long at = position;
        if (offset < at) {
          var message = new ProtoMessage(source.whole().asByteBuffer());
          numbers = new RepeatedNumbers(message, field, type).new Cursor();
          at = 0;
        }
        for (long end = offset + into.byteSize(); at < end; ) {
          long bits = numbers.nextLong();
          for (int i = 0; i < width; i++, at++) {
            if (at >= offset && at < end) {
              into.set(JAVA_BYTE, at - offset, (byte) (bits >>> (Byte.SIZE * i)));
            }
          }
        }
        return at;
      }
    }
  }
}
