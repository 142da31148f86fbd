package dev.weir.dump.writer;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.base.file.PrivateFiles;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summarizer;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Where one tensor's bytes go. Each piece is whole elements, and keys or rows but not both. */
sealed interface TensorSink {
  void write(MemorySegment piece) throws IOException;

  /** Gives the statistics, if those are what is kept. */
  @Nullable Summary finish() throws IOException;

  /** Takes back what has been written. */
  default void discard() throws IOException {}

  /** A safetensors file. */
  final class ToFile implements TensorSink {
    private static final int BUFFER_BYTES = 256 << 10;

    private final Path file;
    private final byte[] header;
    private final byte[] buffer;
    private @Nullable OutputStream out;

    ToFile(Path file, TensorHeader heading) {
      this.file = file;
      header = heading.safetensorsHeader();
      buffer = new byte[Math.clamp(heading.bytes(), 1, BUFFER_BYTES)];
    }

    @Override
    public void write(MemorySegment piece) throws IOException {
      if (out == null) {
        out = PrivateFiles.create(file);
        out.write(header);
      }
      for (long at = 0; at < piece.byteSize(); at += buffer.length) {
        int count = (int) Math.min(buffer.length, piece.byteSize() - at);
        MemorySegment.copy(piece, JAVA_BYTE, at, buffer, 0, count);
        out.write(buffer, 0, count);
      }
    }

    @Override
    public @Nullable Summary finish() throws IOException {
      if (out != null) {
        out.close();
      }
      return null;
    }

    @Override
    public void discard() throws IOException {
      if (out != null) {
        try (var _ = out) {
          Files.delete(file);
        }
      }
    }
  }

  /** Statistics. A table's keys are held until its rows have come. */
  final class ToSummary implements TensorSink {
    private final TensorHeader heading;
    private final long[] keys;
    private final Summarizer summarizer;
    private int keysSeen;

    ToSummary(TensorHeader heading) {
      this.heading = heading;
      boolean keyed = heading.keyType() != null;
      keys = new long[keyed ? Math.toIntExact(heading.shape().getFirst()) : 0];
      summarizer =
          new Summarizer(heading.type(), Shapes.length(heading.shape()), keyed ? keys : null);
    }

    @Override
    public void write(MemorySegment piece) {
      DataType keyType = keysSeen < keys.length ? heading.keyType() : null;
      DataType type = keyType == null ? heading.type() : keyType;
      var block = new ElementBlock(type, piece.byteSize() / type.bytes());
      long stride = (long) ElementBlock.CAPACITY * type.bytes();
      for (long at = 0; at < piece.byteSize(); at += stride) {
        block.load(piece.asSlice(at, Math.min(stride, piece.byteSize() - at)));
        if (keyType == null) {
          summarizer.add(block);
        } else {
          for (int i = 0; i < block.length; i++) {
            keys[keysSeen++] = block.integer(i);
          }
        }
      }
    }

    @Override
    public Summary finish() {
      return summarizer.summary();
    }
  }
}
