package dev.weir.tests.architecture;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static dev.weir.tests.architecture.ProductClasses.ALL;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.partitioningBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.DriverStatus;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.MemoryStatistics;
import dev.weir.runtime.PhysicalStream;
import dev.weir.runtime.Priority;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.View;
import dev.weir.runtime.WorkGroup;
import dev.weir.trace.RankEvent;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** The rules of {@code docs/internals/runtime.md}. */
class RuntimeRulesTest {
  private static final String API = "dev.weir.runtime";

  /** The public types that carry data, and stand for no resource of a device. */
  private static final DescribedPredicate<JavaClass> VALUES =
      belongToAnyOf(
          DeviceException.class,
          DeviceProperties.class,
          DriverStatus.class,
          Grid.class,
          Kernel.class,
          MemoryStatistics.class,
          PhysicalStream.class,
          Priority.class,
          StreamOptions.class,
          View.class,
          WorkGroup.class);

  @Test
  void neitherInternalsNorValuesKnowTheHandles() {
    noClasses()
        .that(resideInAPackage(API + ".*..").or(VALUES))
        .should()
        .dependOnClassesThat(
            resideInAPackage(API)
                .and(not(VALUES))
                .and(describe("no array", type -> !type.isArray())))
        .check(ALL);
  }

  @Test
  void oneClassBuildsTheEventsOfDevicesAndOneThoseOfRanks() {
    Map<Boolean, List<String>> builders =
        ALL.that(resideInAPackage(API + "..")).stream()
            .flatMap(type -> type.getConstructorCallsFromSelf().stream())
            .filter(call -> call.getTargetOwner().isAssignableTo(TraceEvent.class))
            .collect(
                partitioningBy(
                    call -> call.getTargetOwner().isAssignableTo(RankEvent.class),
                    mapping(
                        call -> ProductClasses.topLevel(call.getOriginOwner()).getSimpleName(),
                        toList())));

    assertThat(builders.get(false)).containsOnly("TraceEmitter");
    assertThat(builders.get(true)).containsOnly("WorldTracer");
  }

  /** Any other user could look its collaborators up there, as in a service locator. */
  @Test
  void onlyTheHandlesThatOpenADeviceSeeItsAssembly() {
    assertThat(
            usersOf(
                describe("the assembly", type -> type.getSimpleName().equals("DeviceAssembly"))))
        .containsOnly("Device", "Owner");
  }

  @Test
  void onlyTheAssemblyKnowsTheWrappersOfADriver() {
    assertThat(usersOf(resideInAPackage(API + ".kernelcheck"))).containsOnly("DeviceAssembly");
    assertThat(usersOf(resideInAPackage(API + ".shake"))).containsOnly("DeviceAssembly");
  }

  private static Set<String> usersOf(DescribedPredicate<JavaClass> used) {
    return ALL.that(used).stream()
        .flatMap(type -> type.getDirectDependenciesToSelf().stream())
        .map(dependency -> ProductClasses.topLevel(dependency.getOriginClass()))
        .filter(user -> !used.test(user))
        .map(JavaClass::getSimpleName)
        .collect(toSet());
  }
}
