package dev.weir.diff.setup;

import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.SetupDifference.Effect;
import dev.weir.diff.result.SetupDifference.Kind;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A step of each run, with the modules and parameters that the paired tensors show to be alike. */
final class PairedStep {
  final StepSetup expected;
  final StepSetup actual;

  /** The step's tensors, paired or not, in execution order. */
  final List<Difference> tensors = new ArrayList<>();

  private final TensorEntry.RunPosition position;
  private final Map<String, String> actualModules = new HashMap<>();
  private final Map<String, String> actualParameters = new HashMap<>();
  private final Set<String> calledExpectedModules = new HashSet<>();
  private final Set<String> calledActualModules = new HashSet<>();
  private final Set<String> names = new HashSet<>();

  private PairedStep(TensorEntry.RunPosition position, StepSetup expected, StepSetup actual) {
    this.position = position;
    this.expected = expected;
    this.actual = actual;
  }

  /** The steps that have a paired tensor, and a set-up in both runs, in execution order. */
  static List<PairedStep> of(RunSetup expected, RunSetup actual, List<Difference> aligned) {
    var steps = new ArrayList<PairedStep>();
    var byExpected = new IdentityHashMap<StepSetup, PairedStep>();
    var byActual = new IdentityHashMap<StepSetup, PairedStep>();
    for (Difference each : aligned) {
      if (each.expected() != null && each.actual() != null) {
        StepSetup own = expected.of(each.expected());
        StepSetup theirs = actual.of(each.actual());
        if (own.isKnown() && theirs.isKnown() && !byExpected.containsKey(own)) {
          steps.add(new PairedStep(each.position(), own, theirs));
          byExpected.put(own, steps.getLast());
          byActual.putIfAbsent(theirs, steps.getLast());
        }
      }
    }
    for (Difference each : aligned) {
      PairedStep step =
          each.expected() != null
              ? byExpected.get(expected.of(each.expected()))
              : byActual.get(actual.of(Objects.requireNonNull(each.actual())));
      if (step != null) {
        step.add(each);
      }
    }
    return steps;
  }

  /** The actual run's path of one of the expected run's modules. */
  String actualModule(String path) {
    return actualModules.getOrDefault(path, path);
  }

  /** The actual run's name of one of the expected run's parameters. */
  String actualParameter(String name) {
    return actualParameters.getOrDefault(name, name);
  }

  /** Whether the compared tensors show that either run called a module of the expected run. */
  boolean wasCalled(String path) {
    return calledExpectedModules.contains(path) || calledActualModules.contains(actualModule(path));
  }

  /** Whether either run's update of a parameter of the expected run is among the tensors. */
  boolean hasUpdateOf(String parameter) {
    return names.contains(parameter + ".updated")
        || names.contains(actualParameter(parameter) + ".updated");
  }

  /** A difference in this step. A value is null if that run has none. */
  SetupDifference difference(
      Kind kind,
      Effect effect,
      @Nullable String owner,
      String name,
      @Nullable Object expectedValue,
      @Nullable Object actualValue) {
    return new SetupDifference(
        kind,
        effect,
        position.step(),
        position.rank(),
        owner,
        name,
        Objects.toString(expectedValue, null),
        Objects.toString(actualValue, null));
  }

  private void add(Difference difference) {
    tensors.add(difference);
    names.add(difference.name());
    TensorEntry own = difference.expected();
    TensorEntry theirs = difference.actual();
    addIfCalled(own, calledExpectedModules);
    addIfCalled(theirs, calledActualModules);
    if (own == null || theirs == null || own.provenance().role() != theirs.provenance().role()) {
      return;
    }
    TensorRole role = own.provenance().role();
    String ownModule = own.provenance().module();
    String theirModule = theirs.provenance().module();
    if (role == TensorRole.PARAMETER) {
      actualParameters.put(own.name(), theirs.name());
    }
    if (ownModule != null && theirModule != null) {
      // A parameter identifies its module more surely than an output, which may be passed on.
      if (role == TensorRole.PARAMETER) {
        actualModules.put(ownModule, theirModule);
      } else if (role == TensorRole.OUTPUT) {
        actualModules.putIfAbsent(ownModule, theirModule);
      }
    }
  }

  private static void addIfCalled(@Nullable TensorEntry entry, Set<String> called) {
    if (entry != null && entry.provenance().module() != null) {
      TensorRole role = entry.provenance().role();
      if (role == TensorRole.OUTPUT || role == TensorRole.OPERATOR) {
        called.add(entry.provenance().module());
      }
    }
  }
}
