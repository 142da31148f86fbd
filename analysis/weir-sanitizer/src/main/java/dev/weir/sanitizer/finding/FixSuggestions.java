package dev.weir.sanitizer.finding;

import static dev.weir.sanitizer.finding.Phrases.brief;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.finding.InternalCommands.Connection;
import dev.weir.trace.producer.FixTemplates;
import dev.weir.trace.producer.TraceProducer;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Words the fix of a finding: the smallest synchronization that is missing, followed by what to
 * type where the producer's {@link FixTemplates} say.
 */
public final class FixSuggestions {
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{(\\w+)}");

  private final InternalCommands internalCommands;
  private TraceProducer producer = TraceProducer.UNKNOWN;

  /** Words fixes that name none of the streams of these commands. */
  public FixSuggestions(InternalCommands internalCommands) {
    this.internalCommands = internalCommands;
  }

  /** Words later fixes for the API that this producer traces. */
  public void setProducer(TraceProducer producer) {
    this.producer = producer;
  }

  /** How to make {@code later} happen after {@code earlier}, which is on a stream. */
  public String addWait(Call later, Call earlier) {
    if (internalCommands.areInOneReplay(later, earlier)) {
      return "before %s, inside the capture, make the stream of %s wait for that of %s"
          .formatted(
              Phrases.whereStacksDiverge(later, earlier),
              Phrases.actor(later),
              Phrases.actor(earlier));
    }
    // A capture cannot wait for work outside it, so the wait goes before the replay.
    String before =
        "before " + Phrases.whereStacksDiverge(asReplay(later), asReplay(earlier)) + ", ";
    FixTemplates templates = producer.fixes();
    if (isCollectiveLaunch(earlier)) {
      return before + waitForCommand(earlier, templates.workWait(), false);
    }
    Connection connection = internalCommands.find(earlier);
    if (connection == null) {
      return before + waitForStream(later, earlier);
    }
    // A wait for a handle of the device's work orders only the current stream, and not the host.
    boolean needsHostWait = isOnHost(later) && !connection.onHost;
    return before
        + switch (connection.awaitable) {
          case CALLER, REPLAY -> waitForStream(later, onStream(earlier, connection.caller));
          case WORK -> waitForCommand(earlier, templates.workWait(), needsHostWait);
          case FUTURE -> waitForCommand(earlier, templates.futureWait(), needsHostWait);
          case TENSOR -> waitForCommand(earlier, templates.tensorWait(), needsHostWait);
          case DEVICE -> waitForDevice(earlier);
        };
  }

  /** How a program that waits for a callback can make that wait count as order. */
  public String replaceCallback(Call callback) {
    return "if the program waits for callback "
        + Phrases.actor(callback)
        + ", wait for a future of its stream's completion instead"
        + code(producer.fixes().futureWait(), callback, Map.of());
  }

  private String waitForCommand(Call earlier, String template, boolean needsHostWait) {
    return needsHostWait
        ? waitForDevice(earlier)
        : "wait for " + Phrases.actor(earlier) + " to finish" + code(template, earlier, Map.of());
  }

  private String waitForDevice(Call earlier) {
    return "make the host wait for "
        + Phrases.actor(earlier)
        + ", which is on a library's own stream"
        + code(producer.fixes().deviceWait(), earlier, Map.of());
  }

  /** Waits for a stream that the program can name. */
  private String waitForStream(Call later, Call earlier) {
    FixTemplates templates = producer.fixesAt(later.site());
    String earlierStream = streamOf(earlier);
    Connection connection = internalCommands.find(later);
    boolean inCallback = connection != null && connection.inCallback;
    if (inCallback || isCollectiveLaunch(later)) {
      return (inCallback
              ? "make the callback's stream wait for "
              : "make the current stream wait for ")
          + brief(earlierStream)
          + code(templates.currentStreamWait(), earlier, Map.of());
    }
    String laterStream = connection == null ? later.stream() : connection.caller;
    if (laterStream == null) {
      return "make the host wait for "
          + brief(earlierStream)
          + code(templates.hostWait(), earlier, Map.of());
    }
    boolean sameStream = laterStream.equals(earlierStream);
    return "make "
        + brief(laterStream)
        + " wait for "
        + (sameStream ? "its own earlier commands, since it is out-of-order" : brief(earlierStream))
        + code(
            sameStream ? templates.sameStreamWait() : templates.streamWait(),
            earlier,
            Map.of("laterStream", laterStream));
  }

  private boolean isOnHost(Call call) {
    Connection connection = internalCommands.find(call);
    return connection == null ? call.stream() == null : connection.onHost;
  }

  /** Whether the program has a stream to record for a command: its own, or that of its replay. */
  private boolean canRecordStreamOf(Call call) {
    return internalCommands.replayStream(call) != null
        || (internalCommands.find(call) == null && !isCollectiveLaunch(call));
  }

  /** Where collectives have events of their own, a launch with such a name is only a helper. */
  private boolean isCollectiveLaunch(Call call) {
    return !internalCommands.hasCollectiveEvents()
        && call.stream() != null
        && producer.namesCollective(call.name());
  }

  /**
   * A graph's command as the call that replayed it: on the replay's stream, and without its first
   * frame, which is the captured line. Any other call is returned as it is.
   */
  private Call asReplay(Call call) {
    String stream = internalCommands.replayStream(call);
    if (stream == null) {
      return call;
    }
    List<String> site = call.site();
    return new Call(
        call.action(),
        call.line(),
        call.firstLine(),
        call.name(),
        stream,
        site.size() > 1 ? site.subList(1, site.size()) : site);
  }

  private static Call onStream(Call call, @Nullable String stream) {
    return new Call(call.action(), call.line(), call.firstLine(), call.name(), stream, call.site());
  }

  /** Like {@link #addWait}, where {@code earlier} used the memory through a freed buffer. */
  public String preventReuse(Call later, Call earlier, String freedBuffer, Call free) {
    // The allocator ignores a record of the buffer's own stream.
    String stream = streamOf(asReplay(earlier));
    if (!producer.fixes().recordStreamOnReuse()
        || stream.equals(free.stream())
        || !canRecordStreamOf(earlier)
        || internalCommands.areInOneReplay(later, earlier)) {
      return addWait(later, earlier);
    }
    return "before "
        + brief(freedBuffer)
        + " is freed at "
        + Phrases.where(free)
        + ", tell the allocator of its use on "
        + brief(stream)
        + recordStream(freedBuffer, earlier)
        + "; or "
        + addWait(later, earlier);
  }

  /** A second fix for a stream-ordered free that is too early, or "" if it cannot be typed. */
  public String orRecordStream(String buffer, Call free, Call earlier) {
    if (!producer.fixes().hasRecordStream() || !canRecordStreamOf(earlier)) {
      return "";
    }
    // The trace does not say on which stream a command was captured.
    return "; or record that stream on the buffer, so that its allocator waits"
        + (internalCommands.areInOneReplay(free, earlier) ? "" : recordStream(buffer, earlier));
  }

  private String recordStream(String buffer, Call earlier) {
    return code(producer.fixes().recordStream(), asReplay(earlier), Map.of("buffer", buffer));
  }

  /** Fills a template in one pass, since a name in the trace may look like a placeholder. */
  private static String code(String template, Call earlier, Map<String, String> otherIds) {
    if (template.isEmpty()) {
      return "";
    }
    var ids = new HashMap<>(otherIds);
    ids.put("earlierStream", streamOf(earlier));
    var values = new HashMap<String, String>();
    ids.forEach((placeholder, id) -> values.put(placeholder, variable(id, ids.values())));
    values.put("earlierCommand", Phrases.actor(earlier));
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

  /**
   * Programs usually give a variable the name of the stream or buffer that it holds. That cannot be
   * so for two objects of one name in one statement, such as {@code lane} and {@code lane#2}.
   */
  private static String variable(String id, Collection<String> idsInStatement) {
    String name = Phrases.withoutSerial(id);
    if (idsInStatement.stream()
        .anyMatch(other -> !other.equals(id) && Phrases.withoutSerial(other).equals(name))) {
      return "<" + brief(id) + ">";
    }
    return name.matches("\\p{javaJavaIdentifierStart}\\p{javaJavaIdentifierPart}*")
        ? brief(name)
        : "<" + brief(name) + ">";
  }
}
