package dev.weir.run.posix;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls Linux's C library for what the JDK cannot do. Linking takes about as long as a short run,
 * so each function is linked only when it is first called.
 *
 * <p>A function's parameter types are inferred from the arguments of that first call.
 */
@SuppressWarnings("restricted")
final class LibC {
  static final boolean IS_LINUX = "Linux".equals(System.getProperty("os.name"));

  private static final Map<String, MethodHandle> LINKED = new ConcurrentHashMap<>();

  private LibC() {}

  /** Calls a function that takes ints and pointers, and returns an int. */
  static int call(String name, Object... arguments) {
    return (int) invoke(name, JAVA_INT, arguments);
  }

  /** The text of an {@code errno}. */
  static String describe(int error) {
    var text = (MemorySegment) invoke("strerror", ADDRESS, error);
    return text.reinterpret(Integer.MAX_VALUE).getString(0);
  }

  private static Object invoke(String name, MemoryLayout result, Object... arguments) {
    MethodHandle function = LINKED.computeIfAbsent(name, _ -> link(name, result, arguments));
    try {
      return function.invokeWithArguments(arguments);
    } catch (Error error) {
      throw error;
    } catch (Throwable failure) {
      throw new IllegalStateException(name + " cannot be called", failure);
    }
  }

  private static MethodHandle link(String name, MemoryLayout result, Object[] arguments) {
    MemoryLayout[] parameters =
        Arrays.stream(arguments)
            .map(argument -> argument instanceof Integer ? JAVA_INT : ADDRESS)
            .toArray(MemoryLayout[]::new);
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(result, parameters));
  }
}
