package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Supplier;

/**
 * Gives the JVM back the signal handlers that an OpenCL platform replaces as it starts.
 *
 * <p>The JVM takes SIGSEGV for null checks and safepoints, and dies without its own handler. On
 * x86-64 it also takes SIGFPE for a division by zero, and so does PoCL, which skips the instruction
 * since a kernel must not trap. With PoCL's handler Java's {@code 7 / 0} is 7; with the JVM's, such
 * a kernel kills the process. So that signal is offered to both.
 */
@SuppressWarnings("restricted")
final class SignalChaining {
  private static final int SIGNALS = 32;
  private static final int SIGFPE = 8;

  /** More than any {@code struct sigaction}, which on Linux starts with the handler. */
  private static final int ACTION_BYTES = 256;

  private static final long PAGE = 4_096;
  private static final long READ_WRITE = 0x3;
  private static final long READ_EXECUTE = 0x5;
  private static final long PRIVATE_ANONYMOUS = 0x22;

  private SignalChaining() {}

  static synchronized <T> T keepingHandlers(Supplier<T> start) {
    if (!System.getProperty("os.name").equals("Linux")) {
      return start.get();
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment[] before = new MemorySegment[SIGNALS];
      Arrays.setAll(before, signal -> action(signal, arena));
      try {
        return start.get();
      } finally {
        for (int signal = 1; signal < SIGNALS; signal++) {
          long theirs = action(signal, arena).get(JAVA_LONG, 0);
          long ours = before[signal].get(JAVA_LONG, 0);
          if (theirs != ours) {
            before[signal].set(JAVA_LONG, 0, signal == SIGFPE ? offerToBoth(ours, theirs) : ours);
            libc("sigaction", JAVA_INT, signal, before[signal].address(), 0);
          }
        }
      }
    }
  }

  private static MemorySegment action(int signal, Arena arena) {
    MemorySegment action = arena.allocate(ACTION_BYTES, Long.BYTES);
    libc("sigaction", JAVA_INT, signal, 0, action.address());
    return action;
  }

  /**
   * A handler that asks the JVM whether the fault is Java's, and else calls the platform's. No Java
   * may run in a signal handler, so it is a few instructions; where those cannot be had, the JVM's.
   */
  private static long offerToBoth(long jvms, long theirs) {
    long ask = System.getProperty("os.arch").equals("amd64") ? jvmsEntry() : 0;
    long page =
        ask == 0 || theirs <= 1
            ? -1
            : libc("mmap", JAVA_LONG, 0, PAGE, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
    if (page == -1) {
      return jvms;
    }
    ByteBuffer code =
        Library.view(page, PAGE, Arena.global()).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    HexFormat hex = HexFormat.of();
    code.put(hex.parseHex("575652")); // push rdi, rsi, rdx: the signal, its info and its context
    code.put(hex.parseHex("31c9")); // xor ecx, ecx: do not abort if it is not Java's
    code.put(hex.parseHex("48b8")).putLong(ask).put(hex.parseHex("ffd0")); // call ask
    code.put(hex.parseHex("5a5e5f")); // pop rdx, rsi, rdi
    code.put(hex.parseHex("85c07401c3")); // if it was handled, return
    code.put(hex.parseHex("48b8")).putLong(theirs).put(hex.parseHex("ffe0")); // jump to theirs
    return libc("mprotect", JAVA_INT, page, PAGE, READ_EXECUTE) == 0 ? page : jvms;
  }

  /** HotSpot exports this for handlers that are installed over its own. */
  private static long jvmsEntry() {
    try {
      return SymbolLookup.libraryLookup("libjvm.so", Arena.global())
          .find("JVM_handle_linux_signal")
          .map(MemorySegment::address)
          .orElse(0L);
    } catch (IllegalArgumentException _) {
      return 0;
    }
  }

  /** On 64-bit Linux every integer argument has a whole register. */
  private static long libc(String name, MemoryLayout result, long... arguments) {
    Linker linker = Linker.nativeLinker();
    var parameters = new MemoryLayout[arguments.length];
    Arrays.fill(parameters, JAVA_LONG);
    try {
      Object returned =
          linker
              .downcallHandle(
                  linker.defaultLookup().findOrThrow(name),
                  FunctionDescriptor.of(result, parameters))
              .invokeWithArguments(Arrays.stream(arguments).boxed().toList());
      return ((Number) returned).longValue();
    } catch (Throwable failure) {
      throw new AssertionError("cannot call " + name, failure);
    }
  }
}
