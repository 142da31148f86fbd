package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a file holds, in the file's own order. A reader accounts for every byte that could hold a
 * tensor: it lies in a member, or in something that is listed as skipped.
 *
 * @param skipped what it holds besides its tensors
 * @param items plain numbers and strings by their names, which can explain a difference
 * @param companions the other files that were read with it, such as shards
 */
public record TensorFileContents(
    List<Member> members, List<Skipped> skipped, Map<String, String> items, List<Path> companions) {
  /** The name of a tensor that is all of its file, and has none of its own. */
  public static final String NAMELESS = "(root)";

  /** The name of bytes in a file that belong to nothing in it. */
  static final String EXTRA_BYTES = "(extra bytes)";

  /** One tensor. */
  public sealed interface Member {
    /** Its name within the file. */
    String name();
  }

  /** One that can be read. */
  public record Found(String name, StoredTensor tensor) implements Member {}

  /**
   * One of a kind that Weir has no numbers for. The others in its file are still of use.
   *
   * @param auxiliary it is of a kind that ordinary checkpoints have beside their weights
   */
  public record Unreadable(String name, String why, RawBytes bytes, boolean auxiliary)
      implements Member {
    Unreadable(String name, String why, RawBytes bytes) {
      this(name, why, bytes, false);
    }
  }

  /** An archive member or a stretch of bytes that was not looked into. */
  public record Skipped(String name, String why, RawBytes bytes, boolean couldHoldTensors) {}

  /** Makes one that holds nothing yet. */
  public TensorFileContents() {
    this(new ArrayList<>(), new ArrayList<>(), new LinkedHashMap<>(), new ArrayList<>());
  }

  /** Lists stretches of bytes as skipped, unless all are empty. */
  void skip(String name, String why, List<? extends Storage> stretches) {
    List<Storage> parts = new ArrayList<>(stretches);
    parts.removeIf(part -> part.size() == 0);
    if (!parts.isEmpty()) {
      skipped.add(new Skipped(name, why, new RawBytes("", parts), true));
    }
  }

  /** Lists a member of an archive as skipped. */
  void skipMember(String name, Storage bytes) throws IOException {
    boolean harmless = LogsAndConfig.isOne(name, bytes);
    String why = harmless ? LogsAndConfig.REASON : "is an archive member that Weir does not read";
    skipped.add(new Skipped(name, why, RawBytes.of(bytes), !harmless));
  }
}
