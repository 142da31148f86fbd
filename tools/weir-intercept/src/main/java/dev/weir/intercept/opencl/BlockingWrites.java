package dev.weir.intercept.opencl;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What is true of a blocking write to a buffer or an image when its call returns. Up to OpenCL 2.1
 * the specification says that the data has been copied and the write enqueued. From 2.2 on it says
 * that the write is complete.
 */
public enum BlockingWrites {
  /** What the platform's version promises. */
  AUTO,
  /** The write is complete. */
  COMPLETE,
  /** The host's bytes can be reused, and the write may still be running. */
  ENQUEUED;

  private static final Pattern UNPROMISED = Pattern.compile("OpenCL (1\\.[0-9]|2\\.[01])\\b");

  /** Why a write may outlast its call on a platform of this version, or empty if it cannot. */
  String whyIncomplete(String platformVersion) {
    Matcher old = UNPROMISED.matcher(platformVersion);
    return switch (this) {
      case COMPLETE -> "";
      case ENQUEUED -> "--blocking-writes enqueued is given";
      case AUTO -> old.lookingAt() ? "the platform has " + old.group() : "";
    };
  }
}
