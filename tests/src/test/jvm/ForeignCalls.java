import static java.lang.foreign.ValueLayout.*;
import static org.lwjgl.opencl.CL10.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.nio.IntBuffer;
import org.lwjgl.PointerBuffer;

/**
 * Calls through LWJGL and java.lang.foreign. Each line that ends in "races" has a race, and so has
 * the critical downcall.
 */
public class ForeignCalls {
  static final long BYTES = 4096;
  static final IntBuffer NO_STATUS = null;

  static long context;
  static long first;
  static long second;

  interface Scenario {
    void run(long x, long y) throws Throwable;
  }

  public static void main(String[] args) throws Exception {
    PointerBuffer found = PointerBuffer.allocateDirect(1);
    clGetPlatformIDs(found, NO_STATUS);
    clGetDeviceIDs(found.get(0), CL_DEVICE_TYPE_ALL, found, NO_STATUS);
    context = clCreateContext(null, found.get(0), null, 0, NO_STATUS);
    first = clCreateCommandQueue(context, found.get(0), 0, NO_STATUS);
    second = clCreateCommandQueue(context, found.get(0), 0, NO_STATUS);
    afterAWrite(ForeignCalls::throughLwjgl);
    Thread.ofVirtual().start(() -> afterAWrite(ForeignCalls::inADowncall)).join(60_000);
    afterAWrite(ForeignCalls::inACriticalDowncall);
    System.gc();
    clReleaseCommandQueue(first);
    clReleaseCommandQueue(second);
    clReleaseContext(context);
  }

  static void afterAWrite(Scenario scenario) {
    long x = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NO_STATUS);
    long y = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NO_STATUS);
    clEnqueueCopyBuffer(first, y, x, 0, 0, 8, null, null);
    try {
      scenario.run(x, y);
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
    clFinish(first);
    clFinish(second);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
  }

  static void throughLwjgl(long x, long y) {
    clEnqueueCopyBuffer(second, x, y, 0, 8, 8, null, null); // races
  }

  static void inADowncall(long x, long y) throws Throwable {
    copyBuffer().invoke(second, x, y, 0, 8, 8, 0, 0, 0); // races
  }

  static void inACriticalDowncall(long x, long y) throws Throwable {
    copyBuffer(Linker.Option.critical(false)).invoke(second, x, y, 0, 8, 8, 0, 0, 0);
  }

  static MethodHandle copyBuffer(Linker.Option... options) {
    var word = JAVA_LONG;
    return Linker.nativeLinker()
        .downcallHandle(
            SymbolLookup.libraryLookup("libOpenCL.so.1", Arena.global())
                .findOrThrow("clEnqueueCopyBuffer"),
            FunctionDescriptor.of(
                JAVA_INT, word, word, word, word, word, word, JAVA_INT, word, word),
            options);
  }
}
