package dev.weir.diff.format.distcp;

import dev.weir.diff.file.RawBytes;
import dev.weir.diff.format.distcp.SavedValue.SavedChunk;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.Box;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * Merges the values of ranks that saved without collectives. Each lists only its own chunks, and
 * each saves its own copy of what is replicated. A copy that differs from the first is kept as a
 * value of its own, {@code NAME/rank2}.
 */
final class RankValues {
  private record Merged(SavedValue first, Map<Box, SavedChunk> chunks) {}

  private final Map<String, Merged> merged = new LinkedHashMap<>();
  private final List<Map.Entry<String, SavedValue>> differing = new ArrayList<>();

  void add(int rank, Map<String, SavedValue> values) throws IOException {
    for (Map.Entry<String, SavedValue> each : values.entrySet()) {
      add(each.getKey(), each.getValue(), rank);
    }
  }

  Map<String, SavedValue> values() {
    var values = new LinkedHashMap<String, SavedValue>();
    var names = new UniqueNames();
    merged.forEach(
        (name, each) ->
            values.put(
                names.unique(name),
                new SavedValue(
                    each.first.type(), each.first.shape(), List.copyOf(each.chunks.values()))));
    differing.forEach(each -> values.put(names.unique(each.getKey()), each.getValue()));
    return values;
  }

  private void add(String name, SavedValue value, int rank) throws IOException {
    Merged known = merged.computeIfAbsent(name, _ -> new Merged(value, new TreeMap<>()));
    boolean alike =
        Objects.equals(value.type(), known.first.type())
            && value.shape().equals(known.first.shape());
    for (SavedChunk chunk : value.chunks()) {
      SavedChunk first = alike ? known.chunks.putIfAbsent(chunk.box(), chunk) : chunk;
      if (!alike || (first != null && !areEqual(first, chunk))) {
        differing.add(Map.entry(name + "/rank" + rank, alone(value, chunk)));
      }
    }
  }

  private static boolean areEqual(SavedChunk one, SavedChunk other) throws IOException {
    return one.box().length() == 0 || RawBytes.areEqual(one.bytes(), other.bytes());
  }

  /** A chunk as a whole value. */
  private static SavedValue alone(SavedValue value, SavedChunk chunk) {
    List<Long> shape = chunk.box().shape();
    var box = new Box(Collections.nCopies(shape.size(), 0L), shape);
    return new SavedValue(
        value.type(),
        shape,
        List.of(new SavedChunk(box, chunk.file(), chunk.bytes(), chunk.contents())));
  }
}
