package dev.weir.diff.file.pickle;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.tensor.data.Spool;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * The bytes that a UTF-8 string of Latin-1 characters stands for, one for each character. That is
 * how pickle's protocol 2 writes bytes.
 *
 * @param text starts with the string, and may go on after it
 */
record Latin1Storage(Storage text, long textBytes, long size) implements Storage {
  private static final int BUFFER_BYTES = 64 << 10;

  /** Counts the characters of a UTF-8 string that is given piece by piece. */
  static final class Counter {
    private long chars;
    private boolean inCharacter;
    private boolean latin1 = true;

    void update(byte[] bytes, int count) {
      for (int i = 0; i < count; i++) {
        int next = bytes[i];
        latin1 &= inCharacter ? (next & 0xC0) == 0x80 : next >= 0 || (next & 0xFE) == 0xC2;
        chars += inCharacter ? 0 : 1;
        inCharacter = !inCharacter && next < 0;
      }
    }

    /** The count, or -1 unless all the characters are Latin-1. */
    long total() {
      return latin1 && !inCharacter ? chars : -1;
    }
  }

  @Override
  public boolean isSeekable() {
    return false;
  }

  @Override
  public Reader open() throws IOException {
    return new DecodingReader(text.open());
  }

  /** Reads forward only. */
  private final class DecodingReader implements Reader {
    private final Reader source;
    private final Arena arena = Arena.ofConfined();
    private final MemorySegment buffer = arena.allocate(Math.min(textBytes, BUFFER_BYTES));
    private final Spool spool = new Spool();
    private long position;
    private long textPosition;

    DecodingReader(Reader source) {
      this.source = source;
    }

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      for (long end = offset + into.byteSize(); position < end; position++) {
        int first = nextByte();
        int value = first >= 0 ? first : (first << 6) | (nextByte() & 0x3F);
        if (position >= offset) {
          into.set(JAVA_BYTE, position - offset, (byte) value);
        }
      }
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size);
    }

    @Override
    public void close() throws IOException {
      try (source;
          spool) {
        arena.close();
      }
    }

    private int nextByte() throws IOException {
      long inBuffer = textPosition % BUFFER_BYTES;
      if (inBuffer == 0) {
        source.read(
            textPosition, buffer.asSlice(0, Math.min(BUFFER_BYTES, textBytes - textPosition)));
      }
      textPosition++;
      return buffer.get(JAVA_BYTE, inBuffer);
    }
  }
}
