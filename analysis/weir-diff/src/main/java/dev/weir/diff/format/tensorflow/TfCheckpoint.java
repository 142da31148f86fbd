package dev.weir.diff.format.tensorflow;

import dev.weir.diff.file.ChecksummedStorage;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.protobuf.ProtoMessage;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/** Reads a TensorFlow checkpoint: an index, and the data files beside it. */
public final class TfCheckpoint {
  private static final String INDEX = ".index";

  // Protobuf field numbers: of BundleHeaderProto, and then of BundleEntryProto.
  private static final int SHARDS = 1;
  private static final int BIG_ENDIAN = 2;
  private static final int TYPE = 1;
  private static final int SHAPE = 2;
  private static final int SHARD = 3;
  private static final int OFFSET = 4;
  private static final int SIZE = 5;
  private static final int CHECKSUM = 6;
  private static final int SLICES = 7;

  /** The entry that describes how the variables are organized. It holds no variable. */
  private static final String OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH";

  /** A writer may align variables with zeros. */
  private static final int MAX_PADDING_BYTES = 4096;

  private static final long STRING = 7;
  private static final Map<Long, DataType> TYPES =
      Map.ofEntries(
          Map.entry(1L, DataType.FLOAT32),
          Map.entry(2L, DataType.FLOAT64),
          Map.entry(3L, DataType.INT32),
          Map.entry(4L, DataType.UINT8),
          Map.entry(5L, DataType.INT16),
          Map.entry(6L, DataType.INT8),
          Map.entry(8L, DataType.COMPLEX64),
          Map.entry(9L, DataType.INT64),
          Map.entry(10L, DataType.BOOL),
          Map.entry(14L, DataType.BFLOAT16),
          Map.entry(17L, DataType.UINT16),
          Map.entry(18L, DataType.COMPLEX128),
          Map.entry(19L, DataType.FLOAT16),
          Map.entry(22L, DataType.UINT32),
          Map.entry(23L, DataType.UINT64),
          Map.entry(24L, DataType.FLOAT8_E5M2),
          Map.entry(25L, DataType.FLOAT8_E4M3FN));

  private final String prefix;
  private final ProtoMessage header;

  /** The byte ranges of each data file that the index lists. */
  private final Map<Path, List<FileStorage>> listed = new HashMap<>();

  private TfCheckpoint(Path index, ProtoMessage header) {
    prefix = prefixOf(index);
    this.header = header;
  }

  /**
   * The index file of the checkpoint that a path names, whether by its index, a data file or their
   * prefix.
   */
  public static Optional<Path> indexOf(Path path) {
    String name = path.toString();
    if (name.endsWith(INDEX)) {
      return Optional.of(path);
    }
    String prefix =
        name.contains(".data-") ? name.replaceFirst("\\.data-[0-9]{5}-of-[0-9]{5}$", "") : name;
    Path index = Path.of(prefix + INDEX);
    boolean named = !prefix.equals(name) || (!Files.exists(path) && Files.exists(index));
    return named ? Optional.of(index) : Optional.empty();
  }

  /**
   * Other programs write {@code .index} files too, but without the table's magic number or data
   * files.
   */
  public static boolean isCheckpointIndex(Path index) throws IOException {
    return SsTableReader.hasMagic(FileStorage.of(index)) || !dataFiles(prefixOf(index)).isEmpty();
  }

  private static List<Path> dataFiles(String prefix) throws IOException {
    Path stem = Path.of(prefix + ".data-");
    String start = stem.getFileName().toString();
    try (Stream<Path> beside = Files.list(stem.toAbsolutePath().resolveSibling(""))) {
      return beside
          .map(Path::getFileName)
          .filter(name -> name.toString().startsWith(start))
          .sorted()
          .map(stem::resolveSibling)
          .toList();
    }
  }

  /** Reads the checkpoint that an index file describes. */
  public static TensorFileContents read(Path index) throws IOException {
    return MalformedFileException.whileReading(
        index,
        () -> {
          List<SsTableReader.KeyValue> rows = SsTableReader.read(FileStorage.of(index));
          if (rows.isEmpty() || !rows.getFirst().key().isEmpty()) {
            throw new IllegalArgumentException("has no checkpoint header");
          }
          return new TfCheckpoint(index, new ProtoMessage(rows.getFirst().value()))
              .read(rows.subList(1, rows.size()));
        });
  }

  private TensorFileContents read(List<SsTableReader.KeyValue> rows) throws IOException {
    var contents = new TensorFileContents();
    var names = new UniqueNames();
    for (SsTableReader.KeyValue row : rows) {
      var entry = new ProtoMessage(row.value());
      if (!entry.messages(SLICES).isEmpty()) {
        // A partitioned variable, whose slices have entries of their own.
        continue;
      }
      String name = names.unique(nameOf(row.key()));
      TensorFileContents.FileTensor member =
          MalformedFileException.withContext("`" + name + "`", () -> readTensor(name, entry));
      if (!name.equals(OBJECT_GRAPH)) {
        contents.tensors().add(member);
      }
    }
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "lies in a data file, and belongs to no variable",
        unlisted(contents.companions()));
    return contents;
  }

  /**
   * Returns the ranges of the data files that are neither variables nor padding, and adds the data
   * files to {@code files}.
   */
  private List<FileStorage> unlisted(List<Path> files) throws IOException {
    var gaps = new ArrayList<FileStorage>();
    for (Path file : dataFiles(prefix)) {
      if (!file.toString().matches("(?s).*\\.data-[0-9]{5}-of-[0-9]{5}")) {
        continue;
      }
      files.add(file);
      FileStorage whole = FileStorage.of(file);
      var stretches = new ArrayList<>(listed.getOrDefault(file, List.of()));
      stretches.add(whole.slice(whole.size(), 0));
      stretches.sort(Comparator.comparingLong(FileStorage::start));
      long end = 0;
      for (FileStorage stretch : stretches) {
        FileStorage gap = whole.slice(end, Math.max(0, stretch.start() - end));
        if (gap.size() > 0 && !isPadding(gap)) {
          gaps.add(gap);
        }
        end = Math.max(end, stretch.start() + stretch.size());
      }
    }
    return gaps;
  }

  private static boolean isPadding(FileStorage gap) throws IOException {
    return gap.size() < MAX_PADDING_BYTES
        && gap.bytes().equals(ByteBuffer.allocate((int) gap.size()));
  }

  private TensorFileContents.FileTensor readTensor(String name, ProtoMessage entry)
      throws IOException {
    Path shard =
        Path.of(
            prefix
                + String.format(
                    Locale.ROOT, ".data-%05d-of-%05d", entry.number(SHARD), header.number(SHARDS)));
    FileStorage bytes = FileStorage.of(shard).slice(entry.number(OFFSET), entry.number(SIZE));
    listed.computeIfAbsent(shard, _ -> new ArrayList<>()).add(bytes);
    List<Long> shape =
        entry.message(SHAPE).messages(2).stream().map(axis -> axis.number(1)).toList();
    DataType type = TYPES.get(entry.number(TYPE));
    if (type == null) {
      String kind = entry.number(TYPE) == STRING ? "string type" : "type " + entry.number(TYPE);
      return new TensorFileContents.UnsupportedTensor(
          name,
          "has TensorFlow's " + kind + ", which Weir does not read",
          new RawBytes(kind + " " + shape, List.of(bytes)),
          entry.number(TYPE) == STRING);
    }
    int stored = (int) entry.number(CHECKSUM);
    Storage storage =
        stored == 0
            ? bytes
            : new ChecksummedStorage(bytes, bytes, CRC32C::new, SsTableReader.unmask(stored), name);
    ByteOrder order =
        header.number(BIG_ENDIAN) == 1 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    return new TensorFileContents.SupportedTensor(
        name, StoredTensor.packed(type, shape, storage, order, false));
  }

  /**
   * A slice's key is a zero byte, its variable's name, the bytes 0 and 1, and then its position.
   */
  private static String nameOf(String key) {
    int end = key.indexOf("\0\1", 1);
    String bytes = key.startsWith("\0") && end > 0 ? key.substring(1, end) + "/part" : key;
    return new String(bytes.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
  }

  private static String prefixOf(Path index) {
    String name = index.toString();
    return name.substring(0, name.length() - INDEX.length());
  }
}
