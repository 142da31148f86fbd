package dev.weir.diff.source;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.StoredStep;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the elements of a dumped step's tensors. It reads each file's header once. */
final class StepFileReader {
  private final boolean unfinished;
  private final FileClaims claims;
  private final Map<String, TensorEntry.Content> contents = new HashMap<>();

  private StepFileReader(boolean unfinished, FileClaims claims) {
    this.unfinished = unfinished;
    this.claims = claims;
  }

  /** The content of each tensor that has a file, by the tensor's name. */
  static Map<String, TensorEntry.Content> read(Path folder, StoredStep step, FileClaims claims)
      throws IOException {
    var entriesByFile = new LinkedHashMap<String, List<IndexEntry>>();
    for (IndexEntry entry : step.entries()) {
      if (entry.file() != null) {
        entriesByFile.computeIfAbsent(entry.file(), _ -> new ArrayList<>()).add(entry);
      }
    }
    var reader = new StepFileReader(step.unfinished() != null, claims);
    for (Map.Entry<String, List<IndexEntry>> file : entriesByFile.entrySet()) {
      reader.readFile(folder.resolve(file.getKey()), file.getValue());
    }
    return reader.contents;
  }

  private void readFile(Path file, List<IndexEntry> entries) throws IOException {
    TensorFileContents stored;
    try {
      stored = TensorFileReader.read(file);
    } catch (MalformedFileException malformed) {
      if (!unfinished || !DumpLayout.isPack(file)) {
        throw malformed;
      }
      // The process was killed in the middle of a write, which must not cost the other steps.
      var lost =
          new TensorEntry.Unreadable(file, "is in a file that was left unfinished", null, true);
      entries.forEach(entry -> contents.put(entry.name(), lost));
      claims.claim(file);
      return;
    }
    var tensors = new HashMap<String, StoredTensor>();
    Set<String> unlisted = new HashSet<>();
    for (TensorFileContents.FileTensor member : stored.tensors()) {
      unlisted.add(member.name());
      if (member instanceof TensorFileContents.SupportedTensor supported) {
        tensors.put(supported.name(), supported.tensor());
      }
    }
    for (IndexEntry entry : entries) {
      contents.put(
          entry.name(),
          MalformedFileException.whileReading(file, () -> elementsOf(entry, tensors)));
      unlisted.remove(entry.name());
      if (entry.keyed()) {
        unlisted.remove(entry.name() + IndexEntry.KEYS);
      }
    }
    if (unfinished && DumpLayout.isPack(file)) {
      unlisted.remove(DumpLayout.UNUSED);
    }
    // A file that holds more than its index lists stays unclaimed, so its bytes are compared too.
    if (unlisted.isEmpty() && stored.skipped().isEmpty()) {
      claims.claim(file);
    }
  }

  private static TensorEntry.Elements elementsOf(
      IndexEntry entry, Map<String, StoredTensor> tensors) {
    StoredTensor values = find(tensors, entry.name());
    if (entry.type() == DataType.COMPLEX128) {
      values = values.reinterpreted(entry.type(), entry.shape());
    }
    if (values.type() != entry.type() || !values.shape().equals(entry.shape())) {
      throw new IllegalArgumentException(
          "holds %s, and its index says %s %s for `%s`"
              .formatted(values, entry.type(), entry.shape(), entry.name()));
    }
    return new TensorEntry.Elements(
        values, entry.keyed() ? find(tensors, entry.name() + IndexEntry.KEYS) : null);
  }

  private static StoredTensor find(Map<String, StoredTensor> tensors, String name) {
    StoredTensor found = tensors.get(name);
    if (found == null) {
      throw new IllegalArgumentException("lacks `" + name + "`, which its index lists");
    }
    return found;
  }
}
