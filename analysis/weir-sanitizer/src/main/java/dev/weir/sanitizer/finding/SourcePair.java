package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Severity;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The identity of a bug: the two source lines that its findings share, whoever called those lines
 * and whichever buffer they accessed. It is the same in every process and on every rank. Reports,
 * the merging of ranks and the notices of a live run all group findings by it. {@link FindingKey}
 * is the finer key that separates the findings within one bug.
 *
 * @param sides sorted, since in a loop each of two racing calls takes its turn as the later one
 * @param detail what else separates two bugs, where the lines do not
 */
public record SourcePair(FindingKind kind, Severity severity, List<String> sides, String detail) {
  /** A trace lists this many findings of one pair, and as many more with new {@link #names}. */
  static final int MAX_LISTED = 100;

  private static final Pattern NUMBER = Pattern.compile("0x\\p{XDigit}+|#?[0-9]+");

  /** The pair that a finding belongs to. */
  public static SourcePair of(Finding finding) {
    List<Call> calls =
        Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other())).toList();
    boolean hasCallSite = FindingKey.hasCallSite(finding.call(), finding.other());
    String buffer = Objects.requireNonNullElse(finding.buffer(), "");
    String topic =
        switch (finding.kind()) {
          case LEAK -> hasCallSite ? finding.message().split(" ", 2)[0] : wording(finding);
          case INVALID_HANDLE, NOT_MODELLED, KERNEL_FAULT -> wording(finding);
          // One line that calls a library's model reaches many kernels.
          case IMPRECISE -> Objects.requireNonNullElse(finding.call().name(), "");
          default -> hasCallSite || finding.other() != null ? "" : wording(finding);
        };
    return new SourcePair(
        finding.kind(),
        finding.severity(),
        calls.stream().map(SourcePair::side).sorted().toList(),
        topic + "\0" + (hasCallSite ? "" : withoutNumbers(buffer)));
  }

  /** A short text that is equal for equal pairs, and is safe to use as a file name. */
  public String fingerprint() {
    String parts =
        String.join("\0", kind.name(), severity.name(), String.join("\0", sides), detail);
    return UUID.nameUUIDFromBytes(parts.getBytes(StandardCharsets.UTF_8)).toString();
  }

  /** The names of a finding's commands and buffer, without their numbers. */
  public static List<String> names(Finding finding) {
    Call other = finding.other();
    return Stream.of(finding.call().name(), other == null ? null : other.name(), finding.buffer())
        .filter(Objects::nonNull)
        .map(SourcePair::withoutNumbers)
        .sorted()
        .toList();
  }

  /** A call's innermost frame, or else its command's name, or else its stream. */
  private static String side(Call call) {
    if (!call.site().isEmpty()) {
      return call.site().getFirst();
    }
    return call.name() != null ? Phrases.withoutSerial(call.name()) : "on " + call.stream();
  }

  /** A finding's message, without what changes from one occurrence to the next. */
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
