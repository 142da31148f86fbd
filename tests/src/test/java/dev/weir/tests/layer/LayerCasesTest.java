package dev.weir.tests.layer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.weir.cli.CommandResult;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Verdict;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs each bug of {@code src/test/c/cases} and its fix, as processes of one run. */
@Tag("slow")
@Timeout(300)
class LayerCasesTest {
  /** A comment such as {@code // error[race]}, and the lines of the statement that it ends. */
  private record ExpectedFinding(String label, List<String> lines) {
    boolean matches(Finding finding) {
      return label.equals(finding.severity() + "[" + finding.kind() + "]")
          && Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other()))
              .flatMap(call -> call.site().stream())
              .anyMatch(lines::contains);
    }
  }

  private record BugCase(String name, List<ExpectedFinding> marks) {}

  private static final Pattern START = Pattern.compile("CASE\\((\\w+)\\) \\{");
  private static final Pattern MARK = Pattern.compile("// ((error|warning)\\[[a-z-]+])$");
  private static final List<BugCase> CASES = new ArrayList<>();

  @TempDir static Path folder;

  @BeforeAll
  static void build() throws IOException {
    NativePrograms.compileCases(folder.resolve("cases"));
    for (Path file : NativePrograms.cases()) {
      readCases(file.toRealPath());
    }
  }

  @TestFactory
  Stream<DynamicTest> eachBugIsFoundAndEachFixIsClean() throws IOException {
    return runAll("--out=plain", folder.resolve("plain"));
  }

  @TestFactory
  Stream<DynamicTest> holdingCommandsBackChangesNoVerdict() throws IOException {
    return runAll("--kernel-check --out=held", folder.resolve("held"));
  }

  private static Stream<DynamicTest> runAll(String options, Path run) throws IOException {
    var arguments = new ArrayList<>(List.of(("run " + options).split(" ", -1)));
    arguments.addAll(
        List.of(
            "--",
            "sh",
            "-c",
            "for c; do timeout 60 ./cases $c bug & timeout 60 ./cases $c fixed; wait; done",
            "-"));
    CASES.forEach(each -> arguments.add(each.name));
    CommandResult result = new Weir(folder).run(arguments.toArray(String[]::new));
    assertThat(result.exit()).as(result.err()).isOne();
    assertThat(result.out()).doesNotContain("failed");
    List<Verdict> verdicts = NativePrograms.verdicts(run);
    assertThat(result.err())
        .as("the stored traces give what was found live")
        .contains(new Weir(folder).run("check", run.toString()).out().lines().toList().getLast());

    return CASES.stream()
        .map(
            each ->
                dynamicTest(
                    each.name,
                    () -> {
                      assertThat(findings(each.name + " fixed", result, verdicts))
                          .as(each.name)
                          .isEmpty();
                      List<Finding> found = findings(each.name + " bug", result, verdicts);
                      assertThat(each.marks)
                          .as("%s gives %s", each.name, found)
                          .isNotEmpty()
                          .allMatch(mark -> found.stream().anyMatch(mark::matches));
                      assertThat(found)
                          .as(each.name)
                          .allMatch(
                              finding ->
                                  each.marks.stream().anyMatch(mark -> mark.matches(finding)));
                    }));
  }

  private static List<Finding> findings(
      String variant, CommandResult result, List<Verdict> verdicts) {
    List<Long> pids =
        Pattern.compile("(?m)^" + variant + " ended as ([0-9]+)$")
            .matcher(result.out())
            .results()
            .map(line -> Long.valueOf(line.group(1)))
            .toList();
    List<Verdict> own =
        verdicts.stream().filter(each -> pids.contains(each.header().pid())).toList();
    assertThat(own).as("%s ends, and has a trace", variant).isNotEmpty().hasSameSizeAs(pids);
    return own.stream().flatMap(verdict -> verdict.findings().stream()).toList();
  }

  /** A mark outside any case belongs to the next one. */
  private static void readCases(Path file) throws IOException {
    List<String> lines = Files.readAllLines(file);
    var marks = new ArrayList<ExpectedFinding>();
    var statement = new ArrayList<String>();
    String name = null;
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i);
      statement.add(file + ":" + (i + 1));
      Matcher start = START.matcher(line);
      Matcher mark = MARK.matcher(line);
      if (start.matches()) {
        name = start.group(1);
      } else if (mark.find()) {
        marks.add(new ExpectedFinding(mark.group(1), List.copyOf(statement)));
      } else if (line.equals("}") && name != null) {
        CASES.add(new BugCase(name, List.copyOf(marks)));
        marks.clear();
        name = null;
      }
      if (line.contains(";") || line.endsWith("{")) {
        statement.clear();
      }
    }
  }
}
