package dev.weir.sanitizer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.trace.Severity;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

/**
 * Checks traces with known verdicts. The table names the public bug report that each was reduced
 * from.
 */
class CasesTest {
  @ParameterizedTest(name = "{0}")
  @CsvFileSource(resources = "/cases/expected.tsv", delimiter = '\t', numLinesToSkip = 1)
  void getsItsExpectedVerdict(String file, String kind, Long line) throws IOException {
    List<Finding> findings;
    try (InputStream trace = CasesTest.class.getResourceAsStream("/cases/" + file)) {
      findings = new Sanitizer().check(trace, file).findings();
    }

    if (kind.equals("clean")) {
      assertThat(findings).isEmpty();
    } else {
      Finding first =
          findings.stream()
              .filter(f -> f.severity() == Severity.ERROR)
              .findFirst()
              .orElseGet(findings::getFirst);
      assertThat(first.kind()).hasToString(kind);
      assertThat(first.call().line()).isEqualTo(line);
    }
  }
}
