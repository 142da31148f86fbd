package dev.weir.sanitizer.numerics;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.finding.Phrases;
import dev.weir.trace.ComparedElement;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.TraceEvent.Recomputed;
import dev.weir.trace.ValueRange;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Map;
import java.util.Objects;

/** An element of a recomputed call and its bound, with the words of its finding. */
record Imprecision(Recomputed event, ComparedElement element, double bound) {
  private static final int ERROR_DIGITS = 2;

  /** Enough to tell any two float32 values apart. */
  private static final int VALUE_DIGITS = 9;

  /** How many times its bound the error is. */
  double excess() {
    return element.error() / bound;
  }

  Occurrence occurrence(long line) {
    OperatorCall call = event.call();
    String action = call.phase() == OperatorCall.Phase.BACKWARD ? "backward" : "compute";
    return new Occurrence(
            FindingKind.IMPRECISE,
            new Call(action, line, line, call.name(), null, call.site()),
            () -> subject() + values() + verdict())
        .withTopic(call.name())
        .withFix(this::fix)
        .withOperator(
            call,
            Map.of(
                "actual", element.actual(),
                "expected", element.expected(),
                "error", element.error(),
                "bound", bound,
                "scale", element.scale(),
                "terms", (double) element.terms()));
  }

  private String subject() {
    OperatorCall call = event.call();
    String pass =
        switch (call.phase()) {
          case BACKWARD -> ", in the backward pass,";
          case UPDATE -> ", in the optimizer,";
          case FORWARD -> "";
          case null -> "";
        };
    String what = isMatterOfDegree() ? " is imprecise" : " is wrong";
    return "`" + Phrases.brief(call.name()) + "`" + pass + what + RangeText.place(call);
  }

  private String values() {
    ValueRange result = event.call().outputs().get(element.result());
    boolean isOnlyResult = event.call().outputs().size() == 1 && "result 0".equals(result.name());
    String name = isOnlyResult || result.name() == null ? "its result" : result.name();
    return ": %s%s is %s, but float64 gives %s"
        .formatted(
            element.index().isEmpty() ? "" : "element " + element.index() + " of ",
            Phrases.brief(name),
            number(element.actual(), VALUE_DIGITS),
            number(element.expected(), VALUE_DIGITS));
  }

  /** Whether the error has a size to compare with a bound, as a wrong index or a NaN has not. */
  private boolean isMatterOfDegree() {
    return element.compute() != null && Double.isFinite(element.error());
  }

  private String verdict() {
    if (!isMatterOfDegree()) {
      return "";
    }
    return "; the error is %s, and %s%s at most %s"
        .formatted(
            number(element.error(), ERROR_DIGITS),
            Objects.requireNonNull(element.compute()),
            element.terms() > 1
                ? " and sums of " + element.terms() + " terms explain"
                : " explains",
            number(bound, ERROR_DIGITS));
  }

  private String fix() {
    return "correct or replace the kernel of `%s` for these types and shapes; until then, compute this operator in a wider type or on another device"
        .formatted(Phrases.brief(event.call().name()));
  }

  private static String number(double value, int digits) {
    if (!Double.isFinite(value)) {
      return RangeText.number(value);
    }
    BigDecimal rounded = new BigDecimal(value, new MathContext(digits)).stripTrailingZeros();
    double size = Math.abs(value);
    return size == 0 || (size >= 1e-4 && size < 1e9)
        ? rounded.toPlainString()
        : RangeText.scientific(rounded);
  }
}
