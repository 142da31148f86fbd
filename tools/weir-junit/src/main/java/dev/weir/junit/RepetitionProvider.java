package dev.weir.junit;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.junit.jupiter.api.extension.TestWatcher;
import org.junit.platform.commons.support.AnnotationSupport;

/**
 * Makes the repetitions of a {@link RepeatedTest} for one more driver. JUnit's own provider is
 * internal to its engine, and no annotation names it.
 */
final class RepetitionProvider implements TestTemplateInvocationContextProvider {
  private record Repetition(int number, RepeatedTest annotation, AtomicInteger failures)
      implements TestTemplateInvocationContext, RepetitionInfo, ParameterResolver, TestWatcher {
    @Override
    public String getDisplayName(int index) {
      return "repetition " + number + " of " + annotation.value();
    }

    @Override
    public List<Extension> getAdditionalExtensions() {
      return List.of(this);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
      return parameter.getParameter().getType() == RepetitionInfo.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
      return this;
    }

    @Override
    public void testFailed(ExtensionContext test, @Nullable Throwable cause) {
      failures.incrementAndGet();
    }

    @Override
    public int getCurrentRepetition() {
      return number;
    }

    @Override
    public int getTotalRepetitions() {
      return annotation.value();
    }

    @Override
    public int getFailureCount() {
      return failures.get();
    }

    @Override
    public int getFailureThreshold() {
      return annotation.failureThreshold();
    }
  }

  @Override
  public boolean supportsTestTemplate(ExtensionContext template) {
    return AnnotationSupport.isAnnotated(template.getTestMethod(), RepeatedTest.class);
  }

  @Override
  public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(
      ExtensionContext template) {
    RepeatedTest annotation =
        AnnotationSupport.findAnnotation(template.getTestMethod(), RepeatedTest.class)
            .orElseThrow();
    var failures = new AtomicInteger();
    return IntStream.rangeClosed(1, annotation.value())
        .filter(_ -> failures.get() < annotation.failureThreshold())
        .mapToObj(number -> new Repetition(number, annotation, failures));
  }
}
