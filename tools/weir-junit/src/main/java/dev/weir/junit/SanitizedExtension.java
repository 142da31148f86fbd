package dev.weir.junit;

import dev.weir.runtime.Device;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** Implements {@link SanitizedTest}. */
final class SanitizedExtension extends InvocationProvider
    implements BeforeEachCallback, ParameterResolver, AfterEachCallback {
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
    return checksOf(test).device(annotation(test, SanitizedTest.class).device());
  }

  @Override
  public void afterEach(ExtensionContext test) {
    checksOf(test).finish(test);
  }

  private static DeviceUnderTest checksOf(ExtensionContext test) {
    return DeviceUnderTest.of(test, annotation(test, SanitizedTest.class).expect());
  }
}
