package dev.weir.sanitizer.numerics;

import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.ValueRange;
import java.util.List;
import java.util.Set;

/** Why a call's result is not finite, as far as its name and its ranges tell. */
enum CauseType {
  /** The program asked for the value, or no operator made it. */
  GIVEN,
  /** A negative infinity that looks like an attention mask's. */
  MASK,
  /** A finite result was too large for its type. */
  OVERFLOW,
  /** An argument was a pole of the function, or outside its domain, as in 1/0 or log(-1). */
  DOMAIN,
  /** Another rank sent it. */
  RECEIVED,
  /** The ranges do not tell. */
  UNKNOWN;

  private static final Set<String> LOGARITHMS = Set.of("log", "log2", "log10");
  private static final Set<String> DIVISIONS =
      Set.of("div", "divide", "true_divide", "floor_divide", "remainder", "fmod", "addcdiv");

  /** Functions that cannot overflow, so that any non-finite result is an error of domain. */
  private static final Set<String> PARTIAL_FUNCTIONS =
      Set.of(
          "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "acos", "asin", "acosh", "atanh",
          "logit", "erfinv", "xlogy");

  private static final Set<String> MASK_ARITHMETIC =
      Set.of(
          "add",
          "sub",
          "rsub",
          "mul",
          "div",
          "_to_copy",
          "to",
          "copy",
          "where",
          "full",
          "fill",
          "masked_fill",
          "scalar_tensor");

  /** Masks use -1e9, or the least value of their type. */
  private static final double MASK_VALUE = -1e9;

  private static final double LEAST_FLOAT16 = -65_504;

  static CauseType of(NonFiniteCause cause) {
    OperatorCall call = cause.call();
    return switch (cause.kind()) {
      case CONSTANT, EXTERNAL, UNINITIALIZED -> GIVEN;
      case RECEIVED -> RECEIVED;
      case OPAQUE -> makesOnlyNegativeInfinity(call) ? MASK : UNKNOWN;
      case COMPUTED -> {
        if (isMask(call)) {
          yield MASK;
        }
        if (isOutsideDomain(call)) {
          yield DOMAIN;
        }
        // A divisor's range may span a zero.
        yield makesNan(call) || isDivision(call) ? UNKNOWN : OVERFLOW;
      }
    };
  }

  /** Whether the program probably meant the value to be there. */
  boolean isIntended() {
    return this == GIVEN || this == MASK;
  }

  static boolean makesNan(OperatorCall call) {
    return call.outputs().stream().anyMatch(ValueRange::hasNan);
  }

  static boolean makesOnlyNegativeInfinity(OperatorCall call) {
    return call.outputs().stream().allMatch(range -> range.max() < Double.POSITIVE_INFINITY);
  }

  static boolean isDivision(OperatorCall call) {
    return DIVISIONS.contains(function(call));
  }

  /** An operator's name, which is the same for its list form. */
  private static String function(OperatorCall call) {
    return call.name().replaceFirst("^_foreach_", "");
  }

  private static boolean isMask(OperatorCall call) {
    if (!makesOnlyNegativeInfinity(call) || call.inputs().isEmpty()) {
      return false;
    }
    if (LOGARITHMS.contains(function(call))) {
      ValueRange argument = call.inputs().getFirst();
      return argument.min() == 0 && (argument.max() == 1 || argument.max() == 0);
    }
    return MASK_ARITHMETIC.contains(function(call))
        && call.inputs().stream()
            .anyMatch(
                input ->
                    input.max() < -MASK_VALUE
                        && (input.min() <= MASK_VALUE || input.min() == LEAST_FLOAT16));
  }

  private static boolean isOutsideDomain(OperatorCall call) {
    String function = function(call);
    List<ValueRange> inputs = call.inputs();
    if (PARTIAL_FUNCTIONS.contains(function)) {
      return true;
    }
    if (inputs.isEmpty()) {
      return false;
    }
    if (function.equals("pow")) {
      return makesNan(call) || (hasZero(inputs.getFirst()) && inputs.getLast().min() < 0);
    }
    if (function.equals("reciprocal")) {
      return hasZero(inputs.getFirst());
    }
    int divisor = function.equals("addcdiv") ? 2 : 1;
    return isDivision(call)
        && (makesNan(call) || (inputs.size() > divisor && hasZero(inputs.get(divisor))));
  }

  /** Whether an element is certainly zero. A range that only spans zero may not have one. */
  private static boolean hasZero(ValueRange range) {
    return range.min() == 0 || range.max() == 0;
  }
}
