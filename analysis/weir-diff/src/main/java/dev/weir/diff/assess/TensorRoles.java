package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.OperatorPhase;
import dev.weir.dump.format.TensorRole;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a tensor is to its model: as its dump says, or else as its name does. */
final class TensorRoles {
  private static final Pattern PARAMETER =
      Pattern.compile("(?i)(^|[./_])(weights?|bias|kernel|gamma|beta|embeddings?)(_[a-z0-9_]+)?$");
  private static final Pattern BACKWARD = Pattern.compile("(?is).*(backward|grad).*");
  private static final Pattern NOT_PARAMETER =
      Pattern.compile("(?is).*(grad|attn_weights|\\.input\\.).*");
  private static final Pattern BUFFER = Pattern.compile("(^|\\.)running_(mean|var)$");
  private static final Pattern CALL = Pattern.compile("(?:(.*)\\.)?(input|output)(\\..*)?");

  private TensorRoles() {}

  /** Null for a tensor that the program dumped under a name of its own. */
  static @Nullable TensorRole roleOf(TensorEntry entry) {
    TensorRole stated = entry.provenance().role();
    return stated == null ? roleNamed(TensorNames.withoutCounters(entry.name())) : stated;
  }

  static Phase phaseOf(TensorEntry entry) {
    return switch (roleOf(entry)) {
      case PARAMETER, BUFFER -> Phase.PARAMETERS;
      case INPUT, OUTPUT, LOSS -> Phase.FORWARD;
      case OUTPUT_GRADIENT, GRADIENT -> Phase.BACKWARD;
      case UPDATED -> Phase.UPDATE;
      case STATE -> isOptimizerState(entry.name()) ? Phase.UPDATE : Phase.FORWARD;
      case OPERATOR -> phaseOf(entry.provenance().phase());
      case null -> BACKWARD.matcher(entry.name()).matches() ? Phase.BACKWARD : Phase.FORWARD;
    };
  }

  /** The path of the module that a tensor belongs to, or null if it belongs to none. */
  static @Nullable String moduleOf(TensorEntry entry) {
    if (entry.provenance().role() != null) {
      return entry.provenance().module();
    }
    String name = TensorNames.baseOf(TensorNames.withoutCounters(entry.name()));
    Matcher call = CALL.matcher(name);
    return switch (roleOf(entry)) {
      case PARAMETER, BUFFER, GRADIENT, UPDATED -> TensorNames.parentOf(name);
      case INPUT, OUTPUT, OUTPUT_GRADIENT ->
          call.matches() && call.group(1) != null ? call.group(1) : "";
      case null, default -> null;
    };
  }

  private static boolean isOptimizerState(String name) {
    return TensorNames.isOptimizerState(name) || TensorNames.isAppliedGradient(name);
  }

  private static Phase phaseOf(@Nullable OperatorPhase phase) {
    return switch (phase) {
      case BACKWARD -> Phase.BACKWARD;
      case UPDATE -> Phase.UPDATE;
      case FORWARD -> Phase.FORWARD;
      case null -> Phase.FORWARD;
    };
  }

  private static @Nullable TensorRole roleNamed(String name) {
    if (name.endsWith(".updated")) {
      return TensorRole.UPDATED;
    }
    if (name.endsWith(".grad")) {
      return roleNamed(TensorNames.parentOf(name)) == TensorRole.OUTPUT
          ? TensorRole.OUTPUT_GRADIENT
          : TensorRole.GRADIENT;
    }
    if (PARAMETER.matcher(name).find() && !NOT_PARAMETER.matcher(name).matches()) {
      return TensorRole.PARAMETER;
    }
    if (BUFFER.matcher(name).find()) {
      return TensorRole.BUFFER;
    }
    Matcher call = CALL.matcher(name);
    if (call.matches() && !name.contains("backward")) {
      return call.group(2).equals("input") ? TensorRole.INPUT : TensorRole.OUTPUT;
    }
    return name.equals("loss") ? TensorRole.LOSS : null;
  }
}
