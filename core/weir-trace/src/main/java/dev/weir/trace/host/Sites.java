package dev.weir.trace.host;

import java.security.CodeSource;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds the lines of the user's program from which Weir was called. */
public final class Sites {
  /** Enough to tell the callers of a helper apart; each frame costs time on every traced call. */
  private static final int FRAMES = 4;

  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  /** A class from each jar that a user's call passes through on its way here. */
  private static final List<String> ANCHORS =
      List.of("dev.weir.runtime.Device", "dev.weir.dump.Dump", "dev.weir.trace.Tracer");

  private static final ClassValue<Boolean> IS_USERS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          String module = Objects.toString(type.getModule().getName(), "");
          return !isWeirs(type)
              && !type.getName().startsWith("org.junit.")
              && !module.startsWith("java.")
              && !module.startsWith("jdk.");
        }
      };

  private Sites() {}

  /** The caller's frames, innermost first, such as {@code com/acme/Model.java:31}. */
  public static List<String> here() {
    return WALKER.walk(
        frames ->
            frames
                .filter(frame -> IS_USERS.get(frame.getDeclaringClass()))
                .limit(FRAMES)
                .map(Sites::describe)
                .toList());
  }

  /** The caller's innermost frame, or a few words in its place. */
  public static String line() {
    return WALKER.walk(
        frames ->
            frames
                .filter(frame -> IS_USERS.get(frame.getDeclaringClass()))
                .findFirst()
                .map(Sites::describe)
                .orElse("an unknown line"));
  }

  private static String describe(StackWalker.StackFrame frame) {
    String file = frame.getFileName();
    if (file == null || frame.getLineNumber() <= 0) {
      return frame.getClassName() + "." + frame.getMethodName();
    }
    String folder = frame.getDeclaringClass().getPackageName().replace('.', '/');
    return (folder.isEmpty() ? file : folder + "/" + file) + ":" + frame.getLineNumber();
  }

  /** The package alone would take in Weir's tests, and the jar alone a whole shaded program. */
  private static boolean isWeirs(Class<?> type) {
    for (String anchor : ANCHORS) {
      if (type.getName().startsWith(anchor.substring(0, anchor.lastIndexOf('.') + 1))) {
        try {
          return Objects.equals(
              source(type), source(Class.forName(anchor, false, type.getClassLoader())));
        } catch (ClassNotFoundException _) {
          return false;
        }
      }
    }
    return false;
  }

  private static @Nullable CodeSource source(Class<?> type) {
    return type.getProtectionDomain().getCodeSource();
  }
}
