package dev.weir.junit;

import dev.weir.runtime.Device;
import dev.weir.runtime.DriverStatus;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;

/**
 * Implements {@link EachDriverTest}. JUnit adds up the invocations of a method's annotations, and
 * does not multiply them. So those of another annotation run on the CPU, and this one repeats them
 * for each other driver.
 */
final class EachDriverExtension extends InvocationProvider
    implements BeforeEachCallback, ParameterResolver, AfterEachCallback {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(EachDriverExtension.class);

  private static final String CPU = "cpu";

  /** Runs {@code inner} on a driver. It is the {@code number}th of its provider, from 1. */
  private record DriverInvocation(
      DriverStatus driver, TestTemplateInvocationContext inner, int number)
      implements TestTemplateInvocationContext, ExecutionCondition {
    @Override
    public String getDisplayName(int index) {
      return (driver.name() + " " + inner.getDisplayName(number)).strip();
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return Stream.concat(Stream.of(this), inner.getAdditionalExtensions().stream()).toList();
    }

    @Override
    public void prepareInvocation(ExtensionContext test) {
      test.getStore(NAMESPACE).put(DriverStatus.class, driver.name());
      inner.prepareInvocation(test);
    }

    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext test) {
      return driver.devices().isEmpty()
          ? ConditionEvaluationResult.disabled(
              driver.name() + " is unavailable: " + driver.absence())
          : ConditionEvaluationResult.enabled(driver.name() + " has a device");
    }
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext template) {
    boolean cpuIsCovered = isRunByAnother(template);
    return Device.drivers().stream()
        .filter(driver -> !(cpuIsCovered && driver.name().equals(CPU)))
        .flatMap(driver -> invocationsOn(driver, template));
  }

  private static Stream<TestTemplateInvocationContext> invocationsOn(
      DriverStatus driver, ExtensionContext template) {
    List<TestTemplateInvocationContextProvider> others = otherProviders(template);
    if (others.isEmpty() || driver.devices().isEmpty()) {
      return Stream.of(new DriverInvocation(driver, new PlainInvocation(""), 1));
    }
    var number = new AtomicInteger();
    return others.stream()
        .flatMap(provider -> provider.provideTestTemplateInvocationContexts(template))
        .map(inner -> new DriverInvocation(driver, inner, number.incrementAndGet()));
  }

  @Override
  public void beforeEach(ExtensionContext test) {
    var _ = checksOf(test);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
    return parameter.getParameter().getType() == Device.class
        && !SourceArguments.include(parameter, test);
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
    return checksOf(test)
        .device(test.getStore(NAMESPACE).getOrDefault(DriverStatus.class, String.class, CPU));
  }

  @Override
  public void afterEach(ExtensionContext test) {
    checksOf(test).finish(test);
  }

  private static DeviceUnderTest checksOf(ExtensionContext test) {
    return DeviceUnderTest.of(test, annotation(test, EachDriverTest.class).expect());
  }
}
