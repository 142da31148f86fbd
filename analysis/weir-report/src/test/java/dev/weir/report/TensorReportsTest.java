package dev.weir.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.summary.TensorSummary;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.results.run.SourceRoots;
import dev.weir.results.shake.ShakeComparison;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The reports of {@code weir diff} and {@code weir show}. */
class TensorReportsTest {
  private static final String HOSTILE = "=cmd|'x',\"\u001b[2J\n";

  @TempDir Path folder;

  @BeforeEach
  void dumpTwoRuns() throws IOException {
    for (String side : new String[] {"e", "a"}) {
      try (Dump dump = Dump.open(folder.resolve(side), DumpOptions.steps("1").rank(0, 1))) {
        dump.add(
            "w", Tensor.of(new float[] {0, 1, Float.NaN, 3, Float.NEGATIVE_INFINITY, 5}, 2, 3));
        dump.add(
            HOSTILE, Tensor.of(new double[] {-1, side.equals("e") ? 2 : Double.POSITIVE_INFINITY}));
        dump.add("ids", Tensor.of(new long[] {Long.MAX_VALUE, Long.MAX_VALUE - 1}));
      }
    }
  }

  @Test
  void jsonIsStrictAndHasTheFirstDivergence() throws IOException {
    Comparison comparison = compare();
    String json = Rendered.print(out -> DiffExport.json(comparison, List.of(), out));
    Json first = Rendered.parse(json).get("first");

    assertThat(json)
        .startsWith("{\"verdict\":\"different\",\"compared\":3,")
        .contains("\"max_abs\":\"Infinity\"")
        .doesNotContain(":NaN", "\u001b");
    assertThat(first.get("name").string()).isEqualTo(HOSTILE);
    assertThat(first.get("index").counts()).containsExactly(1L);
    assertThat(first.get("step").count()).isOne();
  }

  @Test
  void aNameStaysTextOnATerminalAndInASpreadsheet() throws IOException {
    Comparison comparison = compare();
    ShowReport show = show();
    var plain = new Terminal(false);
    var diff = new DiffText(plain, new SourceLocator(SourceRoots.workingDirectory()), false);

    assertThat(
            Rendered.print(
                    out ->
                        diff.print(
                            comparison, List.of(), new DiffText.ExitChoice(1, 1, false), out))
                + Rendered.print(out -> show.text(plain, out)))
        .contains("\\u001b[2J\\n")
        .doesNotContain("\u001b");
    assertThat(Rendered.print(out -> DiffExport.csv(comparison, out)).lines())
        .hasSize(4)
        .anyMatch(line -> line.startsWith("name,step,rank,verdict,mismatched"))
        .anyMatch(
            line -> line.startsWith("\"'=cmd|'x',\"\"\\u001b[2J\\n\",1,0,different,1,2,Infinity"));
    assertThat(Rendered.print(show::csv)).contains(",float64,[2],1.0,-1.0,2.0,");
  }

  @Test
  void showGivesFiguresOverTheFiniteValuesAndWholeNumbersExactly() throws IOException {
    assertThat(Rendered.print(show()::json).replace('"', '\''))
        .contains(
            "'dtype':'float32','shape':[2,3],'sum':9.0,'min':0.0,'max':5.0,'mean':2.25",
            "'nan':1,'inf':1",
            "'head':[0.0,1.0,'NaN',3.0]",
            "'sum':18446744073709551613,'min':9223372036854775806,'max':9223372036854775807");
  }

  private Comparison compare() throws IOException {
    return ShakeComparison.compare(
        TensorSetReader.read(folder.resolve("e")), TensorSetReader.read(folder.resolve("a")));
  }

  private ShowReport show() throws IOException {
    TensorSet tensors = TensorSetReader.read(folder.resolve("e"));
    return new ShowReport(TensorSummary.of(tensors, 1, new ReadProgress()), List.of(), List.of());
  }
}
