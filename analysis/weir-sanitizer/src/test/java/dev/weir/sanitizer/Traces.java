package dev.weir.sanitizer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.trace.file.TraceException;
import java.io.ByteArrayInputStream;

/** Checks traces that are written with ' for ". */
final class Traces {
  private Traces() {}

  static Verdict check(String trace) throws TraceException {
    return check(trace, "");
  }

  static Verdict check(String trace, String rules) throws TraceException {
    return new Sanitizer(Suppressions.parse(rules, "rules"), _ -> {})
        .check(new ByteArrayInputStream(trace.replace('\'', '"').getBytes(UTF_8)), "t.jsonl");
  }
}
