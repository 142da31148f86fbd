package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Severity;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One occurrence of a fault, on its way to {@link Findings}. Its sentences are suppliers, since
 * most occurrences only add to a count.
 */
public final class Occurrence {
  final FindingKind kind;
  final Call call;
  Severity severity = Severity.ERROR;
  boolean assumed;
  @Nullable Call other;
  @Nullable String buffer;
  @Nullable String topic;
  long times = 1;
  private final Supplier<String> message;
  private @Nullable Supplier<String> fix;
  private Finding.@Nullable Range range;
  private Finding.@Nullable Allocation allocation;

  /** An error, reported at {@code call}. */
  public Occurrence(FindingKind kind, Call call, Supplier<String> message) {
    this.kind = kind;
    this.call = call;
    this.message = message;
  }

  /** Makes it a warning, if the condition holds. */
  public Occurrence warningIf(boolean condition) {
    severity = condition ? Severity.WARNING : severity;
    return this;
  }

  /** Makes it a warning that rests on a guess, if the condition holds. */
  public Occurrence assumedIf(boolean condition) {
    assumed |= condition;
    return warningIf(condition);
  }

  /** Names the earlier event. */
  public Occurrence against(Call earlier) {
    other = earlier;
    return this;
  }

  /** Names the buffer, and where it is known, its origin. */
  public Occurrence in(@Nullable String id, Finding.@Nullable Allocation origin) {
    buffer = id;
    allocation = origin;
    return this;
  }

  /** Names the bytes. */
  public Occurrence over(Finding.Range bytes) {
    range = bytes;
    return this;
  }

  /** Keeps it apart from others of its kind that have the same sites and another topic. */
  public Occurrence about(@Nullable String subject) {
    topic = subject;
    return this;
  }

  /** Makes it stand for several occurrences. */
  public Occurrence times(long count) {
    times = count;
    return this;
  }

  /** Gives the cure. */
  public Occurrence fix(Supplier<String> cure) {
    fix = cure;
    return this;
  }

  /** Whether a producer says that it could not follow something, which only its words identify. */
  boolean isNotModelled() {
    return kind == FindingKind.NOT_MODELLED && !call.site().isEmpty();
  }

  Finding describe() {
    return new Finding(
        kind,
        severity,
        assumed,
        message.get(),
        call,
        other,
        buffer,
        range,
        allocation,
        fix == null ? null : fix.get(),
        times);
  }
}
