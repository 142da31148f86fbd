package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.Severity;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One occurrence of a fault, built by a check and passed to {@link Findings}. Its message and fix
 * are suppliers, since most occurrences only add to the count of an existing finding.
 */
public final class Occurrence {
  final FindingKind kind;
  final Call call;
  Severity severity = Severity.ERROR;
  boolean assumed;
  @Nullable Call other;
  @Nullable String buffer;

  /** The buffer's id, if {@link #buffer} is a label. */
  @Nullable String labelledId;

  @Nullable String topic;
  OperatorChecks.@Nullable Evidence evidence;
  long times = 1;
  private Supplier<String> message;
  private @Nullable Supplier<String> fix;
  private Finding.@Nullable Range range;
  private Finding.@Nullable Allocation allocation;

  /** Creates an error that is reported at {@code call}. */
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

  /** Makes it a warning that depends on an assumed access, if the condition holds. */
  public Occurrence assumedIf(boolean condition) {
    assumed |= condition;
    return warningIf(condition);
  }

  /** Sets the earlier event that makes this one a fault. */
  public Occurrence withOther(Call earlier) {
    other = earlier;
    return this;
  }

  /** Sets the buffer and, where it is known, its allocation. */
  public Occurrence withBuffer(@Nullable String id, Finding.@Nullable Allocation origin) {
    buffer = id;
    allocation = origin;
    return this;
  }

  /** Calls the buffer by its label, if it has one. A suppression may use either. */
  public Occurrence withLabel(@Nullable String label) {
    if (label != null) {
      labelledId = buffer;
      buffer = label;
    }
    return this;
  }

  /** Sets the range of bytes. */
  public Occurrence withRange(Finding.Range bytes) {
    range = bytes;
    return this;
  }

  /**
   * Sets a topic. Occurrences of one kind at the same call sites stay separate findings if their
   * topics differ.
   */
  public Occurrence withTopic(@Nullable String subject) {
    topic = subject;
    return this;
  }

  /** Sets the operator that it is about, and any other figures behind it. */
  public Occurrence withOperator(OperatorCall operator, Map<String, Double> measured) {
    evidence = new OperatorChecks.Evidence(operator, measured);
    return this;
  }

  /** Makes it count as several occurrences. */
  public Occurrence withCount(long count) {
    times = count;
    return this;
  }

  /** Sets the suggested fix. */
  public Occurrence withFix(Supplier<String> suggestion) {
    fix = suggestion;
    return this;
  }

  /** Adds a clause to the message. */
  public Occurrence withRemark(Supplier<String> remark) {
    Supplier<String> plain = message;
    message = () -> plain.get() + "; " + remark.get();
    return this;
  }

  /** Adds a second fix after the one that is set. */
  public Occurrence withAlternativeFix(Supplier<String> alternative) {
    Supplier<String> first = fix;
    fix = first == null ? alternative : () -> first.get() + "; or " + alternative.get();
    return this;
  }

  /**
   * Whether a producer reports something that it could not model. Only the message tells such
   * reports apart.
   */
  boolean isNotModelled() {
    return kind == FindingKind.NOT_MODELLED && !call.site().isEmpty();
  }

  Finding describe(@Nullable String test) {
    return new Finding(
        kind,
        severity,
        assumed,
        TestMention.append(message.get(), test),
        call,
        other,
        buffer,
        range,
        allocation,
        fix == null ? null : fix.get(),
        times);
  }
}
