package dev.weir.diff.set;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorUse;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summarizer;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One tensor of a {@link TensorSet}.
 *
 * @param alias a second name, which is tried if the first has no counterpart
 * @param shard which shard this is, if the tensor has a layout
 */
public record TensorEntry(
    String name,
    @Nullable String alias,
    RunPosition position,
    Content content,
    Provenance provenance,
    @Nullable Shard shard) {
  private static final Pattern PROCESS_PREFIX = Pattern.compile("process[0-9]+/");

  /** Execution order. */
  public static final Comparator<TensorEntry> ORDER =
      Comparator.comparing(TensorEntry::position, RunPosition.ORDER);

  /**
   * When and where in a run a tensor was dumped. Plain files have no step and no rank.
   *
   * @param order its position within its step, which is comparable across ranks
   */
  public record RunPosition(@Nullable Integer step, @Nullable Integer rank, long order) {
    /** Execution order: by step, then by position in the step, then by rank. */
    public static final Comparator<RunPosition> ORDER =
        Comparator.<RunPosition>comparingInt(position -> position.step == null ? -1 : position.step)
            .thenComparingLong(RunPosition::order)
            .thenComparingInt(position -> position.rank == null ? -1 : position.rank);
  }

  /** What is known about a tensor's values. */
  public sealed interface Content permits Numeric, ShardedTensor, Unreadable {}

  /** Content that has a data type and a shape. */
  public sealed interface Numeric extends Content {
    /** The data type of the elements. */
    DataType type();

    /** The type that reports print, which for encoded elements is the encoding's name. */
    default String typeName() {
      return this instanceof Elements all ? all.values().typeName() : type().toString();
    }

    /** The tensor's shape. */
    List<Long> shape();

    /**
     * The stored statistics, or those computed from the elements, which {@code progress} counts.
     */
    default Statistics statistics(LongConsumer progress) throws IOException {
      return switch (this) {
        case Statistics stored -> stored;
        case Incomplete _ -> throw new AssertionError("an incomplete tensor has no statistics");
        case Elements all ->
            new Statistics(
                all.type(), all.shape(), Summarizer.of(all.values(), all.keys(), progress));
      };
    }
  }

  /** All the elements, and for a table, each row's key. */
  public record Elements(StoredTensor values, @Nullable StoredTensor keys, TensorUse use)
      implements Numeric {
    /** Creates elements about whose use nothing is known. */
    public Elements(StoredTensor values, @Nullable StoredTensor keys) {
      this(values, keys, TensorUse.VALUE);
    }

    /** Rejects keys that do not fit the rows. */
    public Elements {
      if (keys != null
          && (!keys.type().isIntegral()
              || values.shape().isEmpty()
              || values.shape().getFirst() != keys.length())) {
        throw new IllegalArgumentException(
            "a table needs an integer key for each row, but its keys are %s and its rows %s"
                .formatted(keys, values));
      }
    }

    @Override
    public DataType type() {
      return values.type();
    }

    @Override
    public List<Long> shape() {
      return values.shape();
    }
  }

  /**
   * Statistics in place of the elements.
   *
   * @param ofMagnitudes whether they describe a complex tensor's magnitudes
   */
  public record Statistics(DataType type, List<Long> shape, Summary summary, boolean ofMagnitudes)
      implements Numeric {
    /** Creates statistics of the elements themselves. */
    public Statistics(DataType type, List<Long> shape, Summary summary) {
      this(type, shape, summary, false);
    }
  }

  /** A tensor whose shards cannot be assembled. Its type and shape are those of one shard. */
  public record Incomplete(DataType type, List<Long> shape, String reason) implements Numeric {}

  /**
   * Content whose values cannot be read, so that at most its bytes can be compared.
   *
   * @param reason why, as the predicate of a sentence
   * @param bytes null if none are available
   * @param auxiliary ordinary checkpoints have such values beside their weights
   */
  public record Unreadable(
      Path file,
      String reason,
      @Nullable RawBytes bytes,
      boolean couldHoldTensors,
      boolean auxiliary)
      implements Content {
    /** Creates content that is not known to be auxiliary. */
    public Unreadable(
        Path file, String reason, @Nullable RawBytes bytes, boolean couldHoldTensors) {
      this(file, reason, bytes, couldHoldTensors, false);
    }
  }

  /** Creates an entry with no alias and no shard. */
  public TensorEntry(String name, RunPosition position, Content content, Provenance provenance) {
    this(name, null, position, content, provenance, null);
  }

  /** Whether its content is anything but {@link Unreadable}. */
  public boolean isReadable() {
    return !(content instanceof Unreadable);
  }

  /** Whether it is an array of strings, which holds no numbers. */
  public boolean isStrings() {
    return content instanceof Unreadable unread
        && unread.reason().equals(TensorFileContents.STRINGS);
  }

  /** Its name, and its alias if it has one. */
  public List<String> names() {
    return alias == null ? List.of(name) : List.of(name, alias);
  }

  /**
   * The start of its name that tells which of a rank's processes dumped it; empty for the first.
   */
  public String processPrefix() {
    Matcher prefix = PROCESS_PREFIX.matcher(name);
    return prefix.lookingAt() ? prefix.group() : "";
  }

  /** The content, which must be {@link Numeric}. */
  public Numeric numeric() {
    return (Numeric) content;
  }

  /** A copy at another position. */
  public TensorEntry withPosition(RunPosition other) {
    return new TensorEntry(name, alias, other, content, provenance, shard);
  }

  /** A copy with another name and alias. */
  public TensorEntry withName(String other, @Nullable String otherAlias) {
    return new TensorEntry(other, otherAlias, position, content, provenance, shard);
  }

  /** The exception for an {@link Unreadable} entry whose values are needed. */
  public MalformedFileException unreadableError(String remedy) {
    var unreadable = (Unreadable) content;
    return name.equals(TensorFileContents.NAMELESS)
        ? new MalformedFileException(unreadable.file(), unreadable.reason())
        : new MalformedFileException(
            unreadable.file(), "`" + name + "` " + unreadable.reason() + remedy);
  }
}
