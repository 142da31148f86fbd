package dev.weir.run.posix;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;

/**
 * A child that {@link Spawner} started, which the JDK does not know of. Its output is not piped.
 */
final class SpawnedProcess extends Process {
  private static final int SIGNAL_BASE = 128;
  private static final int UNKNOWN_FAILURE = 255;

  private final ProcessHandle handle;
  private final OutputStream input;
  private final CompletableFuture<Integer> exitCode = new CompletableFuture<>();

  SpawnedProcess(int pid, OutputStream input) {
    // A child has a handle until it is reaped, even once it has ended.
    handle = ProcessHandle.of(pid).orElseThrow();
    this.input = input;
    Thread.ofPlatform()
        .daemon()
        .name("weir-wait-" + pid)
        .start(
            () -> {
              try {
                exitCode.complete(reap(pid));
              } finally {
                exitCode.complete(UNKNOWN_FAILURE);
              }
            });
  }

  @Override
  public OutputStream getOutputStream() {
    return input;
  }

  @Override
  public InputStream getInputStream() {
    return InputStream.nullInputStream();
  }

  @Override
  public InputStream getErrorStream() {
    return InputStream.nullInputStream();
  }

  @Override
  public int waitFor() {
    return exitCode.join();
  }

  @Override
  public int exitValue() {
    if (!exitCode.isDone()) {
      throw new IllegalThreadStateException("process " + pid() + " has not ended");
    }
    return exitCode.join();
  }

  @Override
  public CompletableFuture<Process> onExit() {
    return exitCode.thenApply(_ -> this);
  }

  @Override
  public void destroy() {
    handle.destroy();
  }

  @Override
  public ProcessHandle toHandle() {
    return handle;
  }

  private int reap(int pid) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment status = arena.allocate(JAVA_INT);
      while (LibC.call("waitpid", pid, status, 0) != pid) {
        // It failed for a signal, or else there is no such child.
        if (!handle.isAlive()) {
          return UNKNOWN_FAILURE;
        }
      }
      int signal = status.get(JAVA_INT, 0) & 0x7F;
      return signal == 0 ? (status.get(JAVA_INT, 0) >> 8) & 0xFF : SIGNAL_BASE + signal;
    }
  }
}
