package dev.weir.dump.writer;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.weir.base.file.PrivateFiles;
import dev.weir.dump.format.DumpLayout;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;

/**
 * A safetensors file that tensors are added to, and that is valid between any two writes.
 *
 * <p>It starts at its full size, with spaces for its header to grow into, and one tensor that
 * covers all the unused data. Each new tensor takes its bytes from the front of that one. Not
 * thread-safe.
 */
final class PackFile {
  private static final int FIRST_HEADER_BYTES = 8 << 10;
  private static final int FIRST_DATA_BYTES = 1 << 20;
  private static final int FIRST_ENTRY = Long.BYTES + 1;

  private interface Edit {
    void applyTo(FileChannel channel) throws IOException;
  }

  final Path path;
  final int doublings;

  private final int dataStart;
  private final int capacity;
  private int used;

  /** Where the unused tensor's entry starts in the file. */
  private int cursor = FIRST_ENTRY;

  /** Creates the file, with {@code 2^doublings} times the room of the smallest. */
  PackFile(Path path, int doublings) throws IOException {
    this.path = path;
    this.doublings = doublings;
    dataStart = FIRST_HEADER_BYTES << doublings;
    capacity = FIRST_DATA_BYTES << doublings;
    String header = "{" + unusedEntry(0);
    header += " ".repeat(dataStart - Long.BYTES - header.length());
    ByteBuffer start = ByteBuffer.allocate(dataStart).order(ByteOrder.LITTLE_ENDIAN);
    start.putLong(header.length()).put(header.getBytes(US_ASCII));
    OutputStream out = PrivateFiles.create(path);
    try (out) {
      out.write(start.array());
      edit(channel -> writeAt(channel, dataStart + capacity - 1, new byte[1]));
    } catch (IOException failure) {
      Files.delete(path);
      throw failure;
    }
  }

  /** Adds a tensor, or returns false if there is no room. */
  boolean tryAdd(TensorHeader tensor, byte[] data) throws IOException {
    String entry = tensor.safetensorsEntries(used) + ",";
    if (data.length > capacity - used) {
      return false;
    }
    byte[] headerEnd = (entry + unusedEntry(used + data.length)).getBytes(US_ASCII);
    if (cursor + headerEnd.length > dataStart) {
      return false;
    }
    edit(
        channel -> {
          writeAt(channel, dataStart + used, data);
          writeAt(channel, cursor, headerEnd);
        });
    used += data.length;
    cursor += entry.length();
    return true;
  }

  /** Removes the unused tensor, or the whole file if nothing was added. */
  void finish() throws IOException {
    if (cursor == FIRST_ENTRY) {
      Files.delete(path);
      return;
    }
    // The header now ends at the comma before the unused tensor's entry.
    byte[] headerEnd = ("}" + " ".repeat(unusedEntry(used).length())).getBytes(US_ASCII);
    edit(
        channel -> {
          writeAt(channel, cursor - 1, headerEnd);
          channel.truncate((long) dataStart + used);
        });
  }

  /** The last entry of the header, with the brace that ends it. */
  private String unusedEntry(int start) {
    List<Long> shape = List.of((long) capacity - start);
    return new TensorHeader(DumpLayout.UNUSED, DataType.UINT8, shape).safetensorsEntries(start)
        + "}";
  }

  /**
   * The file is not kept open, since the host may be thousands of steps ahead of the device. An
   * interrupt closes a channel, and is the program's business, so the edit is then made again.
   */
  private void edit(Edit edit) throws IOException {
    boolean interrupted = false;
    try {
      while (true) {
        try (FileChannel channel = FileChannel.open(path, StandardOpenOption.WRITE)) {
          edit.applyTo(channel);
          return;
        } catch (ClosedByInterruptException _) {
          interrupted |= Thread.interrupted();
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static void writeAt(FileChannel channel, int offset, byte[] bytes) throws IOException {
    ByteBuffer rest = ByteBuffer.wrap(bytes);
    while (rest.hasRemaining()) {
      channel.write(rest, (long) offset + rest.position());
    }
  }
}
