package dev.weir.diff.format.gguf;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.format.gguf.GgufHeader.TensorInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

/** Divides what follows a GGUF header into tensors, padding and bytes that belong to nothing. */
final class DataSection {
  private static final int DEFAULT_ALIGNMENT = 32;
  private static final int MAX_ALIGNMENT = 4 << 20;

  private final GgufHeader header;
  private final boolean hasImportanceMatrix;
  private final int alignment;
  private final long start;

  /** Where each tensor starts in the file, and where the file ends. */
  private final TreeSet<Long> boundaries = new TreeSet<>();

  private final List<FileTensor> tensors = new ArrayList<>();

  /** The bytes of the tensors that have any, by their start. */
  private final Map<Long, FileStorage> used = new HashMap<>();

  DataSection(GgufHeader header, boolean hasImportanceMatrix) throws IOException {
    this.header = header;
    this.hasImportanceMatrix = hasImportanceMatrix;
    alignment = header.count("general.alignment", DEFAULT_ALIGNMENT);
    if (alignment == 0 || alignment > MAX_ALIGNMENT) {
      throw new IllegalArgumentException(
          "has a `general.alignment` of %s, which should be from 1 to %s"
              .formatted(alignment, MAX_ALIGNMENT));
    }
    start = Math.ceilDiv(header.size(), alignment) * alignment;
    boundaries.add(header.file().size());
    for (TensorInfo tensor : header.tensors()) {
      if (tensor.offset() < 0 || tensor.offset() > header.file().size() - start) {
        throw new IllegalArgumentException(
            "`%s` starts at byte %s of the data, beyond the end of the file; it may be cut short"
                .formatted(tensor.name(), Long.toUnsignedString(tensor.offset())));
      }
      boundaries.add(start + tensor.offset());
    }
    for (TensorInfo tensor : header.tensors()) {
      tensors.add(
          MalformedFileException.withContext("`" + tensor.name() + "`", () -> read(tensor)));
    }
  }

  /** In the header's order. */
  List<FileTensor> tensors() {
    return tensors;
  }

  /** The gaps around the tensors, other than the zeros that align them. */
  List<FileStorage> extraBytes() throws IOException {
    var extra = new ArrayList<FileStorage>();
    FileStorage file = header.file();
    FileStorage afterHeader = file.slice(header.size(), file.size() - header.size());
    for (FileStorage gap : afterHeader.without(used.values())) {
      if (!gap.isPadding(alignment)) {
        extra.add(gap);
      }
    }
    return extra;
  }

  private FileTensor read(TensorInfo tensor) throws IOException {
    long from = start + tensor.offset();
    Long next = boundaries.higher(from);
    long room = next == null ? 0 : next - from;
    GgmlType type = GgmlType.of(tensor, header.file().slice(from, room), alignment);
    FileStorage bytes = header.file().slice(from, type.bytes(tensor.shape(), room));
    if (bytes.size() > room || (bytes.size() > 0 && used.put(from, bytes) != null)) {
      throw new IllegalArgumentException(
          "its %s bytes at offset %s overlap another tensor's".formatted(bytes.size(), from));
    }
    return (hasImportanceMatrix ? type.withImportanceMatrix() : type)
        .read(tensor, bytes, header.order());
  }
}
