package dev.weir.diff.format.distcp;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.pickle.MemoScan;
import dev.weir.diff.file.pickle.PickleInput;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.diff.file.pickle.Unpickler;
import dev.weir.tensor.data.Box;
import dev.weir.tensor.data.Shapes;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Parses a {@code .metadata} file: the pickled {@code Metadata} of {@code
 * torch.distributed.checkpoint}. A large job's has millions of chunks, so each of its objects
 * becomes a small record as soon as it is complete.
 */
final class CheckpointMetadata {
  /** A value of the flattened state dict. */
  sealed interface Entry {}

  /** Any value but a tensor, as {@code torch.save} writes it. */
  record ObjectEntry(Extent extent) implements Entry {}

  /** A tensor, with PyTorch's name for its type. */
  record TensorChunks(String type, List<Long> shape, List<ChunkExtent> chunks) implements Entry {}

  /** Where a chunk lies in its tensor, and where its bytes are. */
  record ChunkExtent(Box box, Extent extent) {}

  /** A range of a data file. */
  record Extent(String file, long offset, long length) {}

  /** The key of an extent: a value's name, and a chunk's first index. */
  private record ExtentKey(String name, String starts) implements Comparable<ExtentKey> {
    ExtentKey(String name, List<Long> starts) {
      this(name, starts.toString());
    }

    /** An order keeps a hash map fast even if the hashes collide. */
    @Override
    public int compareTo(ExtentKey other) {
      return name.equals(other.name) ? starts.compareTo(other.starts) : name.compareTo(other.name);
    }
  }

  /** Enough for ten million chunks. */
  private static final long MAX_BYTES = 2_000_000_000;

  /** No object of the metadata has nearly as many. */
  private static final int MAX_FIELDS = 32;

  /** One copy of each name, which every rank's part of the pickle repeats. */
  private final Map<String, String> names = new HashMap<>();

  private final Map<ExtentKey, Extent> extents = new HashMap<>();

  private CheckpointMetadata() {}

  /** The entries by name, in the order of the state dict. No two have the same extent. */
  static Map<String, Entry> read(FileStorage file) throws IOException {
    if (file.size() > MAX_BYTES) {
      throw new IllegalArgumentException("has " + file.size() + " bytes, and the most is 2 GB");
    }
    Set<Long> recalled;
    try (InputStream stream = new BufferedInputStream(Files.newInputStream(file.file()))) {
      recalled = MemoScan.recalledSlots(new PickleInput(stream, file.size()));
    }
    try (InputStream stream = new BufferedInputStream(Files.newInputStream(file.file()))) {
      var metadata = new CheckpointMetadata();
      var in = new PickleInput(stream, file.size());
      Object root = Unpickler.loadCompact(in, recalled, metadata::compact);
      if (in.position() < file.size()) {
        throw new IllegalArgumentException("has bytes after the end of its pickle");
      }
      return metadata.entriesOf(root);
    }
  }

  private Map<String, Entry> entriesOf(Object root) {
    if (!(field(root, "state_dict_metadata") instanceof PickleValue values)) {
      throw new IllegalArgumentException("is not the metadata of a distributed checkpoint");
    }
    List<Object> stored = pairsOf(field(root, "storage_data"));
    for (int i = 0; i < stored.size(); i += 2) {
      extents.put(
          as(ExtentKey.class, compact(stored.get(i)), "storage_data"),
          as(Extent.class, compact(stored.get(i + 1)), "storage_data"));
    }
    var found = new LinkedHashMap<String, Entry>();
    for (int i = 0; i < values.pairs.size(); i += 2) {
      String name = as(String.class, values.pairs.get(i), "state_dict_metadata");
      if (found.put(name, entryOf(name, values.pairs.get(i + 1))) != null) {
        throw new IllegalArgumentException("lists `" + name + "` twice");
      }
    }
    // The entries are in the order of the ranks that wrote them, but the planner's keys are not.
    var ordered = new LinkedHashMap<String, Entry>();
    for (Object key : pairsOf(field(root, "planner_data"))) {
      if (key instanceof String name && found.containsKey(name)) {
        ordered.put(name, found.get(name));
      }
    }
    ordered.putAll(found);
    return ordered;
  }

  private Entry entryOf(String name, Object value) {
    if (classOf(value).equals("BytesStorageMetadata")) {
      return new ObjectEntry(takeExtent(name, List.of()));
    }
    // The properties are pickled as a tuple that starts with the type, or by some writers as
    // fields.
    Object properties = field(value, "properties");
    List<Object> tuple =
        properties instanceof PickleValue object ? PickleValue.itemsOf(object.state) : List.of();
    Object type = tuple.isEmpty() ? field(properties, "dtype") : tuple.getFirst();
    var chunks = new ArrayList<ChunkExtent>();
    for (Object chunk : PickleValue.itemsOf(field(value, "chunks"))) {
      Box box = as(Box.class, compact(chunk), "chunks");
      chunks.add(new ChunkExtent(box, takeExtent(name, box.starts())));
    }
    return new TensorChunks(
        as(PickleValue.GlobalName.class, type, "dtype").name(), sizeOf(value, "size"), chunks);
  }

  private Extent takeExtent(String name, List<Long> starts) {
    Extent extent = extents.remove(new ExtentKey(name, starts));
    if (extent == null) {
      throw new IllegalArgumentException(
          "`%s`%s is listed twice, or is in no data file"
              .formatted(name, starts.isEmpty() ? "" : " has a chunk at " + starts + " that"));
    }
    return extent;
  }

  /** The record for an object that there is one of for each chunk; any other value as it is. */
  private Object compact(Object value) {
    return switch (classOf(value)) {
      case "ChunkStorageMetadata" -> new Box(sizeOf(value, "offsets"), sizeOf(value, "sizes"));
      case "MetadataIndex" ->
          new ExtentKey(
              nameOf(value, "fqn"),
              field(value, "offset") instanceof PickleValue ? sizeOf(value, "offset") : List.of());
      case "_StorageInfo" -> {
        List<Object> transforms = PickleValue.itemsOf(field(value, "transform_descriptors"));
        if (!transforms.isEmpty()) {
          throw new UnsupportedExtensionException(
              as(String.class, transforms.getFirst(), "transform_descriptors"));
        }
        yield new Extent(
            nameOf(value, "relative_path"),
            as(Long.class, field(value, "offset"), "offset"),
            as(Long.class, field(value, "length"), "length"));
      }
      default -> value;
    };
  }

  private static <T> T as(Class<T> type, Object value, String field) {
    if (!type.isInstance(value)) {
      throw new IllegalArgumentException("its field `" + field + "` is missing or damaged");
    }
    return type.cast(value);
  }

  private String nameOf(Object object, String field) {
    return names.computeIfAbsent(as(String.class, field(object, field), field), name -> name);
  }

  /** Parses a {@code torch.Size}, which wraps a tuple, or a plain tuple or list. */
  private static List<Long> sizeOf(Object object, String field) {
    PickleValue size = as(PickleValue.class, field(object, field), field);
    List<Object> items =
        size.arguments.isEmpty() ? size.items : PickleValue.itemsOf(size.arguments.getFirst());
    if (items.size() > Shapes.MAX_AXES) {
      throw new IllegalArgumentException("its field `" + field + "` has too many axes");
    }
    return items.stream().map(item -> as(Long.class, item, field)).toList();
  }

  private static String classOf(Object value) {
    return value instanceof PickleValue object ? object.called().name() : "";
  }

  private static Object field(Object object, String name) {
    List<Object> pairs = object instanceof PickleValue value ? pairsOf(value.state) : List.of();
    for (int i = 0; i < Math.min(pairs.size(), 2 * MAX_FIELDS); i += 2) {
      if (name.equals(pairs.get(i))) {
        return pairs.get(i + 1);
      }
    }
    return PickleValue.OPAQUE;
  }

  private static List<Object> pairsOf(Object value) {
    return value instanceof PickleValue mapping ? mapping.pairs : List.of();
  }
}
