package dev.weir.junit;

import dev.weir.runtime.Device;
import java.lang.annotation.Annotation;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;

/** Implements {@link SanitizedTest}. */
final class SanitizedExtension implements ParameterResolver, AfterEachCallback {
  static <A extends Annotation> A annotation(ExtensionContext test, Class<A> type) {
    return AnnotationSupport.findAnnotation(test.getRequiredTestMethod(), type).orElseThrow();
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
    return parameter.getParameter().getType() == Device.class;
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
    return DeviceUnderTest.of(test, annotation(test, SanitizedTest.class).device()).device;
  }

  @Override
  public void afterEach(ExtensionContext test) {
    DeviceUnderTest.finish(test, List.of(annotation(test, SanitizedTest.class).expect()));
  }
}
