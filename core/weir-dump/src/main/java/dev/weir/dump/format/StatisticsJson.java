package dev.weir.dump.format;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.Summary;
import java.util.List;

/** Writes and parses the fields {@code statistics} and {@code overview} of an index line. */
final class StatisticsJson {
  private StatisticsJson() {}

  static Members toJson(Summary summary) {
    Members members =
        new Members()
            .putIfNotNull("min", summary.min())
            .putIfNotNull("max", summary.max())
            .putIfNotNull("sum", summary.sum())
            .putIfNotNull("norm", summary.norm())
            .putIfNotNull("probe", summary.signedSum())
            .putIfNotNull("sketch", summary.sketch() == null ? null : summary.sketch().sums())
            .putIfNotNull("checksum", summary.checksum());
    return summary.nonFinite() == null ? members : addTo(members, summary.nonFinite());
  }

  static Members toJson(Overview overview) {
    Members members = new Members().put("norm", overview.norm());
    return overview.nonFinite().all() == 0 ? members : addTo(members, overview.nonFinite());
  }

  static Summary parseSummary(Json json) {
    return new Summary(
        IndexEntry.parseScalar(json.get("min")),
        IndexEntry.parseScalar(json.get("max")),
        IndexEntry.parseScalar(json.get("sum")),
        json.get("norm").isNull() ? null : json.get("norm").number(),
        json.get("probe").isNull() ? null : json.get("probe").number(),
        json.get("nan").isNull() ? null : parseNonFinite(json),
        json.get("checksum").optionalString(),
        json.get("sketch").isNull() ? null : parseSketch(json.get("sketch")));
  }

  static Overview parseOverview(Json json) {
    return new Overview(
        json.get("norm").number(),
        json.get("nan").isNull() ? Summary.NonFinite.NONE : parseNonFinite(json));
  }

  static Summary.NonFinite parseNonFinite(Json json) {
    return new Summary.NonFinite(
        json.get("nan").count(), json.get("inf").count(), json.get("minus_inf").count());
  }

  private static Members addTo(Members members, Summary.NonFinite nonFinite) {
    return members
        .put("nan", nonFinite.nan())
        .put("inf", nonFinite.positive())
        .put("minus_inf", nonFinite.negative());
  }

  static Sketch parseSketch(Json json) {
    List<Json> sums = json.items();
    if (sums.size() != Sketch.SIZE) {
      throw json.unexpectedValue("a list of exactly " + Sketch.SIZE + " numbers");
    }
    return new Sketch(sums.stream().mapToDouble(Json::number).toArray());
  }
}
