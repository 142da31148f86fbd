package dev.weir.diff.explain;

import dev.weir.diff.Verdict;
import dev.weir.diff.explain.SuspectContext.Run;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Names what differs between two runs and bears on a suspect tensor. It states only what the dumps
 * show, and says nothing where it would have to guess.
 */
public final class Causes {
  /** Two casts of one tensor to floating-point types of 16 bits differ by less. */
  private static final double CAST_ERROR = 0.01;

  /** Two random initialisations differ by about as much as they are large. */
  private static final double UNRELATED_ERROR = 0.5;

  private final SuspectContext context;
  private final Difference suspect;
  private final @Nullable String module;
  private final List<String> found = new ArrayList<>();

  private Causes(SuspectContext context, @Nullable String module) {
    this.context = context;
    this.module = module;
    suspect = context.suspect;
  }

  /**
   * The causes, as sentences with no capital and no final stop. There may be none.
   *
   * @param module the path of the module whose code computed the suspect
   */
  public static List<String> of(
      Difference suspect,
      @Nullable String module,
      Phase phase,
      List<Difference> aligned,
      List<SetupDifference> setup)
      throws IOException {
    var causes = new Causes(new SuspectContext(suspect, aligned, setup), module);
    // A checkpoint's tensors have no step, and are what earlier updates have left.
    switch (suspect.position().step() == null ? Phase.PARAMETERS : phase) {
      case PARAMETERS -> causes.explainParameter();
      case FORWARD, BACKWARD -> causes.explainComputation();
      case UPDATE -> causes.explainUpdate();
    }
    return List.copyOf(causes.found);
  }

  static List<SetupDifference> firstOfEachName(List<SetupDifference> differences) {
    var names = new HashSet<String>();
    return differences.stream().filter(each -> names.add(each.name())).toList();
  }

  private void explainParameter() throws IOException {
    addPattern(suspect);
    if (role() == TensorRole.BUFFER) {
      found.addAll(AttributeCauses.of(context, module));
    } else if (found.isEmpty() && !Objects.equals(suspect.position().step(), 1)) {
      UpdateCauses.notUpdated(context, suspect.name()).ifPresent(found::add);
      found.addAll(found.isEmpty() ? UpdateCauses.certain(context) : List.of());
    } else if (found.isEmpty() && relativeError(suspect) > UNRELATED_ERROR) {
      RandomStateCauses.ofInitialisation(context).ifPresent(found::add);
    }
  }

  private void explainComputation() throws IOException {
    if (explainLossInputs()) {
      return;
    }
    if (role() == TensorRole.GRADIENT) {
      GradientCauses.notZeroed(context).ifPresent(found::add);
    }
    if (found.isEmpty()) {
      found.addAll(AttributeCauses.of(context, module));
      RandomStateCauses.ofOperators(context).ifPresent(found::add);
    }
    if (found.isEmpty()) {
      ModuleOrder.ofChain(context).ifPresent(found::add);
      if (addPattern(suspect) == ValuePattern.Kind.REARRANGED) {
        ModuleOrder.ofSources(context).ifPresent(found::add);
      }
      if (isData()) {
        RandomStateCauses.ofData(context).ifPresent(found::add);
      }
    }
  }

  /** Labels and weights that only the loss function reads are dumped as state. */
  private boolean explainLossInputs() throws IOException {
    var candidates = new ArrayList<>(List.of(suspect));
    candidates.addAll(context.sources(Run.EXPECTED));
    for (Difference source : candidates) {
      TensorEntry.Numeric values = LinearFit.realValues(source.expected());
      if (values != null
          && source.verdict() == Verdict.DIFFERENT
          && source.provenanceEntry().provenance().isState()
          && source.name().contains("loss.input.")
          && (values.type().isIntegral() || relativeError(source) > CAST_ERROR)) {
        found.add(
            "the loss reads other %s, which the dump calls `%s`"
                .formatted(values.type().isIntegral() ? "labels" : "targets", source.name()));
        addPattern(source);
        return true;
      }
    }
    return false;
  }

  private void explainUpdate() throws IOException {
    String parameter = parameterOf(suspect.name());
    UpdateCauses.notUpdated(context, parameter).ifPresent(found::add);
    if (!found.isEmpty()) {
      return;
    }
    found.addAll(UpdateCauses.certain(context));
    TensorEntry actual = suspect.actual();
    if (actual != null) {
      GradientCauses.changedBeforeUpdate(context, parameter, parameterOf(actual.name()))
          .ifPresent(found::add);
    }
    if (found.isEmpty()) {
      found.addAll(UpdateCauses.possible(context));
    }
  }

  private ValuePattern.@Nullable Kind addPattern(Difference pair) throws IOException {
    Optional<ValuePattern> pattern =
        ValuePatterns.find(pair)
            .filter(each -> each.kind() != ValuePattern.Kind.SCALED || !hasOtherLossScale(pair));
    pattern.ifPresent(each -> found.add(each.sentence(pair.name())));
    return pattern.map(ValuePattern::kind).orElse(null);
  }

  /** Whether a factor between the runs' values may be only that between their loss scales. */
  private boolean hasOtherLossScale(Difference pair) {
    TensorRole role = pair.provenanceEntry().provenance().role();
    return role != TensorRole.PARAMETER
        && role != TensorRole.INPUT
        && role != TensorRole.OUTPUT
        && context
            .differences(SetupDifference.Kind.SETTING)
            .anyMatch(each -> each.name().equals("loss_scale"));
  }

  /** Whether the suspect is a model's input that was not computed from any dumped tensor. */
  private boolean isData() {
    List<Lineage> lineages = context.lineages(Run.EXPECTED);
    return role() == TensorRole.INPUT
        && lineages.size() == 1
        && lineages.getFirst().external()
        && lineages.getFirst().sources().isEmpty();
  }

  private @Nullable TensorRole role() {
    return suspect.provenanceEntry().provenance().role();
  }

  private static double relativeError(Difference pair) throws IOException {
    return LinearFit.of(pair.expected(), pair.actual()).map(LinearFit::relativeError).orElse(0.0);
  }

  private static String parameterOf(String tensor) {
    return TensorNames.isOptimizerState(tensor) && TensorNames.baseOf(tensor).equals(tensor)
        ? TensorNames.ownerOfState(tensor)
        : TensorNames.baseOf(tensor);
  }
}
