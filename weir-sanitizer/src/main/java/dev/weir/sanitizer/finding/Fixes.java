package dev.weir.sanitizer.finding;

import static dev.weir.sanitizer.finding.Words.brief;

import dev.weir.sanitizer.Call;
import dev.weir.trace.process.ProcessTrace;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Words the smallest missing order, with code in the producer's own API where that is known. */
public final class Fixes {
  private boolean java;
  private boolean openCl;

  /** Takes the {@code source} of the trace's header. */
  public void producedBy(@Nullable String source) {
    java = ProcessTrace.SOURCE.equals(source);
    openCl = ProcessTrace.OPENCL_SOURCE.equals(source);
  }

  /** How to make {@code later} follow {@code earlier}, which is on a stream. */
  public String order(Call later, Call earlier) {
    String from = Objects.requireNonNull(earlier.stream());
    String to = later.stream();
    String before = "before " + Words.whereApart(later, earlier) + ", ";
    if (to == null) {
      return before
          + "make the host wait for "
          + brief(from)
          + (openCl
              ? ": clFinish it, or clWaitForEvents on " + eventOf(earlier)
              : code(variable(from) + ".synchronize()"));
    }
    String wait =
        openCl
            ? ": put "
                + eventOf(earlier)
                + " in the wait list"
                + (to.equals(from) ? ", or enqueue a barrier" : "")
            : code(variable(to) + ".waitFor(" + variable(from) + ".record())");
    return to.equals(from)
        ? before
            + "make "
            + brief(to)
            + " wait for its own earlier commands, which it does not do by itself"
            + wait
        : before + "make " + brief(to) + " wait for " + brief(from) + wait;
  }

  /** Another way to make a free on a stream wait for an earlier use on another, or nothing. */
  public String orRecordStream(String buffer, Call earlier) {
    return openCl
        ? ""
        : "; or record that stream on the buffer, so that its allocator waits"
            + code(
                variable(buffer)
                    + ".recordStream("
                    + variable(Objects.requireNonNull(earlier.stream()))
                    + ")");
  }

  private static String eventOf(Call earlier) {
    return "the event of " + Words.actor(earlier);
  }

  private String code(String code) {
    return java ? ": " + code : "";
  }

  /** Programs usually name a variable as they name its stream or buffer. */
  private static String variable(String id) {
    String name = Words.withoutSerial(id);
    return name.matches("\\p{javaJavaIdentifierStart}\\p{javaJavaIdentifierPart}*")
        ? brief(name)
        : "<" + brief(name) + ">";
  }
}
