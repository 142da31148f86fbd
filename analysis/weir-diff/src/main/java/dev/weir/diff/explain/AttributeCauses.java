package dev.weir.diff.explain;

import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.dump.format.TensorRole;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Names the attribute of a module that bears on a suspect. */
final class AttributeCauses {
  private static final String CONFIG = "config.";

  /** Where more attributes than this could be the cause, naming them would be a guess. */
  private static final int MAX_NAMED = 2;

  private AttributeCauses() {}

  /** The nearest attributes that differ: the module's own, its parts', or its model's config. */
  static List<String> of(SuspectContext context, @Nullable String module) {
    if (module == null) {
      return List.of();
    }
    Predicate<SetupDifference> own = each -> module.equals(each.owner()) && !isConfig(each);
    Predicate<SetupDifference> certain = each -> each.effect() == Effect.RESULT;
    Set<String> seen = modulesWithPairedOutputs(context);
    // The outputs of a module's parts are not compared if, for example, one run is compiled.
    Predicate<SetupDifference> ofUnseenPart =
        each ->
            each.owner() != null && contains(module, each.owner()) && !seen.contains(each.owner());
    List<Predicate<SetupDifference>> nearestFirst =
        List.of(
            own.and(certain),
            certain.and(ofUnseenPart),
            own.and(each -> !each.name().equals("class")),
            each -> isConfig(each) && contains(each.owner(), module),
            own.and(_ -> !module.isEmpty()));
    for (Predicate<SetupDifference> bears : nearestFirst) {
      List<SetupDifference> found =
          context
              .differences(Kind.MODULE_ATTRIBUTE)
              .filter(each -> each.effect() != Effect.ROUNDING)
              .filter(bears)
              .toList();
      if (found.stream().map(SetupDifference::name).distinct().count() > MAX_NAMED) {
        return List.of();
      }
      if (!found.isEmpty()) {
        return Causes.firstOfEachName(found).stream().map(each -> describe(context, each)).toList();
      }
    }
    return List.of();
  }

  private static Set<String> modulesWithPairedOutputs(SuspectContext context) {
    return context.tensors.stream()
        .filter(Difference::isPaired)
        .flatMap(each -> Stream.ofNullable(each.expected()))
        .filter(each -> each.provenance().role() == TensorRole.OUTPUT)
        .flatMap(each -> Stream.ofNullable(each.provenance().module()))
        .collect(Collectors.toSet());
  }

  private static boolean contains(@Nullable String outer, String inner) {
    return outer != null
        && (outer.isEmpty() || inner.equals(outer) || inner.startsWith(outer + "."));
  }

  private static boolean isConfig(SetupDifference difference) {
    return difference.name().startsWith(CONFIG);
  }

  private static String describe(SuspectContext context, SetupDifference difference) {
    String owner = difference.owner();
    boolean wholeModel = owner == null || owner.isEmpty();
    String subject;
    if (difference.name().equals("class")) {
      subject = "the class of `" + owner + "`";
    } else {
      subject = wholeModel ? "the model's `" : "`" + owner + ".";
      subject += difference.name() + "`";
    }
    return subject + " is " + context.values(difference, text -> "`" + text + "`");
  }
}
