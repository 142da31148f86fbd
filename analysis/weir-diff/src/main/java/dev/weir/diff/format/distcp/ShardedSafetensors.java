package dev.weir.diff.format.distcp;

import dev.weir.base.json.Json;
import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.format.distcp.SavedValue.SavedChunk;
import dev.weir.tensor.data.Box;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads safetensors files whose headers say where each tensor lies in a larger one. */
final class ShardedSafetensors {
  private static final String SHARDING_INFO = "DCP_SHARDING_INFO";

  /** A tensor of such a file, with the index of its first element in the whole. */
  record Shard(FileTensor tensor, List<Long> starts, List<Long> shape) {}

  private ShardedSafetensors() {}

  /** Whether some bytes start with the length of a header, and then an object. */
  static boolean startsWithHeader(FileStorage bytes) throws IOException {
    if (bytes.size() <= Long.BYTES) {
      return false;
    }
    ByteBuffer head = bytes.slice(0, Long.BYTES + 1).bytes();
    return head.getInt(Integer.BYTES) == 0 && head.get(Long.BYTES) == '{';
  }

  /** A file's shards by name, in a new map. */
  static Map<String, Shard> shardsOf(FileStorage file, SliceReader reader) throws IOException {
    if (!startsWithHeader(file)) {
      throw new IllegalArgumentException(
          file.size() == 0 ? "is empty" : "does not start as a safetensors file does");
    }
    // Reading the tensors first checks the header's length.
    List<FileTensor> tensors = reader.read(file).tensors();
    long length = file.slice(0, Long.BYTES).bytes().getLong();
    Json header = parse(file.slice(Long.BYTES, length).bytes().array());
    String text = header.get("__metadata__").get(SHARDING_INFO).string();
    Json sharding = parse(text.getBytes(StandardCharsets.UTF_8));
    var shards = new LinkedHashMap<String, Shard>();
    for (FileTensor tensor : tensors) {
      List<Long> starts = sharding.get(tensor.name()).get("saved_offsets").counts();
      if (header.get(tensor.name()).get("dtype").string().equals("F4")) {
        starts = SavedValue.unpacked(starts);
      }
      List<Long> shape = header.get(tensor.name()).get("shape").counts();
      shards.put(tensor.name(), new Shard(tensor, starts, shape));
    }
    return shards;
  }

  /**
   * Reads the files that {@code HuggingFaceStorageWriter} writes for each rank. Nothing records a
   * whole tensor's shape, so as in PyTorch it is the smallest that holds the shards.
   */
  static Map<String, SavedValue> read(List<Path> files, SliceReader reader) throws IOException {
    var chunks = new LinkedHashMap<String, List<SavedChunk>>();
    for (Path file : files) {
      MalformedFileException.whileReading(file, () -> chunksOf(file, reader))
          .forEach(
              (name, chunk) -> chunks.computeIfAbsent(name, _ -> new ArrayList<>()).add(chunk));
    }
    var values = new LinkedHashMap<String, SavedValue>();
    chunks.forEach((name, all) -> values.put(name, new SavedValue("", boundsOf(all), all)));
    return values;
  }

  private static Map<String, SavedChunk> chunksOf(Path file, SliceReader reader)
      throws IOException {
    var chunks = new LinkedHashMap<String, SavedChunk>();
    shardsOf(FileStorage.of(file), reader)
        .forEach(
            (name, shard) ->
                chunks.put(
                    name, SavedChunk.of(new Box(shard.starts, shard.shape), file, shard.tensor)));
    return chunks;
  }

  private static List<Long> boundsOf(List<SavedChunk> chunks) {
    var bounds = new ArrayList<>(chunks.getFirst().box().shape());
    for (SavedChunk chunk : chunks) {
      List<Long> starts = chunk.box().starts();
      List<Long> shape = chunk.box().shape();
      for (int axis = 0; axis < Math.min(bounds.size(), shape.size()); axis++) {
        if (shape.get(axis) > 0) {
          bounds.set(axis, Math.max(bounds.get(axis), starts.get(axis) + shape.get(axis)));
        }
      }
    }
    return bounds;
  }

  private static Json parse(byte[] text) {
    return Json.parse(new ByteArrayInputStream(text));
  }
}
