package dev.weir.diff.format;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.diff.file.ReplacedFiles;
import dev.weir.dump.format.SafetensorsTypes;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Writes a safetensors file in bounded memory, under a temporary name until it is complete. */
public final class SafetensorsWriter {
  private static final int BUFFER_BYTES = 1 << 20;

  private record NamedTensor(String name, StoredTensor tensor) {
    NamedTensor {
      Objects.requireNonNull(name, "a tensor's name");
      Objects.requireNonNull(tensor, () -> "the tensor `" + name + "`");
      if (name.equals("__metadata__") || !StandardCharsets.UTF_8.newEncoder().canEncode(name)) {
        throw new IllegalArgumentException(
            "safetensors cannot have a tensor named `%s`; a name must be valid Unicode, and not __metadata__"
                .formatted(name));
      }
      if (tensor.type() == DataType.COMPLEX128) {
        throw new IllegalArgumentException(
            "`%s` is complex128, which safetensors does not have; store its parts as float64"
                .formatted(name));
      }
    }
  }

  private SafetensorsWriter() {}

  /** Creates or replaces a file. After a failure, the old file is unchanged. */
  public static void write(Path file, Map<String, Tensor> tensors) throws IOException {
    // The format allows no gaps, so only putting the widest types first keeps every tensor aligned.
    List<NamedTensor> ordered =
        tensors.entrySet().stream()
            .map(each -> new NamedTensor(each.getKey(), (StoredTensor) each.getValue()))
            .sorted(Comparator.comparingInt(each -> -each.tensor.type().bytes()))
            .toList();
    ByteBuffer header = headerOf(ordered);
    Path partial = createPartial(file);
    try {
      try (FileChannel channel = FileChannel.open(partial, StandardOpenOption.WRITE);
          Arena arena = Arena.ofConfined()) {
        copyPermissions(file, partial);
        writeAll(header, channel, file);
        MemorySegment buffer = arena.allocate(BUFFER_BYTES, Long.BYTES);
        for (NamedTensor each : ordered) {
          writeElements(each.tensor, buffer, channel, file);
        }
        // Otherwise a crash could leave the new name on a file with no data.
        channel.force(false);
      }
      ReplacedFiles.replace(partial, file);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private static ByteBuffer headerOf(List<NamedTensor> tensors) {
    var entries = new Members();
    long end = 0;
    for (NamedTensor each : tensors) {
      long start = end;
      end += each.tensor.bytes();
      entries.put(
          each.name,
          new Members()
              .put("dtype", SafetensorsTypes.nameOf(each.tensor.type()))
              .put("shape", each.tensor.shape())
              .put("data_offsets", List.of(start, end)));
    }
    byte[] json = JsonWriter.line(entries);
    int length = json.length - 1;
    int padded = Math.ceilDiv(length, Long.BYTES) * Long.BYTES;
    if (padded > SafetensorsFile.MAX_HEADER_BYTES) {
      throw new IllegalArgumentException(
          "these %s tensors need a header of %s bytes, and the most for safetensors is 100 MB; divide them among several files"
              .formatted(tensors.size(), padded));
    }
    return ByteBuffer.allocate(Long.BYTES + padded)
        .order(ByteOrder.LITTLE_ENDIAN)
        .putLong(padded)
        .put(json, 0, length)
        .put(" ".repeat(padded - length).getBytes(StandardCharsets.US_ASCII))
        .flip();
  }

  private static Path createPartial(Path file) throws IOException {
    Path folder = file.toAbsolutePath().getParent();
    if (folder == null || (Files.exists(file) && !Files.isRegularFile(file))) {
      throw new IOException(file + ": is not a regular file; name the file to write");
    }
    if (!Files.isDirectory(folder)) {
      throw new IOException(file + ": its folder does not exist; create that first");
    }
    try {
      return Files.createTempFile(folder, ".", ".partial", PrivateFiles.sharedPermissions(file));
    } catch (AccessDeniedException denied) {
      throw new IOException(file + ": its folder is not writable; choose another", denied);
    }
  }

  /**
   * It comes before the data, so that a private file's contents are never readable by others, and
   * after the open, which a read-only file's permissions would refuse.
   */
  private static void copyPermissions(Path file, Path partial) throws IOException {
    var old = Files.getFileAttributeView(file, PosixFileAttributeView.class);
    if (old != null && Files.exists(file)) {
      Files.setPosixFilePermissions(partial, old.readAttributes().permissions());
    }
  }

  private static void writeElements(
      StoredTensor tensor, MemorySegment buffer, FileChannel channel, Path file)
      throws IOException {
    try (var reader = new TensorReader(tensor, 0, tensor.length())) {
      for (long left = tensor.bytes(); left > 0; left -= BUFFER_BYTES) {
        MemorySegment piece = buffer.asSlice(0, Math.min(left, BUFFER_BYTES));
        reader.read(piece);
        writeAll(piece.asByteBuffer(), channel, file);
      }
    }
  }

  private static void writeAll(ByteBuffer bytes, FileChannel channel, Path file)
      throws IOException {
    try {
      while (bytes.hasRemaining()) {
        channel.write(bytes);
      }
    } catch (IOException failure) {
      throw new IOException(
          file + ": " + Objects.toString(failure.getMessage(), failure.toString()), failure);
    }
  }
}
