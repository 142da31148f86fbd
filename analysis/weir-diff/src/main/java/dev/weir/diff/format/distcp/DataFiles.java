package dev.weir.diff.format.distcp;

import dev.weir.diff.file.CompanionPath;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.distcp.CheckpointMetadata.ChunkExtent;
import dev.weir.diff.format.distcp.CheckpointMetadata.Entry;
import dev.weir.diff.format.distcp.CheckpointMetadata.Extent;
import dev.weir.diff.format.distcp.CheckpointMetadata.ObjectEntry;
import dev.weir.diff.format.distcp.CheckpointMetadata.TensorChunks;
import dev.weir.diff.format.distcp.SavedValue.SavedChunk;
import dev.weir.tensor.data.Box;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the chunks that one metadata file lists, and accounts for the rest of their files.
 *
 * <p>A data file is a series of {@code torch.save} archives, one for each chunk or other value.
 * With the safetensors serialization, only the other values are such archives. One safetensors file
 * follows them, and its offset is given for every chunk.
 */
final class DataFiles {
  private static final String PACKED_FLOAT4 = "float4_e2m1fn_x2";
  private static final Box NO_AXES = new Box(List.of(), List.of());

  private final Path metadata;
  private final SliceReader reader;
  private final Map<String, DataFile> files = new LinkedHashMap<>();

  private DataFiles(Path metadata, SliceReader reader) {
    this.metadata = metadata;
    this.reader = reader;
  }

  /** The values by name. The files, and their bytes that are in no value, go to the contents. */
  static Map<String, SavedValue> read(Path metadata, SliceReader reader, TensorFileContents into)
      throws IOException {
    var data = new DataFiles(metadata, reader);
    var values = new LinkedHashMap<String, SavedValue>();
    for (var entry : CheckpointMetadata.read(FileStorage.of(metadata)).entrySet()) {
      values.put(entry.getKey(), data.valueOf(entry.getKey(), entry.getValue()));
    }
    into.companions().add(metadata);
    for (DataFile file : data.files.values()) {
      into.companions().add(file.whole.file());
      into.skip(
          file.whole.file().getFileName() + "/" + TensorFileContents.EXTRA_BYTES,
          "belongs to nothing that the checkpoint's metadata lists",
          MalformedFileException.whileReading(file.whole.file(), file::unusedBytes));
    }
    return values;
  }

  private SavedValue valueOf(String name, Entry entry) throws IOException {
    return switch (entry) {
      case ObjectEntry(Extent extent) ->
          new SavedValue(null, List.of(), List.of(fileOf(extent).archive(name, NO_AXES, extent)));
      case TensorChunks(String type, List<Long> shape, List<ChunkExtent> listed) -> {
        boolean packed = type.equals(PACKED_FLOAT4);
        var chunks = new ArrayList<SavedChunk>(listed.size());
        for (ChunkExtent chunk : listed) {
          Box box = chunk.box();
          if (packed) {
            box = new Box(SavedValue.unpacked(box.starts()), SavedValue.unpacked(box.shape()));
          }
          chunks.add(fileOf(chunk.extent()).chunk(name, box, chunk.extent()));
        }
        yield new SavedValue(type, packed ? SavedValue.unpacked(shape) : shape, chunks);
      }
    };
  }

  private DataFile fileOf(Extent extent) throws IOException {
    DataFile file = files.get(extent.file());
    if (file == null) {
      file = new DataFile(FileStorage.of(CompanionPath.resolve(metadata, extent.file())));
      files.put(extent.file(), file);
    }
    return file;
  }

  private final class DataFile {
    private final FileStorage whole;
    private final List<FileStorage> used = new ArrayList<>();

    /** The safetensors part's tensors that no chunk has taken; null if there is no such part. */
    private @Nullable Map<String, ShardedSafetensors.Shard> shards;

    private boolean isSerializationKnown;

    DataFile(FileStorage whole) {
      this.whole = whole;
    }

    SavedChunk archive(String name, Box box, Extent extent) throws IOException {
      FileStorage bytes = about(name, () -> whole.slice(extent.offset(), extent.length()));
      used.add(bytes);
      return new SavedChunk(box, whole.file(), bytes, () -> reader.read(bytes));
    }

    SavedChunk chunk(String name, Box box, Extent extent) throws IOException {
      if (!isSerializationKnown) {
        isSerializationKnown = true;
        var _ = about(name, () -> readIfSafetensors(extent.offset()));
      }
      if (shards == null) {
        return archive(name, box, extent);
      }
      ShardedSafetensors.Shard shard = shards.remove(name);
      if (shard == null || !shard.starts().equals(box.starts())) {
        throw new MalformedFileException(
            whole.file(),
            "lacks the chunk %s of `%s`, which %s lists"
                .formatted(box, name, metadata.getFileName()));
      }
      return SavedChunk.of(box, whole.file(), shard.tensor());
    }

    /** Reads the rest of the file from an offset on, if that is safetensors. */
    private boolean readIfSafetensors(long offset) throws IOException {
      FileStorage rest = whole.slice(offset, Math.max(0, whole.size() - offset));
      if (!ShardedSafetensors.startsWithHeader(rest)) {
        return false;
      }
      used.add(rest);
      shards = ShardedSafetensors.shardsOf(rest, reader);
      return true;
    }

    List<FileStorage> unusedBytes() throws IOException {
      used.sort(Comparator.comparingLong(FileStorage::start));
      if (!isSerializationKnown) {
        // A file with no tensors still ends with an empty safetensors part.
        var _ = readIfSafetensors(used.getLast().start() + used.getLast().size());
      }
      if (shards != null && !shards.isEmpty()) {
        throw new IllegalArgumentException(
            "holds `%s`, which %s does not list"
                .formatted(shards.keySet().iterator().next(), metadata.getFileName()));
      }
      var unused = new ArrayList<FileStorage>();
      long end = 0;
      for (FileStorage part : used) {
        if (part.start() < end) {
          throw new IllegalArgumentException(
              "%s puts two values at its byte %s".formatted(metadata.getFileName(), part.start()));
        }
        unused.add(whole.slice(end, part.start() - end));
        end = part.start() + part.size();
      }
      unused.add(whole.slice(end, whole.size() - end));
      return unused;
    }

    private <T> T about(String name, MalformedFileException.ReadAction<T> action)
        throws IOException {
      return MalformedFileException.whileReading(
          whole.file(), () -> MalformedFileException.withContext("`" + name + "`", action));
    }
  }
}
