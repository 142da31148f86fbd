package dev.weir.diff.source;

import dev.weir.diff.file.RawBytes;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One tensor of a file, a folder or a run.
 *
 * @param alias another name by which it may find a partner, if its own finds none
 * @param shard which part it is of a tensor that has a layout
 */
public record TensorEntry(
    String name,
    @Nullable String alias,
    Place place,
    Content content,
    Provenance provenance,
    @Nullable Shard shard) {
  /** Execution order. */
  public static final Comparator<TensorEntry> ORDER =
      Comparator.comparing(TensorEntry::place, Place.ORDER);

  /**
   * When and where it was made.
   *
   * @param order its place in its step, which means the same on every rank
   */
  public record Place(@Nullable Integer step, @Nullable Integer rank, long order) {
    /** Execution order, in which a rank that is further along comes later. */
    public static final Comparator<Place> ORDER =
        Comparator.<Place>comparingInt(place -> place.step == null ? -1 : place.step)
            .thenComparingLong(Place::order)
            .thenComparingInt(place -> place.rank == null ? -1 : place.rank);
  }

  /** What is known of its numbers. */
  public sealed interface Content permits Known, ShardedTensor, Unreadable {}

  /** A content that has numbers. */
  public sealed interface Known extends Content {
    /** Its elements' type. */
    DataType type();

    /** Its shape. */
    List<Long> shape();
  }

  /** All of them, and for a table each row's key. */
  public record Elements(StoredTensor values, @Nullable StoredTensor keys) implements Known {
    /** Refuses keys that do not fit the rows. */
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
   * Only statistics.
   *
   * @param ofMagnitudes whether they are those of a complex tensor's magnitudes
   */
  public record Statistics(DataType type, List<Long> shape, Summary summary, boolean ofMagnitudes)
      implements Known {
    /** Those of the elements themselves. */
    public Statistics(DataType type, List<Long> shape, Summary summary) {
      this(type, shape, summary, false);
    }
  }

  /** A tensor whose parts cannot be put together. Its type and shape are those of one part. */
  public record Incomplete(DataType type, List<Long> shape, String why) implements Known {}

  /**
   * No numbers, so that at most its bytes can be compared.
   *
   * @param why what it is, as a predicate
   * @param bytes null if there are none to be had
   * @param auxiliary it is of a kind that ordinary checkpoints have beside their weights
   */
  public record Unreadable(
      Path file, String why, @Nullable RawBytes bytes, boolean couldHoldTensors, boolean auxiliary)
      implements Content {
    /** One that is not known to be auxiliary. */
    public Unreadable(Path file, String why, @Nullable RawBytes bytes, boolean couldHoldTensors) {
      this(file, why, bytes, couldHoldTensors, false);
    }
  }

  /** One with no alias. */
  public TensorEntry(String name, Place place, Content content, Provenance provenance) {
    this(name, null, place, content, provenance, null);
  }

  /** Whether its content is anything but {@link Unreadable}. */
  public boolean isReadable() {
    return !(content instanceof Unreadable);
  }

  /** Its name, and its alias if it has one. */
  public List<String> names() {
    return alias == null ? List.of(name) : List.of(name, alias);
  }

  /** Its numbers, which it must have. */
  public Known known() {
    return (Known) content;
  }

  /** The same in another place. */
  public TensorEntry at(Place other) {
    return new TensorEntry(name, alias, other, content, provenance, shard);
  }

  TensorEntry named(String other, @Nullable String otherAlias) {
    return new TensorEntry(other, otherAlias, place, content, provenance, shard);
  }
}
