package dev.weir.sanitizer.finding;

import static dev.weir.sanitizer.finding.Phrases.brief;

import dev.weir.sanitizer.Call;
import dev.weir.trace.process.ProcessTrace;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Words the smallest missing order, with code in the producer's own API where that is known. */
public final class FixSuggestions {
  private boolean java;
  private boolean openCl;
  private boolean torch;

  /** Takes the {@code source} of the trace's header. */
  public void producedBy(@Nullable String source) {
    java = ProcessTrace.SOURCE.equals(source);
    openCl = ProcessTrace.OPENCL_SOURCE.equals(source);
    torch = ProcessTrace.TORCH_SOURCE.equals(source);
  }

  /** How to make {@code later} follow {@code earlier}, which is on a stream. */
  public String order(Call later, Call earlier) {
    String from = Objects.requireNonNull(earlier.stream());
    String to = later.stream();
    String before = "before " + Phrases.whereApart(later, earlier) + ", ";
    if (torch && isCollective(earlier)) {
      return before + "wait for " + Phrases.actor(earlier) + " to finish: work.wait()";
    }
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
            : torch
                ? code(
                    variable(isCollective(later) ? "current_stream" : to)
                        + ".wait_stream("
                        + variable(from)
                        + ")")
                : code(variable(to) + ".waitFor(" + variable(from) + ".record())");
    return to.equals(from)
        ? before
            + "make "
            + brief(to)
            + " wait for its own earlier commands, which it does not do by itself"
            + wait
        : before + "make " + brief(to) + " wait for " + brief(from) + wait;
  }

  /** The same, where {@code earlier} used the memory through a buffer that has been freed. */
  public String reuse(Call later, Call earlier, String freed, Call free) {
    return torch && !isCollective(earlier)
        ? "before "
            + brief(freed)
            + " is freed at "
            + Phrases.where(free)
            + ", tell the allocator of its use on "
            + brief(Objects.requireNonNull(earlier.stream()))
            + recordStream(freed, earlier)
            + "; or "
            + order(later, earlier)
        : order(later, earlier);
  }

  /** Another way to make a free on a stream wait for an earlier use on another, or nothing. */
  public String orRecordStream(String buffer, Call earlier) {
    return openCl
        ? ""
        : "; or record that stream on the buffer, so that its allocator waits"
            + recordStream(buffer, earlier);
  }

  private String recordStream(String buffer, Call earlier) {
    return code(
        variable(buffer)
            + (torch ? ".record_stream(" : ".recordStream(")
            + variable(Objects.requireNonNull(earlier.stream()))
            + ")");
  }

  /** The program has no hold of a collective's stream. */
  private static boolean isCollective(Call call) {
    return call.name() != null && call.name().matches("(c10d|_c10d_functional)\\..*");
  }

  private static String eventOf(Call earlier) {
    return "the event of " + Phrases.actor(earlier);
  }

  private String code(String code) {
    return java || torch ? ": " + code : "";
  }

  /** Programs usually name a variable as they name its stream or buffer. */
  private static String variable(String id) {
    String name = Phrases.withoutSerial(id);
    return name.matches("\\p{javaJavaIdentifierStart}\\p{javaJavaIdentifierPart}*")
        ? brief(name)
        : "<" + brief(name) + ">";
  }
}
