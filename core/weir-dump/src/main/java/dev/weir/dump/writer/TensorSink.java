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

/** Receives one tensor's bytes. Each piece holds whole elements, and either keys or rows. */
sealed interface TensorSink {
  /** What is kept of a tensor: the name of a file with its elements, or its statistics. */
  record Stored(@Nullable String file, @Nullable Summary statistics) {}

  void write(MemorySegment piece) throws IOException;

  /** Completes the tensor. */
  Stored finish() throws IOException;

  /** Removes what has been written. */
  default void discard() throws IOException {}

  /** Writes a safetensors file. */
  final class FileSink implements TensorSink {
    private static final int BUFFER_BYTES = 256 << 10;

    private final Path file;
    private final byte[] prefix;
    private final byte[] buffer;
    private @Nullable OutputStream out;

    FileSink(Path file, TensorHeader header) {
      this.file = file;
      prefix = header.safetensorsHeader();
      buffer = new byte[Math.clamp(header.bytes(), 1, BUFFER_BYTES)];
    }

    @Override
    public void write(MemorySegment piece) throws IOException {
      if (out == null) {
        out = PrivateFiles.create(file);
        out.write(prefix);
      }
      for (long at = 0; at < piece.byteSize(); at += buffer.length) {
        int count = (int) Math.min(buffer.length, piece.byteSize() - at);
        MemorySegment.copy(piece, JAVA_BYTE, at, buffer, 0, count);
        out.write(buffer, 0, count);
      }
    }

    @Override
    public Stored finish() throws IOException {
      if (out != null) {
        out.close();
      }
      return new Stored(file.getFileName().toString(), null);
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

  /** Collects a small tensor, and adds it to a file that it shares with others. */
  final class PackSink implements TensorSink {
    private final StepPacks packs;
    private final TensorHeader header;
    private final byte[] data;
    private int filled;

    PackSink(StepPacks packs, TensorHeader header) {
      this.packs = packs;
      this.header = header;
      data = new byte[Math.toIntExact(header.bytes())];
    }

    @Override
    public void write(MemorySegment piece) {
      int count = Math.toIntExact(piece.byteSize());
      MemorySegment.copy(piece, JAVA_BYTE, 0, data, filled, count);
      filled += count;
    }

    @Override
    public Stored finish() throws IOException {
      return new Stored(packs.add(header, data), null);
    }
  }

  /** Computes statistics. A table's keys are held in memory until its rows have arrived. */
  final class StatisticsSink implements TensorSink {
    private final TensorHeader header;
    private final long[] keys;
    private final Summarizer summarizer;
    private int keysSeen;

    StatisticsSink(TensorHeader header) {
      this.header = header;
      boolean keyed = header.keyType() != null;
      keys = new long[keyed ? Math.toIntExact(header.shape().getFirst()) : 0];
      summarizer =
          new Summarizer(header.type(), Shapes.length(header.shape()), keyed ? keys : null);
    }

    @Override
    public void write(MemorySegment piece) {
      DataType keyType = keysSeen < keys.length ? header.keyType() : null;
      DataType type = keyType == null ? header.type() : keyType;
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
    public Stored finish() {
      return new Stored(null, summarizer.summary());
    }
  }
}
