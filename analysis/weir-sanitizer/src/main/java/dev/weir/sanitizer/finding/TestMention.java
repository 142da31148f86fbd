package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Finding;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a finding names its test: at the end of its message, which every report and file has. */
public final class TestMention {
  private static final String LEAD = ", in test ";

  private TestMention() {}

  static String append(String message, @Nullable String test) {
    return test == null ? message : message + LEAD + test;
  }

  /** The test that a finding occurred in, if any. */
  public static Optional<String> in(Finding finding) {
    int start = finding.message().lastIndexOf(LEAD);
    return start < 0
        ? Optional.empty()
        : Optional.of(finding.message().substring(start + LEAD.length()));
  }
}
