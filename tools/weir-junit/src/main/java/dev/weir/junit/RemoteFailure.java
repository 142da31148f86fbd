package dev.weir.junit;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a worker threw, with its class's name, stack, causes and suppressed failures. It is copied
 * as text, since the thing itself may not be serializable.
 */
final class RemoteFailure extends Exception {
  private static final long serialVersionUID = 1;

  /** Also ends a cycle of causes. */
  private static final int DEPTH = 8;

  private final String type;

  private RemoteFailure(String type, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.type = type;
  }

  static void write(Throwable failure, Path file) throws IOException {
    try (var out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
      write(failure, DEPTH, out);
    }
  }

  static RemoteFailure read(Path file) throws IOException {
    try (var in = new DataInputStream(new BufferedInputStream(Files.newInputStream(file)))) {
      return read(in);
    }
  }

  boolean isA(Class<?> thrown) {
    return type.equals(thrown.getName());
  }

  @Override
  @SuppressWarnings(
      "OverrideThrowableToString") // A stack trace is to show the class that was thrown.
  public String toString() {
    return type + ": " + getMessage();
  }

  private static void write(Throwable failure, int depth, DataOutputStream out) throws IOException {
    out.writeUTF(failure.getClass().getName());
    byte[] message = Objects.toString(failure.getMessage(), "").getBytes(StandardCharsets.UTF_8);
    out.writeInt(message.length);
    out.write(message);
    Throwable cause = depth == 0 ? null : failure.getCause();
    out.writeBoolean(cause != null);
    if (cause != null) {
      write(cause, depth - 1, out);
    }
    out.writeInt(failure.getStackTrace().length);
    for (StackTraceElement frame : failure.getStackTrace()) {
      out.writeUTF(frame.getClassName());
      out.writeUTF(frame.getMethodName());
      out.writeUTF(Objects.toString(frame.getFileName(), "Unknown Source"));
      out.writeInt(frame.getLineNumber());
    }
    Throwable[] suppressed = depth == 0 ? new Throwable[0] : failure.getSuppressed();
    out.writeInt(suppressed.length);
    for (Throwable each : suppressed) {
      write(each, depth / 2, out);
    }
  }

  private static RemoteFailure read(DataInputStream in) throws IOException {
    String type = in.readUTF();
    String message = new String(in.readNBytes(in.readInt()), StandardCharsets.UTF_8);
    var failure = new RemoteFailure(type, message, in.readBoolean() ? read(in) : null);
    var frames = new StackTraceElement[in.readInt()];
    for (int i = 0; i < frames.length; i++) {
      frames[i] = new StackTraceElement(in.readUTF(), in.readUTF(), in.readUTF(), in.readInt());
    }
    failure.setStackTrace(frames);
    for (int i = in.readInt(); i > 0; i--) {
      failure.addSuppressed(read(in));
    }
    return failure;
  }
}
