package dev.weir.base.process;

import java.security.CodeSource;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Captures the call stack of the user's program, without Weir, the JDK and test runners. */
public final class CallSites {
  /** Enough to tell the callers of a helper apart; each frame costs time on every traced call. */
  private static final int MAX_FRAMES = 4;

  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  private static final String WEIR = "dev.weir.";

  /** How the names of classes start, for test frameworks and the tools that launch them. */
  private static final List<String> RUNNERS =
      List.of(
          "org.junit.",
          "junit.framework.",
          "org.testng.",
          "net.jqwik.",
          "org.apache.maven.",
          "org.codehaus.mojo.exec.",
          "org.codehaus.plexus.",
          "org.gradle.api.",
          "org.gradle.internal.",
          "org.gradle.process.",
          "worker.org.gradle.",
          "com.intellij.junit",
          "com.intellij.rt.",
          "org.eclipse.jdt.internal.junit",
          "java.lang.reflect.",
          "jdk.internal.reflect.");

  private static final ClassValue<Boolean> IS_USER_CODE =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          String module = Objects.toString(type.getModule().getName(), "");
          return !isWeirCode(type)
              && !isRunnerClass(type.getName())
              && !module.startsWith("java.")
              && !module.startsWith("jdk.");
        }
      };

  private CallSites() {}

  /** The caller's frames, innermost first, such as {@code com/acme/Model.java:31}. */
  public static List<String> capture() {
    return WALKER.walk(
        frames ->
            frames
                .filter(frame -> IS_USER_CODE.get(frame.getDeclaringClass()))
                .limit(MAX_FRAMES)
                .map(CallSites::describe)
                .toList());
  }

  /** The caller's innermost frame, or "an unknown line" if there is none. */
  public static String callerLine() {
    return WALKER.walk(
        frames ->
            frames
                .filter(frame -> IS_USER_CODE.get(frame.getDeclaringClass()))
                .findFirst()
                .map(CallSites::describe)
                .orElse("an unknown line"));
  }

  /**
   * Whether a class, such as {@code org.junit.Assert}, only passes calls on to the user's code: it
   * belongs to a test runner, a build tool or reflection.
   */
  public static boolean isRunnerClass(String className) {
    return RUNNERS.stream().anyMatch(className::startsWith)
        || className.startsWith("$Proxy", className.lastIndexOf('.') + 1);
  }

  private static String describe(StackWalker.StackFrame frame) {
    String file = frame.getFileName();
    if (file == null || frame.getLineNumber() <= 0) {
      return frame.getClassName() + "." + frame.getMethodName();
    }
    String folder = frame.getDeclaringClass().getPackageName().replace('.', '/');
    return (folder.isEmpty() ? file : folder + "/" + file) + ":" + frame.getLineNumber();
  }

  /**
   * Tests both the package and the jar. The package alone would also match Weir's tests, and the
   * jar alone would match a whole program that is shaded together with Weir.
   */
  private static boolean isWeirCode(Class<?> type) {
    String name = type.getName();
    int rootEnd = name.startsWith(WEIR) ? name.indexOf('.', WEIR.length()) : -1;
    if (rootEnd < 0) {
      return false;
    }
    try {
      Class<?> root =
          Class.forName(name.substring(0, rootEnd) + ".package-info", false, type.getClassLoader());
      return root.isAnnotationPresent(HiddenFromCallSites.class)
          && Objects.equals(source(type), source(root));
    } catch (ClassNotFoundException _) {
      return false;
    }
  }

  private static @Nullable CodeSource source(Class<?> type) {
    return type.getProtectionDomain().getCodeSource();
  }
}
