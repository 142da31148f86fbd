package dev.weir.run.posix;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Calls Linux's C library for what the JDK cannot do.
 *
 * <p>The JVM generates code for each signature that it links, and the dozen here took as long as
 * the rest of a short run. So every function is called as if it took six words and returned one.
 * Linux's 64-bit calling conventions pass an int or a pointer as one word, and a function ignores
 * the words after its own. That does not hold for a variadic function, so none may be called here.
 */
@SuppressWarnings("restricted")
final class LibC {
  static final boolean IS_LINUX = "Linux".equals(System.getProperty("os.name"));

  private static final int MAX_ARGUMENTS = 6;

  /** Linked at the first call, which most runs never make. */
  private static final class Downcall {
    static final MethodHandle HANDLE = link();
  }

  private LibC() {}

  /**
   * Calls a function that takes ints and pointers, and returns an int. A pointer is a native
   * segment, whose arena the caller keeps open during the call.
   */
  static int call(String name, Object... arguments) {
    return (int) invoke(name, arguments);
  }

  /** The text of an {@code errno}. */
  static String describe(int error) {
    return MemorySegment.ofAddress(invoke("strerror", error))
        .reinterpret(Integer.MAX_VALUE)
        .getString(0);
  }

  private static MethodHandle link() {
    return Linker.nativeLinker()
        .downcallHandle(
            FunctionDescriptor.of(
                JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
  }

  private static long invoke(String name, Object... arguments) {
    long[] words = new long[MAX_ARGUMENTS];
    for (int i = 0; i < arguments.length; i++) {
      words[i] =
          arguments[i] instanceof MemorySegment pointer ? pointer.address() : (int) arguments[i];
    }
    MemorySegment function = Linker.nativeLinker().defaultLookup().findOrThrow(name);
    try {
      return (long)
          Downcall.HANDLE.invokeExact(
              function, words[0], words[1], words[2], words[3], words[4], words[5]);
    } catch (Error error) {
      throw error;
    } catch (Throwable failure) {
      throw new IllegalStateException(name + " cannot be called", failure);
    }
  }
}
