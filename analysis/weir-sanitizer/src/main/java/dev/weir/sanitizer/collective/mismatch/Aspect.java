package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.LoggedCall;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.rank.Signature;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A way in which calls are to agree. */
enum Aspect {
  OPERATION("operation"),
  REDUCTION("reduction"),
  ROOT("root"),
  ELEMENT_TYPE("element type"),
  SIZE("size"),
  SHAPE("shape"),
  MODULE("module");

  /** Backends ignore these, so calls that differ only in them still pair up and complete. */
  static final List<Aspect> UNENFORCED = List.of(SHAPE, MODULE);

  private static final List<Aspect> REQUIRED =
      List.of(OPERATION, REDUCTION, ROOT, ELEMENT_TYPE, SIZE);

  private final String noun;

  Aspect(String noun) {
    this.noun = noun;
  }

  String noun() {
    return noun;
  }

  /** A call's value, or null if it is unknown or does not apply. */
  @Nullable Object of(LoggedCall call) {
    Signature signature = call.signature();
    return switch (this) {
      case OPERATION -> signature.kind();
      case REDUCTION -> signature.reduce();
      case ROOT -> signature.isRooted() && call.peer() != LoggedCall.NO_PEER ? call.peer() : null;
      case ELEMENT_TYPE -> signature.dtype();
      case SIZE -> signature.sizes();
      case SHAPE -> signature.shape();
      case MODULE -> signature.module();
    };
  }

  /** Whether two of the calls have known values that differ. */
  boolean differsAmong(List<Participant> calls) {
    Object first = null;
    for (Participant each : calls) {
      Object value = of(each.call());
      if (first == null) {
        first = value;
      } else if (value != null && !value.equals(first)) {
        return true;
      }
    }
    return false;
  }

  /** The aspects in which calls differ. Different operations have nothing else to compare. */
  static List<Aspect> differingAmong(List<Participant> calls) {
    return OPERATION.differsAmong(calls)
        ? List.of(OPERATION)
        : REQUIRED.stream().filter(aspect -> aspect.differsAmong(calls)).toList();
  }

  /** Whether two collectives would agree. */
  static boolean agree(LoggedCall one, LoggedCall other) {
    for (Aspect aspect : REQUIRED) {
      Object value = aspect.of(one);
      Object otherValue = aspect.of(other);
      if (value != null && otherValue != null && !value.equals(otherValue)) {
        return false;
      }
    }
    return true;
  }

  /** Whether two collectives agree, and come from the same known call stack. */
  static boolean isSameCall(LoggedCall one, LoggedCall other) {
    return !one.site().isEmpty() && one.site().equals(other.site()) && agree(one, other);
  }
}
