package dev.weir.junit;

import dev.weir.runtime.Device;
import dev.weir.runtime.DriverStatus;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;

/** Implements {@link EachDriverTest}. */
final class EachDriverExtension implements TestTemplateInvocationContextProvider {
  private record DriverInvocation(DriverStatus driver)
      implements TestTemplateInvocationContext,
          ExecutionCondition,
          ParameterResolver,
          AfterEachCallback {
    @Override
    public String getDisplayName(int index) {
      return driver.name();
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of(this);
    }

    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext test) {
      return driver.devices().isEmpty()
          ? ConditionEvaluationResult.disabled(
              driver.name() + " is unavailable: " + driver.absence())
          : ConditionEvaluationResult.enabled(driver.name() + " has a device");
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
      return parameter.getParameter().getType() == Device.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
      return DeviceUnderTest.of(test, driver.name()).device;
    }

    @Override
    public void afterEach(ExtensionContext test) {
      DeviceUnderTest.finish(
          test, List.of(SanitizedExtension.annotation(test, EachDriverTest.class).expect()));
    }
  }

  @Override
  public boolean supportsTestTemplate(ExtensionContext test) {
    return true;
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext test) {
    return Device.drivers().stream().map(DriverInvocation::new);
  }
}
