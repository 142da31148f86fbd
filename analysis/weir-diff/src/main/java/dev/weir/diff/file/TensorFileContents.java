package dev.weir.diff.file;

import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What a format reader found in a file, in the file's own order. The reader fills the collections.
 *
 * <p>A reader must account for every byte that could hold a tensor: each such byte belongs either
 * to one of the {@code tensors} or to something {@code skipped}.
 *
 * @param skipped everything in the file besides its tensors
 * @param items plain numbers and strings by name, which can explain a difference
 * @param companions the other files that were read with this one, such as shards
 * @param modules by a tensor's name, the path of the module that uses it, where a graph says so
 * @param readers by a tensor's name, how many of a graph's operators read it
 */
public record TensorFileContents(
    List<FileTensor> tensors,
    List<SkippedBytes> skipped,
    Map<String, String> items,
    List<Path> companions,
    Map<String, String> modules,
    Map<String, Integer> readers,
    ModelFormat format) {
  /** The name given to a file's only tensor if the format stores no name. */
  public static final String NAMELESS = "(root)";

  /** The name given to bytes that belong to nothing in their file. */
  public static final String EXTRA_BYTES = "(extra bytes)";

  /** The reason that is given for an array of strings. */
  public static final String STRINGS = "is an array of strings";

  /** A tensor found in a file. */
  public sealed interface FileTensor {
    /** Its name within the file. */
    String name();
  }

  /** A tensor whose values can be read. */
  public record SupportedTensor(String name, StoredTensor tensor, TensorUse use)
      implements FileTensor {
    /** Creates one about whose use nothing is known. */
    public SupportedTensor(String name, StoredTensor tensor) {
      this(name, tensor, TensorUse.VALUE);
    }
  }

  /**
   * A tensor of a type that Weir cannot read. The other tensors in its file are still usable.
   *
   * @param bytes null if Weir cannot reach them, so that the tensor never counts as equal
   * @param auxiliary ordinary checkpoints have such values beside their weights
   */
  public record UnsupportedTensor(
      String name, String reason, @Nullable RawBytes bytes, boolean auxiliary)
      implements FileTensor {
    /** Creates one that is not auxiliary. */
    public UnsupportedTensor(String name, String reason, RawBytes bytes) {
      this(name, reason, bytes, false);
    }
  }

  /**
   * An archive member, a byte range or a value that was not read.
   *
   * @param auxiliary ordinary checkpoints have such values beside their weights
   */
  public record SkippedBytes(
      String name, String reason, RawBytes bytes, boolean couldHoldTensors, boolean auxiliary) {
    /** Creates one that is not auxiliary. */
    public SkippedBytes(String name, String reason, RawBytes bytes, boolean couldHoldTensors) {
      this(name, reason, bytes, couldHoldTensors, false);
    }

    /** The same under another name. */
    public SkippedBytes withName(String other) {
      return new SkippedBytes(other, reason, bytes, couldHoldTensors, auxiliary);
    }
  }

  /** Creates empty contents for a reader to fill. */
  public TensorFileContents() {
    this(
        new ArrayList<>(),
        new ArrayList<>(),
        new LinkedHashMap<>(),
        new ArrayList<>(),
        new LinkedHashMap<>(),
        new LinkedHashMap<>(),
        ModelFormat.OTHER);
  }

  /** The same collections, as those of a format. */
  public TensorFileContents withFormat(ModelFormat other) {
    return new TensorFileContents(tensors, skipped, items, companions, modules, readers, other);
  }

  /** The name of a part of a value, such as a field. Either of the two may be nameless. */
  public static String nameWithin(String whole, String part) {
    if (part.equals(NAMELESS)) {
      return whole;
    }
    return whole.equals(NAMELESS) ? part : whole + "/" + part;
  }

  /** Adds what was found in a part of the file, under new names that are then made unique. */
  public void addPart(TensorFileContents part, UnaryOperator<String> rename, UniqueNames names) {
    for (FileTensor tensor : part.tensors) {
      String name = names.unique(rename.apply(tensor.name()));
      tensors.add(
          switch (tensor) {
            case SupportedTensor read -> new SupportedTensor(name, read.tensor, read.use);
            case UnsupportedTensor unread ->
                new UnsupportedTensor(name, unread.reason, unread.bytes, unread.auxiliary);
          });
    }
    part.skipped.forEach(each -> skipped.add(each.withName(names.unique(rename.apply(each.name)))));
    part.items.forEach((name, text) -> items.put(rename.apply(name), text));
  }

  /** Records byte ranges as skipped, unless all are empty. */
  public void skip(String name, String reason, List<? extends Storage> stretches) {
    List<Storage> parts = new ArrayList<>(stretches);
    parts.removeIf(part -> part.size() == 0);
    if (!parts.isEmpty()) {
      skipped.add(new SkippedBytes(name, reason, new RawBytes("", parts), true));
    }
  }

  /** Records an archive member as skipped. */
  public void skipMember(String name, Storage bytes) throws IOException {
    boolean harmless = LogsAndConfig.matches(name, bytes);
    String reason =
        harmless ? LogsAndConfig.REASON : "is an archive member that Weir does not read";
    skipped.add(new SkippedBytes(name, reason, RawBytes.of(bytes), !harmless));
  }
}
