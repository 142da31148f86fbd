package dev.weir.results.check;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.finding.OperatorChecks.Evidence;
import dev.weir.sanitizer.finding.PrecisionCoverage;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.ValueRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Writes and reads the fields of a finding that describe an operator's call. */
public final class OperatorJson {
  private OperatorJson() {}

  /** Adds the fields to those of a finding, and returns them all. */
  public static Members addTo(Members fields, Evidence evidence) {
    OperatorCall call = evidence.call();
    return fields
        .put("operator", call.name())
        .putIfNotNull("module", call.module())
        .putIfNotNull("step", call.step())
        .putIfNotNull("phase", call.phase() == null ? null : call.phase().toString())
        .putIfNotNull("node", call.node())
        .put("inputs", call.inputs().stream().map(OperatorJson::fieldsOf).toList())
        .put("outputs", call.outputs().stream().map(OperatorJson::fieldsOf).toList())
        .putIfNotNull(
            "measured", evidence.measured().isEmpty() ? null : new TreeMap<>(evidence.measured()));
  }

  /** The evidence of a finding that has the field {@code operator}, and is at {@code call}. */
  static Evidence read(Json finding, Call call) {
    var measured = new TreeMap<String, Double>();
    finding.get("measured").members().forEach((name, value) -> measured.put(name, value.number()));
    Json phase = finding.get("phase");
    return new Evidence(
        new OperatorCall(
            finding.get("operator").string(),
            finding.get("module").optionalString(),
            finding.get("step").isNull() ? null : finding.get("step").count(),
            phase.isNull() ? null : FindingsJson.constantNamed(OperatorCall.Phase.values(), phase),
            finding.get("node").optionalString(),
            call.site(),
            ranges(finding.get("inputs")),
            ranges(finding.get("outputs"))),
        measured);
  }

  /** The field {@code precision} of a trace, or null if its precision was not checked. */
  static @Nullable Members fieldsOf(PrecisionCoverage coverage) {
    if (coverage.equals(PrecisionCoverage.NONE)) {
      return null;
    }
    var unchecked = new ArrayList<Members>();
    coverage
        .unchecked()
        .forEach(
            (reason, names) ->
                unchecked.add(
                    new Members().put("reason", reason).put("operators", List.copyOf(names))));
    return new Members()
        .put("operators", List.copyOf(coverage.operators()))
        .put("partial_calls", coverage.partialCalls())
        .put("unchecked", unchecked);
  }

  static PrecisionCoverage readCoverage(Json coverage) {
    if (coverage.isNull()) {
      return PrecisionCoverage.NONE;
    }
    var unchecked = new TreeMap<String, Set<String>>();
    for (Json each : coverage.get("unchecked").items()) {
      unchecked.put(each.get("reason").string(), Set.copyOf(each.get("operators").strings()));
    }
    return new PrecisionCoverage(
        Set.copyOf(coverage.get("operators").strings()),
        coverage.get("partial_calls").countOrZero(),
        unchecked);
  }

  private static Members fieldsOf(ValueRange range) {
    return new Members()
        .putIfNotNull("name", range.name())
        .putIfNotNull("dtype", range.dtype())
        .put("shape", range.shape())
        .putIfNotNull("min", range.isMeasured() ? range.min() : null)
        .putIfNotNull("max", range.isMeasured() ? range.max() : null);
  }

  private static List<ValueRange> ranges(Json list) {
    return list.items().stream().map(OperatorJson::range).toList();
  }

  private static ValueRange range(Json range) {
    String name = range.get("name").optionalString();
    String dtype = range.get("dtype").optionalString();
    List<Long> shape = range.get("shape").counts();
    return range.get("min").isNull()
        ? ValueRange.unmeasured(name, dtype, shape)
        : new ValueRange(name, dtype, shape, range.get("min").number(), range.get("max").number());
  }
}
