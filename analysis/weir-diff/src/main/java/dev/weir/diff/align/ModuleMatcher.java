package dev.weir.diff.align;

import static dev.weir.diff.align.ModuleTraits.outputWidth;
import static dev.weir.diff.align.StepTensors.leafOf;
import static dev.weir.diff.align.StepTensors.moduleOf;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Maps the modules of one step to each other. Equal weights identify some modules, and the others
 * follow from their places among those, by rules that are tried from the strongest down.
 */
final class ModuleMatcher {
  /** A rule maps modules that it describes alike. It gives null for one that it does not cover. */
  private interface Rule {
    @Nullable Object describe(ModuleTraits run, String module);
  }

  /** What a rule does when it describes several modules of a run alike. */
  private enum Ties {
    /** Maps them in execution order, if both runs have equally many. */
    IN_ORDER,
    UNMAPPED
  }

  private final StepPair step;
  private final Alignment alignment;
  private final ModuleMapping mapping;
  private final WeightMatcher weights;
  private final Set<String> owners = new HashSet<>();

  /** The actual module that has each expected module's name, after the user's renames. */
  private final Map<String, String> namesakes = new HashMap<>();

  ModuleMatcher(
      StepPair step, Alignment alignment, ModuleMapping mapping, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;
    this.mapping = mapping;
    weights = new WeightMatcher(step, alignment, distance);
  }

  /** Adds the step's modules and weights to the mapping. */
  void match() throws IOException {
    if (step.expected.modules.stream().allMatch(module -> mapping.actualOf(module) != null)
        && step.expected.weights.stream()
            .allMatch(each -> mapping.weights.containsKey(each.name()))) {
      return;
    }
    findNamesakes();
    List<Link> equal = weights.match();
    for (Link link : equal) {
      mapping.weights.putIfAbsent(
          link.expected().name(),
          new ModuleMapping.Weight(
              link.actual().name(), link.inferences().contains(Inference.TRANSPOSED)));
    }
    if (equal.stream().allMatch(link -> alignment.areLinked(link.expected(), link.actual()))
        && namesakesCoverOneRun()) {
      mapNamesakes();
      return;
    }
    mapOwners(equal);
    mapByPlace();
    mapNamesakes();
    boolean progress = true;
    while (progress) {
      progress = apply(Ties.UNMAPPED, ModuleMatcher::byNameInParent);
    }
    apply(Ties.UNMAPPED, ModuleMatcher::byBothNeighbors);
  }

  private void findNamesakes() {
    for (TensorEntry entry : step.expected.entries) {
      Link named = alignment.ofExpected(entry);
      if (named != null
          && (entry.provenance().module() != null || entry.position().step() == null)) {
        namesakes.putIfAbsent(moduleOf(entry), moduleOf(named.actual()));
      }
    }
    var taken = new HashSet<>(namesakes.values());
    for (String module : step.expected.modules) {
      if (step.actual.modules.contains(module) && !taken.contains(module)) {
        namesakes.putIfAbsent(module, module);
      }
    }
  }

  /** Whether one run at most has modules of its own, so that none can have been renamed. */
  private boolean namesakesCoverOneRun() {
    long alike =
        namesakes.entrySet().stream()
            .filter(
                each -> each.getKey().isEmpty() || mayHaveOneClass(each.getKey(), each.getValue()))
            .count();
    return alike >= Math.min(step.expected.modules.size(), step.actual.modules.size());
  }

  private boolean mayHaveOneClass(String expected, String actual) {
    String one = step.expected.classOf(expected);
    String other = step.actual.classOf(actual);
    return one.isEmpty() || other.isEmpty() || one.equals(other);
  }

  private void mapNamesakes() {
    for (String module : step.expected.modules) {
      String namesake = namesakes.get(module);
      if (namesake != null) {
        mapping.add(module, namesake, false);
      }
    }
  }

  /** Maps two modules if each has all the matched weights of the other. */
  private void mapOwners(List<Link> equal) {
    var actualOwners = new LinkedHashMap<String, Set<String>>();
    var expectedOwners = new HashMap<String, Set<String>>();
    for (Link link : equal) {
      String expected = moduleOf(link.expected());
      String actual = moduleOf(link.actual());
      actualOwners.computeIfAbsent(expected, _ -> new HashSet<>()).add(actual);
      expectedOwners.computeIfAbsent(actual, _ -> new HashSet<>()).add(expected);
    }
    actualOwners.forEach(
        (expected, candidates) -> {
          String actual = candidates.iterator().next();
          long width = outputWidth(step.expected, expected);
          long otherWidth = outputWidth(step.actual, actual);
          // Tied weights are dumped once, and not always under the same one of their owners.
          boolean sameWork =
              width == otherWidth
                  || mayHaveOneClass(expected, actual)
                  || width < 0
                  || otherWidth < 0;
          if (candidates.size() == 1
              && Set.of(expected).equals(expectedOwners.get(actual))
              && sameWork) {
            mapping.add(expected, actual, !mayHaveOneClass(expected, actual));
          }
          if (actual.equals(mapping.actualOf(expected))) {
            owners.add(expected);
          }
        });
  }

  private void mapByPlace() {
    apply(Ties.UNMAPPED, (run, module) -> all(byContents(run, module), sharedName(run, module)));
    apply(Ties.IN_ORDER, (run, module) -> run.isCalled(module) ? byContents(run, module) : null);
    apply(Ties.UNMAPPED, ModuleMatcher::byContents);
    Rule afterSame = (run, module) -> all(byKind(run, module), predecessor(run, module));
    Rule beforeSame = (run, module) -> all(byKind(run, module), successor(run, module));
    apply(
        Ties.UNMAPPED,
        (run, module) -> all(afterSame.describe(run, module), sharedName(run, module)));
    apply(
        Ties.IN_ORDER,
        (run, module) -> all(afterSame.describe(run, module), run.weightValues(module)));
    apply(
        Ties.IN_ORDER,
        (run, module) -> all(beforeSame.describe(run, module), run.weightValues(module)));
    apply(
        Ties.IN_ORDER,
        (run, module) -> all(byBothNeighbors(run, module), equalWeights(run, module)));
    apply(Ties.UNMAPPED, afterSame);
    apply(Ties.UNMAPPED, beforeSame);
  }

  private boolean apply(Ties ties, Rule rule) {
    var expected =
        new ModuleTraits(
            step.expected, path -> mapping.actualOf(path) == null ? null : path, owners, weights);
    var actual = new ModuleTraits(step.actual, mapping::expectedOf, owners, weights);
    Map<Object, List<String>> actualGroups = group(actual, rule);
    boolean progress = false;
    for (var group : group(expected, rule).entrySet()) {
      List<String> modules = group.getValue();
      List<String> others = actualGroups.getOrDefault(group.getKey(), List.of());
      if (modules.size() == others.size() && (ties == Ties.IN_ORDER || modules.size() == 1)) {
        for (int i = 0; i < modules.size(); i++) {
          progress |= mapping.add(modules.get(i), others.get(i), true);
        }
      }
    }
    return progress;
  }

  private static Map<Object, List<String>> group(ModuleTraits run, Rule rule) {
    var groups = new LinkedHashMap<Object, List<String>>();
    for (String module : run.unmapped) {
      Object description = rule.describe(run, module);
      if (description != null) {
        groups.computeIfAbsent(description, _ -> new ArrayList<>()).add(module);
      }
    }
    return groups;
  }

  /** The path in the actual run that a module's name stands for. */
  private @Nullable String sharedName(ModuleTraits run, String module) {
    return run.tensors.equals(step.actual) ? module : namesakes.get(module);
  }

  private static @Nullable Object byContents(ModuleTraits run, String module) {
    Set<String> contents = run.contents(module);
    return contents.isEmpty() ? null : contents;
  }

  private static Object byKind(ModuleTraits run, String module) {
    return List.of(run.tensors.classOf(module), byShapes(run, module));
  }

  private static Object byShapes(ModuleTraits run, String module) {
    return List.of(
        outputWidth(run.tensors, module), run.weightShapes(module), run.contents(module));
  }

  /** Ignores the class, as a port has its own class for a norm or an activation. */
  private static @Nullable Object byBothNeighbors(ModuleTraits run, String module) {
    return all(byShapes(run, module), predecessor(run, module), successor(run, module));
  }

  private static @Nullable Object byNameInParent(ModuleTraits run, String module) {
    boolean isIndex = leafOf(module).chars().allMatch(Character::isDigit);
    return all(
        run.parent(module), leafOf(module), isIndex ? byKind(run, module) : run.contents(module));
  }

  private static @Nullable Object equalWeights(ModuleTraits run, String module) {
    return run.tensors.weightsOf(module).isEmpty() ? null : run.weightValues(module);
  }

  private static @Nullable Object predecessor(ModuleTraits run, String module) {
    return run.isCalled(module) ? run.predecessor(module) : null;
  }

  private static @Nullable Object successor(ModuleTraits run, String module) {
    return run.isCalled(module) ? run.successor(module) : null;
  }

  /** A description of several parts, or null if one of them does not apply. */
  private static @Nullable Object all(@Nullable Object... parts) {
    List<@Nullable Object> description = Arrays.asList(parts);
    return description.contains(null) ? null : description;
  }
}
