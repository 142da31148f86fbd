package dev.weir.run.shake;

import dev.weir.diff.judge.Difference;
import dev.weir.run.Ending;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The first thing that a schedule changed. */
public sealed interface Change {
  /** Equal for the same place in another run, whatever the value there. */
  Object place();

  /**
   * A dumped tensor.
   *
   * @param difference how it compares with the one of program order
   */
  record Tensor(Difference difference) implements Change {
    @Override
    public Object place() {
      return Arrays.asList(difference.name(), difference.place().step(), difference.place().rank());
    }
  }

  /**
   * A line of standard output.
   *
   * @param number counted from 1
   * @param expected null where the schedule added a line
   * @param actual null where it lost one
   */
  record Line(int rank, long number, @Nullable String expected, @Nullable String actual)
      implements Change {
    @Override
    public Object place() {
      return Arrays.asList(rank, expected);
    }

    /** Two forms of a line, for a sentence. */
    static String spell(@Nullable String one, @Nullable String other) {
      return Stream.of(one, other)
          .map(
              line ->
                  line == null
                      ? "no line"
                      : '"' + line.replaceFirst("(?s)(.{80}).+", "$1...") + '"')
          .collect(Collectors.joining(" against "));
    }
  }

  /** How the program ended. */
  record Exit(Ending expected, Ending actual) implements Change {
    @Override
    public Object place() {
      return Exit.class;
    }
  }
}
