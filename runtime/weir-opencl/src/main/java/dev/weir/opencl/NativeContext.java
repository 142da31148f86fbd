package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import java.lang.foreign.Arena;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Owns a {@code cl_context} of one device, with its service queue and its waiter threads. */
final class NativeContext implements AutoCloseable {
  private static final int CONTEXT_PLATFORM = 0x1084;

  /** As in {@code opencl:0}. */
  final String deviceName;

  final ClDevice device;
  final long handle;

  /** See {@link ClDevice#isSynchronous}. */
  final boolean synchronous;

  /** Runs the driver's own commands, which must not wait for any stream. */
  final long serviceQueue;

  /** Threads that block in OpenCL on behalf of others, so that OpenCL never calls into Java. */
  final ExecutorService waiterThreads;

  NativeContext(String deviceName, ClDevice device) {
    this.deviceName = deviceName;
    this.device = device;
    synchronous = device.isSynchronous();
    try (Arena arena = Arena.ofConfined()) {
      handle =
          Cl.CREATE_CONTEXT.create(
              arena.allocateFrom(JAVA_LONG, CONTEXT_PLATFORM, device.platform(), 0).address(),
              1,
              arena.allocateFrom(JAVA_LONG, device.id()).address(),
              0,
              0);
    }
    HookOptOut.setExcluded(device, handle, true);
    try {
      serviceQueue = Cl.CREATE_QUEUE.create(handle, device.id(), 0);
    } catch (DeviceException failure) {
      releaseHandle();
      throw failure;
    }
    waiterThreads =
        Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("weir-" + deviceName + "-", 0).factory());
  }

  /** Does not join the waiter threads, since one may still be waiting for a wrapped event. */
  @Override
  public void close() {
    waiterThreads.shutdown();
    try {
      Cl.FINISH.call(serviceQueue);
    } finally {
      Cl.RELEASE_QUEUE.release(serviceQueue);
      releaseHandle();
    }
  }

  private void releaseHandle() {
    HookOptOut.setExcluded(device, handle, false);
    Cl.RELEASE_CONTEXT.release(handle);
  }
}
