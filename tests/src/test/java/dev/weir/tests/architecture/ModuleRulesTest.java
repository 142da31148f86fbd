package dev.weir.tests.architecture;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static dev.weir.tests.architecture.ProductClasses.ALL;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import dev.weir.intercept.Hook;
import dev.weir.tests.support.Weir;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Linker;
import java.lang.module.Configuration;
import java.lang.module.ModuleFinder;
import java.lang.module.ResolvedModule;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules of {@code docs/internals/architecture.md} that concern every module. */
class ModuleRulesTest {
  private static final int LARGEST_CYCLE = 8;
  private static final String ANALYSIS = "base trace tensor dump sanitizer diff results";

  /** Each module, with all the others that its code may use. */
  private static final Map<String, String> MAY_USE =
      Map.ofEntries(
          entry("base", ""),
          entry("trace", "base"),
          entry("tensor", "base"),
          entry("dump", "base trace tensor"),
          entry("schedule", "base trace"),
          entry("sanitizer", "base trace"),
          entry("hdf5", "base"),
          entry("diff", "base tensor dump"),
          entry("results", ANALYSIS),
          entry("report", ANALYSIS),
          entry("runtime", "base trace tensor dump schedule"),
          entry("vendor", "base trace tensor runtime"),
          entry("opencl", "base trace tensor runtime vendor"),
          entry("cuda", "base trace tensor runtime vendor"),
          entry("ascend", "base trace tensor runtime vendor"),
          entry("intercept", ANALYSIS + " schedule"),
          entry("run", ANALYSIS + " schedule intercept"),
          entry("junit", ANALYSIS + " report runtime intercept run"),
          entry("cli", ANALYSIS + " schedule report runtime intercept run"));

  /** The package of each hook, such as {@code dev.weir.intercept.opencl}. */
  private static final Set<String> HOOKS =
      ALL.stream()
          .filter(type -> type.isAssignableTo(Hook.class) && !type.isInterface())
          .map(type -> "dev.weir.intercept." + type.getPackageName().split("\\.", -1)[3])
          .collect(Collectors.toSet());

  static Set<String> modules() {
    return ALL.stream()
        .map(type -> type.getPackageName().split("\\.", -1)[2])
        .collect(Collectors.toSet());
  }

  @Test
  void everyModuleHasItsRule() {
    assertThat(modules()).isEqualTo(MAY_USE.keySet());
  }

  @ParameterizedTest
  @MethodSource("modules")
  void aModuleUsesOnlyTheModulesThatItMay(String module) {
    String[] allowed =
        Stream.of((module + " " + MAY_USE.get(module)).split(" ", -1))
            .filter(name -> !name.isEmpty())
            .map(name -> "dev.weir." + name + "..")
            .toArray(String[]::new);

    noClasses()
        .that()
        .resideInAPackage("dev.weir." + module + "..")
        .should()
        .dependOnClassesThat(resideInAPackage("dev.weir..").and(not(resideInAnyPackage(allowed))))
        .check(ALL);
  }

  /**
   * A package of the public API is left out. It holds both the entry points, which call the
   * internals, and the data types, which the internals use.
   */
  @Test
  void internalPackagesPointOneWay() {
    String[] exported = {
      "dev.weir.trace",
      "dev.weir.tensor",
      "dev.weir.dump",
      "dev.weir.sanitizer",
      "dev.weir.diff",
      "dev.weir.runtime"
    };

    SlicesRuleDefinition.slices()
        .matching("dev.weir.(**)")
        .should()
        .beFreeOfCycles()
        .check(ALL.that(not(resideInAnyPackage(exported))));
  }

  @Test
  void noCycleOfClassesIsLarge() {
    assertThat(ProductClasses.cycles())
        .isNotEmpty()
        .allSatisfy(cycle -> assertThat(cycle).hasSizeLessThanOrEqualTo(LARGEST_CYCLE));
  }

  @Test
  void onlyTheCommandAndTheJUnitExtensionsKnowAParticularHook() {
    assertThat(HOOKS).isNotEmpty();
    for (String hook : HOOKS) {
      noClasses()
          .that()
          .resideOutsideOfPackages(hook + "..", "dev.weir.cli..", "dev.weir.junit..")
          .should()
          .dependOnClassesThat()
          .resideInAPackage(hook + "..")
          .check(ALL);
    }
  }

  /** This reads the sources, since a test of a producer's name leaves no dependency behind. */
  @ParameterizedTest
  @ValueSource(strings = {"tools/weir-run", "analysis/weir-sanitizer"})
  void theLauncherAndTheSanitizerNameNoProducer(String module) throws IOException {
    String apis =
        HOOKS.stream()
            .map(hook -> hook.substring(hook.lastIndexOf('.') + 1))
            .filter(name -> !name.equals("runtime"))
            .collect(Collectors.joining("|"));
    try (Stream<Path> files = Files.walk(Weir.ROOT.resolve(module).resolve("src/main/java/dev"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file).replaceAll("(?s)/\\*.*?\\*/|//[^\n]*", ""))
            .as("the code of %s", file)
            .doesNotContainPattern(
                "(?i:(?<!opera)(" // OperatorChecks spells "torch"
                    + apis
                    + ")(?!run|elastic)|oclgrind|c10d|weir-java)|TraceProducer\\.(?!UNKNOWN)[A-Z]");
      }
    }
  }

  @Test
  void onlyBindingsTouchTheNativeLinker() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.weir.vendor.binding")
        .and()
        .doNotHaveFullyQualifiedName("dev.weir.run.posix.LibC")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(Linker.class)
        .check(ALL);
  }

  @Test
  void onlyTheHdf5ReaderUsesItsLibraries() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.weir.diff.format.hdf5")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.jhdf..", "net.jpountz..", "org.slf4j..")
        .check(ALL);
  }

  @Test
  void onTheModulePathJhdfComesWithTheDiffAloneAndIsOptional(@TempDir Path folder)
      throws IOException {
    String classPath = new Weir(folder).run("classpath").out().strip();
    List<Path> jars = Stream.of(classPath.split(File.pathSeparator, -1)).map(Path::of).toList();
    List<Path> withoutHdf5 =
        jars.stream().filter(jar -> !jar.toString().matches(".*/(weir-hdf5|jhdf)[^/]*")).toList();

    assertThat(resolve("dev.weir.diff", jars)).contains("io.jhdf", "org.slf4j");
    assertThat(resolve("dev.weir.diff", withoutHdf5)).doesNotContain("io.jhdf", "org.slf4j");
    assertThat(resolve("dev.weir.runtime", jars)).doesNotContain("io.jhdf", "org.slf4j");
  }

  /** The modules that {@code java --module-path} would start with. */
  private static List<String> resolve(String root, List<Path> jars) {
    ModuleFinder finder = ModuleFinder.of(jars.toArray(Path[]::new));
    return Configuration.empty()
        .resolveAndBind(finder, ModuleFinder.ofSystem(), Set.of(root))
        .modules()
        .stream()
        .map(ResolvedModule::name)
        .toList();
  }

  @Test
  void noTwoClassesShareANameExceptTheExportedVerdicts() {
    Map<String, Long> counts =
        ALL.stream()
            .filter(type -> type.isTopLevelClass() && !type.getName().endsWith("package-info"))
            .collect(Collectors.groupingBy(JavaClass::getSimpleName, Collectors.counting()));
    counts.values().removeIf(count -> count == 1);

    assertThat(counts).isEqualTo(Map.of("Verdict", 2L));
  }

  /** The JVM ignores a flag for a class that does not exist, and the build a failed warm-up. */
  @Test
  void theClassesThatTheBuildScriptNamesExist() throws IOException {
    String script = Files.readString(Weir.ROOT.resolve("scripts/lib/build.sh"));

    assertThat(
            Pattern.compile("dev\\.weir\\.[\\w.]+")
                .matcher(script)
                .results()
                .map(name -> name.group()))
        .isNotEmpty()
        .allMatch(ALL::contain);
  }
}
