package dev.weir.sanitizer.numerics;

import dev.weir.sanitizer.finding.Phrases;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.ValueRange;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Formats ranges of values, and the place of an operator's call, for findings. */
public final class RangeText {
  private static final MathContext DIGITS = new MathContext(5);

  private RangeText() {}

  /** Such as {@code [-1, 1.4375]}, or a single value, or {@code NaN}. */
  public static String bounds(ValueRange range) {
    if (!range.isMeasured()) {
      return "(not measured)";
    }
    return range.hasNan() || (range.min() == range.max() && range.shape().isEmpty())
        ? number(range.hasNan() ? Double.NaN : range.min())
        : "[" + number(range.min()) + ", " + number(range.max()) + "]";
  }

  /** Such as {@code weight: float32 [8, 16], in [-1, 1.4375]}. */
  public static String describe(ValueRange range) {
    String name = range.name() == null ? "" : Phrases.brief(range.name()) + ": ";
    if (range.dtype() == null) {
      return name + bounds(range);
    }
    String type = name + Phrases.brief(range.dtype()) + " " + range.shape();
    if (!range.isMeasured()) {
      return type;
    }
    if (range.hasNan()) {
      return type + ", with a NaN";
    }
    return type + (bounds(range).startsWith("[") ? ", in " : ", equal to ") + bounds(range);
  }

  /** The bounds of the first few ranges, as a list in a sentence. */
  static String list(List<ValueRange> ranges, int most) {
    List<String> items =
        Stream.concat(
                ranges.stream().limit(most).map(RangeText::bounds),
                ranges.size() > most ? Stream.of("others") : Stream.empty())
            .toList();
    return items.size() < 2
        ? String.join("", items)
        : String.join(", ", items.subList(0, items.size() - 1)) + " and " + items.getLast();
  }

  /** Such as {@code " in `blocks.0` at step 37"}, with whatever is known of the two. */
  public static String place(OperatorCall call) {
    String module = call.module();
    String inModule =
        module == null
            ? ""
            : module.isEmpty() ? " in the model" : " in `" + Phrases.brief(module) + "`";
    return inModule + (call.step() == null ? "" : " at step " + call.step());
  }

  /** A number, to five significant digits. */
  public static String number(double value) {
    if (!Double.isFinite(value)) {
      return Double.isNaN(value) ? "NaN" : value > 0 ? "inf" : "-inf";
    }
    BigDecimal rounded = new BigDecimal(value, DIGITS).stripTrailingZeros();
    double size = Math.abs(value);
    return size == 0 || (size >= 1e-4 && size < 1e5)
        ? rounded.toPlainString()
        : scientific(rounded);
  }

  /** Such as {@code 1.25e-07}, with all of the number's digits. */
  static String scientific(BigDecimal number) {
    return String.format(Locale.ROOT, "%." + (number.precision() - 1) + "e", number);
  }
}
