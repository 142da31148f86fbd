package dev.weir.sanitizer.finding;

import static dev.weir.sanitizer.finding.Phrases.brief;

import dev.weir.sanitizer.Call;
import dev.weir.trace.producer.FixTemplates;
import dev.weir.trace.producer.TraceProducer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Words the fix of a finding: the smallest synchronization that is missing, followed by what to
 * type where the producer's {@link FixTemplates} say.
 */
public final class FixSuggestions {
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\w+)}");

  private TraceProducer producer = TraceProducer.UNKNOWN;

  /** Words later fixes for the API that this producer traces. */
  public void setProducer(TraceProducer producer) {
    this.producer = producer;
  }

  /** How to make {@code later} happen after {@code earlier}, which is on a stream. */
  public String addWait(Call later, Call earlier) {
    FixTemplates templates = producer.fixes();
    String before = "before " + Phrases.whereStacksDiverge(later, earlier) + ", ";
    if (producer.isCollective(earlier.name())) {
      return before
          + "wait for "
          + Phrases.actor(earlier)
          + " to finish"
          + code(templates.collectiveWait(), earlier, Map.of());
    }
    String earlierStream = streamOf(earlier);
    String laterStream = later.stream();
    if (laterStream == null) {
      return before
          + "make the host wait for "
          + brief(earlierStream)
          + code(templates.hostWait(), earlier, Map.of());
    }
    boolean sameStream = laterStream.equals(earlierStream);
    String template =
        producer.isCollective(later.name())
            ? templates.waitBeforeCollective()
            : sameStream ? templates.sameStreamWait() : templates.streamWait();
    return before
        + "make "
        + brief(laterStream)
        + " wait for "
        + (sameStream ? "its own earlier commands, since it is out-of-order" : brief(earlierStream))
        + code(template, earlier, Map.of("laterStream", variable(laterStream)));
  }

  /** Like {@link #addWait}, where {@code earlier} used the memory through a freed buffer. */
  public String preventReuse(Call later, Call earlier, String freedBuffer, Call free) {
    // The allocator ignores a record of the buffer's own stream.
    boolean onOwnStream = streamOf(earlier).equals(free.stream());
    if (!producer.fixes().recordStreamOnReuse()
        || onOwnStream
        || producer.isCollective(earlier.name())) {
      return addWait(later, earlier);
    }
    return "before "
        + brief(freedBuffer)
        + " is freed at "
        + Phrases.where(free)
        + ", tell the allocator of its use on "
        + brief(streamOf(earlier))
        + recordStream(freedBuffer, earlier)
        + "; or "
        + addWait(later, earlier);
  }

  /** A second fix for a stream-ordered free that is too early, or "" if the API has none. */
  public String orRecordStream(String buffer, Call earlier) {
    return producer.fixes().hasRecordStream()
        ? "; or record that stream on the buffer, so that its allocator waits"
            + recordStream(buffer, earlier)
        : "";
  }

  private String recordStream(String buffer, Call earlier) {
    return code(producer.fixes().recordStream(), earlier, Map.of("buffer", variable(buffer)));
  }

  /** Fills a template in one pass, since a name in the trace may look like a placeholder. */
  private static String code(String template, Call earlier, Map<String, String> otherValues) {
    if (template.isEmpty()) {
      return "";
    }
    var values = new HashMap<>(otherValues);
    values.put("earlierCommand", Phrases.actor(earlier));
    values.put("earlierStream", variable(streamOf(earlier)));
    return ": "
        + PLACEHOLDER
            .matcher(template)
            .replaceAll(
                match ->
                    Matcher.quoteReplacement(values.getOrDefault(match.group(1), match.group())));
  }

  private static String streamOf(Call command) {
    return Objects.requireNonNull(command.stream());
  }

  /** Programs usually give a variable the name of the stream or buffer that it holds. */
  private static String variable(String id) {
    String name = Phrases.withoutSerial(id);
    return name.matches("\\p{javaJavaIdentifierStart}\\p{javaJavaIdentifierPart}*")
        ? brief(name)
        : "<" + brief(name) + ">";
  }
}
