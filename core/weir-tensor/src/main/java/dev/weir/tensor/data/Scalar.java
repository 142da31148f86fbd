package dev.weir.tensor.data;

import dev.weir.base.json.JsonValue;
import dev.weir.tensor.DataType;
import java.math.BigInteger;
import java.util.List;

/** The exact value of one element or statistic. */
public sealed interface Scalar extends JsonValue {
  /** An integer or a bool. */
  record Integral(BigInteger value) implements Scalar {}

  /** A floating-point number. */
  record Real(double value) implements Scalar {}

  /** A complex number. */
  record Complex(double real, double imaginary) implements Scalar {}

  /** The value, or its real part, rounded to a double. */
  default double real() {
    return switch (this) {
      case Integral integral -> integral.value().doubleValue();
      case Real real -> real.value();
      case Complex complex -> complex.real();
    };
  }

  /** Its imaginary part. */
  default double imaginary() {
    return 0;
  }

  @Override
  default Object toJson() {
    return switch (this) {
      case Integral(BigInteger value) -> value;
      case Real(double value) -> value;
      case Complex(double real, double imaginary) -> List.of(real, imaginary);
    };
  }

  /**
   * Formats the value with the fewest digits that distinguish it from every other value of a type.
   */
  default String text(DataType type) {
    boolean wide = type == DataType.FLOAT64 || type == DataType.COMPLEX128;
    return switch (this) {
      case Integral(BigInteger value) -> value.toString();
      case Real(double value) -> text(value, wide);
      case Complex(double real, double imaginary) ->
          text(real, wide) + (imaginary < 0 ? "-" : "+") + text(Math.abs(imaginary), wide) + "j";
    };
  }

  private static String text(double value, boolean wide) {
    boolean narrows = !wide && (float) value == value;
    return (narrows ? Float.toString((float) value) : Double.toString(value)).replace('E', 'e');
  }
}
