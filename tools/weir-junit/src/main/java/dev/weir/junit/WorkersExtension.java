package dev.weir.junit;

import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import dev.weir.tensor.Mesh;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** Does what {@link WorkersTest} says, in the parent and in each worker. */
final class WorkersExtension
    implements InvocationInterceptor, ParameterResolver, AfterEachCallback {
  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext test) {
    return Set.of(Device.class, World.class, Mesh.class)
        .contains(parameter.getParameter().getType());
  }

  /** The parent calls none of the methods, and so opens no device for them. */
  @Override
  public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext test) {
    if (!Worker.isRunning(test)) {
      return null;
    }
    WorkersTest wishes = SanitizedExtension.annotation(test, WorkersTest.class);
    Class<?> type = parameter.getParameter().getType();
    return type == World.class
        ? World.current()
        : type == Mesh.class ? meshOf(wishes) : DeviceUnderTest.of(test, wishes.device()).device;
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
    if (!Worker.isRunning(test)) {
      WorkersTest wishes = SanitizedExtension.annotation(test, WorkersTest.class);
      var _ = meshOf(wishes).devicesOf(0, wishes.value());
      WorkerJvms.run(wishes, test.getUniqueId());
    }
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
    DeviceUnderTest.finish(test, List.of());
  }

  private static void inWorkersOnly(Invocation<@Nullable Void> invocation, ExtensionContext test)
      throws Throwable {
    if (Worker.isRunning(test)) {
      invocation.proceed();
    } else {
      invocation.skip();
    }
  }

  private static Mesh meshOf(WorkersTest wishes) {
    return wishes.mesh().isEmpty() ? Mesh.of("rank", wishes.value()) : Mesh.parse(wishes.mesh());
  }
}
