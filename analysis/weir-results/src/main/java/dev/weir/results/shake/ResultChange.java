package dev.weir.results.shake;

import dev.weir.diff.result.Difference;
import dev.weir.results.run.ExitStatus;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The first part of a program's result in which a schedule differs from program order. */
public sealed interface ResultChange {
  /** A key that is equal for changes at the same place, whatever the values there. */
  Object location();

  /**
   * A dumped tensor.
   *
   * @param difference how it compares with the same tensor in program order
   */
  record TensorChange(Difference difference) implements ResultChange {
    @Override
    public Object location() {
      return Arrays.asList(
          difference.name(), difference.position().step(), difference.position().rank());
    }
  }

  /**
   * A line of standard output.
   *
   * @param number counted from 1
   * @param expectedBytes a char for each byte; null where the schedule added a line
   * @param actualBytes the same; null where it lost one
   */
  record OutputChange(
      int rank, long number, @Nullable String expectedBytes, @Nullable String actualBytes)
      implements ResultChange {
    @Override
    public Object location() {
      return Arrays.asList(rank, expectedBytes);
    }

    /** Program order's line as text, or null where the schedule added one. */
    public @Nullable String expected() {
      return expectedBytes == null ? null : decode(expectedBytes);
    }

    /** The schedule's line as text, or null where it lost one. */
    public @Nullable String actual() {
      return actualBytes == null ? null : decode(actualBytes);
    }

    /** Decodes a line that has a char for each byte as UTF-8, and drops its line feed. */
    public static String decode(String bytes) {
      int end = bytes.length() - (bytes.endsWith("\n") ? 1 : 0);
      return new String(
          bytes.substring(0, end).getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.UTF_8);
    }

    /** Quotes two versions of a line, each with a char for each byte, for use in a message. */
    public static String describePair(@Nullable String one, @Nullable String other) {
      return Stream.of(one, other)
          .map(
              line ->
                  line == null
                      ? "no line"
                      : '"' + decode(line).replaceFirst("(?s)(.{80}).+", "$1...") + '"')
          .collect(Collectors.joining(" against "));
    }
  }

  /** How the program ended. */
  record ExitChange(ExitStatus expected, ExitStatus actual) implements ResultChange {
    @Override
    public Object location() {
      return ExitChange.class;
    }
  }
}
