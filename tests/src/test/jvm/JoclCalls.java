import static org.jocl.CL.*;

import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jocl.*;

/** Calls through JOCL. Each line that ends in "races" has a race, and no other has a finding. */
public class JoclCalls {
  static final int BYTES = 4096;

  static cl_context context;
  static cl_command_queue first;
  static cl_command_queue second;
  static int transfers;

  interface Scenario {
    void run(cl_mem x, cl_mem y) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    setExceptionsEnabled(true);
    var platforms = new cl_platform_id[1];
    clGetPlatformIDs(1, platforms, null);
    var devices = new cl_device_id[1];
    clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 1, devices, null);
    context = clCreateContext(null, 1, devices, null, null, null);
    first = clCreateCommandQueueWithProperties(context, devices[0], null, null);
    second = clCreateCommandQueueWithProperties(context, devices[0], null, null);
    run(JoclCalls::afterJoclsCleanup);
    run(JoclCalls::afterTheProgramsWorker);
    if (args.length == 0) {
      run(JoclCalls::inACriticalRegion);
      run(JoclCalls::inACallback);
      run(JoclCalls::atAFreedAddress);
      run(JoclCalls::inABufferThatOutlivesACollection);
    }
    clReleaseCommandQueue(first);
    clReleaseCommandQueue(second);
    clReleaseContext(context);
  }

  static void run(Scenario scenario) throws Exception {
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, null, null);
    cl_mem y = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, null, null);
    scenario.run(x, y);
    clFinish(first);
    clFinish(second);
    clReleaseMemObject(x);
    clReleaseMemObject(y);
  }

  static void afterJoclsCleanup(cl_mem x, cl_mem y) throws Exception {
    Pointer data = Pointer.to(ByteBuffer.allocateDirect(BYTES));
    clEnqueueWriteBuffer(first, x, false, 0, BYTES, data, 0, null, null);
    awaitJoclsCleanup();
    clEnqueueCopyBuffer(second, x, y, 0, 0, BYTES, 0, null, null); // races
  }

  static void afterTheProgramsWorker(cl_mem x, cl_mem y) throws Exception {
    var copied = new cl_event();
    clEnqueueCopyBuffer(first, y, x, 0, 0, BYTES, 0, null, copied);
    var worker = new Thread(() -> clWaitForEvents(1, new cl_event[] {copied}), "AsyncOpThread-99");
    worker.start();
    worker.join(60_000);
    clEnqueueCopyBuffer(second, x, y, 0, 0, BYTES, 0, null, null);
    clReleaseEvent(copied);
  }

  static void inACriticalRegion(cl_mem x, cl_mem y) {
    Pointer array = Pointer.to(new byte[BYTES]);
    clEnqueueCopyBuffer(first, y, x, 0, 0, BYTES, 0, null, null);
    clEnqueueReadBuffer(second, x, true, 0, BYTES, array, 0, null, null); // races
  }

  /** The copy is held back until its callback is set, so that the driver's thread runs that. */
  static void inACallback(cl_mem x, cl_mem y) throws Exception {
    cl_event start = clCreateUserEvent(context, null);
    var copied = new cl_event();
    var called = new CountDownLatch(1);
    clEnqueueCopyBuffer(first, y, x, 0, 0, BYTES, 1, new cl_event[] {start}, copied);
    EventCallbackFunction callback =
        (event, status, unused) -> {
          clEnqueueCopyBuffer(first, y, x, 0, 0, BYTES / 2, 0, null, null);
          clEnqueueCopyBuffer(second, x, x, 0, BYTES / 2, 8, 0, null, null); // races
          called.countDown();
        };
    clSetEventCallback(copied, CL_COMPLETE, callback, null);
    clSetUserEventStatus(start, CL_COMPLETE);
    check(called.await(60, TimeUnit.SECONDS));
    clReleaseEvent(start);
    clReleaseEvent(copied);
  }

  /** An arena frees memory as the garbage collector would, but at a known time. */
  static void atAFreedAddress(cl_mem x, cl_mem y) throws Exception {
    try (Arena arena = Arena.ofConfined()) {
      Pointer dropped = Pointer.to(arena.allocate(BYTES).asByteBuffer());
      clEnqueueWriteBuffer(first, x, false, 0, BYTES, dropped, 0, null, null);
      awaitJoclsCleanup();
    }
    try (Arena arena = Arena.ofConfined()) {
      Pointer fresh = Pointer.to(arena.allocate(BYTES).asByteBuffer());
      clEnqueueReadBuffer(second, y, true, 0, BYTES, fresh, 0, null, null);
    }
  }

  static void inABufferThatOutlivesACollection(cl_mem x, cl_mem y) throws Exception {
    Pointer kept = Pointer.to(ByteBuffer.allocateDirect(BYTES));
    clEnqueueWriteBuffer(first, x, false, 0, BYTES, kept, 0, null, null);
    awaitJoclsCleanup();
    System.gc();
    clEnqueueReadBuffer(second, y, true, 0, BYTES, kept, 0, null, null); // races
  }

  /** Waits, with no OpenCL call, until JOCL has cleaned up after one more transfer. */
  static void awaitJoclsCleanup() throws Exception {
    var field = CL.class.getDeclaredField("referenceReleaseExecutor");
    field.setAccessible(true);
    var pool = (ThreadPoolExecutor) field.get(null);
    transfers++;
    for (int i = 0; pool.getCompletedTaskCount() < transfers; i++) {
      check(i < 60_000);
      Thread.sleep(1);
    }
  }

  static void check(boolean inTime) {
    if (!inTime) {
      throw new AssertionError("a wait has timed out");
    }
  }
}
