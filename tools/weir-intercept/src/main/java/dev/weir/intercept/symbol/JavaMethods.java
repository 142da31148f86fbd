package dev.weir.intercept.symbol;

import dev.weir.base.process.CallSites;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Turns one process's Java frames into the program's own source lines. */
final class JavaMethods {
  /** As many as Weir's runtime keeps. */
  private static final int MAX_FRAMES = 4;

  /** The location of a frame in a native method, which has no line that the user could change. */
  private static final long NATIVE = -1;

  private static final Pattern JDK = Pattern.compile("(java|javax|jdk|sun|com\\.sun)\\..*");

  private final FrameFilter filter;
  private final Map<Long, JavaMethod> programMethods = new HashMap<>();

  JavaMethods(FrameFilter filter) {
    this.filter = filter;
  }

  void define(long id, JavaMethod method) {
    if (isProgramCode(method)) {
      programMethods.put(id, method);
    }
  }

  /** Takes a method's id and a location for each frame, innermost first. */
  List<String> frames(long[] stack) {
    var frames = new ArrayList<String>();
    for (int i = 0; i < stack.length && frames.size() < MAX_FRAMES; i += 2) {
      JavaMethod method = programMethods.get(stack[i]);
      if (method != null && stack[i + 1] != NATIVE) {
        frames.add(method.frame(stack[i + 1]));
      }
    }
    return frames;
  }

  private boolean isProgramCode(JavaMethod method) {
    return !method.isHidden()
        && !JDK.matcher(method.className()).matches()
        && !CallSites.isRunnerClass(method.className())
        && !filter.isBindingPackage(method.packageName());
  }
}
