package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Severity;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What the findings of one bug have in common: their two source lines, whoever called those and
 * whichever buffer they met on.
 *
 * @param sides sorted, since in a loop each of two racing calls takes its turn as the later
 * @param detail what else tells two bugs apart, where the lines do not
 */
public record SourcePair(FindingKind kind, Severity severity, List<String> sides, String detail) {
  /** The most findings of one pair that a trace lists, and again the most {@link #subject}s. */
  public static final int MAX_LISTED = 100;

  private static final Pattern NUMBER = Pattern.compile("0x\\p{XDigit}+|#?[0-9]+");

  /** The pair that a finding belongs to. */
  public static SourcePair of(Finding finding) {
    List<Call> calls =
        Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other())).toList();
    boolean sited = calls.stream().anyMatch(call -> !call.site().isEmpty());
    String buffer = Objects.requireNonNullElse(finding.buffer(), "");
    String topic =
        switch (finding.kind()) {
          case LEAK -> sited ? finding.message().split(" ", 2)[0] : wording(finding);
          case INVALID_HANDLE, NOT_MODELLED, KERNEL_FAULT -> wording(finding);
          default -> sited || finding.other() != null ? "" : wording(finding);
        };
    return new SourcePair(
        finding.kind(),
        finding.severity(),
        calls.stream().map(SourcePair::side).sorted().toList(),
        topic + "\0" + (sited ? "" : withoutNumbers(buffer)));
  }

  /** Its commands' names and its buffer's, less their numbers. */
  public static List<String> subject(Finding finding) {
    Call other = finding.other();
    return Stream.of(finding.call().name(), other == null ? null : other.name(), finding.buffer())
        .filter(Objects::nonNull)
        .map(SourcePair::withoutNumbers)
        .sorted()
        .toList();
  }

  /** With no site a call is known by its name, and with no name by its stream. */
  private static String side(Call call) {
    if (!call.site().isEmpty()) {
      return call.site().getFirst();
    }
    return call.name() != null ? Phrases.withoutSerial(call.name()) : "on " + call.stream();
  }

  /** Its message, less what changes from one occurrence to the next. */
  static String wording(Finding finding) {
    String buffer = finding.buffer();
    return withoutNumbers(
        buffer == null || buffer.isEmpty()
            ? finding.message()
            : finding
                .message()
                .replaceAll("(?<!\\w)" + Pattern.quote(Phrases.brief(buffer)) + "(?!\\w)", ""));
  }

  private static String withoutNumbers(String text) {
    return NUMBER.matcher(text).replaceAll("");
  }
}
