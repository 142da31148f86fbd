package dev.weir.junit.suite;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.platform.engine.UniqueId;

/**
 * Knows which tests are running on which threads, and so which of them the current thread works
 * for. {@link SuiteSanitizer}'s monitor guards it.
 */
final class RunningTests {
  /** A thread with one of these on its stack runs anyone's tasks, whoever started it. */
  private static final Set<String> POOL_CLASSES =
      Set.of(
          "java.util.TimerThread",
          "java.util.concurrent.ForkJoinWorkerThread",
          "java.util.concurrent.ThreadPoolExecutor");

  private static final String RUNTIME_THREAD_PREFIX = "weir-";
  private static final Pattern LAMBDA = Pattern.compile("lambda\\$(.+)\\$[0-9]+");
  private static final StackWalker WALKER = StackWalker.getInstance();

  private final Set<TestScope> open = new HashSet<>();

  /** What each of JUnit's threads has started, outermost first. Only the last is running. */
  private final Map<Thread, List<TestScope>> byThread = new LinkedHashMap<>();

  private final Map<String, TestScope> latestByMethod = new HashMap<>();

  /** The scope that was running on this thread's parent when that created it. */
  private static final InheritableThreadLocal<@Nullable TestScope> CREATOR =
      new InheritableThreadLocal<>();

  /**
   * The scope with this id among a test and its containers, if the listener saw the test start on
   * this thread. An id alone is not enough, since a test may run JUnit again.
   */
  @Nullable TestScope find(UniqueId id, UniqueId test) {
    TestScope scope = onCurrentThread();
    if (scope == null || !scope.id.equals(test)) {
      return null;
    }
    while (scope != null && !scope.id.equals(id)) {
      scope = scope.parent;
    }
    return scope;
  }

  /** Adds a scope that runs on no thread, until {@link #enter}. */
  TestScope add(UniqueId id, @Nullable TestScope parent, boolean isTest) {
    var scope = new TestScope(id, parent, isTest);
    rename(scope, scope.name);
    open.add(scope);
    if (isTest) {
      latestByMethod.put(scope.methodPath(), scope);
    }
    return scope;
  }

  /** Findings are kept by name, so tests that run at the same time must not share one. */
  void rename(TestScope scope, String wanted) {
    List<String> taken =
        open.stream()
            .filter(other -> other != scope && other.isTest == scope.isTest)
            .map(other -> other.name)
            .toList();
    scope.name = wanted;
    for (int number = 2; taken.contains(scope.name); number++) {
      scope.name = wanted + " #" + number;
    }
  }

  void enter(TestScope scope) {
    byThread.computeIfAbsent(Thread.currentThread(), _ -> new ArrayList<>()).add(scope);
    CREATOR.set(scope);
  }

  void remove(TestScope scope) {
    scope.hasEnded = true;
    open.remove(scope);
    byThread.values().forEach(stack -> stack.remove(scope));
    byThread.values().removeIf(List::isEmpty);
    CREATOR.set(onCurrentThread());
  }

  /** The test that a device which is being opened belongs to, unless it may be for several. */
  @Nullable TestScope ownerOfNewDevice() {
    if (WALKER.walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("<clinit>")))) {
      return null;
    }
    List<TestScope> callers = callers(null);
    return callers.size() == 1 && callers.getFirst().isTest ? callers.getFirst() : null;
  }

  /**
   * The scopes that the current thread may be working for, by the best evidence that there is.
   *
   * @param owner the test that opened the device which the thread calls
   */
  List<TestScope> callers(@Nullable TestScope owner) {
    TestScope own = onCurrentThread();
    if (own != null) {
      return List.of(own);
    }
    List<TestScope> running = running();
    List<StackWalker.StackFrame> stack = WALKER.walk(frames -> frames.toList());
    TestScope started = CREATOR.get();
    if (started != null && started.isTest && !isPoolThread(stack)) {
      if (running.contains(started) || (started.hasEnded && started.isChecked)) {
        return List.of(started);
      }
      if (started.hasEnded) {
        // What a plain test left running may serve the tests that run now, or may not.
        return Stream.concat(Stream.of(started), running.stream()).toList();
      }
    }
    List<TestScope> byCode = authorsOf(stack, running);
    if (owner != null && running.contains(owner) && (byCode.isEmpty() || byCode.contains(owner))) {
      return List.of(owner);
    }
    return byCode.isEmpty() ? running : byCode;
  }

  /** The innermost scope that JUnit is running on this thread. */
  @Nullable TestScope onCurrentThread() {
    List<TestScope> stack = byThread.get(Thread.currentThread());
    return stack == null ? null : stack.getLast();
  }

  /** A container whose tests run on other threads is only waiting for them. */
  private List<TestScope> running() {
    List<TestScope> innermost = byThread.values().stream().map(List::getLast).toList();
    return innermost.stream()
        .filter(scope -> innermost.stream().noneMatch(it -> it != scope && it.isWithin(scope)))
        .toList();
  }

  /** The tests whose method, or a lambda in it, is on the stack. Running ones come first. */
  private List<TestScope> authorsOf(List<StackWalker.StackFrame> stack, List<TestScope> running) {
    List<TestScope> ended = List.of();
    for (StackWalker.StackFrame frame : stack.reversed()) {
      String path =
          frame.getClassName() + "." + LAMBDA.matcher(frame.getMethodName()).replaceFirst("$1");
      List<TestScope> tests = running.stream().filter(it -> it.methodPath().equals(path)).toList();
      if (!tests.isEmpty()) {
        return tests;
      }
      TestScope latest = latestByMethod.get(path);
      if (ended.isEmpty() && latest != null && latest.hasEnded) {
        ended = List.of(latest);
      }
    }
    return ended;
  }

  private static boolean isPoolThread(List<StackWalker.StackFrame> stack) {
    return Thread.currentThread().getName().startsWith(RUNTIME_THREAD_PREFIX)
        || stack.stream().anyMatch(frame -> POOL_CLASSES.contains(frame.getClassName()));
  }
}
