package dev.weir.junit;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;

/**
 * Runs an annotated method once, unless another annotation, such as {@code ParameterizedTest}, runs
 * it already. Weir's annotations are templates for this reason: JUnit runs a {@code Test} whatever
 * else its method has.
 */
abstract class InvocationProvider implements TestTemplateInvocationContextProvider {
  /** An invocation that adds nothing to its method. */
  record PlainInvocation(String name) implements TestTemplateInvocationContext {
    @Override
    public String getDisplayName(int index) {
      return name;
    }
  }

  static <A extends Annotation> A annotation(ExtensionContext test, Class<A> type) {
    return AnnotationSupport.findAnnotation(test.getRequiredTestMethod(), type).orElseThrow();
  }

  @Override
  public final boolean supportsTestTemplate(ExtensionContext template) {
    return true;
  }

  @Override
  public final boolean mayReturnZeroTestTemplateInvocationContexts(ExtensionContext template) {
    return true;
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext template) {
    return isRunByAnother(template)
        ? Stream.empty()
        : Stream.of(new PlainInvocation(template.getDisplayName()));
  }

  static boolean isRunByAnother(ExtensionContext template) {
    Method method = template.getRequiredTestMethod();
    return AnnotationSupport.isAnnotated(method, Test.class)
        || AnnotationSupport.isAnnotated(method, TestFactory.class)
        || !otherProviders(template).isEmpty();
  }

  /** New instances of the providers that the method's other annotations, or its classes', need. */
  static List<TestTemplateInvocationContextProvider> otherProviders(ExtensionContext template) {
    Stream<TestTemplateInvocationContextProvider> named =
        Stream.concat(
                Stream.of(template.getRequiredTestMethod(), template.getRequiredTestClass()),
                template.getEnclosingTestClasses().stream())
            .flatMap(
                element ->
                    AnnotationSupport.findRepeatableAnnotations(element, ExtendWith.class).stream())
            .flatMap(extendWith -> Stream.of(extendWith.value()))
            .distinct()
            .filter(TestTemplateInvocationContextProvider.class::isAssignableFrom)
            .filter(type -> !InvocationProvider.class.isAssignableFrom(type))
            .map(
                type ->
                    (TestTemplateInvocationContextProvider) ReflectionSupport.newInstance(type));
    return Stream.concat(named, Stream.of(new RepetitionProvider()))
        .filter(provider -> provider.supportsTestTemplate(template))
        .toList();
  }
}
