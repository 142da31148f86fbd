package dev.weir.runtime.graph;

import dev.weir.runtime.stream.EventState;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The graph captures in progress on a device, by thread and by stream. It keeps captured work and
 * real work apart. Guarded by the device's lock.
 */
public final class CaptureRegistry {
  private final Map<Thread, GraphCapture> byThread = new HashMap<>();
  private final Map<StreamState, GraphCapture> byStream = new HashMap<>();

  /** The capture that the current thread is making. */
  public @Nullable GraphCapture ofCurrentThread() {
    return byThread.isEmpty() ? null : byThread.get(Thread.currentThread());
  }

  /** The capture that a stream is part of, whichever thread is making it. */
  public @Nullable GraphCapture of(StreamState stream) {
    return byStream.isEmpty() ? null : byStream.get(stream);
  }

  /**
   * The capture that takes the current thread's work on a stream, or null if that work is real.
   *
   * @throws IllegalStateException if the thread and the stream are not in the same capture
   */
  public @Nullable GraphCapture receiving(StreamState stream) {
    if (byThread.isEmpty()) {
      return null;
    }
    GraphCapture ofThread = ofCurrentThread();
    GraphCapture ofStream = of(stream);
    if (ofStream != null && ofStream != ofThread) {
      throw ofStream.otherThreadError(stream);
    }
    if (ofStream == null && ofThread != null) {
      throw ofThread.notJoinedError(stream);
    }
    return ofThread;
  }

  /** Rejects a call that waits for work or asks about it, since captured work does not run. */
  public void requireThreadNotCapturing(String verb, Object object) {
    GraphCapture capture = ofCurrentThread();
    if (capture != null) {
      throw capture.notAllowedError(verb, object);
    }
  }

  /** Also rejects the call if another thread is capturing the stream. */
  public void requireNotCaptured(String verb, StreamState stream) {
    requireThreadNotCapturing(verb, stream);
    GraphCapture capture = of(stream);
    if (capture != null) {
      throw capture.notAllowedError(verb, stream);
    }
  }

  /** Captures a wait for an event. A stream that is not part of the capture yet joins it. */
  public void captureWait(GraphCapture capture, StreamState stream, EventState event) {
    GraphCapture.Recording recording = capture.requireRecorded(event);
    if (of(stream) != capture) {
      join(capture, stream);
    }
    capture.addWait(stream, recording);
  }

  /** Ends the current thread's capture. Unless it has become a graph, its memory is released. */
  public void end(GraphCapture capture, TraceEmitter trace) {
    byThread.remove(Thread.currentThread());
    capture.branches().forEach(byStream::remove);
    capture.end(trace);
  }

  void begin(GraphCapture capture, StreamState first) {
    join(capture, first);
    byThread.put(Thread.currentThread(), capture);
  }

  private void join(GraphCapture capture, StreamState stream) {
    stream.requireOpen();
    GraphCapture other = of(stream);
    if (other != null) {
      throw other.otherThreadError(stream);
    }
    capture.addBranch(stream);
    byStream.put(stream, capture);
  }
}
