package dev.weir.report;

import dev.weir.diff.judge.Overview;
import dev.weir.diff.judge.PassedOver;
import dev.weir.diff.judge.PassedOverText;
import dev.weir.diff.judge.Wording;
import dev.weir.diff.source.Entry;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.json.JsonText;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.Value;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code weir show} prints, of one tensor or more. */
public record ShowReport(
    List<Overview> tensors, List<PassedOver> passedOver, List<String> warnings) {
  /** The warnings, and one for each thing that could hold tensors and was not read. */
  public List<String> allWarnings() {
    return Stream.concat(
            PassedOverText.doubts(passedOver, false).stream().map(each -> "not listed: " + each),
            warnings.stream())
        .toList();
  }

  /** What else was passed over. */
  public List<String> notes() {
    return PassedOverText.notes(passedOver, false);
  }

  /** A table for people. */
  public void text(Terminal terminal, PrintStream out) {
    var columns =
        new Columns(
            List.of(
                "step", "rank", "name", "dtype", "shape", "min", "max", "mean", "norm", "nan",
                "inf", "head"));
    tensors.forEach(each -> columns.add(row(each)));
    columns.print(terminal, out);
    notes().forEach(note -> out.println(Terminal.safe("note: " + note)));
    allWarnings()
        .forEach(each -> out.println(terminal.warning("warning") + ": " + Terminal.safe(each)));
  }

  /** One line of JSON. */
  public void json(PrintStream out) {
    var all = new ArrayList<Map<String, @Nullable Object>>();
    for (Overview tensor : tensors) {
      Map<String, @Nullable Object> fields = fieldsOf(tensor);
      Provenance known = tensor.entry().provenance();
      fields.put("head", tensor.head());
      Shard shard = tensor.entry().shard();
      fields.put("layout", shard == null ? null : shard.toJson());
      fields.put("site", known.site());
      fields.put("producer", known.producer() == null ? null : IndexEntry.toJson(known.producer()));
      all.add(fields);
    }
    JsonText.write(
        new JsonText.Members()
            .put("tensors", all)
            .put("passed_over", passedOver.stream().map(DiffData::fieldsOf).toList())
            .put("warnings", allWarnings()),
        out);
  }

  /** A head, and a row for each tensor. */
  public void csv(PrintStream out) {
    Csv.row(out, new ArrayList<>(fieldsOf(tensors.getFirst()).keySet()));
    tensors.forEach(each -> Csv.row(out, new ArrayList<@Nullable Object>(fieldsOf(each).values())));
  }

  private static Map<String, @Nullable Object> fieldsOf(Overview tensor) {
    Entry entry = tensor.entry();
    Summary summary = tensor.summary();
    var fields = new LinkedHashMap<String, @Nullable Object>();
    fields.put("name", entry.name());
    fields.put("step", entry.place().step());
    fields.put("rank", entry.place().rank());
    fields.put("dtype", entry.known().type().toString());
    fields.put("shape", entry.known().shape());
    fields.put("sum", summary.sum());
    fields.put("min", summary.min());
    fields.put("max", summary.max());
    fields.put("mean", meanOf(tensor));
    fields.put("norm", summary.norm());
    fields.put("nan", DiffData.of(summary.nonFinite(), Summary.NonFinite::nan));
    fields.put("inf", DiffData.of(summary.nonFinite(), Summary.NonFinite::infinite));
    fields.put("checksum", summary.checksum());
    return fields;
  }

  private static List<String> row(Overview tensor) {
    Entry entry = tensor.entry();
    Summary summary = tensor.summary();
    Summary.NonFinite odd = summary.nonFinite();
    return List.of(
        Objects.toString(entry.place().step(), ""),
        Objects.toString(entry.place().rank(), ""),
        entry.name(),
        entry.known().type().toString(),
        entry.known().shape().toString(),
        brief(summary.min()),
        brief(summary.max()),
        brief(meanOf(tensor)),
        summary.norm() == null ? "" : Wording.number(summary.norm()),
        odd == null || odd.nan() == 0 ? "" : Long.toString(odd.nan()),
        odd == null || odd.infinite() == 0 ? "" : Long.toString(odd.infinite()),
        tensor.head() == null
            ? ""
            : tensor.head().stream().map(ShowReport::brief).collect(Collectors.joining(" ")));
  }

  private static @Nullable Value meanOf(Overview tensor) {
    Summary summary = tensor.summary();
    Value sum = summary.sum();
    long odd = summary.nonFinite() == null ? 0 : summary.nonFinite().all();
    double count = (double) (Shapes.length(tensor.entry().known().shape()) - odd);
    if (sum == null || count <= 0) {
      return null;
    }
    return sum instanceof Value.Complex
        ? new Value.Complex(sum.real() / count, sum.imaginary() / count)
        : new Value.Real(sum.real() / count);
  }

  private static String brief(@Nullable Value value) {
    return switch (value) {
      case null -> "";
      case Value.Whole whole -> whole.value().toString();
      case Value.Real real -> Wording.number(real.value());
      case Value.Complex(double real, double imaginary) ->
          Wording.number(real)
              + (imaginary < 0 ? "-" : "+")
              + Wording.number(Math.abs(imaginary))
              + "j";
    };
  }
}
