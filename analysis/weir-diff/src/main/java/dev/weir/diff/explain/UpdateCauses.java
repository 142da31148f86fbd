package dev.weir.diff.explain;

import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.setup.SetupComparer;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Names the hyperparameter or the optimizer state that bears on a parameter's update. */
final class UpdateCauses {
  private static final int MAX_NAMED = 3;

  private UpdateCauses() {}

  /** The cause, if only one run updates a parameter. */
  static Optional<String> notUpdated(SuspectContext context, String parameter) {
    return context
        .differences(Kind.HYPERPARAMETER)
        .filter(each -> isAboutOneParameter(each) && parameter.equals(each.owner()))
        .findFirst()
        .map(each -> "`" + parameter + "` is updated by " + context.values(each, text -> text));
  }

  /** The hyperparameters and state that differ, and are known to change an update. */
  static List<String> certain(SuspectContext context) {
    return describe(context, Effect.RESULT);
  }

  /** Those that differ, and whose meaning Weir does not know. */
  static List<String> possible(SuspectContext context) {
    return describe(context, Effect.UNKNOWN);
  }

  private static List<String> describe(SuspectContext context, Effect effect) {
    List<SetupDifference> found =
        Stream.of(Kind.HYPERPARAMETER, Kind.OPTIMIZER_STATE)
            .flatMap(context::differences)
            .filter(each -> each.effect() == effect && !isAboutOneParameter(each))
            .toList();
    return Causes.firstOfEachName(found).stream()
        .limit(MAX_NAMED)
        .map(each -> describe(context, each))
        .toList();
  }

  private static boolean isAboutOneParameter(SetupDifference difference) {
    return difference.name().equals(SetupComparer.UPDATED_BY);
  }

  private static String describe(SuspectContext context, SetupDifference difference) {
    String subject =
        switch (difference.name()) {
          case "class" -> "the optimizer";
          case "state" -> "the optimizer's state";
          case "lr" -> "the learning rate `lr`";
          default ->
              (difference.kind() == Kind.OPTIMIZER_STATE
                      ? "the optimizer's state `"
                      : "the optimizer's `")
                  + difference.name()
                  + "`";
        };
    boolean lost = "empty".equals(difference.expected()) || "empty".equals(difference.actual());
    return subject
        + " is "
        + context.values(difference, text -> text)
        + (lost ? ", as when a run resumes without loading the optimizer's `state_dict`" : "");
  }
}
