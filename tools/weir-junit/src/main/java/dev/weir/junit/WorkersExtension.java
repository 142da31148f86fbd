package dev.weir.junit;

import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import dev.weir.tensor.Mesh;
import java.lang.reflect.Method;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** Implements {@link WorkersTest}, in the parent and in each worker. */
final class WorkersExtension extends InvocationProvider
    implements BeforeEachCallback, InvocationInterceptor, ParameterResolver, AfterEachCallback {
  @Override
  public void beforeEach(ExtensionContext test) {
    var _ = DeviceUnderTest.of(test);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
    return Set.of(Device.class, World.class, Mesh.class)
            .contains(parameter.getParameter().getType())
        && !SourceArguments.include(parameter, test);
  }

  /** The parent calls none of the methods, and so opens no device for them. */
  @Override
  public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
    if (!WorkerMain.isRunning(test)) {
      return null;
    }
    WorkersTest annotation = annotation(test, WorkersTest.class);
    Class<?> type = parameter.getParameter().getType();
    return type == World.class
        ? World.current()
        : type == Mesh.class
            ? meshOf(annotation)
            : DeviceUnderTest.of(test).device(annotation.device());
  }

  @Override
  public void interceptBeforeEachMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext test)
      throws Throwable {
    inWorkersOnly(invocation, test);
  }

  @Override
  public void interceptTestMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext test)
      throws Throwable {
    inWorkersOnly(invocation, test);
    if (!WorkerMain.isRunning(test)) {
      WorkersTest annotation = annotation(test, WorkersTest.class);
      var _ = meshOf(annotation).devicesOf(0, annotation.value());
      WorkerJvms.run(annotation, test.getUniqueId());
    }
  }

  @Override
  public void interceptTestTemplateMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext test)
      throws Throwable {
    interceptTestMethod(invocation, method, test);
  }

  @Override
  public void interceptAfterEachMethod(
      Invocation<@Nullable Void> invocation,
      ReflectiveInvocationContext<Method> method,
      ExtensionContext test)
      throws Throwable {
    inWorkersOnly(invocation, test);
  }

  @Override
  public void afterEach(ExtensionContext test) {
    DeviceUnderTest.of(test).finish(test);
  }

  private static void inWorkersOnly(Invocation<@Nullable Void> invocation, ExtensionContext test)
      throws Throwable {
    if (WorkerMain.isRunning(test)) {
      invocation.proceed();
    } else {
      invocation.skip();
    }
  }

  private static Mesh meshOf(WorkersTest annotation) {
    return annotation.mesh().isEmpty()
        ? Mesh.of("rank", annotation.value())
        : Mesh.parse(annotation.mesh());
  }
}
