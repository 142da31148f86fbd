package dev.weir.diff.setup;

import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.SetupValue;
import dev.weir.diff.set.StepSetup.ModuleSetup;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;

/** Compares the classes and attributes of a step's modules, and knows what common ones change. */
final class ModuleComparer {
  private static final String TRAINING = "training";

  private static final Set<String> EPSILONS = Set.of("eps", "epsilon", "variance_epsilon");

  /** Attributes that change the result of a module, if its class stays the same. */
  private static final Set<String> FORMULA_ATTRIBUTES =
      Set.of(
          "approximate",
          "dilation",
          "label_smoothing",
          "negative_slope",
          "norm_first",
          "num_groups",
          "scaling");

  /** Attributes that only choose between implementations of one formula. */
  private static final Pattern IMPLEMENTATION =
      Pattern.compile(
          "(.*[._])?(implementation|inplace|dtype|use_cache|gradient_checkpointing|fused_attn"
              + "|transformers_version|diffusers_version)");

  private static final Pattern DROPOUT_CLASS =
      Pattern.compile("(Feature)?(Alpha)?Dropout([123]d)?");
  private static final Pattern BATCH_NORM_CLASS = Pattern.compile("(Sync)?BatchNorm([123]d)?");

  private ModuleComparer() {}

  static List<SetupDifference> compare(PairedStep step) {
    var differences = new ArrayList<SetupDifference>();
    step.expected
        .modules()
        .forEach(
            (path, expected) -> {
              ModuleSetup actual = step.actual.modules().get(step.actualModule(path));
              if (actual != null && !actual.equals(expected)) {
                differences.addAll(compare(step, path, expected, actual));
              }
            });
    return differences;
  }

  private static List<SetupDifference> compare(
      PairedStep step, String path, ModuleSetup expected, ModuleSetup actual) {
    var differences = new ArrayList<SetupDifference>();
    if (!expected.className().equals(actual.className())) {
      differences.add(
          step.difference(
              Kind.MODULE_ATTRIBUTE,
              Effect.UNKNOWN,
              path,
              "class",
              expected.className(),
              actual.className()));
    }
    for (String name : SetupComparer.changedNames(expected.attributes(), actual.attributes())) {
      Effect effect = effectOf(name, expected, actual);
      // `eval()` changes every module of a model, though few of them depend on it.
      if (name.equals(TRAINING) && effect == Effect.UNKNOWN && !mayUseMode(path, expected)) {
        continue;
      }
      differences.add(
          step.difference(
              Kind.MODULE_ATTRIBUTE,
              effect == Effect.RESULT && !step.wasCalled(path) ? Effect.UNKNOWN : effect,
              path,
              name,
              expected.attributes().get(name),
              actual.attributes().get(name)));
    }
    return differences;
  }

  private static Effect effectOf(String name, ModuleSetup expected, ModuleSetup actual) {
    if (IMPLEMENTATION.matcher(name).matches()) {
      return Effect.ROUNDING;
    }
    return changesResult(name, expected, actual) ? Effect.RESULT : Effect.UNKNOWN;
  }

  private static boolean changesResult(String name, ModuleSetup expected, ModuleSetup actual) {
    SetupValue own = Objects.requireNonNull(expected.attributes().get(name));
    SetupValue theirs = Objects.requireNonNull(actual.attributes().get(name));
    if (own.value() == null || theirs.value() == null) {
      return false; // None stands for a default, which may be the other run's value.
    }
    if (EPSILONS.contains(name)) {
      return true;
    }
    if (!expected.className().equals(actual.className())) {
      return false;
    }
    boolean batchNorm = BATCH_NORM_CLASS.matcher(expected.className()).matches();
    return switch (name) {
      case "p", "dropout" -> drops(expected) || drops(actual);
      case TRAINING -> drops(expected) || drops(actual) || tracksStatistics(expected);
      case "momentum" -> batchNorm && tracksStatistics(expected) && expected.isNonZero(TRAINING);
      default -> FORMULA_ATTRIBUTES.contains(name);
    };
  }

  private static boolean drops(ModuleSetup module) {
    return module.isNonZero(TRAINING)
        && (DROPOUT_CLASS.matcher(module.className()).matches()
            ? module.isNonZero("p")
            : module.className().equals("MultiheadAttention") && module.isNonZero("dropout"));
  }

  private static boolean tracksStatistics(ModuleSetup module) {
    return BATCH_NORM_CLASS.matcher(module.className()).matches()
        && module.isNonZero("track_running_stats");
  }

  /** Whether a module is a whole model, or has a rate of dropping that is not zero. */
  private static boolean mayUseMode(String path, ModuleSetup module) {
    return path.isEmpty()
        || module.attributes().keySet().stream()
            .anyMatch(name -> name.contains("drop") && module.isNonZero(name));
  }
}
