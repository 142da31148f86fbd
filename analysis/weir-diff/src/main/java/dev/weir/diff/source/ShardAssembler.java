package dev.weir.diff.source;

import dev.weir.diff.source.TensorEntry.Elements;
import dev.weir.diff.source.TensorEntry.Known;
import dev.weir.diff.source.TensorEntry.Statistics;
import dev.weir.tensor.data.Concatenation;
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
 * Puts parts together. Each method throws an {@link IllegalArgumentException} if they do not fit.
 */
final class ShardAssembler {
  private ShardAssembler() {}

  /** Tables that are cut by rows bring their own keys. */
  static Known concatenate(List<Known> parts, int axis) {
    if (parts.size() == 1) {
      return parts.getFirst();
    }
    requireAlike(parts, axis);
    if (parts.getFirst() instanceof Elements first) {
      List<Elements> all = parts.stream().map(Elements.class::cast).toList();
      StoredTensor keys =
          axis > 0 || first.keys() == null
              ? first.keys()
              : new Concatenation(
                      all.stream().map(each -> Objects.requireNonNull(each.keys())).toList(), 0)
                  .tensor();
      return new Elements(
          new Concatenation(all.stream().map(Elements::values).toList(), axis).tensor(), keys);
    }
    var shape = new ArrayList<>(parts.getFirst().shape());
    shape.set(axis, parts.stream().mapToLong(part -> part.shape().get(axis)).sum());
    List<Summary> all = summaries(parts);
    Comparator<Scalar> order =
        Comparator.comparingDouble(Scalar::real)
            .thenComparing(
                value -> value instanceof Scalar.Whole whole ? whole.value() : BigInteger.ZERO);
    List<Double> norms = every(all, Summary::norm);
    List<Summary.NonFinite> odd = every(all, Summary::nonFinite);
    return new Statistics(
        parts.getFirst().type(),
        shape,
        new Summary(
            all.stream().map(Summary::min).filter(Objects::nonNull).min(order).orElse(null),
            all.stream().map(Summary::max).filter(Objects::nonNull).max(order).orElse(null),
            total(all),
            norms.stream().reduce(Math::hypot).orElse(null),
            null,
            odd.stream()
                .reduce(
                    (one, other) ->
                        new Summary.NonFinite(
                            one.nan() + other.nan(),
                            one.positive() + other.positive(),
                            one.negative() + other.negative()))
                .orElse(null),
            null));
  }

  /** Of statistics only the sum is left, since no other follows from the terms'. */
  static Known sum(List<Known> terms) {
    requireAlike(terms, -1);
    Known first = terms.getFirst();
    if (terms.size() == 1) {
      return first;
    }
    return first instanceof Elements elements
        ? new Elements(
            new SumStorage(terms.stream().map(each -> ((Elements) each).values()).toList())
                .tensor(),
            elements.keys())
        : new Statistics(
            first.type(),
            first.shape(),
            new Summary(null, null, total(summaries(terms)), null, null, null, null));
  }

  private static void requireAlike(List<Known> parts, int freeAxis) {
    for (Known part : parts) {
      if (!kindOf(part, freeAxis).equals(kindOf(parts.getFirst(), freeAxis))) {
        throw new IllegalArgumentException(
            "its parts do not fit together: one is %s %s, and another %s %s"
                .formatted(
                    parts.getFirst().type(), parts.getFirst().shape(), part.type(), part.shape()));
      }
    }
  }

  private static List<Object> kindOf(Known part, int freeAxis) {
    var shape = new ArrayList<>(part.shape());
    if (freeAxis >= 0) {
      shape.set(freeAxis, 0L);
    }
    Object keys =
        part instanceof Elements elements && elements.keys() != null ? elements.keys().type() : "";
    return List.of(part.getClass(), part.type(), shape, keys);
  }

  private static List<Summary> summaries(List<Known> parts) {
    return parts.stream().map(part -> ((Statistics) part).summary()).toList();
  }

  /** None, unless each has it. */
  private static <T> List<T> every(List<Summary> all, Function<Summary, @Nullable T> figure) {
    var found = new ArrayList<T>();
    for (Summary summary : all) {
      T value = figure.apply(summary);
      if (value == null) {
        return List.of();
      }
      found.add(value);
    }
    return found;
  }

  private static @Nullable Scalar total(List<Summary> all) {
    return every(all, Summary::sum).stream().reduce(ShardAssembler::add).orElse(null);
  }

  private static Scalar add(Scalar one, Scalar other) {
    if (one instanceof Scalar.Whole first && other instanceof Scalar.Whole second) {
      return new Scalar.Whole(first.value().add(second.value()));
    }
    return one instanceof Scalar.Complex
        ? new Scalar.Complex(one.real() + other.real(), one.imaginary() + other.imaginary())
        : new Scalar.Real(one.real() + other.real());
  }
}
