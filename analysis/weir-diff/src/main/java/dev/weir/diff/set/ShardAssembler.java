package dev.weir.diff.set;

import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.diff.set.TensorEntry.Numeric;
import dev.weir.diff.set.TensorEntry.Statistics;
import dev.weir.tensor.data.ConcatenatedStorage;
import dev.weir.tensor.data.ReducedStorage;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Sketch;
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
public final class ShardAssembler {
  private ShardAssembler() {}

  /**
   * Concatenates shards along an axis. For a table that is sharded by rows, the keys are
   * concatenated too.
   */
  public static Numeric concatenate(List<Numeric> shards, int axis) {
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
    return new Statistics(shards.getFirst().type(), shape, summaryOfShards(shards));
  }

  /** The statistics that do not depend on where the shards lie. */
  static Summary summaryOfShards(List<Numeric> shards) {
    List<Summary> all = summaries(shards);
    Comparator<Scalar> order =
        Comparator.comparingDouble(Scalar::real)
            .thenComparing(
                value ->
                    value instanceof Scalar.Integral integral ? integral.value() : BigInteger.ZERO);
    List<Double> norms = allOrNone(all, Summary::norm);
    List<Summary.NonFinite> nonFinite = allOrNone(all, Summary::nonFinite);
    return new Summary(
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
        null);
  }

  /** Adds up partial sums. Of their statistics, only the sum and the signed sums can be derived. */
  public static Numeric sum(List<Numeric> addends) {
    return scaledSum(addends, 1);
  }

  /** A multiple of a floating-point tensor. */
  public static Numeric scale(Numeric tensor, double factor) {
    return scaledSum(List.of(tensor), factor);
  }

  /** A multiple of a sum, whose elements are rounded once. Integers cannot be scaled. */
  public static Numeric scaledSum(List<Numeric> addends, double factor) {
    requireCompatible(addends, -1);
    Numeric first = addends.getFirst();
    if (addends.size() == 1 && factor == 1) {
      return first;
    }
    if (factor != 1 && first.type().isIntegral()) {
      throw new IllegalArgumentException("its integers cannot be averaged or scaled");
    }
    if (first instanceof Elements elements) {
      return new Elements(new SumStorage(valuesOf(addends), factor).tensor(), elements.keys());
    }
    List<Summary> all = summaries(addends);
    Summary sum =
        all.size() == 1
            ? all.getFirst()
            : new Summary(
                null,
                null,
                total(all),
                null,
                allOrNone(all, Summary::signedSum).stream().reduce(Double::sum).orElse(null),
                null,
                null,
                allOrNone(all, Summary::sketch).stream().reduce(Sketch::plus).orElse(null));
    return new Statistics(first.type(), first.shape(), factor == 1 ? sum : times(sum, factor));
  }

  /**
   * Combines partial values with an operation that a layout names, such as {@code avg}. If Weir
   * cannot, the result has no statistic, and so can be compared with nothing.
   */
  static Numeric reduce(List<Numeric> parts, String operation) {
    if (operation.equals("sum") || operation.equals("avg")) {
      return scaledSum(parts, operation.equals("avg") ? 1.0 / parts.size() : 1);
    }
    requireCompatible(parts, -1);
    Numeric first = parts.getFirst();
    var nothing = new Summary(null, null, null, null, null, null, null);
    var unknown = new Statistics(first.type(), first.shape(), nothing);
    if (!(first instanceof Elements) || first.type().isComplex()) {
      return unknown;
    }
    List<StoredTensor> values = valuesOf(parts);
    ReducedStorage reduced =
        switch (operation) {
          case "max" -> new ReducedStorage(values, Math::max, Math::max);
          case "min" -> new ReducedStorage(values, Math::min, Math::min);
          case "product" -> new ReducedStorage(values, (a, b) -> a * b, (a, b) -> a * b);
          case "norm1" -> new ReducedStorage(values, Double::sum, Long::sum);
          case "norm2" -> new ReducedStorage(values, Math::hypot, Long::sum);
          default -> null;
        };
    return reduced == null ? unknown : new Elements(reduced.tensor(), null);
  }

  private static Summary times(Summary summary, double factor) {
    return new Summary(
        times(factor < 0 ? summary.max() : summary.min(), factor),
        times(factor < 0 ? summary.min() : summary.max(), factor),
        times(summary.sum(), factor),
        summary.norm() == null ? null : Math.abs(factor) * summary.norm(),
        summary.signedSum() == null ? null : factor * summary.signedSum(),
        factor > 0 ? summary.nonFinite() : null,
        null,
        summary.sketch() == null ? null : summary.sketch().times(factor));
  }

  private static @Nullable Scalar times(@Nullable Scalar value, double factor) {
    return switch (value) {
      case null -> null;
      case Scalar.Complex _ ->
          new Scalar.Complex(factor * value.real(), factor * value.imaginary());
      default -> new Scalar.Real(factor * value.real());
    };
  }

  private static List<StoredTensor> valuesOf(List<Numeric> parts) {
    return parts.stream().map(each -> ((Elements) each).values()).toList();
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
