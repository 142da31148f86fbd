package dev.weir.sanitizer.numerics;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.finding.Phrases;
import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.TraceEvent.NonFinite;
import dev.weir.trace.ValueRange;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Words the finding for a non-finite value: what made it, from what, and what became of it. */
public final class NonFiniteWording {
  private static final String RECEIVE = "receive";
  private static final int MAX_RANGES = 4;

  private final Blame blame;
  private final OperatorCall call;

  NonFiniteWording(Blame blame) {
    this.blame = blame;
    call = blame.call();
  }

  /** Whether a finding is about a value that another rank sent, and so may have its own finding. */
  public static boolean isReceived(Finding finding) {
    return finding.kind() == FindingKind.NON_FINITE && finding.call().action().equals(RECEIVE);
  }

  Occurrence occurrence(long line) {
    Double scale = blame.event().scale();
    return new Occurrence(
            FindingKind.NON_FINITE,
            new Call(action(), line, line, call.name(), null, call.site()),
            () -> origin() + conversion() + outcome())
        .withTopic(call.name())
        .withFix(this::fix)
        .withOperator(call, scale == null ? Map.of() : Map.of("loss_scale", scale));
  }

  private String action() {
    return switch (blame.cause().kind()) {
      case COMPUTED, OPAQUE -> call.phase() == OperatorCall.Phase.BACKWARD ? "backward" : "compute";
      case CONSTANT -> "fill";
      case EXTERNAL, UNINITIALIZED -> "load";
      case RECEIVED -> RECEIVE;
    };
  }

  private String origin() {
    String name = quoted(call);
    String where = RangeText.place(call);
    return switch (blame.cause().kind()) {
      case COMPUTED, OPAQUE -> name + pass() + " makes " + value() + where + inputs();
      case CONSTANT -> name + " is given " + value() + " by the program" + where;
      case EXTERNAL ->
          "%s reads %s%s that no operator made, so it came with the data, a checkpoint or other outside code"
              .formatted(name, value(), where);
      case UNINITIALIZED ->
          name + " reads " + value() + " from memory that no operator had written" + where;
      case RECEIVED -> name + " delivers " + value() + " from other ranks" + where;
    };
  }

  private String pass() {
    if (call.phase() != OperatorCall.Phase.BACKWARD) {
      return call.phase() == OperatorCall.Phase.UPDATE ? ", in the update," : "";
    }
    String node = call.node();
    return ", in the backward pass" + (node == null ? "" : " (" + Phrases.brief(node) + ")") + ",";
  }

  private String value() {
    if (CauseType.makesNan(call)) {
      return "a NaN";
    }
    return CauseType.makesOnlyNegativeInfinity(call) ? "a negative infinity" : "an infinity";
  }

  private String inputs() {
    List<ValueRange> inputs = call.inputs();
    NonFiniteCause mask = blame.mask();
    String ranges =
        inputs.isEmpty()
            ? ""
            : (inputs.size() == 1 ? ", from the input " : ", from the inputs ")
                + RangeText.list(inputs, MAX_RANGES);
    if (mask == null) {
      return ranges;
    }
    return ranges
        + (mask.kind() == NonFiniteCause.Kind.EXTERNAL
            ? "; no operator made the infinity, which was first read by "
            : "; the infinity is from ")
        + located(mask.call());
  }

  private String conversion() {
    NonFiniteCause converter = blame.converter();
    return converter == null || CauseType.makesNan(call) || !CauseType.makesNan(converter.call())
        ? ""
        : "; " + located(converter.call()) + " turns it into a NaN";
  }

  private String outcome() {
    NonFinite event = blame.event();
    String name = event.name() == null ? "" : " `" + Phrases.brief(event.name()) + "`";
    List<String> site = event.origin().site();
    String at = site.isEmpty() ? "" : " at " + Phrases.brief(site.getFirst());
    return switch (event.use()) {
      case LOSS -> "; it reaches the loss";
      case GRADIENT -> "; it reaches the gradient of" + (name.isEmpty() ? " a parameter" : name);
      case PARAMETER -> "; it reaches the update of" + (name.isEmpty() ? " a parameter" : name);
      case HOST -> "; the program reads it" + at;
      case SENT -> "; it is sent to other ranks" + at;
      case SCALER -> "; it reaches the gradients" + skippedSteps(event);
      case ARITHMETIC -> "; then" + name + at + " turns it into a finite value, which may be wrong";
      case COMPARED -> "; then" + name + at + " compares it, which is false for any NaN";
      case UNUSED -> "; nothing discards it";
      case RESULT, DISCARDED -> "";
    };
  }

  private static String skippedSteps(NonFinite event) {
    Double scale = event.scale();
    return event.count() == 1 || scale == null
        ? ", so the loss scaler skips the step"
        : ", and the loss scaler has skipped %s steps in a row, down to a scale of %s"
            .formatted(event.count(), RangeText.number(scale));
  }

  private String fix() {
    NonFiniteCause mask = blame.mask();
    if (mask != null && blame.cause().kind() == NonFiniteCause.Kind.COMPUTED) {
      return (mask.kind() == NonFiniteCause.Kind.EXTERNAL
              ? "check the data or the weights for infinities; if this one is a mask, "
              : "")
          + "leave at least one element of each row unmasked, or mask with a large finite value; never multiply an infinity by 0";
    }
    return switch (blame.cause().kind()) {
      case CONSTANT -> "replace or mask the value before it is used";
      case EXTERNAL -> "check the data or the weights where they are loaded";
      case UNINITIALIZED -> "write all of the tensor before it is read, or allocate it as zeros";
      case RECEIVED ->
          "check every rank with --check-numerics; if none made it, the sum overflowed";
      case OPAQUE ->
          call.name().equals("compiled_region") || call.name().equals("graph_replay")
              ? "run this code eagerly, and Weir names the operator inside it"
              : "check that it handles every value in its inputs' ranges";
      case COMPUTED -> computedFix();
    };
  }

  private String computedFix() {
    String type =
        call.outputs().stream()
            .filter(range -> !range.isFinite())
            .map(ValueRange::dtype)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse("its type");
    return switch (blame.type()) {
      case DOMAIN -> domainFix(type);
      case MASK -> "keep masked elements out of the loss";
      case OVERFLOW -> "scale or clamp the inputs, so that the result fits " + Phrases.brief(type);
      default -> operatorFix();
    };
  }

  private String domainFix(String type) {
    if (call.phase() == OperatorCall.Phase.BACKWARD) {
      return "keep this line's input away from where its derivative is infinite, as sqrt's is at 0: clamp it, or add an epsilon";
    }
    if (!CauseType.isDivision(call)) {
      return "keep the input inside the function's domain: clamp it, or add an epsilon";
    }
    if (call.phase() != OperatorCall.Phase.UPDATE) {
      return "keep the divisor away from zero: clamp it, or add an epsilon";
    }
    return type.equals("float16")
        ? "keep the parameters in float32 and use autocast, or raise the optimizer's epsilon: 1e-8 is 0 in float16"
        : "keep the divisor away from zero: raise the optimizer's epsilon";
  }

  /** The usual reason for a NaN from this operator, where the ranges give none. */
  private String operatorFix() {
    return switch (call.name()) {
      case "nll_loss_forward", "nll_loss2d_forward", "cross_entropy_loss" ->
          "skip a batch that is empty or whose targets are all ignored, since its mean is 0/0";
      case "std", "var", "std_mean", "var_mean" ->
          "reduce over at least two elements, or pass correction=0; if there are more, look for an overflow";
      default ->
          "look for a zero divisor, an input outside the function's domain, an empty reduction or an overflow";
    };
  }

  private static String located(OperatorCall call) {
    return quoted(call)
        + (call.site().isEmpty() ? "" : " at " + Phrases.brief(call.site().getFirst()));
  }

  private static String quoted(OperatorCall call) {
    return "`" + Phrases.brief(call.name()) + "`";
  }
}
