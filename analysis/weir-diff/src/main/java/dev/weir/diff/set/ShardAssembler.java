package dev.weir.diff.set;

import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.diff.set.TensorEntry.Numeric;
import dev.weir.diff.set.TensorEntry.Statistics;
import dev.weir.tensor.data.ConcatenatedStorage;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.SumStorage;
import dev.weir.tensor.data.Summary;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Combines shards into one tensor, without reading them. Each method throws {@link
 * IllegalArgumentException} if the shards do not fit together.
 */
final class ShardAssembler {
  private ShardAssembler() {}

  /**
   * Concatenates shards along an axis. For a table that is sharded by rows, the keys are
   * concatenated too.
   */
  static Numeric concatenate(List<Numeric> shards, int axis) {
    if (shards.size() == 1) {
      return shards.getFirst();
    }
    requireCompatible(shards, axis);
    if (shards.getFirst() instanceof Elements first) {
      List<Elements> all = shards.stream().map(Elements.class::cast).toList();
      StoredTensor keys =
          axis > 0 || first.keys() == null
              ? first.keys()
              : new ConcatenatedStorage(
                      all.stream().map(each -> Objects.requireNonNull(each.keys())).toList(), 0)
                  .tensor();
      return new Elements(
          new ConcatenatedStorage(all.stream().map(Elements::values).toList(), axis).tensor(),
          keys);
    }
    var shape = new ArrayList<>(shards.getFirst().shape());
    shape.set(axis, shards.stream().mapToLong(shard -> shard.shape().get(axis)).sum());
    List<Summary> all = summaries(shards);
    Comparator<Scalar> order =
        Comparator.comparingDouble(Scalar::real)
            .thenComparing(
                value ->
                    value instanceof Scalar.Integral integral ? integral.value() : BigInteger.ZERO);
    List<Double> norms = allOrNone(all, Summary::norm);
    List<Summary.NonFinite> nonFinite = allOrNone(all, Summary::nonFinite);
    return new Statistics(
        shards.getFirst().type(),
        shape,
        new Summary(
            all.stream().map(Summary::min).filter(Objects::nonNull).min(order).orElse(null),
            all.stream().map(Summary::max).filter(Objects::nonNull).max(order).orElse(null),
            total(all),
            norms.stream().reduce(Math::hypot).orElse(null),
            null,
            nonFinite.stream()
                .reduce(
                    (one, other) ->
                        new Summary.NonFinite(
                            one.nan() + other.nan(),
                            one.positive() + other.positive(),
                            one.negative() + other.negative()))
                .orElse(null),
            null));
  }

  /**
   * Adds up partial sums. Of their statistics only the sum is kept, because no other can be
   * derived.
   */
  static Numeric sum(List<Numeric> addends) {
    requireCompatible(addends, -1);
    Numeric first = addends.getFirst();
    if (addends.size() == 1) {
      return first;
    }
    return first instanceof Elements elements
        ? new Elements(
            new SumStorage(addends.stream().map(each -> ((Elements) each).values()).toList())
                .tensor(),
            elements.keys())
        : new Statistics(
            first.type(),
            first.shape(),
            new Summary(null, null, total(summaries(addends)), null, null, null, null));
  }

  private static void requireCompatible(List<Numeric> shards, int freeAxis) {
    for (Numeric shard : shards) {
      if (!signatureOf(shard, freeAxis).equals(signatureOf(shards.getFirst(), freeAxis))) {
        throw new IllegalArgumentException(
            "its parts do not fit together: one is %s %s, and another %s %s"
                .formatted(
                    shards.getFirst().type(),
                    shards.getFirst().shape(),
                    shard.type(),
                    shard.shape()));
      }
    }
  }

  private static List<Object> signatureOf(Numeric shard, int freeAxis) {
    var shape = new ArrayList<>(shard.shape());
    if (freeAxis >= 0) {
      shape.set(freeAxis, 0L);
    }
    Object keys =
        shard instanceof Elements elements && elements.keys() != null ? elements.keys().type() : "";
    return List.of(shard.getClass(), shard.type(), shape, keys);
  }

  private static List<Summary> summaries(List<Numeric> shards) {
    return shards.stream().map(shard -> ((Statistics) shard).summary()).toList();
  }

  /** A statistic of every summary, or an empty list if any summary lacks it. */
  private static <T> List<T> allOrNone(
      List<Summary> all, Function<Summary, @Nullable T> statistic) {
    var found = new ArrayList<T>();
    for (Summary summary : all) {
      T value = statistic.apply(summary);
      if (value == null) {
        return List.of();
      }
      found.add(value);
    }
    return found;
  }

  private static @Nullable Scalar total(List<Summary> all) {
    return allOrNone(all, Summary::sum).stream().reduce(ShardAssembler::add).orElse(null);
  }

  private static Scalar add(Scalar one, Scalar other) {
    if (one instanceof Scalar.Integral first && other instanceof Scalar.Integral second) {
      return new Scalar.Integral(first.value().add(second.value()));
    }
    return one instanceof Scalar.Complex
        ? new Scalar.Complex(one.real() + other.real(), one.imaginary() + other.imaginary())
        : new Scalar.Real(one.real() + other.real());
  }
}
