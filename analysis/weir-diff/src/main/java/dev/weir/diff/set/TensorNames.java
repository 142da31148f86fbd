package dev.weir.diff.set;

import java.util.regex.Pattern;

/**
 * Takes apart the names in a PyTorch dump. In {@code fc.output#2.grad#3}, the first counter numbers
 * the calls of {@code fc}, and the second the backward passes through that call.
 */
public final class TensorNames {
  private static final String GRADIENT = ".grad";
  private static final String APPLIED = ".grad.applied";
  private static final String STATE = ".state.";
  private static final Pattern COUNTER = Pattern.compile("#[0-9]+");
  private static final Pattern LAST_COUNTER = Pattern.compile("#[0-9]+$");
  private static final Pattern DERIVED =
      Pattern.compile("\\.(grad\\.applied|grad|updated)(#[0-9]+)?$");

  private TensorNames() {}

  /** The path of a module's parent, or of a weight's module. It is empty for the model itself. */
  public static String parentOf(String path) {
    return path.substring(0, Math.max(0, path.lastIndexOf('.')));
  }

  /** The name without any counter: {@code x.grad} for {@code x#2.grad#3}. */
  public static String withoutCounters(String name) {
    return COUNTER.matcher(name).replaceAll("");
  }

  /** The name without a counter at its end: {@code x#2.grad} for {@code x#2.grad#3}. */
  public static String withoutLastCounter(String name) {
    return name.indexOf('#') < 0 ? name : LAST_COUNTER.matcher(name).replaceFirst("");
  }

  /** Whether the step had a tensor of this name before. */
  public static boolean isRepeat(String name) {
    return COUNTER.matcher(name).find();
  }

  /** The name of one use of a name, counted from 1. */
  public static String numbered(String name, long use) {
    return use == 1 ? name : name + "#" + use;
  }

  /** The name of a tensor's gradient in one of its backward passes, counted from 1. */
  public static String gradientOf(String name, long pass) {
    return numbered(name + GRADIENT, pass);
  }

  /** The name of a parameter's gradient as the optimizer saw it. */
  public static String appliedGradientOf(String parameter) {
    return parameter + APPLIED;
  }

  /** Whether it names a gradient as the optimizer saw it. */
  public static boolean isAppliedGradient(String name) {
    return withoutLastCounter(name).endsWith(APPLIED);
  }

  /** Whether it names a tensor of an optimizer's state, such as {@code w.state.exp_avg}. */
  public static boolean isOptimizerState(String name) {
    return name.contains(STATE);
  }

  /** The parameter that a tensor of an optimizer's state belongs to. */
  public static String ownerOfState(String name) {
    return name.substring(0, name.lastIndexOf(STATE));
  }

  /** The tensor whose gradient or new value this names, or else the name itself. */
  public static String baseOf(String name) {
    return DERIVED.matcher(name).replaceFirst("");
  }
}
