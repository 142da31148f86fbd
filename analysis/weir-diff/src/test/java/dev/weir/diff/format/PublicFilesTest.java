package dev.weir.diff.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.base.json.Json;
import dev.weir.diff.Diff;
import dev.weir.diff.Verdict;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.summary.TensorSummary;
import dev.weir.tensor.data.Scalar;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Other projects' files, which are not part of Weir, against the manifest that lies with them. */
class PublicFilesTest {
  private static final Path DATA =
      Path.of(System.getProperty("weir.root"), "../shared/data/tensors");
  private static final Pattern LISTED =
      Pattern.compile(
          "(?:(.+): )?(\\S+) (\\[[0-9, ]*])(?: fortran)? sum=(\\S+)(?: first=\\[([^]]*)])?.*");
  private static final Map<String, String> KINDS =
      Map.of("b", "bool", "i", "int", "u", "uint", "f", "float", "c", "complex");

  @TestFactory
  Stream<DynamicTest> eachReadsAsListedOrIsRefusedWithTheReason() throws IOException {
    assumeTrue(Files.exists(DATA), DATA + " is not there");
    return Files.readAllLines(DATA.resolve("MANIFEST.tsv")).stream()
        .skip(1)
        .map(line -> line.split("\t", -1))
        .map(
            cells ->
                DynamicTest.dynamicTest(cells[0], () -> check(DATA.resolve(cells[0]), cells[5])));
  }

  private static void check(Path file, String contents) throws IOException {
    if (contents.startsWith("numpy refuses") || contents.startsWith("entries=")) {
      assertThatThrownBy(() -> read(file))
          .hasMessageContainingAll(
              file.toString(), contents.startsWith("numpy") ? "object array" : "holds no tensors");
      return;
    }
    List<TensorSummary> tensors = read(file);
    if (contents.startsWith("task=")) {
      assertThat(tensors).hasSize(Files.readString(file).split("\"shape\"", -1).length - 1);
      assertThat(Json.read(file).get("data").members())
          .hasSize(Integer.parseInt(contents.replaceFirst(".*=", "")));
      assertThat(Diff.standard().verdict(file, file)).isEqualTo(Verdict.IDENTICAL);
      return;
    }
    Map<String, TensorSummary> named =
        tensors.stream().collect(Collectors.toMap(each -> each.entry().name(), each -> each));
    int listed = 0;
    for (String item : contents.split("; ", -1)) {
      Matcher parts = LISTED.matcher(item);
      if (parts.matches()) {
        check(named.get(parts.group(1) == null ? "(root)" : parts.group(1)), parts);
        listed++;
      } else {
        listed += Integer.parseInt(item.replaceAll("[^0-9]", ""));
      }
    }
    assertThat(tensors).hasSize(listed);
  }

  private static void check(TensorSummary tensor, Matcher listed) {
    String type = listed.group(2);
    if (type.matches("[<>|].[0-9]+")) {
      type =
          KINDS.get(type.substring(1, 2))
              + (type.equals("|b1") ? "" : 8 * Integer.parseInt(type.substring(2)));
    }
    assertThat(tensor.entry().numeric().type() + " " + tensor.entry().numeric().shape())
        .isEqualTo(type + " " + listed.group(3));
    if (listed.group(4).equals("nan")) {
      assertThat(tensor.summary().nonFinite().nan()).isPositive();
    } else {
      assertNumber(tensor.summary().sum(), listed.group(4), 1e-9);
    }
    if (listed.group(5) != null) {
      List<String> first =
          Pattern.compile(", ")
              .splitAsStream(listed.group(5))
              .filter(each -> !each.isEmpty())
              .toList();
      assertThat(tensor.head()).hasSameSizeAs(first);
      for (int i = 0; i < first.size(); i++) {
        assertNumber(tensor.head().get(i), first.get(i), 0);
      }
    }
  }

  private static void assertNumber(Scalar value, String python, double slack) {
    Matcher complex = Pattern.compile("\\(?([0-9]*)(-[0-9]+)?j\\)?").matcher(python);
    String real =
        complex.matches()
            ? complex.group(1)
            : python
                .replace("True", "1")
                .replace("False", "0")
                .replace("nan", "NaN")
                .replace("inf", "Infinity");
    assertThat(value.real()).isCloseTo(Double.parseDouble(real), within(slack));
    assertThat(value.imaginary())
        .isCloseTo(
            complex.matches() && complex.group(2) != null
                ? Double.parseDouble(complex.group(2))
                : 0,
            within(slack));
  }

  private static List<TensorSummary> read(Path file) throws IOException {
    return TensorSummary.of(TensorSetReader.read(file), 1, new ReadProgress());
  }
}
