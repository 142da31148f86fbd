package dev.weir.run.shake;

import dev.weir.diff.compare.Difference;
import dev.weir.results.run.ExitStatus;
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
   * @param expectedBytes a char for each byte; null where the schedule added a line
   * @param actualBytes the same; null where it lost one
   */
  record Line(int rank, long number, @Nullable String expectedBytes, @Nullable String actualBytes)
      implements Change {
    @Override
    public Object place() {
      return Arrays.asList(rank, expectedBytes);
    }

    /** Program order's line as text, or null where the schedule added one. */
    public @Nullable String expected() {
      return expectedBytes == null ? null : CapturedOutput.text(expectedBytes);
    }

    /** The schedule's, or null where it lost one. */
    public @Nullable String actual() {
      return actualBytes == null ? null : CapturedOutput.text(actualBytes);
    }

    /** Two forms of a line's bytes, for a sentence. */
    static String spell(@Nullable String one, @Nullable String other) {
      return Stream.of(one, other)
          .map(
              line ->
                  line == null
                      ? "no line"
                      : '"'
                          + CapturedOutput.text(line).replaceFirst("(?s)(.{80}).+", "$1...")
                          + '"')
          .collect(Collectors.joining(" against "));
    }
  }

  /** How the program ended. */
  record Exit(ExitStatus expected, ExitStatus actual) implements Change {
    @Override
    public Object place() {
      return Exit.class;
    }
  }
}
