package dev.weir.tests.architecture;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The compiled classes of every module, without their tests. */
final class ProductClasses {
  static final JavaClasses ALL =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("dev.weir");

  private ProductClasses() {}

  static JavaClass topLevel(JavaClass type) {
    return type.getEnclosingClass().map(ProductClasses::topLevel).orElse(type);
  }

  /** Each largest set of top-level classes in which every class depends on every other. */
  static Set<Set<JavaClass>> cycles() {
    var edges = new HashMap<JavaClass, Set<JavaClass>>();
    for (JavaClass type : ALL) {
      type.getDirectDependenciesFromSelf().stream()
          .map(dependency -> dependency.getTargetClass().getBaseComponentType())
          .filter(target -> ALL.contain(target.getName()))
          .map(ProductClasses::topLevel)
          .forEach(edges.computeIfAbsent(topLevel(type), _ -> new HashSet<>())::add);
    }
    var reachable = new HashMap<JavaClass, Set<JavaClass>>();
    edges.keySet().forEach(type -> reachable.put(type, reachableFrom(type, edges)));
    return edges.keySet().stream()
        .map(
            type ->
                reachable.get(type).stream()
                    .filter(other -> reachable.get(other).contains(type))
                    .collect(Collectors.toSet()))
        .filter(cycle -> cycle.size() > 1)
        .collect(Collectors.toSet());
  }

  private static Set<JavaClass> reachableFrom(
      JavaClass start, Map<JavaClass, Set<JavaClass>> edges) {
    var seen = new HashSet<JavaClass>();
    for (var pending = new ArrayDeque<>(Set.of(start)); !pending.isEmpty(); ) {
      edges.get(pending.pop()).stream().filter(seen::add).forEach(pending::push);
    }
    return seen;
  }
}
