package dev.weir.report;

import dev.weir.base.json.JsonWriter;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.summary.TensorSummary;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.NonFiniteFinder;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints what {@code weir show} lists, for one tensor or more, as text, JSON or CSV. */
public record ShowReport(
    List<TensorSummary> tensors, List<UnreadInput> passedOver, List<String> warnings) {
  /**
   * The warnings, and one for each thing that could hold tensors, is not auxiliary and was not
   * read.
   */
  public List<String> allWarnings() {
    return Stream.concat(notListed(false), warnings.stream()).toList();
  }

  /** What else was passed over, and the first tensor that holds a NaN or an infinity. */
  public List<String> notes() {
    return Stream.of(
            notListed(true),
            UnreadMessages.notes(passedOver, false).stream(),
            nonFiniteTensors().map(NonFiniteTensors::describe).stream())
        .flatMap(lines -> lines)
        .toList();
  }

  /** A table for people. */
  public void text(Terminal terminal, PrintStream out) {
    var columns =
        new ArrayList<>(
            List.of(
                "step", "rank", "name", "dtype", "shape", "min", "max", "mean", "norm", "nan",
                "inf", "head"));
    boolean hasLayouts = tensors.stream().anyMatch(each -> each.entry().shard() != null);
    int afterShape = columns.indexOf("shape") + 1;
    if (hasLayouts) {
      columns.add(afterShape, "layout");
    }
    var table = new TextTable(columns);
    for (TensorSummary tensor : tensors) {
      var row = new ArrayList<>(row(tensor));
      Shard shard = tensor.entry().shard();
      if (hasLayouts) {
        row.add(afterShape, shard == null ? "" : shard.describe());
      }
      table.add(row);
    }
    table.print(terminal, out);
    notes().forEach(note -> out.println(Terminal.escape("note: " + note)));
    allWarnings()
        .forEach(each -> out.println(terminal.warning("warning") + ": " + Terminal.escape(each)));
  }

  /** One line of JSON. */
  public void json(PrintStream out) {
    var all = new ArrayList<Map<String, @Nullable Object>>();
    for (TensorSummary tensor : tensors) {
      Map<String, @Nullable Object> fields = fieldsOf(tensor);
      Provenance provenance = tensor.entry().provenance();
      fields.put("head", tensor.head());
      Shard shard = tensor.entry().shard();
      fields.put("layout", shard == null ? null : shard.toJson());
      fields.put("site", provenance.site());
      fields.put(
          "producer",
          provenance.producer() == null ? null : IndexEntry.toJson(provenance.producer()));
      fields.put("role", Objects.toString(provenance.role(), null));
      fields.put("module", provenance.module());
      fields.put("phase", Objects.toString(provenance.phase(), null));
      all.add(fields);
    }
    JsonWriter.write(
        new JsonWriter.Members()
            .put("tensors", all)
            .put("passed_over", passedOver.stream().map(DiffExport::fieldsOf).toList())
            .put("warnings", allWarnings())
            .putIfNotNull(
                "non_finite", nonFiniteTensors().map(NonFiniteTensors::toJson).orElse(null)),
        out);
  }

  /** A header, and a row for each tensor. */
  public void csv(PrintStream out) {
    Csv.row(out, new ArrayList<>(fieldsOf(tensors.getFirst()).keySet()));
    tensors.forEach(each -> Csv.row(out, new ArrayList<@Nullable Object>(fieldsOf(each).values())));
  }

  private Stream<String> notListed(boolean auxiliary) {
    List<UnreadInput> inputs =
        passedOver.stream().filter(input -> input.auxiliary() == auxiliary).toList();
    return UnreadMessages.unverified(inputs, false).stream().map(each -> "not listed: " + each);
  }

  private Optional<NonFiniteTensors> nonFiniteTensors() {
    var finder = new NonFiniteFinder();
    for (TensorSummary tensor : tensors) {
      TensorEntry entry = tensor.entry();
      TensorEntry.RunPosition position = entry.position();
      finder.add(
          position.step(),
          position.rank(),
          position.order(),
          entry.name(),
          entry.provenance(),
          tensor.summary().nonFinite());
    }
    return finder.result();
  }

  private static Map<String, @Nullable Object> fieldsOf(TensorSummary tensor) {
    TensorEntry entry = tensor.entry();
    Summary summary = tensor.summary();
    var fields = new LinkedHashMap<String, @Nullable Object>();
    fields.put("name", entry.name());
    fields.put("step", entry.position().step());
    fields.put("rank", entry.position().rank());
    fields.put("dtype", entry.numeric().typeName());
    fields.put("shape", entry.numeric().shape());
    fields.put("sum", summary.sum());
    fields.put("min", summary.min());
    fields.put("max", summary.max());
    fields.put("mean", meanOf(tensor));
    fields.put("norm", summary.norm());
    fields.put("nan", DiffExport.of(summary.nonFinite(), Summary.NonFinite::nan));
    fields.put("inf", DiffExport.of(summary.nonFinite(), Summary.NonFinite::infinite));
    fields.put("checksum", summary.checksum());
    return fields;
  }

  private static List<String> row(TensorSummary tensor) {
    TensorEntry entry = tensor.entry();
    Summary summary = tensor.summary();
    Summary.NonFinite nonFinite = summary.nonFinite();
    return List.of(
        Objects.toString(entry.position().step(), ""),
        Objects.toString(entry.position().rank(), ""),
        entry.name(),
        entry.numeric().typeName(),
        entry.numeric().shape().toString(),
        brief(summary.min()),
        brief(summary.max()),
        brief(meanOf(tensor)),
        summary.norm() == null ? "" : DiffMessages.number(summary.norm()),
        nonFinite == null || nonFinite.nan() == 0 ? "" : Long.toString(nonFinite.nan()),
        nonFinite == null || nonFinite.infinite() == 0 ? "" : Long.toString(nonFinite.infinite()),
        tensor.head() == null
            ? ""
            : tensor.head().stream().map(ShowReport::brief).collect(Collectors.joining(" ")));
  }

  private static @Nullable Scalar meanOf(TensorSummary tensor) {
    Summary summary = tensor.summary();
    Scalar sum = summary.sum();
    long nonFinite = summary.nonFinite() == null ? 0 : summary.nonFinite().all();
    double count = (double) (Shapes.length(tensor.entry().numeric().shape()) - nonFinite);
    if (sum == null || count <= 0) {
      return null;
    }
    return sum instanceof Scalar.Complex
        ? new Scalar.Complex(sum.real() / count, sum.imaginary() / count)
        : new Scalar.Real(sum.real() / count);
  }

  private static String brief(@Nullable Scalar value) {
    return switch (value) {
      case null -> "";
      case Scalar.Integral whole -> whole.value().toString();
      case Scalar.Real real -> DiffMessages.number(real.value());
      case Scalar.Complex(double real, double imaginary) ->
          DiffMessages.number(real)
              + (imaginary < 0 ? "-" : "+")
              + DiffMessages.number(Math.abs(imaginary))
              + "j";
    };
  }
}
