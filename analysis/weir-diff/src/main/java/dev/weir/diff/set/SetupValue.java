package dev.weir.diff.set;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The value of a setting, a hyperparameter or an attribute.
 *
 * @param value a string, a boolean, a {@link BigInteger}, a double, a list of values, or null
 */
public record SetupValue(@Nullable Object value) {
  /** A few units in float32's last place, as a schedule that is computed on a device leaves. */
  private static final double FLOAT32_ROUNDING = 0x1p-21;

  /** The value as a number. A boolean is 0 or 1, as in Python. */
  public OptionalDouble number() {
    return switch (value) {
      case Number number -> OptionalDouble.of(number.doubleValue());
      case Boolean truth -> OptionalDouble.of(truth ? 1 : 0);
      case null, default -> OptionalDouble.empty();
    };
  }

  /** A list's items, or else the value alone. */
  public List<SetupValue> items() {
    return value instanceof List<?> list
        ? list.stream().map(SetupValue::new).toList()
        : List.of(this);
  }

  /** Whether it is true, or a number other than zero. */
  public boolean isNonZero() {
    return number().orElse(0) != 0;
  }

  /** Whether the values are equal but for float32's rounding. {@code 3} matches {@code (3, 3)}. */
  public boolean matches(SetupValue other) {
    if (value instanceof List<?> && other.value instanceof List<?>) {
      List<SetupValue> own = items();
      List<SetupValue> theirs = other.items();
      return own.size() == theirs.size()
          && IntStream.range(0, own.size()).allMatch(i -> own.get(i).matches(theirs.get(i)));
    }
    if (value instanceof List<?> list) {
      return !list.isEmpty() && items().stream().allMatch(other::matches);
    }
    if (other.value instanceof List<?>) {
      return other.matches(this);
    }
    boolean bothIntegers = value instanceof BigInteger && other.value instanceof BigInteger;
    if (equals(other) || bothIntegers || number().isEmpty() || other.number().isEmpty()) {
      return equals(other);
    }
    double own = number().getAsDouble();
    double theirs = other.number().getAsDouble();
    return Math.abs(own - theirs) <= FLOAT32_ROUNDING * Math.min(Math.abs(own), Math.abs(theirs));
  }

  /** The value much as Python writes it, but with no quotes. */
  @Override
  public String toString() {
    return switch (value) {
      case null -> "None";
      case Boolean truth -> truth ? "True" : "False";
      case Double real when Double.isFinite(real) -> format(real);
      case List<?> _ ->
          items().stream().map(SetupValue::toString).collect(Collectors.joining(", ", "(", ")"));
      default -> value.toString();
    };
  }

  private static String format(double real) {
    BigDecimal digits = BigDecimal.valueOf(real).stripTrailingZeros();
    int exponent = digits.precision() - digits.scale() - 1;
    return exponent >= -4 && exponent < 16
        ? digits.toPlainString()
        : digits.scaleByPowerOfTen(-exponent).toPlainString() + "e" + exponent;
  }
}
