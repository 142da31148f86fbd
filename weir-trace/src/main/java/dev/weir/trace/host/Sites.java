package dev.weir.runtime.caller;

import java.security.CodeSource;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds the lines of the user's program from which the runtime was called. */
public final class Sites {
  /** Enough to tell the callers of a helper apart; each frame costs time on every traced call. */
  private static final int FRAMES = 4;

  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  private static final ClassValue<Boolean> IS_USERS =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          String module = Objects.toString(type.getModule().getName(), "");
          // The package alone would take in Weir's tests, and the jar alone a whole shaded program.
          boolean weirs =
              type.getName().startsWith("dev.weir.runtime.")
                  && Objects.equals(source(type), source(Sites.class));
          return !weirs && !module.startsWith("java.") && !module.startsWith("jdk.");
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

  private static @Nullable CodeSource source(Class<?> type) {
    return type.getProtectionDomain().getCodeSource();
  }
}
