package dev.weir.base.process;

import java.security.CodeSource;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.Spliterator;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captures the call stack of the user's program, without Weir, the JDK and test runners. */
public final class CallSites {
  /** Enough to tell the callers of a helper apart; each frame costs time on every traced call. */
  private static final int MAX_FRAMES = 4;

  /**
   * How many frames of Weir usually lie above the user's. The JVM fetches frames in batches, and a
   * second batch nearly doubles the cost of a walk.
   */
  private static final int USUAL_WEIR_FRAMES = 5;

  private static final StackWalker WALKER =
      StackWalker.getInstance(
          Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE), USUAL_WEIR_FRAMES + MAX_FRAMES);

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

  /** The text of each line that has been a frame, so that it is built and hashed only once. */
  private static final ClassValue<Map<Integer, String>> DESCRIBED_LINES =
      new ClassValue<>() {
        @Override
        protected Map<Integer, String> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private CallSites() {}

  /** The caller's frames, innermost first, such as {@code com/acme/Model.java:31}. */
  public static List<String> capture() {
    return WALKER.walk(frames -> new UserFrames(MAX_FRAMES).collect(frames));
  }

  /** The caller's innermost frame, or "an unknown line" if there is none. */
  public static String callerLine() {
    List<String> innermost = WALKER.walk(frames -> new UserFrames(1).collect(frames));
    return innermost.isEmpty() ? "an unknown line" : innermost.getFirst();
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
    int line = frame.getLineNumber();
    if (file == null || line <= 0) {
      return frame.getClassName() + "." + frame.getMethodName();
    }
    Class<?> type = frame.getDeclaringClass();
    Map<Integer, String> described = DESCRIBED_LINES.get(type);
    String text = described.get(line);
    if (text == null) {
      String folder = type.getPackageName().replace('.', '/');
      text = (folder.isEmpty() ? file : folder + "/" + file) + ":" + line;
      described.put(line, text);
    }
    return text;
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

  /** Collects the innermost frames of the user's code, with less garbage than a stream pipeline. */
  private static final class UserFrames implements Consumer<StackWalker.StackFrame> {
    private final String[] found;
    private int count;

    UserFrames(int limit) {
      found = new String[limit];
    }

    List<String> collect(Stream<StackWalker.StackFrame> frames) {
      Spliterator<StackWalker.StackFrame> rest = frames.spliterator();
      while (count < found.length && rest.tryAdvance(this)) {}
      return List.of(count == found.length ? found : Arrays.copyOf(found, count));
    }

    @Override
    public void accept(StackWalker.StackFrame frame) {
      if (IS_USER_CODE.get(frame.getDeclaringClass())) {
        found[count++] = describe(frame);
      }
    }
  }
}
