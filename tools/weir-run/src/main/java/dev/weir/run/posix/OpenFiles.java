package dev.weir.run.posix;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Counts this process's file descriptors, and manages their limit. A JVM usually raises the soft
 * limit at its start, and its children inherit that. Weir's starts with the user's own, and raises
 * it only while a run needs more.
 */
public final class OpenFiles {
  private static final int RLIMIT_NOFILE = 7;
  private static final int LOW_WATERMARK = 256;
  private static final Pattern SOFT_LIMIT = Pattern.compile("Max open files +([0-9]{1,18})");

  /** The soft limit before it was raised, or 0 while it is the user's. */
  private static long usersLimit;

  private static long limit;

  private OpenFiles() {}

  /**
   * How many more can be opened. Where that is few, the limit is first raised as far as it goes.
   */
  public static synchronized long spare() {
    if (!LibC.IS_LINUX) {
      return Integer.MAX_VALUE;
    }
    long open = descriptors().count();
    raiseLimitFor(open + LOW_WATERMARK);
    // Listing them takes one too.
    return open == 0 ? 0 : limit - open;
  }

  /** Raises the soft limit to the hard one, if it is less than this. */
  public static synchronized void raiseLimitFor(long needed) {
    if (LibC.IS_LINUX && usersLimit == 0 && softLimit() < needed) {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment limits = limits(arena);
        usersLimit = limits.getAtIndex(JAVA_LONG, 0);
        limit = usersLimit;
        setSoft(limits, limits.getAtIndex(JAVA_LONG, 1));
      }
    }
  }

  /** Gives the next program the user's limit again. */
  public static synchronized void restoreLimit() {
    if (usersLimit != 0) {
      try (Arena arena = Arena.ofConfined()) {
        setSoft(limits(arena), usersLimit);
      }
      usersLimit = 0;
    }
  }

  /** The numbers that are open. */
  static IntStream descriptors() {
    String[] names = new File("/proc/self/fd").list();
    return names == null ? IntStream.empty() : Arrays.stream(names).mapToInt(Integer::parseInt);
  }

  /** From /proc, which spares most runs the linker; 0 if it cannot be read there. */
  private static long softLimit() {
    if (limit == 0) {
      try {
        Matcher row = SOFT_LIMIT.matcher(Files.readString(Path.of("/proc/self/limits")));
        limit = row.find() ? Long.parseLong(row.group(1)) : 0;
      } catch (IOException _) {
        // The C library is asked instead.
      }
    }
    return limit;
  }

  private static MemorySegment limits(Arena arena) {
    MemorySegment limits = arena.allocate(JAVA_LONG, 2);
    LibC.call("getrlimit", RLIMIT_NOFILE, limits);
    return limits;
  }

  private static void setSoft(MemorySegment limits, long soft) {
    limits.setAtIndex(JAVA_LONG, 0, soft);
    limit = LibC.call("setrlimit", RLIMIT_NOFILE, limits) == 0 ? soft : limit;
  }
}
