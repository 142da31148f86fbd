package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.vendor.binding.CLibrary;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeMemory;
import dev.weir.vendor.binding.SharedObject;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Supplier;

/**
 * Restores the JVM's signal handlers, which an OpenCL platform may replace as it starts.
 *
 * <p>The JVM uses SIGSEGV for null checks and safepoints, and dies without its own handler. On
 * x86-64 it also uses SIGFPE for a division by zero. So does PoCL, which skips the instruction
 * because a kernel must not trap. With PoCL's handler, Java's {@code 7 / 0} is 7; with the JVM's,
 * such a kernel kills the process. So the two handlers of that signal are chained.
 */
final class SignalChaining {
  private static final int SIGNALS = 32;
  private static final int SIGFPE = 8;

  /** Larger than any {@code struct sigaction}, which on Linux starts with the handler. */
  private static final int ACTION_BYTES = 256;

  private static final long PAGE = 4_096;
  private static final long READ_WRITE = 0x3;
  private static final long READ_EXECUTE = 0x5;
  private static final long PRIVATE_ANONYMOUS = 0x22;

  private static final NativeFunction SIGACTION = CLibrary.function("sigaction", "iipp");
  private static final NativeFunction MMAP = CLibrary.function("mmap", "pppiiip");
  private static final NativeFunction MPROTECT = CLibrary.function("mprotect", "ippi");

  private SignalChaining() {}

  /** Runs code that may start a platform, and then restores any handler that it replaced. */
  static synchronized <T> T preserveHandlers(Supplier<T> start) {
    if (!System.getProperty("os.name").equals("Linux")) {
      return start.get();
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment[] before = new MemorySegment[SIGNALS];
      Arrays.setAll(before, signal -> readAction(signal, arena));
      try {
        return start.get();
      } finally {
        for (int signal = 1; signal < SIGNALS; signal++) {
          long platformHandler = readAction(signal, arena).get(JAVA_LONG, 0);
          long jvmHandler = before[signal].get(JAVA_LONG, 0);
          if (platformHandler != jvmHandler) {
            before[signal].set(
                JAVA_LONG, 0, signal == SIGFPE ? chain(jvmHandler, platformHandler) : jvmHandler);
            var _ = SIGACTION.invoke(signal, before[signal].address(), 0);
          }
        }
      }
    }
  }

  private static MemorySegment readAction(int signal, Arena arena) {
    MemorySegment action = arena.allocate(ACTION_BYTES, Long.BYTES);
    var _ = SIGACTION.invoke(signal, 0, action.address());
    return action;
  }

  /**
   * Returns a handler that asks the JVM whether the fault is Java's, and otherwise jumps to the
   * platform's handler. No Java code may run in a signal handler, so it is written as x86-64
   * machine code. Where that is impossible, returns the JVM's handler.
   */
  private static long chain(long jvmHandler, long platformHandler) {
    long jvmEntry = System.getProperty("os.arch").equals("amd64") ? jvmSignalEntry() : 0;
    // Handlers 0 and 1 are SIG_DFL and SIG_IGN, which cannot be called.
    long page =
        jvmEntry == 0 || platformHandler <= 1
            ? -1
            : MMAP.invoke(0, PAGE, READ_WRITE, PRIVATE_ANONYMOUS, -1, 0);
    if (page == -1) {
      return jvmHandler;
    }
    ByteBuffer code =
        NativeMemory.view(page, PAGE, Arena.global()).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    HexFormat hex = HexFormat.of();
    code.put(hex.parseHex("575652")); // push rdi, rsi, rdx: the signal, its info and its context
    code.put(hex.parseHex("31c9")); // xor ecx, ecx: do not abort if it is not Java's
    code.put(hex.parseHex("48b8")).putLong(jvmEntry).put(hex.parseHex("ffd0")); // call jvmEntry
    code.put(hex.parseHex("5a5e5f")); // pop rdx, rsi, rdi
    code.put(hex.parseHex("85c07401c3")); // if it was handled, return
    code.put(hex.parseHex("48b8")).putLong(platformHandler).put(hex.parseHex("ffe0")); // else chain
    return MPROTECT.invoke(page, PAGE, READ_EXECUTE) == 0 ? page : jvmHandler;
  }

  /**
   * The function that HotSpot exports for handlers installed over its own, or 0 if it is absent.
   */
  private static long jvmSignalEntry() {
    return SharedObject.load("libjvm.so")
        .flatMap(jvm -> jvm.symbols().find("JVM_handle_linux_signal"))
        .map(MemorySegment::address)
        .orElse(0L);
  }
}
