package dev.weir.diff.explain;

import dev.weir.diff.explain.SuspectContext.Run;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.dump.format.Lineage;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Names the random state, where the suspect depends on random numbers. */
final class RandomStateCauses {
  /** A composite such as {@code dropout} is left out, since it is also called when it is off. */
  private static final Pattern DROPOUT =
      Pattern.compile("bernoulli|native_dropout|_?(fused|npu)_dropout");

  private static final Pattern SAMPLER =
      Pattern.compile(
          "(rand|randn|randint)(_like)?|randperm|normal|uniform|random|multinomial|exponential"
              + "|poisson|geometric|cauchy|log_normal|binomial|_standard_gamma|_sample_dirichlet");

  /** The generators that PyTorch's operators never draw from. */
  private static final Set<String> HOST_GENERATORS = Set.of("python", "numpy");

  private RandomStateCauses() {}

  /** The cause, if either run computed the suspect with a random operator. */
  static Optional<String> ofOperators(SuspectContext context) {
    List<Lineage> expected = context.lineages(Run.EXPECTED);
    List<Lineage> actual = context.lineages(Run.ACTUAL);
    Optional<String> own = randomOperator(expected);
    Optional<String> theirs = randomOperator(actual);
    if (own.isEmpty() && theirs.isEmpty()) {
      return Optional.empty();
    }
    String operator = own.orElseGet(theirs::orElseThrow);
    if (own.isEmpty() || theirs.isEmpty()) {
      List<Lineage> without = own.isEmpty() ? expected : actual;
      if (!without.isEmpty() && without.stream().noneMatch(Lineage::partial)) {
        return Optional.of(
            "only %s draws random numbers here, in `%s`"
                .formatted((own.isEmpty() ? Run.ACTUAL : Run.EXPECTED).title, operator));
      }
    }
    return differingGenerators(context).stream()
        .filter(each -> !HOST_GENERATORS.contains(each.owner()))
        .reduce((_, device) -> device)
        .map(each -> "`" + operator + "` draws random numbers, and " + describe(each))
        .or(() -> ofOtherDevices(context, operator));
  }

  /** The cause, for data that the program may have shuffled, sampled or augmented. */
  static Optional<String> ofData(SuspectContext context) {
    return differingGenerators(context).stream()
        .findFirst()
        .map(
            each ->
                "data that is shuffled or drawn at random would differ, since " + describe(each));
  }

  /** The cause, for a parameter that may have been initialised at random. */
  static Optional<String> ofInitialisation(SuspectContext context) {
    return differingGenerators(context).stream()
        .filter(each -> !HOST_GENERATORS.contains(each.owner()))
        .findFirst()
        .map(each -> "a random initialisation would differ, since " + describe(each));
  }

  static boolean isDropout(String operator) {
    return DROPOUT.matcher(operator).matches();
  }

  private static Optional<String> ofOtherDevices(SuspectContext context, String operator) {
    return context
        .differences(Kind.VERSION)
        .filter(each -> each.name().equals("device"))
        .filter(each -> isCpu(each.expected()) != isCpu(each.actual()))
        .findFirst()
        .map(
            _ ->
                "`%s` draws random numbers, and a CPU and a device draw other ones from one seed"
                    .formatted(operator));
  }

  private static boolean isCpu(@Nullable String device) {
    return device != null && device.startsWith("cpu");
  }

  private static List<SetupDifference> differingGenerators(SuspectContext context) {
    return context.differences(Kind.RANDOM_STATE).toList();
  }

  private static Optional<String> randomOperator(List<Lineage> lineages) {
    return lineages.stream()
        .flatMap(lineage -> lineage.operators().stream().filter(name -> isRandom(name, lineage)))
        .findFirst();
  }

  /** In an external lineage, a sampler may have run long before the step's state was taken. */
  private static boolean isRandom(String operator, Lineage lineage) {
    return isDropout(operator) || (!lineage.external() && SAMPLER.matcher(operator).matches());
  }

  private static String describe(SetupDifference state) {
    String differs = "the random state of the `" + state.owner() + "` generator differs";
    String expected = seedOf(state.expected());
    String actual = seedOf(state.actual());
    if (expected == null || actual == null) {
      return differs + "; seed it alike in both runs";
    }
    return expected.equals(actual)
        ? differs + ": both runs have " + expected + ", but one has drawn more numbers from it"
        : "%s (%s in the expected run, %s in the actual run); seed both runs alike"
            .formatted(differs, expected, actual);
  }

  /** A state reads like {@code seed 7, state 5f3a}. Python's and numpy's have no known seed. */
  private static @Nullable String seedOf(@Nullable String state) {
    int end = state == null ? -1 : state.indexOf(',');
    return state != null && end > 0 && state.startsWith("seed ") ? state.substring(0, end) : null;
  }
}
