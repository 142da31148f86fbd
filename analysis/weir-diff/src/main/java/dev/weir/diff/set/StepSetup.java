package dev.weir.diff.set;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The settings and state with which one process ran one step; see {@code
 * docs/reference/formats/dump.md}.
 *
 * @param randomStates a description of each generator's state at the start of the step
 * @param lossScales the {@code GradScaler}'s scale in each backward pass
 * @param modules by path
 * @param parameters by name, in the order of the optimizers' groups
 * @param coarsestPrecision the coarsest type in which the settings let float32 tensors be computed:
 *     {@code bfloat16}, {@code float16} or {@code tfloat32}. Empty if they allow no such type
 */
public record StepSetup(
    Map<String, SetupValue> versions,
    Map<String, SetupValue> settings,
    Map<String, SetupValue> randomStates,
    List<Double> lossScales,
    Map<String, ModuleSetup> modules,
    Map<String, ParameterSetup> parameters,
    Parallelism parallelism,
    Optional<String> coarsestPrecision) {
  private static final Pattern CUDNN_CLASS = Pattern.compile("Conv|RNN|LSTM|GRU");

  /** The set-up of a step whose dump has none. */
  public static final StepSetup UNKNOWN =
      new StepSetup(Map.of(), Map.of(), Map.of(), List.of(), Map.of(), Map.of(), Parallelism.NONE);

  /** A module's class and simple attributes. */
  public record ModuleSetup(String className, Map<String, SetupValue> attributes) {
    /** Whether an attribute is true, or a number other than zero. */
    public boolean isNonZero(String attribute) {
      SetupValue value = attributes.get(attribute);
      return value != null && value.isNonZero();
    }
  }

  /**
   * How the step's optimizers treated one parameter.
   *
   * @param group null if no optimizer that stepped holds the parameter
   */
  public record ParameterSetup(
      @Nullable ParameterGroup group, OptimizerState state, Treatment treatment) {
    /** Whether an optimizer updated it. */
    public boolean updated() {
      return treatment == Treatment.UPDATED;
    }
  }

  /** Whether a step updated a parameter, or why not. */
  public enum Treatment {
    UPDATED,
    NO_GRADIENT,
    /** A fused optimizer was told of an overflow. Any other is then not called at all. */
    STEP_SKIPPED,
    UNOPTIMIZED,
    FROZEN
  }

  /**
   * One of an optimizer's parameter groups.
   *
   * @param optimizer the name of the optimizer's class
   */
  public record ParameterGroup(
      String optimizer, int index, Map<String, SetupValue> hyperparameters) {
    /** A hyperparameter that is a number, such as {@code lr}. */
    public OptionalDouble number(String name) {
      return number(name, 0);
    }

    /** One number of a hyperparameter that has several, such as {@code betas}. */
    public OptionalDouble number(String name, int item) {
      List<SetupValue> items = hyperparameters.getOrDefault(name, new SetupValue(null)).items();
      return item < items.size() ? items.get(item).number() : OptionalDouble.empty();
    }

    @Override
    public String toString() {
      return optimizer + " group " + index;
    }
  }

  /**
   * What an optimizer held for a parameter before its step.
   *
   * @param keys the names of the state's tensors, such as {@code exp_avg}
   * @param steps the number of earlier steps, if the optimizer counts them
   */
  public record OptimizerState(Set<String> keys, @Nullable Long steps) {
    /** The state of a parameter that has not been updated yet. */
    public static final OptimizerState EMPTY = new OptimizerState(Set.of(), null);

    /** Whether it holds nothing from an earlier step. */
    public boolean isInitial() {
      return steps == null ? keys.isEmpty() : steps == 0;
    }
  }

  /** Works out the coarsest precision once, since it is asked for at every tensor. */
  public StepSetup(
      Map<String, SetupValue> versions,
      Map<String, SetupValue> settings,
      Map<String, SetupValue> randomStates,
      List<Double> lossScales,
      Map<String, ModuleSetup> modules,
      Map<String, ParameterSetup> parameters,
      Parallelism parallelism) {
    this(
        versions,
        settings,
        randomStates,
        lossScales,
        modules,
        parameters,
        parallelism,
        coarsestPrecision(settings, modules));
  }

  /** Whether the dump describes the step at all. */
  public boolean isKnown() {
    return !versions.isEmpty();
  }

  /** The scale of the step's last loss, or 1 with no {@code GradScaler}. */
  public double lossScale() {
    return lossScales.isEmpty() ? 1 : lossScales.getLast();
  }

  /** The group that holds a parameter. */
  public Optional<ParameterGroup> groupOf(String parameter) {
    return Optional.ofNullable(parameters.get(parameter)).map(ParameterSetup::group);
  }

  private static Optional<String> coarsestPrecision(
      Map<String, SetupValue> settings, Map<String, ModuleSetup> modules) {
    var allowed = Stream.<String>builder();
    for (String name : List.of("autocast", "float32_matmul")) {
      settings.getOrDefault(name, new SetupValue(null)).items().stream()
          .map(SetupValue::toString)
          .forEach(allowed);
    }
    // cuDNN uses TF32 by default, which says nothing about a model that does not call cuDNN.
    if (modules.values().stream().map(ModuleSetup::className).anyMatch(CUDNN_CLASS.asPredicate())) {
      allowed.add(String.valueOf(settings.get("float32_convolution")));
    }
    List<String> types = allowed.build().toList();
    return Stream.of("bfloat16", "float16", "tfloat32").filter(types::contains).findFirst();
  }
}
